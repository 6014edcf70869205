"""Wildcards and filters, on the running kernel's tracepoints."""

import os
from pathlib import Path

import pytest
from rig import first_run, perfrig, results, write_job

EVENTS = Path("/sys/kernel/tracing/events")
pytestmark = pytest.mark.skipif(
    not os.access(EVENTS / "syscalls/sys_enter_write/id", os.R_OK),
    reason="needs a tracefs with system calls that this user may read",
)
COPY = ["dd", "if=/dev/zero", "of=/dev/null", "bs=777", "count=40", "status=none"]


def counts(run):
    return {count["name"]: count["value"] for count in run["counts"]}


def test_each_match_is_counted_under_its_own_name():
    found = counts(first_run(results("run", "-e", "syscalls:sys_*_write", "--", *COPY)))
    assert found == {f"syscalls:{path.name}": 40 for path in EVENTS.glob("syscalls/sys_*_write")}
    assert len(found) == 2


def test_each_match_takes_its_own_samples():
    pattern = ["-e", "syscalls:sys_*_write:S", "-s", "sampling.period=1"]
    samples = first_run(results("run", *pattern, "--", *COPY))["samples"]
    assert [event["count"] for event in samples["events"]] == [40, 40]


def test_matches_stay_in_a_group_that_has_other_members():
    run = first_run(results("run", "-e", "{page-faults,syscalls:sys_*_write}", "--", *COPY))
    assert len(run["counts"]) == 3 and len({count["group"] for count in run["counts"]}) == 1


def test_a_filter_holds_in_children_too():
    job = write_job(
        """
        [event large]
        spec = syscalls:sys_enter_write
        filter = fd == 1 && count > 700
        [event none]
        spec = syscalls:sys_enter_writ?
        filter = count > 777
        [event named]
        spec = syscalls:sys_enter_write
        filter = comm == "dd"
        """
    )
    script = "echo >/dev/null; {0}; {0} bs=7; true".format(" ".join(COPY))
    found = counts(first_run(results("run", job, "--", "sh", "-c", script)))
    assert found == {"large": 40, "none.syscalls:sys_enter_write": 0, "named": 80}


@pytest.mark.parametrize("spec", ["syscalls:sys_enter_write", "page-faults"])
def test_a_filter_that_the_kernel_refuses_is_an_error(spec):
    job = write_job(f"[event e]\nspec = {spec}\nfilter = no_such_field > 1\n")
    errors = perfrig("run", job, "--", "true", status=2).stderr
    assert "job.ini:2" in errors and "no_such_field > 1" in errors
