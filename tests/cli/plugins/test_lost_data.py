"""No sink destroys an input or another run's output, and a killed run leaves no litter."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest
from rig import PERFRIG, TIMEOUT, needs_counting, perfrig, program, write_job

pytestmark = needs_counting
ENV = {"PERFRIG_PLUGIN_PATH": program("plugins")}
RUN = ["run", "-e", "page-faults"]
LINES = 20000
LONG = ["-s", f"sink.faulty.times={LINES}"]
both_kinds = pytest.mark.parametrize("sink", ["json", "csv"])


@contextlib.contextmanager
def running(*args, env=None, prefix=()):
    """A run whose workload has started, and ends with its standard input."""
    command = [*prefix, PERFRIG, *RUN, *args, "--", "sh", "-c", "echo started; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, **ENV, **(env or {})}, **pipes) as process:
        assert process.stdout.readline() == b"started\n"
        yield process


@both_kinds
@pytest.mark.parametrize(
    "workload, what",
    [
        ("command = cat\nstdin = link", "a command's standard input"),
        ("command = cat data", "named in a command"),
        ("command = dd if=./link", "named in a command"),
        ("command = cat ../data\ncwd = folder", "named in a command"),
        ("command = true\n[helper h]\ncommand = cat\nstdin = data", "a command's standard input"),
        ("command = true\n[run]\ninclude = data", "a job file"),
    ],
)
def test_a_sink_never_writes_over_what_the_job_reads(sink, workload, what):
    Path("data").write_text("; precious\n")
    os.symlink("data", "link")
    os.mkdir("folder")
    done = perfrig(*RUN, write_job(f"[workload w]\n{workload}\n"), "-o", f"{sink}:data", status=2)
    assert f"would overwrite data, which is {what}" in done.stderr
    assert Path("data").read_text() == "; precious\n"


@both_kinds
def test_nor_over_what_a_command_writes(sink):
    job = write_job("[workload w]\ncommand = echo\nstdout = ./log\n")
    assert "a command's output" in perfrig(*RUN, job, "-o", f"{sink}:log", status=2).stderr


def test_nor_over_the_job_file_or_our_own_standard_input():
    text = "[workload w]\ncommand = cat\n"
    assert "a job file" in perfrig(*RUN, write_job(text), "-o", "json:job.ini", status=2).stderr
    with open("job.ini") as data:
        done = perfrig(*RUN, "-o", "csv:job.ini", "--", "cat", stdin=data, status=2)
    assert "standard input" in done.stderr
    perfrig(*RUN, "-o", "json:saved.json", "--", "true")
    write_job("[sink json]\npath = replay.ini\n", "replay.ini")
    done = perfrig("report", "saved.json", "-s", "run.include=replay.ini", status=2)
    assert "a job file" in done.stderr
    assert Path("job.ini").read_text() == text


def test_a_word_of_the_command_may_name_a_file_that_is_not_there_yet():
    assert perfrig(*RUN, "-o", "csv:out", "--", "echo", "out").stdout == "out\n"
    assert "page-faults" in Path("out").read_text()


@pytest.mark.parametrize("second", ["csv:out", "json:out", "csv:out -s sink.csv.append=yes"])
def test_a_second_run_keeps_off_a_file_that_is_being_written(second):
    with running("-o", "csv:out") as first:
        done = perfrig(*RUN, "-o", *second.split(), "--", "touch", "ran", status=5)
        assert "another program is writing out" in done.stderr
    assert first.returncode == 0 and os.listdir() == ["out"]
    assert Path("out").read_text().count("page-faults") == 1
    perfrig(*RUN, "-o", *second.split(), "--", "true")


def test_a_lock_of_the_users_own_is_not_in_the_way():
    perfrig(*RUN, "-o", "csv:out", "--", "true", prefix=["flock", "out"])


def test_runs_that_append_at_once_keep_their_lines_whole():
    appending = ["-o", "faulty:out", "-s", "sink.faulty.append=yes", *LONG]
    environment = {**ENV, "FAULT": "stream"}
    with running(*appending, env=environment) as first:
        perfrig(*RUN, *appending, "--", "true", env=environment)
    numbers = re.findall(r"^\d+$", Path("out").read_text(), re.MULTILINE)
    assert first.returncode == 0
    assert sorted(numbers) == sorted(2 * [f"{i:099}" for i in range(LINES)])


@pytest.mark.parametrize("script", ["rm -r results", "echo >new; mv new results/out"])
def test_a_stream_whose_file_is_taken_away_is_no_success(script):
    done = perfrig(*RUN, "-o", "csv:results/out", "--", "sh", "-c", script, status=5)
    assert "results/out was removed or replaced" in done.stderr


def test_a_long_document_survives_a_workload_that_removes_its_folder():
    perfrig(*RUN, "-o", "faulty:results/out", *LONG, "--", "rm", "-r", "results", env=ENV)
    assert len(Path("results/out").read_text().splitlines()) == LINES + 2


def kill(process):
    process.kill()
    process.wait(TIMEOUT)


def test_a_killed_run_leaves_no_file_and_no_lock():
    Path("out").write_text("old")
    with running("-o", "faulty:out", *LONG, "-o", "csv:log") as process:
        kill(process)
        assert sorted(os.listdir()) == ["log", "out"] and Path("out").read_text() == "old"
        perfrig(*RUN, "-o", "csv:log", "--", "true")


def test_without_unnamed_files_the_next_run_removes_what_a_killed_one_left():
    environment = {"LD_PRELOAD": program("faults/no-tmpfile.so")}
    with running("-o", "faulty:out", *LONG, env=environment) as process:
        (temporary,) = os.listdir()
        perfrig(*RUN, "-o", "json:other", "--", "true", env=environment)
        assert sorted(os.listdir()) == [temporary, "other"]
        kill(process)
    perfrig(*RUN, "-o", "json:other", "--", "true", env=environment)
    assert os.listdir() == ["other"]


def test_a_workloads_output_does_not_empty_a_file_that_its_command_names():
    Path("data").write_text("precious\n")
    done = perfrig(*RUN, "-s", "workload.stdout=data", "--", "sort", "data", status=2)
    assert "would empty" in done.stderr and Path("data").read_text() == "precious\n"


@pytest.mark.parametrize("wrapper", [["env"], ["nice"], ["timeout", "9"]])
def test_a_command_that_is_mistyped_behind_a_wrapper_leaves_earlier_results(wrapper):
    Path("old.json").write_text("yesterday's\n")
    perfrig(*RUN, "-o", "json:old.json", "--", *wrapper, "./typo", status=4)
    assert Path("old.json").read_text() == "yesterday's\n"
