"""A backend's hooks around opening and closing, on the real kernel."""

import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from live import PRETEND_PMU, TOUCH, cued, live, settings, value
from rig import first_run, named, needs_counting, needs_pmu, needs_root, program, results

pytestmark = needs_counting
IT = "hooked/it/"


def run_of(*args, events=IT, **options):
    return first_run(results("run", "-e", events, *args, env=PRETEND_PMU, **options))


def calls(hook):
    """How often it was called for each cookie, task and CPU."""
    lines = [line.split() for line in Path("calls").read_text().splitlines()]
    return Counter(tuple(map(int, line[1:])) for line in lines if line[0] == hook)


def test_the_hook_chooses_what_is_counted_and_the_host_how():
    run = run_of("--", TOUCH, 1000, 2, events=f"{{page-faults,{IT}}}")
    assert value(run, IT) == value(run, "page-faults") > 2000
    order = [line.split()[0] for line in Path("calls").read_text().splitlines()]
    assert order == ["before_open", "after_open", "after_close"]


def test_each_descriptor_is_told_of_with_its_place():
    with cued(2) as target:
        tids = [int(tid) for tid in os.listdir(f"/proc/{target.pid}/task")]
        cpu = min(os.sched_getaffinity(0))
        run_of(*settings("run", target=f"pid:{target.pid}", cpus=cpu, duration="1ms", repeat=2))
    assert calls("after_open") == calls("after_close") == {(77, tid, cpu): 2 for tid in tids}


@pytest.mark.parametrize("hook", ["before_open", "after_open"])
def test_a_hook_that_fails_leads_to_the_next_alternative(hook):
    run = run_of(*settings("pmu.hooked", fail=hook), "--", "true", events=f"{IT} | minor-faults")
    assert run["counts"][0]["event"].startswith("minor-faults") and not calls("after_close")


def test_a_plan_that_is_tried_again_closes_what_it_opened():
    run_of("--", "true", events=f"{IT}, software/config=99/ | minor-faults")
    assert calls("after_open") == calls("after_close") and calls("after_close").total() == 2


def test_a_region_has_no_count_of_it_but_keeps_the_rest_of_its_group():
    steps = "+r touch=100 -r".split()
    run = run_of("--", program("marks"), *steps, events=f"{{{IT},page-faults}}")
    assert named(run["counts"], IT, "region:r")["status"] == "unsupported"
    assert value(run, "page-faults", "region:r") == 100


@needs_root
@needs_pmu("uprobe")
def test_a_uprobe_gets_its_path_and_counts_every_call():
    binary = program("on-cue")
    symbols = subprocess.check_output(["objdump", "-dF", binary], text=True)
    offset = symbols.split("<touch_pages> (File Offset: ")[1].split(")")[0]
    kind = Path("/sys/bus/event_source/devices/uprobe/type").read_text().strip()
    probe = settings("pmu.hooked", pmu=kind, config=0, binary=binary, offset=int(offset, 16))
    with cued(3) as target:
        options = ["-e", IT, *probe, *settings("run", target=f"pid:{target.pid}")]
        with live(*options, env=PRETEND_PMU) as running:
            running.await_intervals()
            for _ in range(5):
                target.touch(1)
            assert value(first_run(running.finish(signal.SIGINT)), IT) == 15


@needs_root
def test_a_filter_holds_from_the_first_event_and_in_children():
    script = "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/events/$0/id"
    command = ["unshare", "-m", "sh", "-c", script, "syscalls/sys_enter_write"]
    found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode:
        pytest.skip("system call tracepoints cannot be had here")
    chosen = settings("pmu.hooked", pmu=2, config=int(found.stdout), filter="count == 7")
    writes = "for n in 7 9; do dd if=/dev/zero of=/dev/null bs=$n count=${n}0 status=none; done"
    assert value(run_of(*chosen, "--", "sh", "-c", writes), IT) == 70
