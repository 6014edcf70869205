"""Time off the CPU and system calls, against programs that are slow for a known reason."""

import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from made_up import USUAL, Recording, words
from profiles import parse_stacks, report, rows_of, stacks_of
from rig import (PERFRIG, first_run, json_lines, named, needs_counting, needs_kernel_mode,
                 needs_tool, perfrig, program, results, wait_until)

SLOW = program("slow")
MS = 1e6
PARTS = "running_ns", "runnable_ns", "blocked_ns"
TRACEFS = Path("/sys/kernel/tracing/events")
needs_tracepoints = pytest.mark.skipif(
    os.geteuid() != 0 or not os.access(TRACEFS / "raw_syscalls", os.R_OK),
    reason="needs root, and tracefs")
needs_kernel_names = pytest.mark.skipif(
    not int(Path("/proc/kallsyms").open().readline().split()[0], 16),
    reason="kallsyms hides its addresses from this user")
pytestmark = needs_counting


def weight(stacks, pattern):
    return sum(ns for stack, ns in stacks.items() if re.search(pattern, stack))


@needs_kernel_mode
@needs_kernel_names
def test_each_wait_is_on_its_function_and_reason_live_and_recorded():
    done = perfrig("run", "-e", "wall-clock:S", "-o", "folded:live", "-o", "perfdata:run.data",
                   "-o", "json:run.json", "--", SLOW, "mixed")
    nap_ns, mutex_ns = map(int, done.stdout.split())
    stacks = parse_stacks(Path("live").read_text())
    assert weight(stacks, r"take_a_nap;") == pytest.approx(nap_ns, rel=0.05)
    assert weight(stacks, r"wait_for_mutex;") == pytest.approx(mutex_ns, rel=0.05)
    assert weight(stacks, r"take_a_nap;.*\[blocked: sleep]$") >= 199 * MS
    assert weight(stacks, r"wait_for_mutex;.*\[blocked: lock]$") > 0.9 * mutex_ns
    assert weight(stacks, r"spin_for(?!.*\[waiting)") > 0
    assert stacks_of("run.data") == stacks
    time = first_run(json.loads(Path("run.json").read_text()))["time"]
    assert first_run(results("report", "run.data"))["time"] == time
    assert first_run(results("report", "run.json"))["time"] == time


def test_the_count_needs_no_privilege_and_every_thread_adds_up():
    run = first_run(results("run", "-e", "offcpu-time,wall-clock,task-clock", "--", SLOW, "pool"))
    time = run["time"]
    assert len(time["threads"]) == 17 and "samples" not in run
    assert [time[part] for part in PARTS] == [
        sum(thread[part] for thread in time["threads"]) for part in PARTS]
    assert named(run["counts"], "offcpu-time")["value"] == time["runnable_ns"] + time["blocked_ns"]
    assert named(run["counts"], "wall-clock")["value"] == sum(time[part] for part in PARTS)
    main = next(thread for thread in time["threads"] if thread["pid"] == thread["tid"])
    assert main["blocked_ns"] >= 199 * MS
    assert sum(main[part] for part in PARTS) <= run["wall_ns"]
    assert time["running_ns"] == pytest.approx(named(run["counts"], "task-clock")["value"],
                                               rel=0.2, abs=20 * MS)


def test_a_thread_that_execs_is_not_left_running():
    script = ("import os, threading, time; threading.Thread(target=os.execv, args=("
              f"'{SLOW}', ['slow', 'sleep', '400'])).start(); time.sleep(60)")
    run = first_run(results("run", "-e", "offcpu-time", "--", "/usr/bin/python3", "-c", script))
    assert run["time"]["running_ns"] < run["wall_ns"] - 300 * MS


def test_spinners_on_one_cpu_wait_for_it():
    time = first_run(results("run", "-e", "offcpu-time", "--", SLOW, "crowd", 50))["time"]
    workers = [thread for thread in time["threads"] if thread["pid"] != thread["tid"]]
    # Even if they ran one after another, they would wait for 0 + 50 + 100 + 150 ms.
    assert sum(thread["runnable_ns"] for thread in workers) > 200 * MS


