"""How the stream serves several sinks: failures, flushing, and a file for each dump."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from live import lines_of, settings
from rig import PERFRIG, TIMEOUT, first_run, json_lines, needs_counting, perfrig, program, results
from rig import wait_until, write_job

pytestmark = needs_counting


def test_a_failing_sink_is_reported_once_and_the_others_finish():
    options = ["-e", "page-faults", "-s", "run.repeat=3", "-o", "csv:/dev/full", "-o", "json:out"]
    done = perfrig("run", *options, "--", "true", status=5)
    assert done.stderr.count("No space left") == 1
    document = json.loads(Path("out").read_text())
    assert len(document["workloads"][0]["runs"]) == 3
    assert any("No space left" in warning for warning in document["warnings"])


def test_intervals_are_readable_while_the_run_goes_on():
    options = ["-e", "page-faults", "-s", "run.interval=200ms", "-s", "metric.one.expr=1"]
    command = [PERFRIG, "run", *options, "-o", "csv:out", "--", "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        wait_until(lambda: Path("out").exists() and ",one," in Path("out").read_text())
        assert Path("out").stat().st_size < 4096
    assert child.returncode == 0


@pytest.mark.parametrize(
    "events, mode, form",
    [
        ("minor-faults", "stream", "raw"),
        ("minor-faults", "overwrite", "decoded"),
        ("{minor-faults,page-faults}", "stream", "decoded"),
    ],
)
def test_a_raw_sink_gets_each_sample_once_in_one_form(events, mode, form):
    options = ["-e", events, *settings("sampling", period=1, mode=mode), "-s", "run.repeat=2"]
    options += ["-o", "faulty:forms.txt", "-o", "jsonl:lines.jsonl"]
    env = {"PERFRIG_PLUGIN_PATH": program("plugins"), "FAULT": "raw"}
    perfrig("run", *options, "--", program("touch-pages"), 300, env=env)
    count = len(lines_of("sample"))
    assert count >= 600 and Path("forms.txt").read_text().splitlines()[1:-1] == [form] * count


RECORDER = f"""
    [workload]
    shell = yes
    command = {program("steps")} 300; : > first; read x < resume; (:); {program("touch-pages")} 700
    [group faults]
    events = minor-faults
    sampling = recorder
    [sampling recorder]
    period = 1
    mode = overwrite
    [sink perfdata]
    path = dump-%n.data
    [sink json]
    path = dump-%n.json
    [sink jsonl]
    path = all.jsonl
"""


def dumped_runs():
    return [first_run(json.loads(Path(f"dump-{n}.json").read_text())) for n in (0, 1)]


def test_each_dump_is_a_finished_file():
    os.mkfifo("resume")
    with subprocess.Popen([PERFRIG, "run", write_job(RECORDER)]) as child:
        wait_until(Path("first").exists)
        child.send_signal(signal.SIGUSR2)
        wait_until(Path("dump-0.json").exists)
        early = first_run(results("report", "dump-0.data"))["samples"]["count"]
        Path("resume").write_text("\n")
        assert child.wait(TIMEOUT) == 0

    counts = [run["samples"]["count"] for run in dumped_runs()]
    everything = json_lines(Path("all.jsonl").read_text())
    assert counts[0] == early >= 300 and counts[1] >= 700
    assert sum(counts) == sum(line["type"] == "sample" for line in everything)
    assert not Path("dump-2.json").exists()

    # The shell was mapped before the first dump, and faults again after it, in its subshell.
    options = ["-o", "jsonl", "-s", "sink.jsonl.symbols=yes"]
    lines = json_lines(perfrig("report", "dump-1.data", *options).stdout)
    samples = [line for line in lines if line["type"] == "sample"]
    assert {line["comm"] for line in samples} == {"sh", "touch-pages"}
    assert all(line["dso"] for line in samples)


def test_repeats_do_not_overwrite_each_others_dumps():
    perfrig("run", write_job(RECORDER), "-s", "run.repeat=2", "--", "true")
    assert [run["repeat"] for run in dumped_runs()] == [0, 1]


@pytest.mark.parametrize("more", ["", "[metric m]\nextract = (7)"])
def test_commands_keep_off_standard_output_when_a_document_goes_there(more):
    text = "[workload]\ncommand = echo main 7\nprepare = echo before\n"
    job = write_job(text + "[helper h]\ncommand = cat /dev/null\nprepare = echo aside\n" + more)
    done = perfrig("run", job, "-e", "page-faults", "-o", "json")
    assert json.loads(done.stdout)["complete"] and done.stderr == "aside\nbefore\nmain 7\n"
    assert perfrig("run", job, "-e", "page-faults").stdout == done.stderr
