"""A gate that had nothing to judge never exits 0."""

import re
import shlex
from pathlib import Path

import pytest
from documents import count, document, repeated, run, samples, saved, section, workload
from rig import perfrig, results

RECORDED = workload(run(samples=samples(9), wall_ns=None, measured_ns=None, exit_status=None))
SUITE = repeated([5] * 8, "parse"), repeated([5] * 8, "sort")


def untimed(name):
    return workload(run(count(name, 5), wall_ns=None))


@pytest.mark.parametrize(
    "old, new",
    [
        ([RECORDED], [RECORDED]),
        ([untimed("faults")], [untimed("cycles")]),
        (SUITE, [repeated([5] * 8, "other")]),
        ([workload(run(failed=True, exit_status=1))], [workload(run())]),
        ([workload(run())], [workload(run(interrupted=True))]),
        (SUITE, []),
    ],
    ids=["recordings", "other-events", "other-workloads", "failed", "interrupted", "empty"],
)
@pytest.mark.parametrize("job", [[], [section("check", "c", **{"assert": "1 < 2"})]])
def test_files_with_nothing_in_common(old, new, job):
    files = saved(document(*old), "old.json"), saved(document(*new, job=job), "new.json")
    done = perfrig("compare", *files, "-o", "junit:out.xml", status=3)
    assert "no measure of a workload in common" in done.stderr
    assert "<error" in Path("out.xml").read_text()


def test_the_advice_for_a_recording_leads_to_a_verdict():
    perfrig("run", "-e", "page-faults:S", "-o", "perfdata:perf.data", "--", "true")
    said = perfrig("merge", "perf.data", status=2).stderr
    (advice,) = re.findall(r"`perfrig ([^`]*json:[^`]*)`", said)
    for name in "old.json", "new.json":
        perfrig(*shlex.split(advice.replace("FILE", name).replace("COMMAND", "true")))
    args = "-s", "check.c.compare=wall_time", "-s", "check.c.tolerance=100000%"
    assert results("compare", "old.json", "new.json", *args)["checks"][0]["verdict"] == "pass"


@pytest.mark.parametrize("command", ["report", "merge"])
def test_a_stored_check_without_a_verdict_is_judged(command):
    job = [section("check", "c", **{"assert": "faults < 5"})]
    found = results(command, saved(document(repeated([5]), job=job)), status=1)
    assert [check["verdict"] for check in found["checks"]] == ["fail"]


def test_a_workload_that_left_the_suite_is_named():
    files = saved(document(*SUITE), "old.json"), saved(document(SUITE[0]), "new.json")
    assert results("compare", *files)["warnings"] == ["workload 'sort' is only in old.json"]


def test_a_baseline_of_survivors_is_named():
    old = workload(run(), run(failed=True), run())
    files = saved(document(old), "old.json"), saved(document(workload(run())), "new.json")
    assert "only 2 of the 3 runs of main ended well" in results("compare", *files)["warnings"][0]


@pytest.mark.parametrize("key", ["duration", "delay"])
def test_a_baseline_over_another_time_is_named(key):
    for name, value in ("old", "2s"), ("new", "1s"):
        saved(document(workload(run()), job=[section("run", "", **{key: value})]), name)
    (warning,) = results("compare", "old", "new")["warnings"]
    assert warning == f"the baseline old has another {key}: 2s, not 1s"
    assert results("compare", "new", "new")["warnings"] == []
