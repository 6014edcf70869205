"""A results file means the same after another JSON tool has read and written it."""

import json
from pathlib import Path

import pytest
from documents import count, document, metric, one_run, run, samples, saved, section, workload
from rig import first_run, perfrig, results


def original():
    def sweep(size, cost):
        runs = [
            run(count("work", cost + i), rank=1, signal=9, samples=samples(5), user_ns=7)
            for i in range(8)
        ]
        params = {"size": size, "mode": "a"}
        return workload(*runs, params=params, label=f"main[size={size},mode=a]")

    job = [section("run", ""), section("check", "c", compare="work", baseline="main[size=1]")]
    return document(
        sweep("1", 1000), sweep("2", 900), workload(name="idle"), job=job, rank=1, rank_count=2,
        start_unix_ns=2**60,
    )


def rewritten(value, change):
    if isinstance(value, dict):
        value = {key: rewritten(each, change) for key, each in value.items()}
    elif isinstance(value, list):
        value = [rewritten(each, change) for each in value]
    return change(value)


def on_objects(change):
    return lambda value: change(value) if isinstance(value, dict) else value


CHANGES = {
    "all numbers are floats": lambda v: float(v) if type(v) is int else v,
    "keys are sorted": on_objects(lambda v: dict(sorted(v.items()))),
    "nulls are dropped": on_objects(lambda v: {k: x for k, x in v.items() if x is not None}),
    "empty objects are arrays": lambda v: [] if v == {} else v,
    "empty arrays are objects": lambda v: {} if v == [] else v,
    "empty ones are null": lambda v: None if v in ([], {}) else v,
}


@pytest.mark.parametrize("name", CHANGES)
def test_the_meaning_stays(name):
    args = "-s", "check.c.workload=main[size=2]"
    expected = results("report", saved(original()), *args)
    assert expected["checks"][0]["verdict"] == "pass"
    assert results("report", saved(rewritten(original(), CHANGES[name])), *args) == expected


@pytest.mark.parametrize("text, status", [("1.0", 0), ("1e0", 0), ("1.5", 2), ("0.5", 2)])
def test_the_version_is_a_number(text, status):
    Path("in.json").write_text(json.dumps(one_run()).replace('"version": 1', f'"version": {text}'))
    perfrig("report", "in.json", status=status)


def test_a_fraction_is_no_exit_status():
    done = perfrig("report", saved(one_run(exit_status=0.5)), status=2)
    assert "exit_status: expected a whole number" in done.stderr


def test_large_numbers_may_be_written_out():
    name = 'say "12345678901234567890" \\'
    counts = count(name, 2**64 - 1), count("b", 2**62 + 1), count("c", 10**21)
    metrics = [metric("m", 10**20), metric("n", 0.00012345678901234567)]
    found = first_run(results("report", saved(one_run(*counts, metrics=metrics))))
    assert [(each["name"], each["value"]) for each in found["counts"] + found["metrics"]] == [
        (name, str(2**64 - 1)), ("b", 2**62 + 1), ("c", 1e21),
        ("m", 1e20), ("n", 0.00012345678901234567),
    ]
