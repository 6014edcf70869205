"""What a build machine may lack or must not do: kernel probes, old kernels, arm64, and tracing
the whole machine."""

import collections
import json
import re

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


def test_a_recording_of_perf_sched_has_the_times_between_its_switches(pc):
    """`perf sched timehist` would leave out each thread's last turn, so this adds them up."""
    pc.run(MOUNT)
    pc.run("perf sched record -q -N -o sched.data -- slow crowd 100")
    theirs = collections.Counter()
    for seconds, ns, left, came in re.findall(
            r"(\d+)\.(\d+): .*prev_pid=(\d+) .* next_pid=(\d+)",
            pc.run("perf script --ns -i sched.data | grep sched_switch")):
        theirs[int(left)] += int(seconds + ns)
        theirs[int(came)] -= int(seconds + ns)
    run = first_run(json.loads(pc.run("perfrig report sched.data -o json -o waits:table")))
    workers = [each for each in run["time"]["threads"]
               if each["name"] == "slow" and each["tid"] != each["pid"]]
    assert len(workers) == 4
    assert [each["running_ns"] for each in workers] == [theirs[each["tid"]] for each in workers]
    # Even if they ran one after another, they would wait for 0 + 100 + 200 + 300 ms.
    assert sum(each["runnable_ns"] for each in workers) > 400e6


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
