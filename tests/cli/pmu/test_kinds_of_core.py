"""Hybrid CPUs, played by page faults on CPUs 0 and 1, so that every count is known."""

import os

import pytest

from live import PRETEND_PMU, TOUCH, value
from rig import first_run, named, needs_counting, needs_tool, perfrig, results, write_job

pytestmark = [
    needs_counting,
    needs_tool("taskset"),
    pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1"),
]
ON_BOTH = ["--", "sh", "-c", f"taskset -c 0 {TOUCH} 6000; taskset -c 1 {TOUCH} 30000"]


def measure(spec, *args):
    job = f"""
        [run]
        cpus = 0-1
        [event part]
        spec = {spec}
        [event whole]
        spec = pretend/hybrid/
        [group main]
        events = part, whole
        [metric share]
        expr = part / whole
        """
    document = results("run", write_job(job), *args, env=PRETEND_PMU)
    return first_run(document), " ".join(document["warnings"])


def test_an_event_that_one_kind_lacks_is_counted_on_the_other():
    run, warnings = measure("pretend/big/", *ON_BOTH)
    assert "part leaves out little (CPUs 1)" in warnings
    assert 6000 < value(run, "part", "instance:big") < 30000
    assert value(run, "whole", "instance:little") > 30000
    assert named(run["metrics"], "share", "instance:big")["value"] == 1
    for item in named(run["counts"], "part"), named(run["metrics"], "share"):
        assert item["value"] is None and "each kind of core" in item["reason"]
    assert value(run, "whole") > 36000


def test_the_first_kind_may_be_the_one_that_lacks_it():
    run, warnings = measure("pretend/little/", *ON_BOTH)
    assert "part leaves out big (CPUs 0)" in warnings
    assert named(run["metrics"], "share", "instance:little")["value"] == 1


def test_unlike_counts_are_not_added():
    run, _ = measure("pretend/unlike/", *ON_BOTH)
    assert value(run, "part") is None and named(run["metrics"], "share")["value"] is None
    for kind in "instance:big", "instance:little":
        assert named(run["metrics"], "share", kind)["value"] == 1


@pytest.mark.parametrize(
    "spec, cpu, share", [("big", 0, 1), ("big", 1, None), ("unlike", 0, 1), ("unlike", 1, 1)])
def test_a_workload_that_keeps_to_one_kind_has_its_total(spec, cpu, share):
    run, _ = measure(f"pretend/{spec}/", "-s", f"workload.pin={cpu}", "--", TOUCH, 1000)
    assert named(run["metrics"], "share")["value"] == share


@pytest.mark.parametrize("per, scope", [("cpu", "cpu:0"), ("instance", "instance:big")])
def test_scopes_of_one_kind_keep_their_values(per, scope):
    run, _ = measure("pretend/big/", "-s", f"run.per={per}", *ON_BOTH)
    assert 6000 < value(run, "part", scope) < 30000


def test_an_alternative_that_every_kind_has_comes_first():
    run, warnings = measure("pretend/big/ | pretend/hybrid/", *ON_BOTH)
    assert named(run["metrics"], "share")["value"] == 1 and not warnings


def test_it_is_missed_where_only_the_other_kind_is_measured():
    done = perfrig("run", "-e", "pretend/big/", "-s", "run.cpus=1", "--", "true",
                   env=PRETEND_PMU, status=3)
    assert "cannot measure pretend/big/" in done.stderr and "leaves out" not in done.stderr


def test_a_software_event_beside_it_still_covers_every_cpu():
    run = first_run(results("run", "-e", "{pretend/big/,minor-faults},page-faults", *ON_BOTH,
                            env=PRETEND_PMU))
    assert value(run, "minor-faults") == pytest.approx(value(run, "page-faults"), rel=0.01)
