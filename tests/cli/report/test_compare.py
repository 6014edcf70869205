"""Summaries and verdicts on saved results, whose values the tests choose."""

import json
import os
import statistics
from pathlib import Path

import pytest
from documents import count, save, section
from rig import named, perfrig, results

CHECK = section("check", "gate", compare="work", tolerance="2%", baseline="${UNSET_BASELINE}")
RATE = section("metric", "rate", expr="work / seconds", better="higher")
NOISE = [0, 3, -2, 1, -4, 2, -1, 4, -3, 0, 1, -1]


def around(centre, count=12):
    """Values within 0.4 % of the centre."""
    return [round(centre * (1 + step / 1000)) for step in NOISE[:count]]


def workload(name, values, params=None, **more):
    """Its runs take a second each, and count the event `work`."""
    runs = [
        {"repeat": i, "exit_status": 0, "wall_ns": 10**9, "counts": [count("work", value, **more)]}
        for i, value in enumerate(values)
    ]
    return {"name": name, "params": params or {}, "runs": runs}


def compare(old, new, *args, job=(CHECK,), status=0):
    save("old.json", old)
    save("new.json", new, job=job)
    return results("compare", "old.json", "new.json", *args, status=status)


def verdict(old_values, new_values, *args, **options):
    document = compare(workload("main", old_values), workload("main", new_values), *args, **options)
    (check,) = document["checks"]
    return check


def summary(document, name, index=0):
    return named(document["workloads"][index]["summary"], name)


@pytest.mark.parametrize(
    "centre, word, status",
    [(1000, "pass", 0), (700, "pass", 0), (1020, "inconclusive", 0), (1050, "fail", 1)],
)
def test_verdicts(centre, word, status):
    check = verdict(around(1000), around(centre), status=status)
    assert (check["verdict"], check["measure"], check["baseline"]) == (word, "work", "old.json")
    assert check["ci_low"] < centre / 1000 < check["ci_high"]
    assert check["ratio"] == pytest.approx(centre / 1000, rel=0.002)


def test_inconclusive_can_fail():
    check = verdict(around(1000), around(1020), "-s", "check.gate.inconclusive=fail", status=1)
    assert check["verdict"] == "inconclusive" and check["fatal"]


def test_outliers_neither_raise_an_alarm_nor_hide_one():
    assert verdict(around(1000), [*around(1000), 10**9])["verdict"] == "pass"
    assert verdict([*around(1000), 10**9], around(1050), status=1)["verdict"] == "fail"


def test_too_few_runs_are_said_to_be():
    check = verdict(around(1000, 3), around(2000, 3))
    assert check["verdict"] == "inconclusive" and "at least 4 runs" in check["reason"]
    assert "neither pass nor fail" in perfrig("compare", "old.json", "new.json").stderr
    assert verdict(around(1000, 4), around(2000, 4), status=1)["verdict"] == "fail"


def test_higher_may_be_better():
    job = [RATE, section("check", "gate", compare="rate")]
    assert verdict(around(1000), around(900), job=job, status=1)["verdict"] == "fail"
    assert verdict(around(1000), around(1100), job=job)["verdict"] == "pass"


def test_zero_baselines():
    assert verdict([0] * 8, [0] * 8)["verdict"] == "pass"
    assert verdict([3] * 8, [0] * 8)["ratio"] == 0
    check = verdict([0] * 8, [1] * 8, status=1)
    assert check["ratio"] is None and "rose from 0" in check["reason"]


@pytest.mark.parametrize(
    "old, new",
    [([0] * 8, [0] * 8), ([0] * 5 + [7] * 3, [0] * 5 + [8] * 3), ([0] * 3 + [7] * 5, [8] * 8)],
    ids=["nothing", "mostly-nothing", "unbounded"],
)
def test_zeros_give_no_change_that_looks_exact(old, new):
    document = compare(workload("main", old), workload("main", new), job=[])
    assert "ratio" not in summary(document, "work")


def test_a_verdict_says_that_its_interval_has_no_end():
    assert "14.29 % higher (+14.29 % or more)" in verdict(
        [0] * 3 + [7] * 5, [8] * 8, status=1
    )["reason"]


