"""What a build machine may lack or must not do: kernel probes, old kernels, arm64, and tracing
the whole machine."""

import json
import re

import pytest

from rig import first_run

COPY = "dd if=/dev/zero of=/dev/null bs=7 count=50"
MOUNT = "grep -q tracefs /proc/mounts || mount -t tracefs nodev /sys/kernel/tracing"


def test_a_kprobe_counts_as_the_system_calls_tracepoint_does(pc):
    pc.run(MOUNT)
    events = "kprobe:ksys_write,'kprobe:ksys_wri*',syscalls:sys_enter_write"
    run = pc.perfrig(f"-e {events} -- sh -c '{COPY}; {COPY}; true'")
    writes = run.value("syscalls:sys_enter_write")
    assert run.value("kprobe:ksys_write") == run.value("kprobe:ksys_wri*") == writes >= 100
    assert pc.run("cat /sys/kernel/tracing/dynamic_events") == ""


def test_a_region_is_timed_in_processes_that_fork(pc):
    pc.run(MOUNT)
    region = "-s region.r.function=probed:work -e page-faults,uprobe:probed:work"
    run = pc.perfrig(f"{region} -- taskset -c 0 sh -c 'probed forks=20; probed forks=20; true'")
    assert run.value("uprobe:probed:work") == 120
    assert [(r["calls"], r["unmatched"]) for r in first_run(run.document)["regions"]] == [(120, 0)]
    inside = run.count("page-faults", "region:r")
    assert ("Linux 6.12" in inside.get("reason", "")) == pc.kernel.release.startswith("6.1.")


def test_a_recording_of_perf_sched_has_the_times_that_perf_finds(pc):
    pc.run(MOUNT)
    pc.run("perf sched record -q -N -o sched.data -- slow crowd 100")
    summary = pc.run("perf sched timehist -s -i sched.data")
    theirs = {int(tid): float(ms) * 1e6 for tid, ms in re.findall(
        r"^ +slow\[(\d+)/\d+\] +\d+ +\d+ +([\d.]+)", summary, re.MULTILINE)}
    run = first_run(json.loads(pc.run("perfrig report sched.data -o json -o waits:table")))
    ours = {thread["tid"]: thread for thread in run["time"]["threads"] if thread["tid"] in theirs}
    assert len(theirs) == 4
    assert {tid: thread["running_ns"] for tid, thread in ours.items()} == pytest.approx(
        theirs, rel=0.01)
    assert sum(thread["runnable_ns"] for thread in ours.values()) > 400e6


def test_probes_and_a_region_on_arm64(arm):
    arm.run(MOUNT)
    events = "uprobe:known_calls:ask,uretprobe:known_calls:ask,kprobe:__arm64_sys_getppid"
    run = arm.perfrig(f"-s region.r.function=known_calls:ask -e {events} -- known_calls")
    assert [run.value(event) for event in events.split(",")] == [100] * 3
    assert [(r["calls"], r["unmatched"]) for r in first_run(run.document)["regions"]] == [(100, 0)]


def test_system_calls_on_arm64(arm):
    arm.run(MOUNT)
    run = first_run(json.loads(arm.run("perfrig run syscalls -o json -o syscalls:table -- "
                                       "known_calls 2>&1")))
    calls = {call["name"]: (call["calls"], call["errors"]) for call in run["syscalls"]}
    assert (calls["getppid"], calls["chdir"]) == ((100, 0), (7, 7))
    assert re.search(r" chdir +ENOENT 7", arm.run("cat table"))
