"""`[run] tag` in results, and tags, parameters and groups as columns of CSV."""

import csv
from pathlib import Path

import pytest
from documents import HOSTILE, count, document, one_run, run, saved, through, workload
from rig import needs_counting, perfrig, results, write_job

SWEEP = """
[run]
tag = commit=${SHA}
tag = ci.note = "two  words"
tag = kind=old
tag = kind=a=b

[workload sort]
vary = threads: 1, 2
command = true ${threads}

[workload plain]
command = true

[group a]
events = page-faults

[group b]
events = page-faults, task-clock
"""
FIXED = "workload,repeat,time_ns,scope,name,value,unit,status,enabled_ns,running_ns"


@needs_counting
def test_tags_are_expanded_and_outlast_their_variables():
    found = results("run", write_job(SWEEP), env={"SHA": "'1a'"})
    assert found["tags"] == {"commit": "'1a'", "ci.note": "two  words", "kind": "a=b"}
    again = results("report", saved(found), "-s", "run.tag=kind=new")
    assert again["tags"] == {**found["tags"], "kind": "new"}


@pytest.mark.parametrize("tag", ["commit", "=x", "a b=c"])
def test_a_tag_needs_a_key_and_a_value(tag):
    assert "is not KEY=VALUE" in perfrig("plan", f"-srun.tag={tag}", "--", "true", status=2).stderr


def test_a_merge_keeps_the_tags_that_all_share():
    paths = []
    for rank in range(2):
        own = document(workload(run(count("a", 1), rank=rank)), rank=rank, rank_count=2)
        paths.append(saved({**own, "tags": {"commit": "1a", "node": str(rank)}}, f"{rank}.json"))
    assert results("merge", *paths)["tags"] == {"commit": "1a"}


@needs_counting
def test_csv_has_more_columns_only_on_request():
    sinks = "[sink csv]\npath = all.csv\ncolumns = all\n[sink usual]\ntype = csv\npath = usual.csv"
    perfrig("run", write_job(SWEEP + sinks), env={"SHA": "1a"})
    usual, wide = ([*csv.reader(Path(name).open())] for name in ("usual.csv", "all.csv"))
    assert usual[0] == FIXED.split(",") and [row[:10] for row in wide] == usual
    assert wide[0][10:] == ["group", "param:threads", "tag:commit", "tag:ci.note", "tag:kind"]
    assert {(row[0], *row[10:13]) for row in wide if row[4].startswith("page-faults")} == {
        (label, group, threads, "1a")
        for label, threads in [("sort[threads=1]", "1"), ("sort[threads=2]", "2"), ("plain", "")]
        for group in "ab"
    }
    assert {row[10] for row in wide if row[4] == "wall_time"} == {""}


def test_appended_rows_stay_under_their_header():
    def append(tags, columns, **options):
        settings = ["-ssink.csv.append=yes", f"-ssink.csv.columns={columns}"]
        return through("csv", {**one_run(count("a", 1)), "tags": tags}, *settings, **options)

    first = append({"x": HOSTILE, "y": "2"}, "all")
    assert append({"y": "3"}, "all", status=2) == first
    append({"z": "4", "y": "3"}, "group, tag:x, tag:y")
    rows = [row for row in csv.DictReader(Path("out").open(newline="")) if row["name"] == "a"]
    assert [(row["tag:x"], row["tag:y"]) for row in rows] == [("'" + HOSTILE, "2"), ("", "3")]


def test_a_wrong_column_is_named():
    report = ["report", saved(one_run(count("a", 1))), "-ocsv"]
    refused = perfrig(*report, "-ssink.csv.columns=tags", status=2)
    assert "'tags' is not a column" in refused.stderr
    assert "tag:typo stays empty" in perfrig(*report, "-ssink.csv.columns=tag:typo").stderr
