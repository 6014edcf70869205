"""What a release read and wrote still opens, with nothing lost."""

import json

import pytest
from rig import FIXTURES, json_lines, perfrig, results

RELEASES = sorted(path for path in (FIXTURES / "released").iterdir() if path.is_dir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def assert_keeps(new, old, place="document"):
    """Fields may have been added."""
    if isinstance(old, dict):
        for key in old:
            assert_keeps(new[key], old[key], f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, pair in enumerate(zip(new, old)):
            assert_keeps(*pair, f"{place}[{index}]")
    else:
        assert new == old, place


def test_its_results_open_whole(release):
    for stored in release / "results.json", *release.glob("waits.json"):
        assert_keeps(results("report", stored), json.loads(stored.read_text()))


def test_its_waits_are_worked_out_as_they_were(release):
    if not (release / "waits.data").exists():
        pytest.skip("this release measured no waits")

    def runs(document):
        return {(workload["label"], run["repeat"]): (run["time"], run["syscalls"])
                for workload in document["workloads"] for run in workload["runs"]}

    stored = runs(json.loads((release / "waits.json").read_text()))
    assert len(stored) == 4
    assert_keeps(runs(results("report", release / "waits.data")), stored)


@pytest.mark.parametrize("name, members", [("recording", ["page-faults"]), ("unsorted", [])])
def test_its_recordings_open_whole(release, name, members):
    symbols = ["-s", "sink.jsonl.symbols=yes"]
    lines = json_lines(perfrig("report", release / f"{name}.data", "-o", "jsonl", *symbols).stdout)
    samples = [line for line in lines if line["type"] == "sample"]
    seen = [f"{sample['comm']} {sample['tid']} {sample['ip'][2:]}" for sample in samples]
    assert seen == (release / f"{name}.txt").read_text().splitlines()
    assert all(sample["callchain"] for sample in samples)
    assert all(member in sample["values"] for sample in samples for member in members)


def test_its_job_still_plans(release):
    assert "workload large[count=2]" in perfrig("plan", release / "job.ini").stdout
