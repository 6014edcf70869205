"""Live sampling of workloads of known cost."""

import json
import os
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from live import TOUCH, cued, lines_of, live, new_cgroup, pretending, settings, value
from rig import (
    first_run,
    needs_counting,
    needs_cpu_wide,
    needs_kernel_mode,
    needs_pmu,
    needs_root,
    needs_tool,
    paranoid_level,
    perfrig,
    program,
    results,
    wait_until,
)

pytestmark = [needs_counting, pytest.mark.threads]
LINES = ["-o", "jsonl:lines.jsonl"]
ONE_CPU = ["-s", f"workload.pin={min(os.sched_getaffinity(0))}"]
ON_CUE = ["--", program("on-cue")]


def every(period, **keys):
    return ["-e", "minor-faults", *settings("sampling", period=period, **keys)]


def test_one_sample_for_each_page_with_its_address():
    done = perfrig("run", *every(1, fields="addr"), *LINES, "--", program("list-pages"), 3000)
    pages = [line.split()[0] for line in done.stdout.splitlines()]
    seen = Counter(sample["addr"] for sample in lines_of("sample"))
    assert len(pages) == 3000 and {seen[page] for page in pages} == {1}


@needs_root
def test_physical_addresses_agree_with_pagemap():
    options = every(1, fields="addr, phys_addr, data_page_size")
    done = perfrig("run", *options, *LINES, "--", program("list-pages"), 500)
    truth = dict(line.split() for line in done.stdout.splitlines())
    samples = [sample for sample in lines_of("sample") if sample["addr"] in truth]
    assert {sample["addr"]: sample["phys_addr"] for sample in samples} == truth
    assert "0x0" not in truth.values()
    assert {sample["data_page_size"] for sample in samples} == {os.sysconf("SC_PAGESIZE")}


def test_a_period_of_1000_gives_a_thousandth():
    run = first_run(results("run", *every(1000), *ONE_CPU, "--", TOUCH, 20000))
    (event,) = run["samples"]["events"]
    assert (event["count"], event["period"]) == (20, 20000)
    assert event["coverage"] == pytest.approx(20000 / value(run, "minor-faults"))


def test_children_are_sampled_and_each_repeat_stands_alone():
    script = f"{TOUCH} 1000 2; {TOUCH} 1000"
    document = results(
        "run", *every(1), *settings("run", repeat=2, warmup=1), "--", "sh", "-c", script
    )
    for run in document["workloads"][0]["runs"]:
        assert run["samples"]["count"] == value(run, "minor-faults") > 3000


@needs_pmu("msr")
@needs_kernel_mode
@pytest.mark.parametrize("mode", ["stream", "overwrite"])
def test_each_sample_carries_its_members_deltas(mode):
    options = ["-e", "{cpu-clock,msr/tsc/}:S", "-s", f"sampling.mode={mode}", *LINES, *ONE_CPU]
    run = first_run(results("run", *options, "--", program("spin"), 100))
    samples = lines_of("sample")
    assert {sample["event"] for sample in samples} == {"cpu-clock"} and len(samples) > 20
    ticks, time = (sum(s["values"][name] for s in samples) for name in ("msr/tsc/", "cpu-clock"))
    assert ticks <= value(run, "msr/tsc/")
    assert ticks / time == pytest.approx(value(run, "msr/tsc/") / value(run, "cpu-clock"), rel=0.05)


def leader_sampled(kernel=""):
    options = ["-e", "{minor-faults,page-faults}", "-s", "sampling.period=10", *LINES, *ONE_CPU]
    return results(
        "run", *options, "-o", "folded:stacks", "--", TOUCH, 2000, 2, env=pretending(kernel)
    )


def test_deltas_are_each_threads_own():
    document = leader_sampled()
    if any("Linux 6.12" in warning for warning in document["warnings"]):
        pytest.skip("this kernel cannot read a group in the samples of new threads")
    deltas = Counter(sample["values"]["minor-faults"] for sample in lines_of("sample"))
    assert deltas[10] >= 390


@pytest.mark.parametrize("kernel", ["6.1", "5.4"])
def test_an_older_kernel_uses_a_cgroup_or_says_what_is_left_out(kernel):
    document = leader_sampled(kernel)
    assert 4000 <= value(first_run(document), "minor-faults") < 4400
    with new_cgroup() as folder:
        if folder:
            assert first_run(document)["samples"]["count"] >= 400
            assert not list(folder.parent.glob("perfrig-[0-9]*"))
        else:
            assert "only the workload's first thread is sampled" in document["warnings"][0]


