"""What goes into a service's history is whole, and has names that the service takes."""

import json
from pathlib import Path

import pytest
from documents import count, document, one_run, repeated, run, saved, through, workload
from rig import perfrig

each_sink = pytest.mark.parametrize("sink", ["bencher", "github-benchmark"])


def published(path="out"):
    """The workloads in either format."""
    found = json.loads(Path(path).read_text())
    return {each if isinstance(each, str) else each["name"].split(":")[0] for each in found}


@each_sink
@pytest.mark.parametrize("fault", ["interrupted", "failed", "timed_out"])
@pytest.mark.parametrize("good_runs", [0, 3])
def test_a_workload_with_a_bad_run_is_left_out(sink, fault, good_runs):
    cut = workload(*[run()] * good_runs, run(**{fault: True}), name="cut")
    stored = saved(document(repeated([1, 2], "whole"), cut, complete=fault != "interrupted"))
    assert "'cut' is left out" in perfrig("report", stored, "-o", f"{sink}:out").stderr
    assert published() == {"whole"}


@each_sink
def test_a_run_that_a_signal_cut_short_is_left_out(sink):
    command = "sh", "-c", "kill -TERM $PPID; exec sleep 60"
    done = perfrig("run", "-e", "task-clock", "-o", f"{sink}:out", "--", *command, status=None)
    assert done.returncode != 0 and "a run was interrupted" in done.stderr
    assert published() == set()


@each_sink
@pytest.mark.parametrize("ranks, status, expected", [(1, 0, {"main"}), (2, 2, set())])
def test_a_merge_that_lacks_a_rank_is_left_out(sink, ranks, status, expected):
    stored = saved(document(workload(run(count("work", 5), rank=0)), rank=0, rank_count=ranks))
    perfrig("merge", stored, "-o", f"{sink}:out", status=status)
    assert published() == expected


@each_sink
def test_a_damaged_recording_is_left_out(sink):
    through(sink, document(workload(run(count("work", 5), wall_ns=None)), complete=False))
    assert published() == set()


def test_the_markdown_headline_does_not_pass_a_failed_job():
    passed = [{"name": "c", "workload": "main", "verdict": "pass"}]
    page = through("markdown", document(workload(run(), run(failed=True)), checks=passed))
    assert page.splitlines()[0] == "### Checks: 1 passed, but the job did not end well"


def fnv1a(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def test_bencher_gets_names_that_fit_and_stay_distinct():
    assert fnv1a("a") == "af63dc4c8601ec8c"  # the published test vector
    names = ["x" * 64, "x" * 64 + "a", "x" * 64 + "b", "日" * 22]
    stored = one_run(*[count(name, 1) for name in names])
    stored["workloads"][0]["label"] = label = "w" * 1025
    ((benchmark, measures),) = json.loads(through("bencher", stored)).items()
    assert benchmark == f"{'w' * 1007}-{fnv1a(label)}"
    assert list(measures) == [
        names[0],
        f"{'x' * 47}-{fnv1a(names[1])}",
        f"{'x' * 47}-{fnv1a(names[2])}",
        f"{'日' * 15}-{fnv1a(names[3])}",
        "wall_time",
    ]


@each_sink
def test_a_job_that_ended_between_runs_says_how_many_it_made(sink):
    stored = saved(document(repeated([1, 2], "whole"), complete=False))
    assert "rest on 2 whole runs" in perfrig("report", stored, "-o", f"{sink}:out").stderr
