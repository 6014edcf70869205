"""A check's `statistic`, and what the default says of a tail that it does not judge."""

import json
import math
import statistics
from pathlib import Path

import pytest
from documents import count, document, run, saved, section, workload
from rig import perfrig, results

RATE = section("metric", "rate", expr="1e6 / work", better="higher")
TAIL = "the tail has grown"


def costs(runs=100, slow_share=0.0, factor=3):
    """Within 0.3 % of 1000, but for slow runs at even distances."""
    is_slow = [int((i + 1) * slow_share) > int(i * slow_share) for i in range(runs)]
    return [(997 + i * 3 % 7) * (factor if slow else 1) for i, slow in enumerate(is_slow)]


def measured(values, name="main", rank=None, **more):
    where = {} if rank is None else {"rank": rank}
    return workload(*[run(count("work", each, **more), **where) for each in values], name=name)


def gate(**keys):
    return [RATE, section("check", "gate", **{"compare": "work", **keys})]


def by_compare(old, new, *args, status=0, **keys):
    saved(document(measured(old)), "old.json")
    saved(document(measured(new), job=gate(**keys)), "new.json")
    return results("compare", "old.json", "new.json", *args, status=status)["checks"][0]


def settings(**keys):
    keys = {"compare": "work", **keys}
    return [f"-scheck.gate.{key}={value}" for key, value in keys.items()]


def by_baseline_file(old, new, status=0, **keys):
    saved(document(measured(old)), "old.json")
    path = saved(document(measured(new), job=[RATE]))
    args = settings(baseline="old.json", **keys)
    return results("report", path, *args, status=status)["checks"][0]


def by_workloads(old, new, status=0, **keys):
    path = saved(document(measured(old, "base"), measured(new), job=[RATE]))
    return results("report", path, *settings(baseline="base", **keys), status=status)["checks"][0]


def by_merge(old, new, status=0, **keys):
    for rank in 0, 1:
        both = measured(old, "base", rank), measured(new, rank=rank)
        saved(document(*both, job=[RATE], rank=rank, rank_count=2), f"{rank}.json")
    args = settings(baseline="base", **keys)
    return results("merge", "0.json", "1.json", *args, status=status)["checks"][0]


ROUTES = by_compare, by_baseline_file, by_workloads, by_merge
each_route = pytest.mark.parametrize("judge", ROUTES)
each_statistic = pytest.mark.parametrize("statistic", ["mean", "p90"])
each_direction = pytest.mark.parametrize("measure", ["work", "rate"])


@each_route
@each_statistic
@each_direction
def test_slow_runs_fail_and_equal_ones_pass(judge, statistic, measure):
    keys = {"statistic": statistic, "compare": measure}
    check = judge(costs(), costs(slow_share=0.2), status=1, **keys)
    assert (check["verdict"], check["statistic"]) == ("fail", statistic)
    expected = {"work": {"mean": 1.4, "p90": 3}, "rate": {"mean": 13 / 15, "p90": 1 / 3}}
    assert check["ratio"] == pytest.approx(expected[measure][statistic], rel=0.005)
    assert check["ci_low"] < check["ratio"] < check["ci_high"]
    word = "p10" if (measure, statistic) == ("rate", "p90") else statistic
    assert check["reason"].startswith(f"the {word} of {measure} is ")
    assert judge(costs(), costs()[::-1], **keys)["verdict"] == "pass"


@each_route
@each_direction
def test_the_median_passes_but_names_the_tail(judge, measure):
    check = judge(costs(), costs(slow_share=0.15), compare=measure)
    assert check["verdict"] == "pass" and "statistic" not in check
    assert f"{TAIL}: 15 of 100 runs" in check["reason"] and "statistic = mean" in check["reason"]


def test_a_merge_keeps_the_tail_that_one_rank_saw():
    for rank, share in enumerate([0, 0.15, 0]):
        both = measured(costs(), "base", rank), measured(costs(slow_share=share), rank=rank)
        path = saved(document(*both, job=gate(baseline="base"), rank=rank, rank_count=3))
        perfrig("report", path, "-o", f"json:{rank}.json")
    (check,) = results("merge", "0.json", "1.json", "2.json")["checks"]
    assert TAIL in check["reason"] and check["reason"].endswith("(rank 1)")


def test_a_mild_tail_is_named_by_its_mean():
    check = by_compare(costs(), costs(slow_share=0.2, factor=1.3))
    assert check["verdict"] == "pass" and f"{TAIL}: the mean is 6.00 % higher" in check["reason"]


@pytest.mark.parametrize(
    "old, new",
    [
        (costs(), costs()),
        (costs(10), costs(10, 0.1)),
        (costs(), costs(100, 0.04)),
        (costs(100, 0.05), costs(100, 0.08)),
        (costs(100, 0.15), costs(100, 0.15)),
        (costs(100, 0.15), costs()),
    ],
    ids=["none", "one-stray", "rare", "much-as-before", "as-before", "gone"],
)
def test_no_tail_is_named_unless_it_has_plainly_grown(old, new):
    assert TAIL not in by_compare(old, new)["reason"]


