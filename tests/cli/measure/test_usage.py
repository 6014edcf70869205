"""user_time, system_time and max_rss are those of the whole target, or are withheld."""

import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from live import (
    cued,
    is_running,
    lines_of,
    live,
    new_cgroup,
    settings,
    started,
    value,
    wait_for_number,
)
from rig import (
    PERFRIG,
    TIMEOUT,
    first_run,
    needs_counting,
    needs_cpu_wide,
    paranoid_level,
    program,
    results,
    wait_until,
    write_job,
)

pytestmark = needs_counting
TREE = program("process-tree")
PAGE = os.sysconf("SC_PAGESIZE")
MS = 1_000_000
MIB = 1 << 20
TICK = 10 * MS
Account = collections.namedtuple("Account", "pid user_us system_us peak_kib faults switches")


def accounts():
    """What each process of the tree was told about itself by the kernel."""
    lines = Path("accounts").read_text().splitlines() if Path("accounts").exists() else []
    return [Account(*map(int, line.split())) for line in lines]


@pytest.fixture(autouse=True)
def end_those_left_running(in_temporary_folder):
    yield
    for account in accounts():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{account.pid}/cwd").samefile("."):
                os.kill(account.pid, signal.SIGKILL)


def cpu(run):
    return run["user_ns"] + run["system_ns"]


def is_withheld(run, words):
    return all(
        run[field] is None and words in run[f"{measure}_reason"]
        for field, measure in [
            ("user_ns", "user_time"),
            ("system_ns", "system_time"),
            ("max_rss_bytes", "max_rss"),
        ]
    )


def measure(steps, *args, **options):
    command = ["--", TREE, *steps.split()]
    return first_run(results("run", "-e", "task-clock", *args, *command, **options))


def random_steps(chance, kinds, depth=0, in_thread=False):
    steps = []
    for _ in range(chance.randint(1 if depth else 3, 4)):
        choices = ["spin", "touch"]
        if not in_thread:
            choices += ["exec", "thread"] + kinds * (2 - depth)
        step = chance.choice(choices)
        steps.append(step)
        if step in ("spin", "touch"):
            steps.append(str(chance.randint(1, 25) if step == "spin" else chance.randint(1, 6000)))
        elif step != "exec":
            steps += ["(", *random_steps(chance, kinds, depth + 1, step == "thread"), ")"]
    return steps


def amounts(steps, word):
    return [int(after) for step, after in zip(steps, steps[1:]) if step == word]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PERFRIG_TREES", 24))))
def test_random_trees_against_their_known_cost_and_their_own_accounts(seed):
    chance = random.Random(seed)
    kinds = ["waited", "killed", "orphan", "zombie"] + [[], ["running"], ["forgotten"]][seed % 3]
    steps = random_steps(chance, kinds)
    is_stopped = seed % 4 == 3
    events = "task-clock,page-faults" + (",context-switches" if paranoid_level() < 2 else "")
    command = [PERFRIG, "run", "-e", events, "-o", "json:results.json", "--", TREE, *steps]

    before = time.monotonic_ns()
    with started(command + ["hang"] * is_stopped) as process:
        if is_stopped:
            wait_until(Path("hanging").exists)
            process.terminate()
        assert process.wait(TIMEOUT) == (143 if is_stopped else 0)
    elapsed = time.monotonic_ns() - before
    run = first_run(json.loads(Path("results.json").read_text()))

    given = accounts()
    assert len(given) == 1 + sum(map(steps.count, kinds)) + steps.count("orphan")
    starts = len(given) + steps.count("exec")
    spun, pages = sum(amounts(steps, "spin")) * MS, amounts(steps, "touch")
    user = sum(account.user_us for account in given) * 1000
    system = sum(account.system_us for account in given) * 1000
    faults = sum(account.faults for account in given)
    ending = 5 * MS * len(given)

    assert spun <= run["wall_ns"] <= elapsed
    assert 0.95 * spun <= value(run, "task-clock") <= run["wall_ns"] + ending
    assert sum(pages) <= value(run, "page-faults") <= faults + 30 * len(given)
    assert value(run, "page-faults") >= faults - 100 - 20 * starts
    if "context-switches" in events:
        switches = sum(account.switches for account in given)
        assert value(run, "context-switches") == pytest.approx(switches, abs=10 + 8 * starts)
    assert bool(run.get("children_running")) == ("running" in steps and not is_stopped)

    if run["user_ns"] is None:
        assert "forgotten" in steps and is_withheld(run, "SIGCHLD")
        return
    # Of a process that is still there, the kernel tells the two times in ticks.
    rounding = 2 * TICK * len(given) if "running" in steps or is_stopped else 0
    assert user - rounding <= run["user_ns"] <= user + ending + rounding
    assert system - rounding <= run["system_ns"] <= system + ending + rounding
    assert spun - rounding <= cpu(run) <= user + system + ending
    if run.get("children_running"):
        assert run["max_rss_bytes"] is None and "still running" in run["max_rss_reason"]
    else:
        assert run["max_rss_bytes"] >= max(pages, default=0) * PAGE - MIB
        peak = max(account.peak_kib for account in given) * 1024
        assert run["max_rss_bytes"] == pytest.approx(peak, abs=2 * MIB)