@pytest.mark.parametrize("measure", ["work", "double"])
@pytest.mark.parametrize("value, word, status", [(102000, "pass", 0), (102001, "fail", 1)])
def test_one_exact_run_decides(measure, value, word, status):
    job = [section("metric", "double", expr="2 * work"), section("check", "gate", compare=measure)]
    old, new = (workload("main", [each], exact=True) for each in (100000, value))
    assert compare(old, new, job=job, status=status)["checks"][0]["verdict"] == word


@pytest.mark.parametrize(
    "old, words",
    [
        (workload("main", [None] * 8, reason="never scheduled"), "never scheduled"),
        (workload("main", around(1000), event="cpu-clock"), "but cpu-clock in the baseline"),
        (workload("main", around(1000), unit="MiB"), "'MiB'"),
        (workload("main", around(-1000)), "negative"),
        (workload("main", around(1000), params={"size": "1"}), "no such workload"),
        (workload("main", []), "no run ended well"),
    ],
)
@pytest.mark.parametrize("measure", ["work", "rate"])
def test_what_cannot_be_compared_is_an_error(old, words, measure):
    job = [RATE, section("check", "gate", compare=measure)]
    (check,) = compare(old, workload("main", around(1000)), job=job, status=3)["checks"]
    assert check["verdict"] == "error" and words in check["reason"]


@pytest.mark.parametrize("setting", ["compare=absent", "scope=cpu:3", "workload=other"])
def test_a_check_of_nothing_never_passes(setting):
    check = verdict(around(1000), around(1000), "-s", f"check.gate.{setting}", status=3)
    assert check["verdict"] == "error"


@pytest.mark.parametrize(
    "text, word, status",
    [("work == 3", "pass", 0), ("work / seconds < 3", "fail", 1), ("absent < 1", "error", 3)],
)
def test_assertions_are_over_medians(text, word, status):
    job = [section("check", "limit", **{"assert": text})]
    assert verdict([1], [1, 3, 1000], job=job, status=status)["verdict"] == word


def test_more_checks_widen_each_interval():
    alone = verdict(around(1000), around(1000))
    job = [section("check", f"gate{i}", compare="work") for i in range(20)]
    same = workload("main", around(1000))
    assert compare(same, same, job=job)["checks"][0]["ci_high"] > alone["ci_high"]


def test_without_checks_every_measure_is_shown():
    document = compare(workload("before", around(1000)), workload("after", around(2000)), job=[])
    assert document["checks"] == []
    assert summary(document, "work")["ratio"] == pytest.approx(2, rel=0.002)
    assert summary(document, "wall_time")["baseline"] == "old.json"
    table = perfrig("compare", "old.json", "new.json").stdout
    assert "work" in table and "wall_time" in table and "old.json" in table


@pytest.mark.parametrize(
    "keys, checked, status",
    [({}, ["parse", "sort"], 1), ({"baseline": "parse"}, ["sort"], 0)],
)
def test_the_first_workload_of_a_suite_is_checked_too(keys, checked, status):
    job = [section("workload", name, command="true") for name in ("parse", "sort")]
    job.append(section("check", "gate", compare="work", **keys))
    for path, centre in [("old.json", 1000), ("new.json", 2000)]:
        save(path, workload("parse", around(centre)), workload("sort", around(1000)), job=job)
    checks = results("compare", "old.json", "new.json", status=status)["checks"]
    assert [each["workload"] for each in checks] == checked


def test_another_machine_draws_warnings():
    save("old.json", workload("main", [1]), host={"cpu": "Atom", "kernel": "5.4"})
    save("new.json", workload("main", [1]), host={"cpu": "Xeon", "kernel": "6.1"})
    warnings = results("compare", "old.json", "new.json")["warnings"]
    assert "another CPU: Atom, not Xeon" in warnings[0] and "another kernel: 5.4" in warnings[1]


