"""The json, csv and trace sinks, and what every sink for counts must do."""

import csv
import io
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from documents import (
    HOSTILE, count, document, interval, metric, one_run, run, samples, section, through, workload,
)
from rig import json_lines
from rig import (
    BUILD, PERFRIG, SOURCE, first_run, named, needs_counting, needs_tool, perfrig, program, results,
)

SINKS = "table csv json junit markdown bencher github-benchmark trace prometheus html".split()
HEADER = "workload,repeat,time_ns,scope,name,value,unit,status,enabled_ns,running_ns"


def rows(text):
    assert text.splitlines()[0] == HEADER
    parsed = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert all(None not in row and None not in row.values() for row in parsed)
    return parsed


def everything():
    counts = [
        count("below", 2**63 - 1, exact=True),
        count("from", str(2**63), gauge=True, machine_wide=True),
        count("whole", 1200.0, status="scaled", running_ns=450),
        count(HOSTILE, 0.1, unit=HOSTILE, scope="region:" + HOSTILE),
        count("absent", None, reason=HOSTILE),
    ]
    metrics = [metric("third", 1 / 3, better="higher"), metric("none", None, reason="why")]
    first = run(
        *counts, metrics=metrics, user_ns=1, system_ns=2, max_rss_bytes=3, children_running=True,
        regions=[{"name": HOSTILE, "calls": 4, "threads": 5, "wall_ns": 6}],
        samples=samples(7, lost=8, throttled=9, coverage=0.89),
        intervals=[interval(10**9, *counts, metrics=metrics), interval(2 * 10**9)],
    )
    killed = run(exit_status=137, signal=9, failed=True, timed_out=True)
    unknown = run(exit_status=None, wall_ns=None, interrupted=True)
    return document(
        workload(first, killed, unknown, label="main[n=1]", params={"n": HOSTILE}),
        complete=False, seed=str(2**64 - 1), warnings=[HOSTILE],
        job=[section("group", "main", events="${SECRET}")],
    )


def test_json_holds_everything():
    before = everything()
    text = through("json", before)
    after = json.loads(text)
    assert after["workloads"][0].pop("summary")
    assert after == before
    assert '"value": 0.1,' in text and '"value": 1200.0,' in text
    assert through("json", json.loads(text)) == text


def test_jsonl_gives_a_run_as_json_does():
    before = everything()
    lines = json_lines(through("jsonl", before))
    runs = [line for line in lines if line.pop("type") == "end_run" and line.pop("workload")]
    before["workloads"][0]["runs"][0].pop("intervals")
    assert runs == before["workloads"][0]["runs"]


@needs_counting
def test_json_takes_a_command_that_is_not_utf8():
    document = results("run", "-e", "task-clock", "--", "true", os.fsdecode(b"gr\xf6n"))
    assert "gr\ufffdn" in document["workloads"][0]["command"]


@needs_counting
def test_json_keeps_each_runs_own_intervals():
    document = results("run", "-e", "page-faults", "-s", "run.interval=2ms", "-s", "run.repeat=2",
                       "--", program("touch-pages"), 5000)
    first, second = document["workloads"][0]["runs"]
    for each in first, second:
        parts = [named(part["counts"], "page-faults")["value"] for part in each["intervals"]]
        assert sum(parts) == named(each["counts"], "page-faults")["value"] > 5000


