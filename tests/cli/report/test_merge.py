"""perfrig merge, on files whose values are the test's choice."""

import json
import random
from pathlib import Path

import pytest
from documents import count, save, section
from rig import named, perfrig, results

LEFT = "another rank on this host counts it"
JOB = [section("group", "main", events="work"), section("metric", "rate", expr="work / seconds")]


def rank_file(rank, *counts, size=4, host="a", seconds=1, repeats=1, run=None, path=None, **more):
    counts = counts or [count("work", 10 * (rank + 1))]
    runs = [
        {"repeat": i, "rank": rank, "exit_status": 0, "wall_ns": seconds * 10**9, "counts": counts}
        | (run or {})
        for i in range(repeats)
    ]
    more = {"rank": rank, "rank_count": size, "host": {"hostname": host}, "job": JOB} | more
    return save(path or f"{rank}.json", {"name": "main", "runs": runs}, **more)


def four(**more):
    return [rank_file(rank, **more) for rank in range(4)]


def merged(*args, **options):
    return results("merge", *args, **options)["workloads"][0]


def total(*counts, status=0):
    files = [rank_file(rank, each, size=len(counts)) for rank, each in enumerate(counts)]
    return merged(*files, status=status)["merged"][0]["counts"][0]


def spread(workload, name, over="rank"):
    (found,) = [s for s in workload["spreads"] if (s["name"], s["over"]) == (name, over)]
    return [found[key] for key in ("sum", "min", "min_at", "max", "max_at", "imbalance")]


def test_sums_extremes_and_metrics():
    files = [rank_file(r, host="ab"[r % 2], seconds=1 + 3 * (r == 2), repeats=3) for r in range(4)]
    workload = merged(*reversed(files))
    assert [(run["rank"], run["hostname"]) for run in workload["runs"][::3]] == [
        *enumerate("abab")]
    work = named(workload["summary"], "work")
    assert (work["n"], work["median"]) == (3, 100)
    assert workload["merged"][0]["wall_ns"] == 4 * 10**9
    assert named(workload["merged"][0]["metrics"], "rate")["value"] == 25
    assert spread(workload, "work") == [100, 10, "0", 40, "3", pytest.approx(0.6)]
    assert spread(workload, "work", "host") == [100, 40, "a", 60, "b", pytest.approx(0.2)]
    assert spread(workload, "rate", "host")[:5] == [None, 10, "a", 60, "b"]
    assert spread(workload, "wall_time")[0] is None
    assert "slowest: rank 2" in perfrig("merge", *files).stdout


def test_integers_stay_exact():
    chance = random.Random(1)
    values = [chance.randrange(2**60) for _ in range(7)]
    assert total(*(count("work", value) for value in values))["value"] == sum(values)
    assert total(count("work", 2**62), count("work", 2**62 + 1))["value"] == str(2**63 + 1)
    assert total(*[count("work", 2**63 - 1)] * 3)["value"] == 3 * 2.0**63


def test_a_sum_is_as_certain_as_its_weakest_part():
    good, missed = count("work", 5), count("work", None, status="not_counted")
    assert total(good, count("work", 6, status="scaled"))["status"] == "scaled"
    for counts in [(good, missed), (missed, good)]:
        found = total(*counts)
        assert found["value"] is None and f"rank {1 - counts.index(good)}" in found["reason"]
    assert total(*[count("work", 5, gauge=True)] * 2)["value"] is None
    assert total(good, count("work", 5, event="work:u"), status=2)["value"] is None
    assert total(good, count("other", 5), status=2)["value"] is None


def test_a_host_is_counted_once_and_over_its_own_time():
    own = count("work", 70, machine_wide=True)
    left = count("work", None, status="not_counted", reason=LEFT)
    files = [
        rank_file(rank, each, host="aabb"[rank], seconds=2 + 8 * (each is left))
        for rank, each in enumerate([own, own, left, own])
    ]
    run = merged(*files)["merged"][0]
    assert (run["counts"][0]["value"], run["metrics"][0]["value"]) == (140, 70)
    assert merged(*files[:3], status=2)["merged"][0]["counts"][0]["value"] is None