def test_failed_and_interrupted_runs_are_left_out():
    new = workload("main", [*around(1000), 1, 2])
    new["runs"][-1]["interrupted"] = new["runs"][-2]["failed"] = True
    figures = summary(compare(workload("main", around(1000)), new, status=4), "work")
    values = sorted(around(1000))
    assert (figures["n"], figures["min"], figures["max"]) == (12, 996, 1004)
    assert figures["median"] == 1000
    assert (figures["ci_low"], figures["ci_high"]) == (values[2], values[9])
    assert figures["mean"] == pytest.approx(statistics.mean(values))
    assert figures["stddev"] == pytest.approx(statistics.stdev(values))


def test_a_lone_interrupted_run_is_shown_but_not_judged():
    new = workload("main", [10], exact=True)
    new["runs"][0]["interrupted"] = True
    document = compare(workload("main", [1000], exact=True), new, status=3)
    assert summary(document, "work")["median"] == 10
    assert document["checks"][0]["verdict"] == "error"


def test_ranks_are_not_repeats():
    def merged(centre):
        ranks = workload("main", around(centre))
        for rank, run in enumerate(ranks["runs"]):
            run.update(repeat=0, rank=rank)
        return {**ranks, "merged": workload("main", [12 * centre])["runs"]}

    document = compare(merged(1000), merged(2000))
    assert (summary(document, "work")["n"], summary(document, "work")["median"]) == (1, 24000)
    assert document["checks"][0]["verdict"] == "inconclusive"
    assert len(document["workloads"][0]["runs"]) == 12


def test_rounds_are_paired_within_a_job():
    drift = [1000 * 2**i for i in range(10)]
    job = [section("check", "gate", compare="work", baseline="base")]
    save("all.json", workload("base", drift), workload("head", [v * 1.1 for v in drift]), job=job)
    document = results("report", "all.json", "-s", "check.gate.tolerance=5%", status=1)
    assert document["checks"][0]["ci_low"] == pytest.approx(1.1)


def test_ratios_pair_equal_params_or_follow_a_sweep():
    base = [workload("base", [10 * size], {"size": str(size)}) for size in (1, 2)]
    head = [workload("head", [30 * size], {"size": str(size)}) for size in (2, 1)]
    document = results("report", save("all.json", *base, *head))
    assert "ratio" not in summary(document, "work", 1)
    assert summary(document, "work", 2)["baseline"] == "base[size=2]"
    assert summary(document, "work", 2)["ratio"] == pytest.approx(3)
    sweep = summary(results("report", save("all.json", *base)), "work", 1)
    assert (sweep["baseline"], sweep["ratio"]) == ("base[size=1]", pytest.approx(2))


def test_report_keeps_verdicts_and_ratios_without_baseline_or_variables(monkeypatch):
    monkeypatch.setenv("LIMIT", "3%")
    check = section("check", "gate", compare="work", tolerance="${LIMIT}", baseline="old.json")
    old, new = (workload("main", around(centre)) for centre in (1000, 1100))
    first = compare(old, new, job=[RATE, check], status=1)
    monkeypatch.delenv("LIMIT")
    os.remove("old.json")
    os.rename("results.json", "first.json")
    assert results("report", "first.json", status=1) == first


def test_a_changed_metric_is_computed_anew():
    compare(workload("main", [1]), workload("main", [10]), job=[RATE])
    os.rename("results.json", "first.json")
    document = results("report", "first.json", "-s", "metric.rate.expr=3 * work")
    assert summary(document, "rate")["median"] == 30


def test_inputs_are_not_overwritten():
    save("old.json", workload("main", [1]))
    save("new.json", workload("main", [2]))
    done = perfrig("compare", "old.json", "new.json", "-o", "json:old.json", status=2)
    assert "would overwrite" in done.stderr