def test_a_wait_that_outlasts_the_run_counts_for_the_part_that_was_seen():
    with subprocess.Popen([SLOW, "sleep", "600000"]) as sleeper:
        try:
            wait_until(lambda: ") S " in Path(f"/proc/{sleeper.pid}/stat").read_text())
            run = first_run(results("run", "waits", "-s", f"run.target=pid:{sleeper.pid}",
                                    "-s", "run.duration=100ms"))
        finally:
            sleeper.kill()
    assert run["time"]["blocked_ns"] + run["time"]["runnable_ns"] == pytest.approx(
        run["wall_ns"], rel=0.05)
    assert run["wall_ns"] >= 100 * MS


@needs_kernel_mode
@needs_kernel_names
def test_idle_workers_do_not_bury_the_thread_that_matters():
    table = perfrig("run", "waits", "--", SLOW, "pool", 1000).stderr
    assert re.search(r"sleep .* take_a_nap(.*\n)+.*idle: condition .* idle\n", table)


@needs_tracepoints
@needs_kernel_names
@pytest.mark.parametrize("arguments, cause", [
    ("loop", "computing.* spin_for"),
    ("lock", "for a lock.* wait_for_mutex"),
    ("fsync", "for the disk.* fsync.* save_often"),
    ("reads 50000", "system calls.* 50,001 calls of read"),
    ("faults 100", "page faults.* touch_pages"),
    ("crowd 50", "waiting for a CPU"),
    ("child", "for a child.* laggard"),
    ("sleep", "a sleep.* take_a_nap"),
    ("timeouts 1", "for a condition.* time_out"),
])
def test_why_names_the_cause(arguments, cause):
    kind = subprocess.check_output(["stat", "-fc", "%T", "."], text=True).strip()
    if arguments == "fsync" and kind in ("tmpfs", "overlayfs"):
        pytest.skip(f"fsync on {kind} may wait for no disk")
    page, _ = why("--", SLOW, *arguments.split())
    assert re.search(rf"^  [123]\. It?.*{cause}.*\n +Next: perfrig run .* -- {SLOW} {arguments}$",
                     page.replace("The kernel", "It"), re.MULTILINE), page


def why(*command, **options):
    """With the highest priority, since a busy machine would be the true cause."""
    page = perfrig("run", "why", *command, preexec_fn=lambda: os.nice(-20), **options).stderr
    return page, "".join(re.findall(r"^  [123]\. .*\n", page, re.MULTILINE))


@needs_tracepoints
@needs_kernel_names
def test_a_pipe_between_measured_processes_is_no_cause():
    page, findings = why("--", "sh", "-c", f"yes | {SLOW} loop 500; true")
    assert "spin_for" in findings and "the process slow" in findings, page
    assert "pipe" not in findings, page
    assert re.search(r"\n +[\d.]+ m?s +[\d,]+ +network or pipe +write +yes", page), page


@needs_tracepoints
@needs_kernel_names
def test_a_pipe_from_outside_is_one():
    with subprocess.Popen(["sleep", "2"], stdout=subprocess.PIPE) as writer:
        page, findings = why("--", "sh", "-c", "cat; true", stdin=writer.stdout)
    assert "for the network or a pipe" in findings and "most of all in read" in findings, page


@needs_tracepoints
@needs_kernel_names
def test_workers_that_the_main_thread_awaits_on_a_condition_are_not_idle():
    script = ("import time, concurrent.futures as f\n"
              "list(f.ThreadPoolExecutor(4).map(time.sleep, [1.5] * 4))")
    page, findings = why("--", "/usr/bin/python3", "-c", script)
    assert "in a sleep" in findings and "condition" not in findings and "idle" not in page, page


