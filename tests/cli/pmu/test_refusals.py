"""What some PMUs refuse, played by a preloaded library on real page faults."""

import pytest

from live import TOUCH, pretending, value
from rig import first_run, needs_counting, perfrig, results

pytestmark = needs_counting
on_amd = pytest.mark.parametrize(
    "kernel, events", [("no-ibs", "pretend/faults/"), ("ibs", "{pretend/faults/,minor-faults}")])


def test_a_pmu_that_cannot_count_in_guests_is_asked_again_without():
    run = first_run(results("run", "-e", "pretend/faults/", "--", TOUCH, 1000,
                            env=pretending("apple")))
    assert 1000 < value(run, "pretend/faults/") < 6000
    perfrig("run", "-e", "pretend/faults/G", "--", "true", env=pretending("apple"), status=3)


@on_amd
def test_precise_max_steps_down_until_the_group_opens(kernel, events):
    policy = "-s", "sampling.period=10", "-s", "sampling.precise=max"
    document = results("run", "-e", events, *policy, "--", TOUCH, 1000, env=pretending(kernel))
    assert first_run(document)["samples"]["count"] >= 95


@on_amd
def test_a_fixed_precision_is_named_as_the_obstacle(kernel, events):
    done = perfrig("run", "-e", events, "-s", "sampling.precise=2", "--", "true",
                   env=pretending(kernel), status=3)
    assert "precisely" in done.stderr and "precise = max" in done.stderr


def test_events_that_never_ran_share_one_error():
    done = perfrig("run", "-e", "pretend/faults/,pretend/faults/u", "-o", "json:out.json", "--",
                   "true", env=pretending("never"), status=3)
    (line,) = done.stderr.splitlines()
    assert "pretend/faults/, pretend/faults/u have no value" in line and "never ran" in line
