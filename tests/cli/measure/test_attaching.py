"""Every thread of a target is counted once, or the count is withheld."""

import os
import signal
from pathlib import Path

import pytest
from live import (
    PRETEND_PMU,
    TOUCH,
    Cued,
    cued,
    is_asleep,
    lines_of,
    live,
    pretending,
    settings,
    started,
)
from rig import first_run, named, needs_counting, program, results, wait_until

pytestmark = needs_counting
PAGES = 20


def attached(mode, *args, **options):
    """The run, the faults from the cue on, and the same by the kernel's figure for the process."""

    def own_faults():
        return int(Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()[7])

    def cue(line):
        print(line, file=process.stdin, flush=True)
        return int(process.stdout.readline())

    with started([program("spawner"), mode]) as process:
        Cued(process).await_ready()
        with live(*args, *settings("run", target=f"pid:{process.pid}"), **options) as running:
            running.await_intervals(1)
            threads = cue("stop")
            wait_until(lambda: is_asleep(process.pid))
            running.await_intervals()
            seen, before = len(lines_of("interval")), own_faults()
            cue(PAGES)
            wait_until(lambda: is_asleep(process.pid))
            running.await_intervals()
            truth = own_faults() - before
            assert truth >= threads * PAGES
            running.process.send_signal(signal.SIGINT)
            running.process.wait()
            document = running.finish(signal.SIGINT, status=running.process.returncode)
    later = [named(line["counts"], "minor-faults")["value"] for line in lines_of("interval")[seen:]]
    return first_run(document), None if None in later else sum(later), truth


@pytest.mark.parametrize("mode", ["main", "chain"])
@pytest.mark.parametrize("events", ["minor-faults", "{task-clock,page-faults,minor-faults}"])
def test_a_process_that_keeps_starting_threads_is_counted_exactly(mode, events):
    run, counted, truth = attached(mode, "-e", events, interval="50ms")
    assert counted == truth and named(run["counts"], "minor-faults")["status"] == "counted"


def test_threads_that_hand_over_too_fast_to_be_caught_give_no_wrong_count():
    run, counted, truth = attached("relay", "-e", "minor-faults", interval="50ms")
    count = named(run["counts"], "minor-faults")
    assert counted == truth or (count["value"] is None and "starting threads" in count["reason"])


def test_a_start_that_the_kernel_missed_is_made_up_for():
    _, counted, truth = attached("main", "-e", "minor-faults", env=pretending("miss"))
    assert counted == truth


def test_without_the_descriptors_to_make_sure_the_count_is_withheld():
    run, counted, _ = attached(
        "relay", "-e", "minor-faults", interval="50ms", prefix=["prlimit", "--nofile=600"]
    )
    assert counted is None and "starting threads" in named(run["counts"], "minor-faults")["reason"]


def polled_on_four_threads(event, *args):
    with cued(4) as target:
        options = ["-e", event, *args, *settings("run", target=f"pid:{target.pid}")]
        with live(*options, env=PRETEND_PMU) as running:
            running.await_intervals()
            target.touch(1000)
            (count,) = first_run(running.finish(signal.SIGINT))["counts"]
    return count


def test_a_polled_event_adds_up_all_threads():
    assert 4000 <= polled_on_four_threads("pretend/thread/")["value"] < 4020


def test_a_backend_that_takes_each_thread_for_its_process_is_not_multiplied():
    count = polled_on_four_threads("pretend/whole/")
    assert count["value"] is None and "DOMAIN_PROCESS" in count["reason"]


def test_a_backend_that_declares_whole_processes_is_read_once():
    count = polled_on_four_threads("pretend/whole/", *settings("pmu.pretend", process=1))
    assert 4000 <= count["value"] < 4020


def polled_workload(event, *command, status=0):
    document = results("run", "-e", event, "--", *command, env=PRETEND_PMU, status=status)
    return first_run(document)["counts"][0]


def test_a_polled_event_counts_a_workload_of_one_thread():
    assert 1000 <= polled_workload("pretend/thread/", program("list-pages"), 1000)["value"] < 1300


@pytest.mark.parametrize("command", [[TOUCH, 1000, 2], ["sh", "-c", f"{TOUCH} 1000; true"]])
def test_a_polled_event_is_withheld_once_the_target_starts_a_task(command):
    count = polled_workload("pretend/thread/", *command, status=3)
    assert count["value"] is None and "started threads or children" in count["reason"]


def test_a_group_is_not_refused_because_a_thread_started_between_its_members():
    events = "{minor-faults,page-faults,task-clock,cpu-clock,major-faults}"
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with started([*one_cpu, program("churn"), "threads", 0]) as churn:
        options = settings("run", target=f"pid:{churn.pid}", duration="1ms", repeat=10)
        document = results("run", "-e", events, *options)
    runs = document["workloads"][0]["runs"]
    assert {count["status"] for run in runs for count in run["counts"]} == {"counted"}


@pytest.mark.parametrize("script, has_child", [("cat; :", True), ("exec cat", False)])
def test_children_that_the_target_had_already_are_mentioned(script, has_child):
    with started(["sh", "-c", script]) as shell:
        print("ready", file=shell.stdin, flush=True)
        Cued(shell).await_ready()
        options = settings("run", target=f"pid:{shell.pid}", duration="1ms")
        warnings = results("run", "-e", "minor-faults", *options)["warnings"]
    assert any("has children already" in warning for warning in warnings) == has_child