@needs_tracepoints
@needs_kernel_names
def test_a_thread_that_sleeps_with_the_lock_is_not_idle():
    page, findings = why("--", SLOW, "mixed")
    assert "for a lock" in findings and "idle" not in page, page


@needs_tracepoints
@needs_kernel_names
def test_a_condition_is_not_taken_for_a_lock_where_frames_are_missing():
    page, findings = why("-s", "sampling.stacks.callchain=fp", "--", SLOW, "pool", 1000)
    assert "in a sleep" in findings and "lock for" not in findings, page
    assert "16 threads that hardly ran" in page


@needs_tracepoints
def test_tasks_too_short_for_samples_are_a_cause():
    page, findings = why("--", "sh", "-c", "for i in $(seq 300); do /bin/true; done")
    assert "short-lived processes" in findings, page


@needs_tracepoints
@needs_tool("unshare")
def test_why_tells_root_that_it_saw_no_system_calls():
    hide = "for at in tracing debug; do mount -t tmpfs none /sys/kernel/$at; done"
    if subprocess.run(["unshare", "-m", "sh", "-ec", hide], check=False).returncode:
        pytest.skip("tracefs cannot be hidden here")
    assert "Not seen: system calls" not in why("--", "true")[0]
    assert "Not seen: system calls" in subprocess.run(
        ["unshare", "-m", "sh", "-ec", f"{hide}; {PERFRIG} run why -- true"], check=True,
        capture_output=True, text=True).stderr


def test_user_and_kernel_time_are_parts_of_the_running_time():
    page = perfrig("run", "why", "--", "true").stderr
    line = next(line for line in page.splitlines() if " running " in line)
    units = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
    whole, user, kernel = (float(number) * units[unit]
                           for number, unit in re.findall(r"([\d.]+) ([num]?s)\b", line))
    # Each has four digits.
    assert 0 < user + kernel <= whole * 1.002


@needs_kernel_mode
@needs_kernel_names
def test_a_row_has_the_threads_of_one_run():
    table = perfrig("run", "waits", "-s", "run.repeat=3", "--", SLOW, "pool").stderr
    others = [int(count) for count in re.findall(r" slow \+(\d+)", table)]
    assert 8 <= max(others) <= 16, table


def test_why_works_for_any_user_and_says_what_it_did_not_see():
    page = perfrig("run", "why", "--", SLOW, "sleep").stderr
    assert re.search(r"%.* blocked\n", page) and "Not seen: wake-ups" in page


@needs_tracepoints
@needs_tool("strace")
def test_calls_and_errors_are_those_of_strace():
    command = ["sh", "-c", f"ls /nowhere /dev/null >/dev/null 2>&1; {SLOW} reads 500; true"]
    subprocess.run(["strace", "-fco", "theirs", "-U", "name,calls,errors", *command], check=True)
    lines = (line.split() + ["0"] for line in Path("theirs").read_text().splitlines()[2:-2])
    theirs = {name: (int(calls), int(errors)) for name, calls, errors, *_ in lines}
    ours = first_run(results("run", "syscalls", "-o", "syscalls:table", "--", *command))["syscalls"]
    assert {call["name"]: (call["calls"], call["errors"]) for call in ours} == theirs
    assert re.search(r" statx +ENOENT", Path("table").read_text())


@needs_tracepoints
def test_lost_calls_give_bounds_and_no_totals():
    run = first_run(results("run", "syscalls", "-o", "syscalls:table", "-s", "sampling.buffer=4K",
                            "--", "sh", "-c", f"kill -STOP $(ps -o ppid= $PPID); {SLOW} reads 5000;"
                            "kill -CONT $(ps -o ppid= $PPID)"))
    assert run["samples"]["lost"] and "syscalls" not in run
    assert re.search(r">=[\d,]+ .* read\n", Path("table").read_text())


def with_switch_records(recording):
    attr = recording.attr
    flags = 1 << 18 | 1 << 26
    recording.attr = lambda index: attr(index)[:40] + words(flags) + attr(index)[48:]
    return recording


