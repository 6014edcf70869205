"""Which changes the tables show beside their medians, and what they say of them."""

import json
import re

import pytest
from documents import count, document, repeated, run, saved, section, through, workload
from rig import named, perfrig

SINKS = ["table", "markdown", "html"]
MS = 10**6


@pytest.mark.parametrize("sink", SINKS)
@pytest.mark.parametrize("runs", [1, 3])
def test_no_change_without_an_interval(sink, runs):
    both = document(repeated([1000] * runs, "old"), repeated([1707] * runs, "new"))
    text = through(sink, both)
    assert "70.7%" not in text and "too few runs" in text
    summary = json.loads(through("json", both))["workloads"][1]["summary"]
    assert named(summary, "faults")["ratio"] == 1.707


def test_one_run_is_enough_for_an_exact_count():
    sides = [workload(run(count("work", value, status="simulated", exact=True)), name=name)
             for name, value in (("old", 1000), ("new", 2000))]
    text = through("table", document(*sides))
    assert "+100.0%" in text and "  wall_time: no change is shown" in text
    assert "estimated" not in text


@pytest.mark.parametrize("sink", SINKS)
@pytest.mark.parametrize("old, new, is_shown", [(2, 3, False), (2, 300, False), (200, 300, True)])
def test_no_change_of_a_few_ticks(sink, old, new, is_shown):
    def side(name, ms):
        return workload(*[run(user_ns=ms * MS, system_ns=0, max_rss_bytes=9)] * 6, name=name)

    text = through(sink, document(side("old", old), side("new", new)))
    assert bool(re.search(r"\+50\.0%|150\.0x|14,?900", text)) == is_shown
    assert ("by ticks" in text) != is_shown


@pytest.mark.parametrize("sink", ["table", "markdown", "html"])
def test_an_estimate_is_told_from_the_medians_change(sink):
    def shown(*new):
        gate = section("check", "gate", compare="faults", baseline="old", tolerance="1%")
        sides = repeated([100] * 9, "old"), repeated(new, "new")
        return through(sink, document(*sides, job=[gate]), status=1)

    text = shown(110, 111, 112, 113, 114, 200, 210, 220, 230)
    assert "estimated from all runs" in text and "the medians alone differ by +14.0%" in text
    assert "medians alone" not in shown(*range(110, 119))


def test_two_files_show_the_old_values():
    def file(path, ms, faults):
        return saved(document(workload(*[run(count("faults", faults), wall_ns=ms * MS)] * 6)), path)

    text = perfrig("compare", file("a.json", 900, 0), file("b.json", 1800, 7)).stdout
    assert re.search(r"old +median +vs a.json\n", text)
    assert re.search(r"faults +0 +7\n", text)
    assert re.search(r"wall_time +900.0 ms +1.800 s +\+100.0%", text)