@needs_counting
@pytest.mark.parametrize("choice, is_kept", [("auto", False), ("yes", True)])
def test_json_keeps_an_endless_runs_intervals_only_if_asked(choice, is_kept):
    job = ["-e", "task-clock", "-s", f"run.target=pid:{os.getpid()}", "-s", "run.interval=2ms"]
    sinks = ["-o", "json:r.json", "-o", "csv:-", "-s", f"sink.json.intervals={choice}"]
    with subprocess.Popen([PERFRIG, "run", *job, *sinks], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() and child.stdout.readline()
        finally:
            child.terminate()
            child.communicate()
    assert child.returncode == 0
    assert ("intervals" in first_run(json.loads(Path("r.json").read_text()))) == is_kept


def test_csv_is_exact_and_has_no_formulas():
    parsed = rows(through("csv", everything()))
    whole = {row["name"]: row for row in parsed if (row["repeat"], row["time_ns"]) == ("0", "")}
    assert [whole[name]["value"] for name in ["below", "from", "third", "absent", "none"]] == [
        str(2**63 - 1), str(2**63), repr(1 / 3), "", ""]
    assert [*whole["whole"].values()] == [
        "main[n=1]", "0", "", "total", "whole", "1200", "", "scaled", "1000", "450"]
    assert whole["'" + HOSTILE]["scope"] == "region:" + HOSTILE
    assert whole["region_calls"]["value"] == "4"
    assert [(row["repeat"], row["status"]) for row in parsed if row["name"] == "exit_status"] == [
        ("1", "timed_out"), ("2", "interrupted")]
    assert not any(field.startswith(tuple("=+-@")) for row in parsed for field in row.values())


def test_csv_tells_ranks_from_their_sum():
    ranks = [run(count("faults", 10 + rank), rank=rank, repeat=0) for rank in range(2)]
    text = through("csv", document(workload(*ranks, merged=[run(count("faults", 21), repeat=0)])))
    assert [(row["scope"], row["value"]) for row in rows(text) if row["name"] == "faults"] == [
        ("rank:0", "10"), ("rank:1", "11"), ("total", "21")]


@needs_counting
def test_csv_keeps_its_one_header_with_commas_repeats_and_appending():
    spec = "software/config=2,config1=0/"
    for repeat in [1, 2]:
        perfrig("run", "-e", spec, "-s", f"run.repeat={repeat}", "-o", "csv:r.csv",
                "-s", "sink.csv.append=yes", "--", program("touch-pages"), 1000)
    found = [row for row in rows(Path("r.csv").read_text()) if row["name"].startswith(spec)]
    assert [row["repeat"] for row in found] == ["0", "0", "1"]
    assert all(1000 < int(row["value"]) < 1500 for row in found)


@needs_counting
def test_an_idle_interval_is_a_counted_zero():
    with subprocess.Popen(["sleep", "100"]) as idle:
        try:
            os.kill(idle.pid, signal.SIGSTOP)
            os.waitpid(idle.pid, os.WUNTRACED)
            done = perfrig("run", "-e", "page-faults", "-s", f"run.target=pid:{idle.pid}", "-s",
                           "run.interval=5ms", "-s", "run.duration=20ms", "-o", "csv:-")
        finally:
            idle.kill()
    assert {(r["value"], r["status"]) for r in rows(done.stdout) if r["time_ns"]} == {
        ("0", "counted")}


@pytest.mark.once
@needs_tool("localedef")
@pytest.mark.skipif(not Path("/usr/share/i18n/locales/de_DE").exists(), reason="no locale sources")
def test_a_german_locale_changes_nothing():
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE"], check=True)
    german = {"LOCPATH": os.getcwd(), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=german) == b"1,0"
    # The command never adopts the locale, but a program that uses the library may.
    Path("adopt.c").write_text(
        '#include <locale.h>\n'
        '__attribute__((constructor)) static void adopt(void) { setlocale(LC_ALL, ""); }\n')
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "adopt.so", "adopt.c"], check=True)
    german["LD_PRELOAD"] = os.path.abspath("adopt.so")
    stored = everything()
    stored["workloads"].append(workload(run(count("part", 0.5)), name="whole"))
    for sink in SINKS:
        plain = through(sink, stored)
        Path("out").unlink()
        assert through(sink, stored, env=german) == plain, sink
        assert re.search(r"\d\.\d", plain), f"{sink} has no fraction that a locale could change"