def test_a_child_that_is_killed_at_the_duration():
    script = f"{program('spin')} 60000 & exec sleep 600"
    options = ["-e", "task-clock", *settings("run", duration="400ms")]
    run = first_run(results("run", *options, "--", "sh", "-c", script))
    assert cpu(run) == pytest.approx(value(run, "task-clock"), rel=0.3, abs=TICK)


def test_time_used_after_the_duration_is_left_out():
    script = f"trap '{program('spin')} 300; exit' TERM; touch armed; sleep 600 & wait"
    with live("-e", "task-clock", "--", "sh", "-c", script) as running:
        wait_until(Path("armed").exists)
        run = first_run(running.finish(signal.SIGTERM, status=143))
    assert cpu(run) < 100 * MS


def test_an_orphan_fails_a_check_on_memory():
    job = write_job("[check]\nassert = max_rss < 20e6\n")
    run = measure(f"orphan ( touch {40 * MIB // PAGE} spin 50 )", job, status=1)
    assert 40 * MIB <= run["max_rss_bytes"] < 50 * MIB and 50 * MS <= cpu(run) < 250 * MS


def test_a_child_that_is_still_running_has_its_times_but_no_peak_that_could_pass_a_check():
    job = write_job("[check]\nassert = max_rss < 1e12\n")
    steps = "running ( spin 60 waited ( spin 60 ) )".split()
    document = results("run", "-e", "task-clock", job, "--", TREE, *steps, status=3)
    assert 100 * MS <= cpu(first_run(document)) < 160 * MS
    assert document["checks"][0]["verdict"] == "error"
    assert "still running" in document["checks"][0]["reason"]


def test_children_that_the_kernel_forgets():
    assert is_withheld(measure("forgotten ( touch 2000 )"), "SIGCHLD")


def test_a_forgotten_child_whose_faults_are_hidden_among_others_shows_by_its_time():
    code = (
        "import mmap, subprocess, sys;"
        "mmap.mmap(-1, 8 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE);"
        "subprocess.run(sys.argv[1:])"
    )
    command = [sys.executable, "-c", code, TREE, *"forgotten ( spin 400 )".split()]
    assert is_withheld(first_run(results("run", "-e", "task-clock", "--", *command)), "SIGCHLD")


def test_without_counters_a_workload_that_ignores_its_children_is_still_noticed():
    code = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
    document = results("run", "--", sys.executable, "-c", code, prefix=[program("without-perf")])
    assert is_withheld(first_run(document), "ignores SIGCHLD")


