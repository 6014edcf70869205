"""Crowds of tasks, tight limits, and surroundings that are broken or stuck."""

import collections
import errno
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from live import TOUCH, cued, is_running, live, settings, started, value
from rig import PERFRIG, first_run, json_lines, needs_counting, perfrig, program, results
from rig import wait_until, write_job

pytestmark = needs_counting

CHURN = program("churn")
EVERY_FAULT = ["-e", "minor-faults", *settings("sampling", period=1, fields="ip,tid,time,addr")]


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def in_private_mounts(script):
    """A prefix that runs the script first, where its mounts are seen by nobody else."""
    unshare = ["unshare", "--map-root-user"][: 1 + bool(os.geteuid())] + ["--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "."]).returncode:
        pytest.skip("this user cannot have a mount namespace")
    return [*unshare, "sh", "-ec", script, "sh"]


def thread_values(run):
    return [count["value"] for count in run["counts"] if count["scope"].startswith("thread:")]


@pytest.mark.once
def test_a_thousand_threads_of_a_workload_are_each_counted():
    options = settings("run", per="thread")
    run = first_run(results("run", "-e", "page-faults", *options, "--", TOUCH, 10, 1000))
    shares = thread_values(run)
    assert len(shares) == 1001 and sum(shares) == value(run, "page-faults")
    assert sum(10 <= share < 20 for share in shares) == 1000


@pytest.mark.once
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2100, reason="too few files")
def test_a_thousand_threads_of_a_process_are_each_counted():
    with cued(1000) as target:
        options = settings("run", per="thread", target=f"pid:{target.pid}")
        with live("-e", "page-faults", *options, interval="100ms") as running:
            running.await_intervals(1)
            target.touch(5)
            run = first_run(running.finish(signal.SIGINT))
    shares = thread_values(run)
    assert len(shares) == 1001 and sum(shares) == value(run, "page-faults")
    assert sum(5 <= share < 10 for share in shares) >= 1000


@pytest.mark.once
def test_ten_thousand_children_are_counted_and_sampled_exactly():
    run = first_run(
        results("run", *EVERY_FAULT, "-o", "jsonl:lines", "--", CHURN, "children", 10000)
    )
    samples = [line for line in json_lines(Path("lines").read_text()) if line["type"] == "sample"]
    assert run["samples"]["lost"] == 0 and len(samples) == value(run, "minor-faults")
    assert collections.Counter(line["addr"] for line in samples).most_common(1)[0][1] == 10000
    assert 10000 < len(samples) < 10200


@pytest.mark.parametrize("events", [["-e", "page-faults"], EVERY_FAULT])
def test_a_process_that_keeps_making_threads(events):
    with started([CHURN, "threads", 0]) as target:
        options = settings("run", target=f"pid:{target.pid}", duration="20ms")
        document = results("run", *events, *options)
    assert first_run(document)["counts"][0]["status"] == "counted"
    assert all("kept starting threads" in warning for warning in document["warnings"])


@pytest.mark.parametrize("is_reaped", [False, True])
@pytest.mark.parametrize("events", [["-e", "page-faults"], EVERY_FAULT])
def test_a_process_that_ends_before_its_counters_open(events, is_reaped):
    """A helper's `ready` runs after planning, and before attaching."""
    with started(["sleep", 600]) as target:
        folder = f"/proc/{target.pid}"
        gone = f"test ! -e {folder}" if is_reaped else f"grep -q Z {folder}/stat"
        job = f"[helper]\ncommand = sh -c 'kill {target.pid}; exec sleep 600'\nready = {gone}\n"
        options = [write_job(job), *events, *settings("run", target=f"pid:{target.pid}")]
        with started([PERFRIG, "run", *options], stderr=subprocess.PIPE) as process:
            if is_reaped:
                target.wait()
            assert str(target.pid) in process.stderr.read() and process.wait() == 3


@pytest.mark.once
@pytest.mark.parametrize("events", [["-e", "{page-faults,task-clock}"], EVERY_FAULT])
def test_any_limit_on_descriptors_gives_all_results_or_names_itself(events):
    outputs = ["-ojson:results.json", "-o", "hotspots:spots" if events is EVERY_FAULT else "csv"]
    for most in range(5, 1024):
        limit = limited(resource.RLIMIT_NOFILE, most)
        done = perfrig("run", *events, *outputs, "--", TOUCH, 100, status=None, preexec_fn=limit)
        if done.returncode == 0:
            break
        assert done.returncode in (3, 4, 5) and "open files" in done.stderr, most
    run = first_run(json.loads(Path("results.json").read_text()))
    assert most > 5 and run["counts"][0]["value"] > 100
    assert events is not EVERY_FAULT or "touch_pages" in Path("spots").read_text()