def test_regions_and_samples():
    def extras(coverage):
        events = [{"name": "work", "count": 2, "period": 100, "coverage": coverage}]
        regions = [{"name": "solve", "calls": 3, "threads": 1, "wall_ns": int(1e9 * coverage)}]
        return {"samples": {"count": 2, "lost": 1, "events": events}, "regions": regions}

    inside = count("work", 4, scope="region:solve")
    files = [rank_file(r, inside, size=2, run=extras(c)) for r, c in enumerate([0.25, 1])]
    run = merged(*files)["merged"][0]
    assert run["regions"] == [{"name": "solve", "calls": 6, "threads": 2, "wall_ns": 1250000000}]
    assert named(run["counts"], "work", "region:solve")["value"] == 8
    assert run["samples"]["lost"] == 2 and run["samples"]["events"][0]["coverage"] == 0.4
    table = perfrig("merge", *files).stdout
    assert "heaviest: rank 1, with 60.0% more time in region:solve" in table
    header, row = [line.split() for line in table.splitlines()[2:4]]
    assert header == ["calls", "time", "threads", "work", "rate"]
    assert row == ["region:solve", "6", "1.250", "s", "2", "8", "6.400"]


STRANGERS = {
    "duplicate": lambda: rank_file(1, path="odd.json"),
    "one of 8 ranks": lambda: rank_file(3, size=8, path="odd.json"),
    "another launch": lambda: rank_file(3, launch="slurm:1.0", path="odd.json"),
    "minutes apart": lambda: rank_file(3, start_unix_ns=10**13, path="odd.json"),
    "another job": lambda: rank_file(3, job=JOB[:1], path="odd.json"),
    "no rank": lambda: save("odd.json", {"name": "main", "runs": []}),
    "cut short": lambda: Path("odd.json").write_text(Path("0.json").read_text()[:-1]),
    "No such file": lambda: None,
    "already merged": lambda: perfrig("merge", "0.json", "-o", "json:odd.json", status=2),
}


@pytest.mark.parametrize("words", STRANGERS)
def test_a_stranger_is_named_and_left_out(words):
    files = four(start_unix_ns=1)
    STRANGERS[words]()
    document = results("merge", *files[:2], "odd.json", *files[2:], status=2)
    assert not document["complete"]
    assert any("odd.json" in text and words in text for text in document["warnings"])
    assert document["workloads"][0]["merged"][0]["counts"][0]["value"] == 100


def test_missing_ranks_are_named_and_cannot_pass_for_a_gain():
    files = [rank_file(rank, size=2**31 - 1) for rank in (1, 2, 5)]
    assert "ranks 0, 3-4, 6-2147483646 are" in perfrig("merge", *files, status=2).stderr
    perfrig("merge", *four(), "-o", "json:old.json")
    perfrig("merge", *four()[:3], "-o", "json:new.json", status=2)
    assert "incomplete merge" in perfrig("compare", "old.json", "new.json", status=2).stderr


def test_a_failed_rank_and_a_short_one():
    files = four(repeats=2)
    rank_file(1)
    workload = merged(*files, status=2)
    assert [run["counts"][0]["value"] for run in workload["merged"]] == [100, None]
    rank_file(1, repeats=2, run={"failed": True, "exit_status": 7})
    workload = merged(*files, status=4)
    assert workload["merged"][0]["exit_status"] == 7 and not workload["summary"]


def test_the_worst_verdict_stands_and_new_checks_judge_the_sum():
    files = four(checks=[{"name": "c", "verdict": "pass"}])
    perfrig("merge", *files, "-s", "check.sum.assert=work == 100")
    perfrig("merge", *files, "-s", "check.sum.assert=work < 100", status=1)
    rank_file(2, checks=[{"name": "c", "verdict": "fail"}])
    assert "(rank 2)" in perfrig("merge", *files, status=1).stderr


def test_hosts_without_ranks():
    run = {"repeat": 0, "counts": [count("work", 3)]}
    files = [save(h, {"name": "main", "runs": [run]}, host={"hostname": h}) for h in "ba"]
    assert merged(*files)["merged"][0]["counts"][0]["value"] == 6


def test_the_output_goes_through_the_sinks_and_compare():
    files = four(repeats=8)
    document = results("merge", *files)
    Path("results.json").rename("old.json")
    assert results("report", "old.json") == document
    sinks = "table csv jsonl junit markdown bencher github-benchmark trace prometheus".split()
    perfrig("merge", *files, *(word for sink in sinks for word in ("-o", f"{sink}:{sink}.out")))
    assert all(Path(f"{sink}.out").read_text() for sink in sinks)
    assert ",total,work,100," in Path("csv.out").read_text()
    rank_file(3, count("work", 90), repeats=8)
    perfrig("merge", *files, "-o", "json:new.json")
    check = ["-s", "check.c.compare=work"]
    assert results("compare", "old.json", "new.json", *check, status=1)["checks"][0]["ratio"] == 1.5
    perfrig("merge", *files, "-o", "json:0.json", status=2)
    assert json.loads(Path("0.json").read_text())["rank"] == 0
