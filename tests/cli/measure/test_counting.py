"""Counts of workloads of known cost, on every kind of target."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from live import TOUCH, cued, lines_of, live, new_cgroup, pretending, settings, value
from rig import (
    first_run,
    named,
    needs_counting,
    needs_cpu_wide,
    needs_kernel_mode,
    needs_pmu,
    needs_tool,
    paranoid_level,
    perfrig,
    program,
    results,
    wait_until,
    write_job,
)

pytestmark = needs_counting
START_UP = 400  # more faults than any test program takes to start
NOISE = 20  # address randomisation moves a few faults


def faults(*command, options=()):
    run = first_run(results("run", "-e", "page-faults", *options, "--", *command))
    return value(run, "page-faults")


def scopes(run, name, kind):
    found = [c for c in run["counts"] if c["name"] == name and c["scope"].startswith(kind)]
    return {count["scope"]: count["value"] for count in found}


def test_20000_more_pages_are_20000_more_faults():
    assert faults(TOUCH, 21000) - faults(TOUCH, 1000) == pytest.approx(20000, abs=NOISE)


@needs_tool("perf")
def test_agrees_with_perf_stat():
    command = ["perf", "stat", "-x,", "-e", "page-faults", "--", TOUCH, "20000"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    theirs = int(done.stderr.split(",")[0])
    assert faults(TOUCH, 20000) == pytest.approx(theirs, abs=NOISE)


def test_threads_and_children_are_included():
    counted = faults("sh", "-c", f"{TOUCH} 1000 4 & {TOUCH} 2000; wait")
    assert 6000 <= counted < 6000 + 3 * START_UP


@needs_tool("strace")
@pytest.mark.once
def test_a_group_is_switched_and_read_through_its_leader_alone():
    trace = ["strace", "-o", "trace.txt", "-e", "trace=perf_event_open,ioctl,read"]
    with cued() as target:
        perfrig(
            "run",
            "-e",
            "{task-clock,page-faults,minor-faults}",
            *settings("run", target=f"pid:{target.pid}", duration="10ms"),
            prefix=trace,
        )
    calls = Path("trace.txt").read_text().splitlines()
    opens = [call for call in calls if call.startswith("perf_event_open")]
    leaders = [call.rsplit(" ", 1)[1] for call in opens if "disabled=1" in call]
    assert len(opens) == 6 and len(leaders) == 2  # on-cue has two threads
    switches = [re.sub(r"\s+=.*", "", call) for call in calls if "PERF_EVENT_IOC" in call]
    assert {re.match(r"ioctl\((\d+),", call)[1] for call in switches} == set(leaders)
    for fd in leaders:
        *starts, stop = [call for call in switches if call.startswith(f"ioctl({fd},")]
        assert set(starts) == {f"ioctl({fd}, PERF_EVENT_IOC_ENABLE, 0)"} and len(starts) <= 6
        assert stop == f"ioctl({fd}, PERF_EVENT_IOC_DISABLE, 0)"
    last = max(i for i, call in enumerate(calls) if "IOC_DISABLE" in call)
    opened = {call.rsplit(" ", 1)[1] for call in opens}
    reads = [m[1] for call in calls[last:] if (m := re.match(r"read\((\d+),", call))]
    assert sorted(fd for fd in reads if fd in opened) == sorted(leaders)


@needs_pmu("msr")
@needs_kernel_mode
def test_a_member_of_another_pmu_covers_the_same_time():
    run = first_run(results("run", "-e", "{task-clock,msr/tsc/}", "--", program("spin"), 20))
    clock, tsc = run["counts"]
    assert clock["running_ns"] == tsc["running_ns"]
    assert 0.3 < tsc["value"] / clock["value"] < 10  # GHz


def test_alternatives_say_which_was_taken():
    job = write_job("[event clock]\nspec = nosuchpmu/x/ | task-clock\n")
    count = named(first_run(results("run", job, "--", "true"))["counts"], "clock")
    assert (count["event"], count["status"]) == ("task-clock", "counted")


def test_per_thread_of_a_workload():
    run = first_run(
        results(
            "run",
            "-e",
            "{task-clock,page-faults}",
            "-s",
            "run.per=thread",
            "--",
            "sh",
            "-c",
            f"{TOUCH} 1000 3; true",
        )
    )
    threads = scopes(run, "page-faults", "thread:")
    assert sum(threads.values()) == value(run, "page-faults")
    assert len(threads) == 5
    assert sum(1000 <= count < 1000 + NOISE for count in threads.values()) == 3


def test_per_cpu_of_a_pinned_workload():
    cpu = max(os.sched_getaffinity(0))
    job = write_job(f"[workload]\ncommand = {TOUCH} 1000\npin = {cpu}\n[run]\nper = cpu\n")
    run = first_run(results("run", job, "-e", "page-faults"))
    cpus = scopes(run, "page-faults", "cpu:")
    assert cpus.pop(f"cpu:{cpu}") == value(run, "page-faults") >= 1000
    assert set(cpus.values()) <= {0}
    assert {count["status"] for count in run["counts"]} == {"counted"}


@needs_cpu_wide
@pytest.mark.parametrize("per", ["cpu", "core", "socket", "instance"])
def test_scopes_of_the_system_add_up(per):
    before = time.monotonic_ns()
    run = first_run(results("run", "-e", "cpu-clock", *settings("run", per=per, duration="20ms")))
    assert sum(scopes(run, "cpu-clock", f"{per}:").values()) == value(run, "cpu-clock")
    assert 0.99 * 20e6 <= value(run, "cpu-clock") / os.cpu_count() <= time.monotonic_ns() - before


@needs_cpu_wide
def test_chosen_cpus():
    options = settings("run", per="cpu", cpus=0, duration="10ms")
    assert list(
        scopes(first_run(results("run", "-e", "cpu-clock", *options)), "cpu-clock", "cpu")
    ) == ["cpu:0"]


@pytest.mark.threads
def test_a_running_process_with_each_of_its_threads():
    with cued(3) as target:
        options = settings("run", target=f"pid:{target.pid}", per="thread")
        with live("-e", "page-faults", *options) as running:
            running.await_intervals()
            target.touch(1000)
            run = first_run(running.finish(signal.SIGINT))
        tids = os.listdir(f"/proc/{target.pid}/task")
        target.touch(1)  # it was not signalled
    threads = scopes(run, "page-faults", "thread:")
    assert sorted(threads) == sorted(f"thread:{tid}" for tid in tids)
    assert sorted(threads.values()) == pytest.approx([0, 1000, 1000, 1000], abs=NOISE)
    assert value(run, "page-faults") == sum(threads.values())


def test_a_run_ends_with_its_attached_process():
    with cued() as target, live(
        "-e", "page-faults", "-s", f"run.target=pid:{target.pid}"
    ) as running:
        running.await_intervals()
        target.process.kill()
        assert running.finish()["complete"]


@needs_cpu_wide
def test_a_cgroup():
    with new_cgroup() as folder, cued() as inside, cued() as outside:
        if not folder:
            pytest.skip("cannot make a cgroup")
        (folder / "cgroup.procs").write_text(str(inside.pid))
        with live("-e", "page-faults", "-s", f"run.target=cgroup:{folder}") as running:
            running.await_intervals()
            inside.touch(1000)
            outside.touch(5000)
            run = first_run(running.finish(signal.SIGTERM))
    assert value(run, "page-faults") == pytest.approx(1000, abs=NOISE)


@pytest.mark.threads
def test_intervals_add_up_and_an_idle_one_is_a_counted_zero():
    job = write_job("[metric rate]\nexpr = page-faults / seconds\n")
    with live(job, "-e", "page-faults", "--", program("on-cue")) as running:
        running.await_ready()
        running.touch(3000)
        running.await_intervals(4)
        run = first_run(running.finish())
    intervals = lines_of("interval")
    counts = [interval["counts"][0] for interval in intervals]
    assert sum(count["value"] for count in counts) == value(run, "page-faults")
    assert {count["status"] for count in counts} == {"counted"}
    assert 0 in [count["value"] for count in counts]
    for interval, count in zip(intervals, counts):
        rate = count["value"] / (interval["measured_ns"] / 1e9)
        assert interval["metrics"][0]["value"] == pytest.approx(rate)
    assert sum(interval["measured_ns"] for interval in intervals) == intervals[-1]["time_ns"]
    # However late one is, each ends in a later step of the same grid.
    steps = [interval["time_ns"] // 10_000_000 for interval in intervals[:-1]]
    assert steps == sorted(set(steps)) and steps[0] >= 1


@needs_cpu_wide
def test_an_interval_ends_when_it_was_read_even_if_reading_was_held_up():
    with live("-e", "cpu-clock", "-s", "run.cpus=0", env=pretending("stall")) as running:
        running.await_intervals(4)
        running.finish(signal.SIGINT)
    third = lines_of("interval")[2]
    assert third["counts"][0]["value"] < third["measured_ns"] + 100e6


def test_control_counts_only_while_enabled():
    def order(word, measuring):
        Path("orders").write_text(word)
        seen = len(lines_of("interval"))
        wait_until(
            lambda: any((i["measured_ns"] > 0) == measuring for i in lines_of("interval")[seen:])
        )

    options = settings("run", control="orders", paused="yes")
    with live("-e", "page-faults", *options, "--", program("on-cue")) as running:
        running.await_ready()
        running.touch(500)
        order("enable\n", True)
        running.touch(2000)
        order("disable", False)
        running.touch(700)
        order("nonsense\nENABLE\r\n", True)
        running.touch(3000)
        order("disable\n", False)
        run = first_run(running.finish())
        assert "not 'nonsense'" in running.errors
    assert value(run, "page-faults") == pytest.approx(5000, abs=NOISE)
    assert run["measured_ns"] < run["wall_ns"]
    assert not Path("orders").exists()


def test_delay_leaves_out_the_start():
    with live("-e", "page-faults", "-s", "run.delay=20ms", "--", program("on-cue")) as running:
        running.await_ready()
        running.await_intervals()
        running.touch(2000)
        run = first_run(running.finish())
    assert 2000 <= value(run, "page-faults") < 2000 + START_UP
    assert run["measured_ns"] <= run["wall_ns"] - 10e6
    assert lines_of("interval")[0]["time_ns"] >= 30e6


def test_a_workload_that_ends_within_the_delay_has_no_count():
    run = first_run(
        results("run", "-e", "page-faults", "-s", "run.delay=1h", "--", "true", status=3)
    )
    assert (run["counts"][0]["status"], run["counts"][0]["value"]) == ("not_counted", None)


@pytest.mark.parametrize("ignoring, number", [([], 15), (["env", "--ignore-signal=TERM"], 9)])
def test_duration_ends_a_workload_and_that_is_no_failure(ignoring, number):
    """One that ignores SIGTERM is killed 2 s later, which is no part of its time."""
    options = ["-e", "task-clock", "-s", "run.duration=500ms", "--", *ignoring, "sleep", 600]
    document = results("run", *options)
    run = first_run(document)
    assert document["complete"] and run["signal"] == number and 500e6 <= run["wall_ns"] < 2.5e9


def test_warm_ups_run_but_are_not_reported():
    options = settings("run", repeat=3, warmup=2)
    document = results("run", "-e", "page-faults", *options, "--", "sh", "-c", "echo >> runs")
    assert len(Path("runs").read_text()) == 5
    assert [run["repeat"] for run in document["workloads"][0]["runs"]] == [0, 1, 2]


def test_workload_keys():
    Path("inside").mkdir()
    Path("in.txt").write_text("from a file\n")
    job = write_job(
        "[workload]\ncommand = cat; pwd; echo $A >&2; exit 3\nshell = yes\ncwd = inside\n"
        "env = A=a b\nstdin = in.txt\nstdout = out.txt\nstderr = out.txt\nexpect_status = 3\n"
    )
    perfrig("run", job)
    assert Path("out.txt").read_text() == f"from a file\n{Path('inside').resolve()}\na b\n"


def as_in_the_foreground():
    """A shell's & ignores these two, and perfrig takes them back so that it can be stopped."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def test_the_workload_inherits_what_perfrig_did_and_nothing_else():
    script = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n"
    with open(os.devnull) as extra:
        options = {"pass_fds": [extra.fileno()], "text": True, "preexec_fn": as_in_the_foreground}
        alone = subprocess.run(["sh", "-c", script], stdout=subprocess.PIPE, **options).stdout
        assert (
            perfrig("run", "-o", "csv:out.csv", "--", "sh", "-c", script, **options).stdout == alone
        )


def test_peak_memory_is_the_workloads_own():
    small = first_run(results("run", "--", TOUCH, 0))["max_rss_bytes"]
    large = first_run(results("run", "--", TOUCH, 30000))["max_rss_bytes"]
    assert 30000 * os.sysconf("SC_PAGESIZE") <= large < 30000 * os.sysconf("SC_PAGESIZE") + 4e6
    assert small < large / 2


@pytest.mark.skipif(paranoid_level() != 2, reason="needs an ordinary user at perf_event_paranoid 2")
def test_narrowing_is_said_and_a_kernel_event_is_not_zero():
    job = write_job("[group g]\nevents = page-faults, context-switches\nrequired = no\n")
    narrowed, switches = first_run(results("run", job, "--", "sleep", "0.01"))["counts"]
    assert (narrowed["name"], narrowed["event"]) == ("page-faults", "page-faults:u")
    assert (switches["status"], switches["value"]) == ("unsupported", None)
    assert "perf_event_paranoid=1" in switches["reason"]
    assert "page-faults:u" in perfrig("run", job, "--", "true").stderr