def test_without_locked_memory_rings_shrink_or_the_limit_is_named():
    """The kernel grants each user a little more, which other recordings may have used up."""
    done = perfrig(
        *("run", *EVERY_FAULT, *settings("sampling", buffer="256M")),
        *("-o", "json:-", "--", TOUCH, 100),
        prefix=["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else [],
        preexec_fn=limited(resource.RLIMIT_MEMLOCK, 0),
        status=None,
    )
    is_unlimited = Path("/proc/sys/kernel/perf_event_paranoid").read_text().startswith("-")
    assert done.returncode in (0, 3) and (is_unlimited or "locked memory" in done.stderr)
    if done.returncode == 0:
        run = first_run(json.loads(done.stdout))
        assert run["samples"]["count"] + run["samples"]["lost"] == value(run, "minor-faults") > 100


@pytest.mark.parametrize("sink", ["json", "jsonl", "perfdata", "trace"])
def test_a_disk_that_fills_up(sink):
    Path("disk").mkdir()
    script = """mount -t tmpfs -o size=4k none disk; echo old > disk/out
                "$@" || status=$?; cp -r disk left; exit $status"""
    outputs = ["-o", f"{sink}:disk/out", "-o", "csv:counts.csv"]
    prefix = in_private_mounts(script)
    done = perfrig("run", *EVERY_FAULT, *outputs, "--", TOUCH, 2000, prefix=prefix, status=5)
    assert os.strerror(errno.ENOSPC) in done.stderr and os.listdir("left") == ["out"]
    assert "minor-faults" in Path("counts.csv").read_text()
    assert sink != "json" or Path("left/out").read_text() == "old\n"


def test_a_missing_locale_is_named():
    prefix = in_private_mounts('mount -t tmpfs none /usr/lib/locale; exec "$@"')
    for sink in "json", "markdown", "table":
        done = perfrig("run", "-o", sink, "--", "true", "é", prefix=prefix, status=5)
        assert "C.UTF-8 locale" in done.stderr and "out of memory" not in done.stderr


def test_a_reader_that_leaves_ends_an_endless_run():
    options = [*settings("run", interval="1ms"), "-o", "jsonl:-"]
    command = [PERFRIG, "run", *options, "--", "sleep", 600]
    with started(command, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert os.strerror(errno.EPIPE) in process.stderr.read() and process.wait() == 5


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]])
def test_closed_standard_descriptors_stay_closed_and_harm_no_file(closed):
    def close():
        for number in closed:
            os.close(number)

    script = "for n in 0 1 2; do test ! -e /proc/$$/fd/$n || open=$open$n; done; echo $open > open"
    command = ["-o", "csv:counts.csv", "--", "sh", "-c", f"{script}; exit 1"]
    run = first_run(results("run", "-e", "page-faults", *command, preexec_fn=close, status=4))
    assert run["exit_status"] == 1 and value(run, "page-faults") > 0
    assert "exited" not in Path("counts.csv").read_text()
    assert {*map(int, Path("open").read_text().strip())} == {0, 1, 2} - {*closed}
    results("run", "-s", "workload.stdout=said", "--", "echo", "hi", preexec_fn=close)
    assert Path("said").read_text() == "hi\n"
    perfrig("run", "-o", "json:-", "--", "true", preexec_fn=close, status=5 * (1 in closed))


STUCK = {
    "job file": ["run", "./fifo"],
    "recording": ["report", "fifo"],
    "reader of a run": ["run", "-o", "json:fifo", "--", "true"],
    "reader of a report": ["report", "results.json", "-o", "json:fifo"],
    "workload's input": ["run", "-s", "workload.stdin=fifo", "--", "cat"],
    "stalled pipe": ["run", *EVERY_FAULT, "-o", "jsonl:-", "--", TOUCH, 3000],
}


def family_of(pid):
    try:
        below = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        below = []
    return [pid, *(each for child in below for each in family_of(int(child)))]


@pytest.mark.parametrize("place", STUCK)
def test_signals_end_it_wherever_it_is_stuck(place):
    def is_asleep():
        return ") S " in Path(f"/proc/{process.pid}/stat").read_text()

    def has_ended():
        process.terminate()
        return process.poll() is not None

    os.mkfifo("fifo")
    results("run", "--", "true")
    with started([PERFRIG, *STUCK[place]], stderr=subprocess.PIPE) as process:
        if place == "stalled pipe":
            wait_until(lambda: '"sample"' in process.stdout.readline())
        if place == "reader of a run":
            assert "waiting for a reader" in process.stderr.readline()
        wait_until(is_asleep)
        family = family_of(process.pid)
        wait_until(has_ended)
    assert process.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    wait_until(lambda: not any(map(is_running, family)))
    assert sorted(os.listdir()) == ["fifo", "results.json"]


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1")
def test_a_cpu_that_comes_online_leaves_no_total_that_looks_whole():
    Path("online").write_text("0\n")
    prefix = in_private_mounts('mount --bind online /sys/devices/system/cpu/online; exec "$@"')
    script = f"echo 0-1 > online; taskset -c 1 {program('touch-pages')} 1000"
    options = ["-e", "page-faults", *settings("run", per="cpu"), "--", "sh", "-c", script]
    total, first = first_run(results("run", *options, prefix=prefix, status=3))["counts"]
    assert total["value"] is None and "came online" in total["reason"]
    assert first["scope"] == "cpu:0" and first["value"] < 1000