@pytest.mark.parametrize("sink", SINKS)
def test_every_sink_shows_losses_and_throttling(sink):
    text = through(sink, one_run(count("clock", 5), samples=samples(9, lost=417, throttled=863)))
    assert "417" in text and "863" in text


@needs_counting
@pytest.mark.parametrize("sink", SINKS)
def test_a_full_disk_is_an_error_and_other_sinks_finish(sink):
    done = perfrig("run", "-e", "page-faults", "-o", f"{sink}:/dev/full", "-o", "json:r.json",
                   "--", "true", status=5)
    assert "/dev/full" in done.stderr and "No space left" in done.stderr
    document = json.loads(Path("r.json").read_text())
    assert document["complete"] and named(first_run(document)["counts"], "page-faults")["value"]


def events_of(text, phase):
    return [event for event in json.loads(text)["traceEvents"] if event["ph"] == phase]


def test_trace_holds_each_intervals_value_from_its_start():
    gap = count(HOSTILE, None, status="not_counted", reason="busy")
    parts = [interval(10**9, count(HOSTILE, 5)), interval(2 * 10**9, gap),
             interval(3 * 10**9, count(HOSTILE, 7))]
    text = through("trace", document(workload(run(intervals=parts), run(intervals=parts[:1]))))
    assert {event["name"] for event in events_of(text, "C")} == {HOSTILE}
    assert [(round(it["ts"] / 1e6), it["args"]["value"]) for it in events_of(text, "C")] == [
        (0, 5), (2, 7), (3, 0), (3, 5), (4, 0)]
    assert [(event["name"], event["ts"]) for event in events_of(text, "i")] == [
        (HOSTILE + ": no value", 1e6)]
    assert [event["dur"] for event in events_of(text, "X")] == [3e6, 1e6]


@needs_counting
def test_trace_puts_samples_and_intervals_on_one_timeline():
    perfrig("run", "-e", "{cpu-clock,page-faults}:S", "-s", "run.interval=10ms", "-s",
            "run.delay=30ms", "-o", "trace:t.json",
            "--", program("spin"), 400)
    text = Path("t.json").read_text()
    taken = [event for event in events_of(text, "i") if "cat" in event]
    (whole,) = events_of(text, "X")
    assert len(taken) == whole["args"]["samples"] > 0
    assert 30_000 <= taken[0]["ts"] <= taken[-1]["ts"] <= whole["dur"]
    assert "burn" in {event["name"] for event in taken}
    assert any(event["name"].startswith("cpu-clock") for event in events_of(text, "C"))


@pytest.mark.once
@pytest.mark.skipif(not os.environ.get("PERFRIG_CORPUS"), reason="PERFRIG_CORPUS is not set")
def test_trace_accounts_for_every_sample_of_any_recording():
    recordings = sorted(Path(os.environ["PERFRIG_CORPUS"]).glob("*.data"))
    assert recordings
    for recording in recordings:
        done = perfrig("report", recording, "-o", "trace:-", "-s", "sink.trace.symbols=no")
        (whole,) = (each for each in events_of(done.stdout, "X") if "cat" not in each)
        missing = whole["args"]["samples"] - sum("cat" in e for e in events_of(done.stdout, "i"))
        assert not missing or f"{missing} samples have no time" in done.stderr, recording


@needs_counting
@pytest.mark.parametrize("page", ["sinks.md", "results.md"])
def test_the_manuals_examples_run(page):
    text = (SOURCE / "docs/reference" / page).read_text()
    (example,) = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    assert "page-faults" in subprocess.check_output(
        ["sh", "-ec", example], env={**os.environ, **path}, text=True)


def test_the_manual_lists_every_sink():
    listed = re.findall(r"^\| \[`(.*?)`\]", (SOURCE / "docs/reference/sinks.md").read_text(), re.M)
    assert sorted(listed) == sorted(it.name for it in SOURCE.glob("plugins/sink/*") if it.is_dir())
