"""
Counts under real throttling. A tracepoint that adds nanoseconds overflows a period of 1 far more
often than the kernel allows, and the CPU time that the workload spends is its true count.
"""

import signal
import subprocess
from pathlib import Path

import pytest
from live import PRETEND_PMU, cued, is_asleep, lines_of, live, settings, value
from rig import first_run, named, needs_root, program, results, wait_until

pytestmark = [needs_root, pytest.mark.threads]
RUNTIME = "sched:sched_stat_runtime"
SPIN = ["--", program("spin"), 100]
MOUNTED = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]


@pytest.fixture
def as_hardware():
    """The options that make pretend/traced/ that tracepoint."""
    path = "/sys/kernel/tracing/events/sched/sched_stat_runtime/id"
    found = subprocess.run([*MOUNTED, "cat", path], capture_output=True, text=True)
    if found.returncode:
        pytest.skip("the scheduler's tracepoints cannot be had here")
    return settings("pmu.pretend", tracepoint=found.stdout.strip())


def sampled(events, *args, period=1, **options):
    chosen = ["-e", events, *settings("sampling", period=period)]
    return first_run(results("run", *chosen, *args, env=PRETEND_PMU, prefix=MOUNTED, **options))


@pytest.mark.usefixtures("as_hardware")
@pytest.mark.parametrize("events", [RUNTIME, f"{{{RUNTIME},task-clock}}"])
@pytest.mark.parametrize("mode", ["stream", "overwrite"])
def test_a_throttled_group_without_hardware_events_is_counted_whole(events, mode):
    run = sampled(events, *settings("sampling", mode=mode), *SPIN)
    assert run["samples"]["throttled"]
    used = run["user_ns"] + run["system_ns"]
    assert value(run, RUNTIME) == pytest.approx(used, rel=0.1)
    assert run["samples"]["events"][0]["coverage"] < 0.5


@pytest.mark.parametrize("mode", ["stream", "overwrite"])
@pytest.mark.parametrize("leader", [[], settings("pmu.pretend", leader="pretend/faults/")])
def test_a_throttled_hardware_group_has_no_value_anywhere(as_hardware, mode, leader):
    options = [
        *settings("sampling", mode=mode),
        *settings("run", interval="20ms", per="cpu"),
        *settings("metric.double", expr="2 * task-clock"),
        *["-o", "jsonl:lines.jsonl"],
    ]
    run = sampled("{pretend/traced/,task-clock}", *as_hardware, *leader, *options, *SPIN)
    for name in "pretend/traced/", "task-clock":
        assert value(run, name) is None and "throttled" in named(run["counts"], name)["reason"]
    assert named(run["metrics"], "double")["value"] is None
    # Each sample is a nanosecond that was counted, so only an interval without any has a value.
    for part in run, *lines_of("interval"):
        assert not any(c["value"] for c in part["counts"] if c["name"] == "pretend/traced/")
    assert len(lines_of("interval")) > 1


def test_a_check_on_a_throttled_count_does_not_pass(as_hardware):
    check = settings("check.cheap", **{"assert": "task-clock < 50000000"})
    options = ["-e", "{pretend/traced/,task-clock}", "-s", "sampling.period=1", *check, *SPIN]
    document = results("run", *as_hardware, *options, env=PRETEND_PMU, prefix=MOUNTED, status=3)
    assert document["checks"][0]["verdict"] == "error"


@pytest.mark.parametrize("mode", ["stream", "overwrite"])
def test_a_hardware_group_that_was_not_throttled_keeps_its_count(as_hardware, mode):
    options = [*as_hardware, *settings("sampling", mode=mode)]
    run = sampled("pretend/traced/", *options, *SPIN, period=10**7)
    assert not run["samples"]["throttled"] and run["samples"]["count"]
    used = run["user_ns"] + run["system_ns"]
    assert value(run, "pretend/traced/") == pytest.approx(used, rel=0.1)


def test_another_group_on_the_same_ring_keeps_its_count(as_hardware):
    groups = [
        *settings("group.fast", events="pretend/traced/", sampling="one"),
        *settings("group.slow", events="pretend/faults/", sampling="one"),
        *settings("sampling.one", period=1),
    ]
    run = first_run(results("run", *groups, *as_hardware, *SPIN, env=PRETEND_PMU, prefix=MOUNTED))
    assert value(run, "pretend/traced/") is None and value(run, "pretend/faults/") > 20


@pytest.mark.parametrize("mode", ["stream", "overwrite"])
def test_records_that_nobody_saw_cost_the_count_until_they_are_past(as_hardware, mode):
    """The ring is too small for the samples that come before the kernel's word of throttling."""
    if int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()) < 100000:
        pytest.skip("this kernel throttles before the smallest ring is full")
    options = ["-e", "pretend/traced/", *settings("sampling", period=1, buffer="4K", mode=mode)]
    options += ["-s", "sampling.fields=ip,tid,time,addr,cpu,id,stream_id"]
    with cued() as target:
        wait_until(lambda: is_asleep(target.pid))
        options += ["-s", f"run.target=pid:{target.pid}"]
        with live(*options, *as_hardware, env=PRETEND_PMU, prefix=MOUNTED) as running:
            running.await_intervals()
            running.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: ") T " in Path(f"/proc/{running.pid}/stat").read_text())
            target.touch(5000)
            wait_until(lambda: is_asleep(target.pid))
            running.process.send_signal(signal.SIGCONT)
            running.await_intervals(2)
            wait_until(lambda: lines_of("interval")[-1]["counts"][0]["value"] == 0)
            run = first_run(running.finish(signal.SIGINT))
    (count,) = run["counts"]
    assert count["value"] is None and "throttl" in count["reason"]
    assert mode == "overwrite" or not run["samples"]["throttled"]
    assert not any(line["counts"][0]["value"] for line in lines_of("interval"))