MINIMAL = """\
{"format": "perfrig-results", "version": 1, "complete": true,
 "host": {"hostname": "a", "kernel": "6.1.0", "cpu": "..."},
 "workloads": [{"name": "main", "params": {},
   "runs": [{"repeat": 0, "exit_status": 0, "wall_ns": 8123456,
     "counts": [{"name": "clock", "event": "cpu-clock", "group": "hot", "scope": "total",
                 "status": "counted", "value": 7901234, "unit": "ns", "enabled_ns": 7901234,
                 "running_ns": 7901234}],
     "metrics": [{"name": "read_bandwidth", "scope": "total", "value": null, "unit": "GB/s",
                  "reason": "..."}],
     "samples": {"count": 7, "lost": 0,
                 "events": [{"name": "clock", "count": 7, "period": 7007007, "coverage": 0.89}]}}],
   "summary": [{"name": "clock", "scope": "total", "n": 10, "median": 7901234,
                "ci_low": 7800000, "ci_high": 8000000}]}],
 "checks": [{"name": "faults", "workload": "main", "verdict": "pass"}]}
"""


@pytest.mark.parametrize(
    "text",
    [MINIMAL, "\ufeff" + MINIMAL.replace("\n", "\r\n"), MINIMAL.replace("{", '{"later": 1, ', 2)],
    ids=["plain", "windows", "unknown-fields"],
)
def test_a_minimal_document_loads(text):
    Path("in.json").write_text(text)
    document = results("report", "in.json")
    assert summary(document, "clock")["median"] == 7901234
    assert document["workloads"][0]["runs"][0]["samples"]["events"][0]["coverage"] == 0.89
    assert document["checks"][0]["verdict"] == "pass"


def test_the_largest_count_stays_exact():
    run = {"counts": [count("work", str(2**64 - 1))]}
    document = results("report", save("in.json", {"name": "main", "runs": [run]}))
    assert document["workloads"][0]["runs"][0]["counts"][0]["value"] == str(2**64 - 1)


DAMAGE = {
    "it is empty": "",
    "cut short at line": MINIMAL[:300],
    "damaged, or not a results file, at line 15": MINIMAL + MINIMAL,
    "nested too deeply": "[" * 100000,
    "UTF-16": MINIMAL.encode("utf-16"),
    "perf.data recording": "PERFILE2 and more",
    'its "format" is not': '{"results": []}',
    "version 2": MINIMAL.replace('"version": 1', '"version": 2'),
    'no valid "version"': MINIMAL.replace('"version": 1', '"version": "1"'),
    "duplicate object key": MINIMAL.replace('"repeat": 0', '"wall_ns": 1'),
    "workloads[0].runs[0].wall_ns: expected a whole": MINIMAL.replace("8123456", "-1"),
    "counts[0].value: expected a number": MINIMAL.replace('"value": 7901234', '"value": "many"'),
    "but it has no value": MINIMAL.replace('"value": 7901234', '"value": null'),
    "but it has a value": MINIMAL.replace('"counted"', '"unsupported"'),
    "checks[0].verdict": MINIMAL.replace('"pass"', '"maybe"'),
    '"runs" is missing': MINIMAL.replace('"runs"', '"rnus"'),
    "two workloads": MINIMAL.replace('"workloads": [', '"workloads": [{"name":"main","runs":[]},'),
    "several ranks": MINIMAL.replace('"runs": [', '"runs": [{"rank": 1},'),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named(words):
    contents = DAMAGE[words]
    Path("bad.json").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    Path("good.json").write_text(MINIMAL)
    for files in (["bad.json", "good.json"], ["good.json", "bad.json"]):
        done = perfrig("compare", *files, status=2)
        assert "bad.json: " in done.stderr and words in done.stderr and not done.stdout


def test_huge_and_absent_files_are_refused():
    with open("huge.json", "w") as file:
        file.truncate(600 << 20)
    assert "at most 512 MiB" in perfrig("compare", "huge.json", "huge.json", status=2).stderr
    assert "cannot read none.json" in perfrig("compare", "a", "none.json", status=2).stderr


def test_intervals_are_replayed():
    main = workload("main", [10])
    main["runs"][0]["intervals"] = [
        {"time_ns": 5 * 10**8, "measured_ns": 5 * 10**8, "counts": [count("work", 4)]}
    ]
    lines = perfrig("report", save("in.json", main, job=[RATE]), "-o", "jsonl").stdout.splitlines()
    (interval,) = [each for each in map(json.loads, lines) if each["type"] == "interval"]
    assert named(interval["metrics"], "rate")["value"] == 8
