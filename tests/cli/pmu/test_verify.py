"""doctor --verify: right counts pass, wrong ones fail, and missing ones are explained."""

import json
import platform

import pytest

from rig import BUILD, first_run, needs_counting, needs_tool, perfrig, results

pytestmark = [
    needs_counting,
    pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"),
                       reason="the workloads are written for x86-64 and arm64"),
]
HARDWARE = ["instructions", "branches", "branch-misses", "memory-reads", "memory-writes"]
EVENTS = ["user_instructions", "user_branches", "user_branch_misses", "dram_reads", "dram_writes"]
# The same on any machine: no hardware event exists, and the slow workloads do nothing.
BARE = {**{f"event.{name}.spec": "absent_pmu/event=1/" for name in EVENTS},
        "workload.read.command": "true", "workload.write.command": "true"}


def verify(*args, status, **changes):
    settings = [f"-s{key}={value}" for key, value in {**BARE, **changes}.items()]
    return perfrig("doctor", "--verify", *settings, *args, status=status)


def outcomes(status, **changes):
    checks = json.loads(verify("--json", status=status, **changes).stdout)["verify"]
    return {check["name"]: (check["status"], check["reason"]) for check in checks}


def test_what_cannot_be_counted_is_said_with_the_reason():
    found = outcomes(3)
    assert found.pop("page-faults")[0] == "right"
    assert list(found) == HARDWARE
    for status, reason in found.values():
        assert status == "not_counted" and "'absent_pmu' is absent" in reason


@pytest.mark.parametrize("event, check", list(zip(EVENTS, HARDWARE)))
def test_a_counter_that_counts_something_else_fails(event, check):
    found = outcomes(1, **{f"event.{event}.spec": "page-faults:u"})
    assert [name for name, (status, _) in found.items() if status == "wrong"] == [check]


def test_too_many_fail_too_and_the_report_gives_the_count():
    done = verify(status=1, **{"workload.fault.command": "${PERFRIG_KNOWN_COST} fault 21000"})
    report = done.stdout.split("WRONG")[1]
    assert report.split()[0] == "page-faults" and "user_faults = 21" in report
    assert "kernel: " in done.stdout and "1 of 6 counts came out wrong" in done.stderr


def test_with_every_count_right_it_exits_with_0():
    changes = {f"check.{name}.assert": "user_faults > 0" for name in HARDWARE}
    assert {status for status, _ in outcomes(0, **changes).values()} == {"right"}


def test_a_workload_that_fails_verifies_nothing():
    done = verify(status=3, **{"workload.fault.command": "false"})
    assert "not counted  page-faults" in done.stdout and "status 1" in done.stderr


def test_settings_need_verify():
    assert "--verify" in perfrig("doctor", "-s", "run.repeat=2", status=2).stderr


@needs_tool("valgrind")
@pytest.mark.once
def test_a_simulator_agrees_with_the_stated_costs():
    found = outcomes(3, **{f"event.{event}.spec": f"sim/{check}/"
                           for event, check in zip(EVENTS, HARDWARE[:3])})
    assert [found[name][0] for name in HARDWARE[:3]] == ["right"] * 3


@needs_tool("valgrind")
@pytest.mark.once
@pytest.mark.parametrize("workload, event, setup", [("read", "load", 0), ("write", "store", 8)])
def test_the_memory_workloads_touch_as_many_lines_as_they_say(workload, event, setup):
    """A simulated level 1 cache holds none of them. Before it writes 64 MiB, it fills 8."""
    document = results("run", "-e", f"sim/L1-dcache-{event}-misses/", "--",
                       BUILD / "core" / "known-cost", workload, 64 << 20)
    (count,) = first_run(document)["counts"]
    assert count["value"] * 64 == pytest.approx((64 + setup) << 20, rel=0.01)