def switches():
    """Thread 7 runs from 1000, blocks from 1300 to 1700, and loses its CPU from 1800 to 1850."""
    recording = with_switch_records(Recording(fields=USUAL))
    recording.comm(7, "app", is_exec=True)
    for time, misc in (1300, 1 << 13), (1700, 0), (1800, 3 << 13), (1850, 0):
        recording.start = time - len(recording.records)
        recording.note(14, misc, 7, b"")
    return recording


def test_switch_records_become_waits_lines_and_slices():
    path = switches().save()
    assert stacks_of(path, event="offcpu-time") == {"app;[blocked]": 400,
                                                    "app;[waiting for a CPU]": 50}
    assert stacks_of(path, event="offcpu-time", to="500ns") == {"app;[blocked]": 200}
    lines = [line for line in json_lines(report("jsonl", path).stdout) if line["type"] == "switch"]
    assert [(line["direction"], line.get("preempted")) for line in lines] == [
        ("out", False), ("in", None), ("out", True), ("in", None)]
    events = json.loads(report("trace", path).stdout)["traceEvents"]
    assert [(event["name"], event["dur"]) for event in events if event.get("cat") == "state"] == [
        ("running", 0.3), ("[blocked]", 0.4), ("running", 0.1), ("[waiting for a CPU]", 0.05)]
    assert [row[1] for row in rows_of(report("waits", path).stdout)][:3] == [
        "400 ns", "50 ns", "400 ns"]


def test_totals_are_withheld_after_a_loss():
    recording = switches()
    recording.lost(3)
    done = perfrig("report", recording.save(), "-o", "waits", "-o", "json:out.json")
    assert "time" not in first_run(json.loads(Path("out.json").read_text()))
    assert "withheld" in done.stderr and "running" not in done.stdout


@pytest.mark.parametrize("story, is_whole", [
    ("7 in 0, 7 out 0, 7 out 1, 7 in 1, 7 out 1", True),  # CPU 1 was started late
    ("7 in 0, 7 in 1, 7 out 1, 7 in 1, 7 out 1", True),  # CPU 0 was stopped early
    ("8 out 1, 7 in 0, 7 out 0, 7 out 1, 7 in 1", False),
    ("7 in 0, 7 in 1, 7 out 1, 8 out 0", False),
    ("7 in 0, 7 in 0, 7 out 0", False),
])
def test_switches_may_be_missing_only_where_a_cpu_was_not_recorded(story, is_whole):
    """Each step is a thread, its direction and the CPU, 10 ms after the one before."""
    sample_cpu = 1 << 7
    recording = with_switch_records(Recording(fields=USUAL | sample_cpu))
    for n, (tid, direction, cpu) in enumerate(map(str.split, story.split(",")), 1):
        recording.add(15, (direction == "out") << 13,
                      struct.pack("<QiiQQQ", 0, int(tid), int(tid), n * 10**7, int(cpu), 1))
    done = perfrig("report", recording.save(), "-o", "waits")
    assert ("running" in done.stdout, "withheld" in done.stderr) == (is_whole, not is_whole)


@needs_tracepoints
@needs_kernel_names
@needs_tool("perf")
@pytest.mark.parametrize("how", [["--switch-events", "-e", "cs", "-c1"],
                                 ["--switch-events", "-e", "sched:sched_switch"]])
def test_recordings_of_perf(how):
    subprocess.run(["perf", "record", "-q", "-N", "--no-bpf-event", "-g", *how, SLOW, "sleep"],
                   check=True)
    assert weight(stacks_of("perf.data", event="offcpu-time"), r"\[blocked: sleep]$") >= 199 * MS


def test_what_cannot_see_every_switch_is_refused():
    done = perfrig("run", "-e", "offcpu-time", "-s", "run.cpus=0", "--", "true", status=2)
    assert "every switch" in done.stderr