@needs_tool("perf")
@pytest.mark.parametrize("target", ["pid", pytest.param("system", marks=needs_cpu_wide)])
def test_perf_names_the_code_of_a_process_that_was_already_running(target):
    with cued(2) as process:
        target = f"pid:{process.pid}" if target == "pid" else target
        with live(*every(50), "-s", f"run.target={target}", "-o", "perfdata:perf.data") as running:
            running.await_intervals()
            process.touch(2000)
            running.finish(signal.SIGINT)
    script = ["perf", "script", "-F", "comm,pid,ip,sym", "--pid", str(process.pid)]
    lines = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    assert (
        Counter((line.split()[0], line.split()[-1]) for line in lines)["on-cue", "touch_pages"]
        >= 70
    )


def test_the_flight_recorder_keeps_the_newest_in_order_with_their_names():
    options = every(1, mode="overwrite", buffer="16K", fields="ip, tid, time, addr")
    symbols = ["-s", "sink.jsonl.symbols=yes"]
    perfrig(
        "run",
        *options,
        *LINES,
        *symbols,
        *ONE_CPU,
        "--",
        "sh",
        "-c",
        f"{TOUCH} 20000; kill -9 $$",
        status=4,
    )
    samples = lines_of("sample")
    assert 300 < len(samples) <= 16384 // 48
    assert [s["time_ns"] for s in samples] == sorted(s["time_ns"] for s in samples)
    touched = [int(s["addr"], 16) for s in samples if s["sym"] == "touch_pages"]
    assert len(touched) > 200 and {s["comm"] for s in samples} <= {"touch-pages", "sh"}
    assert {b - a for a, b in zip(touched, touched[1:])} == {os.sysconf("SC_PAGESIZE")}


def test_dumps_on_a_signal_and_a_command_never_repeat_a_sample():
    options = [
        *every(1, mode="overwrite"),
        "-s",
        "run.control=orders",
        "-o",
        "perfdata:dump-%n.data",
    ]
    with live(*options, *ON_CUE) as running:
        running.await_ready()
        running.touch(1000)
        running.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: lines_of("dump"))
        running.touch(2000)
        Path("orders").write_text("snapshot\n")
        wait_until(lambda: len(lines_of("dump")) == 2)
        running.touch(3000)
        run = first_run(running.finish())
    assert [dump["cause"] for dump in lines_of("dump")] == ["signal", "command", "end"]
    assert run["samples"]["count"] + run["samples"]["lost"] == value(run, "minor-faults")
    sizes = [first_run(results("report", f"dump-{n}.data"))["samples"]["count"] for n in range(3)]
    assert sum(sizes) == run["samples"]["count"] and [size // 1000 for size in sizes] == [1, 2, 3]


def test_a_workload_can_ask_its_parent_for_a_dump():
    script = "kill -USR2 $PPID; read line; true"
    with live(*every(1, mode="overwrite"), "--", "sh", "-c", script) as running:
        wait_until(lambda: lines_of("dump"))
        running.finish()
    assert [dump["cause"] for dump in lines_of("dump")] == ["signal", "end"]


@pytest.mark.parametrize("holdoff, dumps", [("1ms", 2), ("1h", 1)])
def test_a_trigger_fires_once_until_it_has_been_false_and_held_off(holdoff, dumps):
    options = every(100, mode="overwrite", trigger="minor-faults > 0", holdoff=holdoff)
    with cued() as target, live(*options, "-s", f"run.target=pid:{target.pid}") as running:
        for _ in range(2):
            running.await_intervals(3)
            target.touch(1)
        running.await_intervals(3)
        running.finish(signal.SIGINT)
    assert [dump["cause"] for dump in lines_of("dump")] == ["trigger"] * dumps + ["end"]


def test_a_budget_bounds_the_rate_and_leaves_the_count_whole():
    document = results("run", *every(1, max_rate=2000), "--", TOUCH, 60000)
    run = first_run(document)
    assert 60000 <= value(run, "minor-faults") < 60400
    assert 0 < run["samples"]["count"] <= 2000 * run["wall_ns"] / 1e9
    assert "max_rate" in document["warnings"][0]


@pytest.mark.parametrize("limit, status", [({}, 0), ({"max_lost": "1%"}, 3), ({"max_lost": 0}, 3)])
def test_losses_at_the_very_end_are_counted_exactly(limit, status):
    with cued() as target:
        options = [*every(1, buffer="4K", **limit), "-s", f"run.target=pid:{target.pid}"]
        with live(*options) as running:
            running.await_intervals()
            running.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: ") T " in Path(f"/proc/{running.pid}/stat").read_text())
            target.touch(5000)
            running.process.send_signal(signal.SIGCONT)
            run = first_run(running.finish(signal.SIGINT, status=status))
    assert run["samples"]["lost"] > 4000
    assert run["samples"]["count"] + run["samples"]["lost"] == value(run, "minor-faults")
    assert sum(line["count"] for line in lines_of("lost")) == run["samples"]["lost"]


