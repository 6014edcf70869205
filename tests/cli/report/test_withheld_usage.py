"""Each of a run's own measures can be withheld alone, and its reason reaches every output."""

import csv

import pytest
from documents import document, one_run, run, samples, saved, section, through, workload
from rig import first_run, named, results

KEYS = {"user_time": "user_ns", "system_time": "system_ns", "max_rss": "max_rss_bytes"}
KNOWN = {"user_ns": 3000, "system_ns": 2000, "max_rss_bytes": 4096}
WHY = "a child was left behind"
each_measure = pytest.mark.parametrize("measure", KEYS)


def without(measure):
    return {**KNOWN, KEYS[measure]: None, f"{measure}_reason": WHY}


@each_measure
def test_it_is_null_with_its_reason_and_the_others_stay(measure):
    job = [section("metric", "twice", expr=f"2 * {measure}")]
    found = results("report", saved(document(workload(run(**without(measure))), job=job)))
    assert first_run(found).items() >= without(measure).items()
    assert WHY in named(first_run(found)["metrics"], "twice")["reason"]
    for name, key in KEYS.items():
        summary = named(found["workloads"][0]["summary"], name)
        expected = (0, None, WHY) if name == measure else (1, KNOWN[key], None)
        assert (summary["n"], summary["median"], summary.get("reason")) == expected


@each_measure
def test_tables_give_the_reason(measure):
    for repeats in 1, 3:
        stored = document(workload(*[run(**without(measure))] * repeats))
        (line,) = [line for line in through("table", stored).splitlines() if measure in line]
        assert WHY in line
    rows = csv.DictReader(through("csv", one_run(**without(measure))).splitlines())
    (row,) = [row for row in rows if row["name"] == measure]
    assert (row["value"], row["status"]) == ("", "not_counted")


@each_measure
def test_a_check_on_it_is_an_error(measure):
    setting = f"check.small.assert={measure} < 1e9"
    found = results("report", saved(one_run(**without(measure))), "-s", setting, status=3)
    (check,) = found["checks"]
    assert check["verdict"] == "error" and WHY in check["reason"]


def merged(*runs):
    paths = [
        saved(document(workload({**each, "rank": i}), rank=i, rank_count=len(runs)), f"{i}.json")
        for i, each in enumerate(runs)
    ]
    return results("merge", *paths)["workloads"][0]["merged"][0]


@each_measure
def test_ranks_have_no_total_where_one_withholds_it(measure):
    whole = merged(run(**KNOWN), run(**without(measure)), run(**KNOWN))
    totals = {"user_ns": 9000, "system_ns": 6000, "max_rss_bytes": 4096, KEYS[measure]: None}
    assert whole.items() >= totals.items()
    assert whole[f"{measure}_reason"] == f"rank 1: {WHY}"


@pytest.mark.parametrize("cut, total", [((2, 3), 5), ((0, 0), 0), ((None, 3), None)])
def test_truncated_stacks_add_up_only_where_all_were_counted(cut, total):
    whole = merged(*[run(samples={**samples(9), "truncated_stacks": each}) for each in cut])
    assert whole["samples"]["truncated_stacks"] == total