@pytest.mark.parametrize("statistic, words", [("mean", "passing"), ("p90", "deciding")])
def test_runs_too_few_to_show_a_tail_do_not_pass(statistic, words):
    check = by_compare(costs(35), costs(35), statistic=statistic)
    assert (check["verdict"], check["ci_high"]) == ("inconclusive", None)
    assert f"{words} takes at least 36 runs" in check["reason"]
    assert by_compare(costs(36), costs(36), statistic=statistic)["verdict"] == "pass"


def test_the_interval_of_a_mean_is_students():
    old, new = [1000] * 41, [1000 + 10 * step for step in range(-20, 21)]
    margin = 2.021075 * statistics.stdev(new) / 1000 / math.sqrt(41)  # the table's t for 40
    check = by_compare(old, new, statistic="mean")
    assert (1 / check["ci_low"], check["ci_high"]) == pytest.approx([math.exp(margin)] * 2)


def test_the_interval_of_p90_is_the_binomial_one():
    check = by_compare([1000] * 100, range(1001, 1101), statistic="p90", status=1)
    # Of 100 runs, the 84th and the 96th enclose it with 95 % confidence.
    found = check["ci_low"], check["ratio"], check["ci_high"]
    assert found == pytest.approx((1.084, 1.0901, 1.096))


@each_statistic
def test_zeros(statistic):
    def verdict(old, new, status=0):
        return by_compare(old, new, statistic=statistic, status=status)["verdict"]

    assert verdict([0] * 40, [0] * 40) == verdict([5] * 40, [0] * 40) == "pass"
    assert verdict([0] * 40, [0] * 39 + [1]) == "inconclusive"
    assert verdict([0] * 40, [1] * 40, status=1) == "fail"


@pytest.mark.parametrize("statistic, value", [("median", 1), ("mean", 4), ("p90", 12)])
def test_an_assertion_takes_it_too(statistic, value):
    path = saved(document(measured([1] * 8 + [2, 12, 22])))
    args = f"-scheck.c.assert=work == {value}", f"-scheck.c.statistic={statistic}"
    assert f"work = {value}" in results("report", path, *args)["checks"][0]["reason"]


@pytest.mark.parametrize("sink", ["table", "markdown", "junit", "html", "jsonl", "prometheus"])
def test_every_sink_with_checks_shows_it_from_the_stored_verdict(sink):
    by_compare(costs(), costs(), statistic="p90")
    perfrig("report", "results.json", "-o", f"{sink}:out")
    words = 'statistic="p90"' if sink == "prometheus" else "the p90 of work"
    assert words in Path("out").read_text()


def test_a_live_gate_repeats_until_the_mean_is_known():
    Path("job.ini").write_text(
        "[run]\nrepeat = auto\nbudget = 10min\n[group main]\nevents = page-faults\n"
        "[metric cost]\nextract = cost ([0-9]+)\n[workload base]\ncommand = echo cost 100\n"
        "[workload head]\ncommand = sh head.sh\n[check gate]\ncompare = cost\nstatistic = mean\n"
    )
    Path("head.sh").write_text(  # the first slow run comes after a median would have passed
        "echo >> runs; n=$(wc -l < runs); echo cost $((n > 10 && n % 3 == 0 ? 300 : 100))\n"
    )
    perfrig("run", "job.ini", "-o", "json:out.json", status=1)
    assert json.loads(Path("out.json").read_text())["checks"][0]["verdict"] == "fail"


def test_the_reason_gives_the_interval_and_the_limit():
    check = by_compare(costs(), [1.5 * each for each in costs()], status=1, tolerance="7%")
    low, high = (100 * (check[end] - 1) for end in ("ci_low", "ci_high"))
    assert check["reason"].endswith(
        f" is 50.00 % higher ({low:+.2f} to {high:+.2f} %); the limit is +7 %")


def test_a_tail_within_the_tolerance_has_not_grown():
    slow = costs(slow_share=0.1, factor=2)
    assert TAIL in by_compare(costs(), slow, tolerance="2%")["reason"]
    assert TAIL not in by_compare(costs(), slow, tolerance="40%")["reason"]


def test_a_mean_pairs_no_run_if_one_lacks_its_partner():
    old, new = costs(40), costs(41)
    paired, apart = (judge(old, new, statistic="mean") for judge in (by_workloads, by_compare))
    assert (paired["ci_low"], paired["ci_high"]) == (apart["ci_low"], apart["ci_high"])


def test_a_check_may_name_its_workloads():
    path = saved(document(measured(costs(), "base"), measured(costs()), measured([9] * 9, "other")))
    checks = results("report", path, *settings(baseline="base", workload="main"))["checks"]
    assert [(check["workload"], check["verdict"]) for check in checks] == [("main", "pass")]


def test_a_stored_verdict_falls_when_its_metric_changes():
    job = [RATE, section("check", "gate", **{"assert": "rate > 500"})]
    saved(results("report", saved(document(measured(costs()), job=job))), "judged.json")
    assert results("report", "judged.json")["checks"][0]["verdict"] == "pass"
    again = results("report", "judged.json", "-smetric.rate.expr=1e5 / work", status=1)
    assert again["checks"][0]["verdict"] == "fail"