def test_a_process_has_its_own_figures_and_not_the_workloads():
    span = ["--", "sh", "-c", f"{program('spin')} 300; touch spun; read line; true"]
    with cued() as target:
        with live("-e", "task-clock", "-s", f"run.target=pid:{target.pid}", *span) as running:
            wait_until(Path("spun").exists)
            target.touch(64 * MIB // PAGE)
            run = first_run(running.finish())
    assert 63 * MIB <= run["max_rss_bytes"] < 72 * MIB
    assert cpu(run) == pytest.approx(value(run, "task-clock"), rel=0.3, abs=TICK)


def test_a_peak_from_before_the_run_passes_no_check():
    job = write_job("[check]\nassert = max_rss < 1e12\n")
    with cued() as target:
        target.touch(5000)
        options = [job, "-e", "task-clock", "-s", f"run.target=pid:{target.pid}", "--", "true"]
        document = results("run", *options, status=3)
    assert document["checks"][0]["verdict"] == "error"
    assert "before the run" in first_run(document)["max_rss_reason"]
    assert cpu(first_run(document)) < TICK


def test_a_process_that_runs_a_child_has_no_figures():
    script = "echo ready; read line; /bin/true; touch ran; read line"
    with started(["sh", "-c", script]) as target:
        assert target.stdout.readline() == "ready\n"
        with live("-e", "task-clock", "-s", f"run.target=pid:{target.pid}", "--", "cat") as running:
            running.await_intervals()
            print(file=target.stdin, flush=True)
            wait_until(Path("ran").exists)
            assert is_withheld(first_run(running.finish()), "children of the target")


@needs_cpu_wide
def test_a_cgroup_has_its_own_times():
    with new_cgroup() as folder:
        if not folder or not (folder / "cpu.stat").exists():
            pytest.skip("no cgroup of version 2 can be made")
        with live("-e", "task-clock", "-s", f"run.target=cgroup:{folder}", "--", "cat") as running:
            running.await_intervals()
            script = f"echo $$ > {folder}/cgroup.procs; exec {program('spin')} 200"
            subprocess.run(["sh", "-c", script], check=True)
            run = first_run(running.finish())
    assert 170 * MS <= cpu(run) <= 230 * MS
    assert run["max_rss_bytes"] is None and "cgroup" in run["max_rss_reason"]


@needs_cpu_wide
def test_the_system_has_no_figures_of_the_workload():
    assert is_withheld(measure("spin 1", "-s", "run.target=system"), "only sets the time span")


def test_a_workload_that_was_suspended_is_mentioned():
    script = "(until grep -q 'T (stopped)' /proc/$$/status; do :; done; kill -CONT $$) & "
    document = results("run", "-e", "task-clock", "--", "sh", "-c", script + "kill -STOP $$; wait")
    assert ["suspended" in warning for warning in document["warnings"]] == [True]


def test_a_target_that_ends_is_mentioned_and_its_number_is_not_used_again():
    with cued() as target:
        script = f"kill {target.pid}; until grep -q zombie /proc/{target.pid}/status; do :; done"
        options = ["-e", "page-faults", *settings("run", target=f"pid:{target.pid}", repeat=3)]
        document = results("run", *options, "--", "sh", "-c", script, status=3)
    assert len(document["workloads"][0]["runs"]) == 1 and not document["complete"]
    assert "ended before the workload did" in document["warnings"][0]
    assert is_withheld(first_run(document), "ended")


def test_measured_time_ends_with_the_workload_though_perfrig_hears_of_it_late():
    options = ["-e", "page-faults", *settings("run", delay="1ms")]
    with live(*options, "--", "sh", "-c", "echo $$ > pid; read line") as running:
        running.await_intervals()
        pid = wait_for_number("pid")
        running.process.send_signal(signal.SIGSTOP)
        print(file=running.process.stdin, flush=True)
        wait_until(lambda: not is_running(pid))
        time.sleep(0.5)
        run = first_run(running.finish(signal.SIGCONT))
    assert run["measured_ns"] < run["wall_ns"] + 250 * MS
    intervals = lines_of("interval")
    assert sum(interval["measured_ns"] for interval in intervals) == run["measured_ns"]
