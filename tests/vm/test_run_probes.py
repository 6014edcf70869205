"""Kernel probes, which a build machine may lack, and probes on kernels before and after 6.12."""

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