def test_a_sink_that_stalls_does_not_stall_the_rings():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    options = [*every(1, buffer="256K"), "-s", "sink.jsonl.path=pipe"]
    with live(*options, *ON_CUE, interval="1h") as running:
        running.await_ready()
        for _ in range(20):
            running.touch(2000)  # a third of a ring, and far more than the pipe holds
            wait_until(lambda: ") S " in Path(f"/proc/{running.pid}/stat").read_text())
        running.process.stdin.close()
        os.set_blocking(reader, True)
        with open(reader) as pipe:
            count = sum(json.loads(line)["type"] == "sample" for line in pipe)
        run = first_run(running.finish())
    assert run["samples"]["lost"] == 0 and count == value(run, "minor-faults") > 40000


def test_short_lived_children_draw_a_warning():
    script = "for i in $(seq 100); do /bin/true; done"
    document = results("run", *every(200), "--", "sh", "-c", script)
    assert first_run(document)["samples"]["events"][0]["coverage"] < 0.7
    assert "stand for" in document["warnings"][0]


def test_new_tasks_are_blamed_only_where_some_were_seen():
    def warning(kernel, *args):
        done = perfrig("run", "-o", "hotspots", *args, env=pretending(kernel))
        (line,) = [line for line in done.stderr.splitlines() if "stand for" in line]
        return line

    script = "for i in $(seq 100); do /bin/true; done"
    assert "each new task" in warning("", *every(200), "--", "sh", "-c", script)
    alone = "-e", "pretend/faults/", "-s", "sampling.period=10", "--", TOUCH, 1000
    assert "took turns" in warning("half-time", *alone)
    assert warning("double", *alone).endswith("cannot tell why")


def test_a_clock_period_below_the_kernels_least_is_named():
    document = results("run", "-e", "cpu-clock", "-s", "sampling.period=100", "--", TOUCH, 500)
    assert "no less than 10000" in document["warnings"][0]


@pytest.mark.skipif(paranoid_level() != 2, reason="needs a user who is kept to user mode")
def test_kernel_time_that_may_not_be_sampled_is_named():
    command = "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50"
    document = results("run", "-e", "cpu-clock", "-s", "sampling.period=500000", "--", *command)
    assert "perf_event_paranoid=1" in document["warnings"][0]


def test_an_optional_group_without_its_leader_says_that_nothing_is_sampled():
    group = settings("group", events="nosuch/a/, minor-faults", required="no", sampling="main")
    document = results("run", *group, "-s", "sampling.period=1", "--", TOUCH, 100)
    assert value(first_run(document), "minor-faults") > 100
    assert "no samples of nosuch/a/" in document["warnings"][0]


@pytest.mark.skipif(os.geteuid() == 0, reason="root has no limit on locked memory")
def test_rings_shrink_to_the_limit_on_locked_memory_and_say_so():
    document = results(
        "run",
        *every(1, buffer="256M"),
        "--",
        TOUCH,
        100,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (1 << 20,) * 2),
    )
    assert "locked memory" in document["warnings"][0]
    assert first_run(document)["samples"]["count"] > 100


def test_there_is_no_silent_fall_back():
    perfrig("run", "-e", "nosuch/cycles/:S", "--", "true", status=3)
    run = first_run(
        results("run", "-e", "{nosuch/cycles/ | cpu-clock}:S", "--", program("spin"), 30)
    )
    assert run["counts"][0]["event"].startswith("cpu-clock") and run["samples"]["count"] > 0
