"""Counters that wrap, levels, and multiplexing, through a backend whose truth is known."""

import signal
import time
from pathlib import Path

import pytest
from live import PRETEND_PMU, TOUCH, live, new_cgroup, pretending, settings, value
from rig import first_run, named, needs_counting, needs_root, perfrig, results, write_job


def change(before, after, event="pretend/file/", status=0, **options):
    """The counts of a run during which the counter's file changes."""
    Path("counter").write_text(before)
    script = f"echo {after} > new; mv new counter" if after else "rm counter"
    document = results(
        "run",
        "-e",
        event,
        *settings("pmu.pretend", **options),
        "--",
        "sh",
        "-c",
        script,
        env=PRETEND_PMU,
        status=status,
    )
    return first_run(document)["counts"]


def test_a_32_bit_counter_across_its_wrap():
    (count,) = change("0xF0000000", "0x180DB000", width=32, halvings=14)
    assert (count["value"], count["status"]) == (41014.75, "counted")
    assert count["machine_wide"]


def test_the_same_readings_without_a_width_give_no_number():
    (count,) = change("0xF0000000", "0x180DB000", halvings=14, status=3)
    assert (count["value"], count["status"]) == (None, "implausible")


def test_a_delta_above_the_highest_rate_is_implausible():
    (count,) = change("0", "1000000000", width=32, max_rate=1000, status=3)
    assert (count["value"], count["status"]) == (None, "implausible")


def test_a_count_past_the_precision_of_a_double_stays_exact():
    assert change("0", str(2**62 + 1), width=64)[0]["value"] == 2**62 + 1


def test_a_failed_read_costs_only_its_event():
    (count,) = change("5", None, width=32, status=3)
    assert count["status"] == "not_counted" and "the file is gone" in count["reason"]


def test_a_gauge_is_neither_subtracted_nor_summed():
    counts = change("70", "45", event="pretend/level/", width=8)
    assert {count["value"] for count in counts} == {45}
    assert len(counts) == 1 or all(count["scope"].startswith("cpu:") for count in counts)


def test_wraps_between_reports_are_not_lost():
    """Nothing is reported before the end, which comes only after perfrig has read many times."""
    options = settings("pmu.pretend", width=48, read_every=2000000)
    script = "until [ $(wc -l < counter) -ge 12 ]; do sleep 0.01; done"
    document = results(
        "run", "-e", "pretend/steps/", *options, "--", "sh", "-c", script, env=PRETEND_PMU
    )
    (count,) = first_run(document)["counts"]
    steps = len(Path("counter").read_text().splitlines()) - 1
    assert steps >= 12 and (count["status"], count["value"]) == ("counted", steps * 3 * 2**46)


def test_a_stall_costs_a_narrow_counter_its_value_though_its_rate_is_unknown():
    options = settings("pmu.pretend", width=16, read_every=100000000)
    with live("-e", "pretend/clock/", *options, "--", "cat", env=PRETEND_PMU) as running:
        running.await_intervals()
        running.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        running.process.send_signal(signal.SIGCONT)
        (count,) = first_run(running.finish(status=3))["counts"]
    assert count["value"] is None and "held up" in count["reason"]


def shared(kernel, *args, status=0):
    document = results("run", *args, "--", TOUCH, 4000, env=pretending(kernel), status=status)
    return first_run(document)


@needs_counting
def test_a_multiplexed_count_is_scaled_and_marked():
    (count,) = shared("half", "-e", "pretend/faults/")["counts"]
    assert count["status"] == "scaled" and 4000 <= count["value"] < 4400
    assert count["running_ns"] / count["enabled_ns"] == pytest.approx(0.5, abs=0.001)


@needs_root
def test_a_cgroups_false_times_scale_nothing():
    with new_cgroup() as folder:
        if not folder:
            pytest.skip("cannot make a cgroup")
        script = f"echo $$ > {folder}/cgroup.procs; exec {TOUCH} 1000"
        options = ["-e", "pretend/faults/,page-faults", "-s", f"run.target=cgroup:{folder}"]
        document = results(
            "run", *options, "--", "sh", "-c", script, env=pretending("jump"), status=3
        )
    scaled, counted = first_run(document)["counts"]
    assert scaled["value"] is None and "false" in scaled["reason"]
    assert counted["value"] >= 1000 and counted["enabled_ns"] < 3600e9


@needs_counting
def test_forbid_gives_no_estimate():
    run = shared("half", "-e", "pretend/faults/", "-s", "run.multiplex=forbid", status=3)
    assert value(run, "pretend/faults/") is None


@needs_counting
@pytest.mark.parametrize("kernel, words", [("never", "never ran"), ("pushed", "pinned")])
def test_a_group_that_never_ran_is_not_zero(kernel, words):
    (count,) = shared(kernel, "-e", "pretend/faults/", status=3)["counts"]
    assert (count["status"], count["value"]) == ("not_counted", None) and words in count["reason"]


@needs_counting
def test_a_group_too_large_says_how_many_fit():
    events = "pretend/faults/, minor-faults, task-clock"
    done = perfrig("run", "-e", f"{{{events}}}", "--", "true", env=pretending("two"), status=3)
    assert "too large" in done.stderr and "only 2 of its 3" in done.stderr
    run = shared("two", write_job(f"[group g]\nevents = {events}\nrequired = no\n"))
    assert named(run["counts"], "task-clock")["status"] == "unsupported"
    assert value(run, "minor-faults") >= 4000
