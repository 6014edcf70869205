"""pmu-sim. A run under Valgrind takes about 0.3 s, so these tests make few."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from rig import first_run, named, needs_counting, needs_tool, perfrig, program, results
from rig import write_job

INSTRUCTIONS = "sim/instructions/"
STEPS = program("steps")
needs_valgrind = needs_tool("valgrind")


def instructions(*command, **options):
    document = results("run", "-e", INSTRUCTIONS, "--", *command, **options)
    return named(first_run(document)["counts"], INSTRUCTIONS)["value"]


@needs_valgrind
@pytest.mark.once
@pytest.mark.parametrize("steps, verdict, status", [(1010, "fail", 1), (1000, "pass", 0)])
def test_one_run_tells_1_percent_more_instructions(steps, verdict, status):
    job = f"""
        [run]
        repeat = auto
        [workload base]
        command = {STEPS} 1000
        [workload head]
        command = {STEPS} {steps}
        [group work]
        events = {INSTRUCTIONS}
        [check work]
        compare = {INSTRUCTIONS}
        tolerance = 0.5%
        inconclusive = fail
    """
    document = results("run", write_job(job), status=status)
    (check,) = document["checks"]
    assert check["verdict"] == verdict and check["ci_low"] == check["ci_high"]
    assert check["ratio"] == pytest.approx(steps / 1000, abs=0.0005)
    assert [len(workload["runs"]) for workload in document["workloads"]] == [1, 1]


@needs_valgrind
@pytest.mark.once
def test_auto_simulates_only_its_first_round():
    settings = ["-s", "run.repeat=auto", "-s", "check.time.assert=wall_time > 0"]
    document = results("run", "-e", INSTRUCTIONS, *settings, "--", STEPS, 1)
    summary = document["workloads"][0]["summary"]
    assert (named(summary, INSTRUCTIONS)["n"], named(summary, "wall_time")["n"]) == (1, 10)


@needs_valgrind
@needs_counting
def test_it_agrees_with_cachegrind_and_disturbs_no_other_count(tmp_path):
    folder = tmp_path / "100%p"
    folder.mkdir()
    events = f"{INSTRUCTIONS},sim/branches/,sim/L1-dcache-store-misses/,page-faults"
    env = {"TMPDIR": str(folder), "VALGRIND_OPTS": "--no-such-option"}
    run = first_run(results("run", "-e", events, "--", STEPS, 1000, env=env))
    values = [named(run["counts"], name)["value"] for name in events.split(",")]
    command = ["valgrind", "--tool=cachegrind", "--cache-sim=no", STEPS, "1000"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    reference = int(re.search(r"I +refs: +([\d,]+)", said)[1].replace(",", ""))
    assert values[0] == pytest.approx(reference, rel=0.002)
    assert 2_000_000 < values[1] < 2_100_000 and 1000 < values[2] < 2000
    assert 1000 < values[3] < 1200
    assert named(run["counts"], INSTRUCTIONS)["status"] == "simulated"
    assert not os.listdir(folder)


@needs_valgrind
@pytest.mark.once
def test_children_are_counted_once():
    one = instructions(STEPS, 2000)
    assert instructions(STEPS, 2000, "fork") == pytest.approx(2 * one, rel=0.02)
    assert instructions("sh", "-c", f"{STEPS} 2000; true") == pytest.approx(one, rel=0.03)


@needs_valgrind
@pytest.mark.once
def test_a_killed_child_leaves_no_number():
    os.mkfifo("started")
    script = "sh -c 'echo > started; while :; do :; done' & read x < started; kill -9 $!; wait"
    assert instructions("sh", "-c", script, status=3) is None


@needs_valgrind
@pytest.mark.parametrize(
    "setting", ["delay=1ms", "duration=1s", "interval=1s", "control=fifo", "per=thread"]
)
def test_what_it_cannot_honour_is_refused(setting):
    options = ["-e", INSTRUCTIONS, "-s", f"run.{setting}"]
    done = perfrig("run", *options, "--", "touch", "ran", status=None)
    assert done.returncode in (2, 3) and setting.split("=")[0] in done.stderr
    assert not Path("ran").exists()


def test_without_valgrind_it_says_what_to_install():
    done = perfrig("run", "-e", INSTRUCTIONS, "--", STEPS, 1, env={"PATH": "/none"}, status=3)
    assert "install valgrind" in done.stderr


def test_an_unknown_event_is_wrong_usage():
    assert "no event 'cycles'" in perfrig("run", "-e", "sim/cycles/", "--", "true", status=2).stderr


@needs_valgrind
@needs_counting
@pytest.mark.once
@pytest.mark.parametrize("assertion, status, runs", [
    ('"sim/instructions/" > 0', 0, 1), ('"absent/event/" > 0', 3, 1), ("page-faults > 0", 0, 10)])
def test_auto_stops_after_one_round_only_if_no_more_could_matter(assertion, status, runs):
    job = write_job(f"""
        [run]
        repeat = auto
        budget = 10min
        [group main]
        events = page-faults, absent/event/, sim/instructions/
        required = no
        [check gate]
        assert = {assertion}
        """)
    assert len(results("run", job, "--", "true", status=status)["workloads"][0]["runs"]) == runs
