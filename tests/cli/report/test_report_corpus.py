"""Recordings from other machines and recorders, in the folder that PERFRIG_CORPUS names."""

import csv
import os
import re
from pathlib import Path

import pytest

from perf_file import samples
from perf_script import assert_agree
from rig import first_run, needs_tool, results

CORPUS = os.environ.get("PERFRIG_CORPUS")
ROWS = []
if CORPUS:
    CORPUS = Path(CORPUS).resolve()
    ROWS = list(csv.DictReader((CORPUS / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))

pytestmark = pytest.mark.skipif(not CORPUS, reason="PERFRIG_CORPUS is not set")


def for_each(rows):
    return pytest.mark.parametrize("row", rows, ids=[row["file"] for row in rows])


@for_each(ROWS)
def test_totals_match_the_manifest(row):
    path, wanted = CORPUS / row["file"], (int(row["samples"]), int(row["period_sum"]))
    totals = first_run(results("report", path))["samples"]
    assert (totals["count"], sum(event["period"] for event in totals["events"])) == wanted

    found = samples(path, "-o", "perfdata:copy.data")
    assert (len(found), sum(sample["period"] for sample in found)) == wanted
    assert [s["time_ns"] for s in found] == sorted(s["time_ns"] for s in found)
    assert samples("copy.data") == found


def perf_shows_the_same_samples(row):
    """It makes more of group readings and of traces, and takes long over foreign stacks."""
    has_more = re.search("READ|intel_pt|cs_etm|STACK_USER", row["features"])
    return row["confirmed_by"] == "perf 6.1" and int(row["samples"]) and not has_more


@pytest.mark.once
@needs_tool("perf")
@for_each(list(filter(perf_shows_the_same_samples, ROWS)))
def test_perf_script_agrees(row):
    path = CORPUS / row["file"]
    # Where perf finds no names in the file, each tool makes up its own.
    names = ["event"] if re.search("simpleperf|hiperf|^pipe", row["file"]) else []
    assert {"ip", "tid", "time_ns"} <= assert_agree(path, samples(path), leave_out=names)
