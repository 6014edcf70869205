"""Merging takes time in proportion to the number of ranks."""

import json
from pathlib import Path

from bench.harness import Row, cost
from rig import PERFRIG, named

RANKS_A_HOST = 64


def merge_time(template, size):
    """Of copies of a real results file, each with its own rank, host and count."""
    run = template["workloads"][0]["runs"][0]
    paths = [f"{rank}.json" for rank in range(size)]
    for rank, path in enumerate(paths):
        template["host"]["hostname"] = run["hostname"] = f"node{rank // RANKS_A_HOST}"
        template.update(rank=rank, rank_count=size)
        run["rank"] = rank
        run["counts"][0]["value"] = rank
        Path(path).write_text(json.dumps(template))
    command = [PERFRIG, "merge", *paths, "-o", "json:merged.json", "-o", "table"]
    seconds = min(cost(command).wall for _ in range(2))
    (merged,) = json.loads(Path("merged.json").read_text())["workloads"][0]["merged"]
    assert named(merged["counts"], run["counts"][0]["name"])["value"] == sum(range(size))
    return seconds


def rows():
    cost([PERFRIG, "run", "-o", "json:one.json", "--", "true"])
    template = json.loads(Path("one.json").read_text())
    small, large = merge_time(template, 1000), merge_time(template, 10000)
    yield Row("merging 10,000 rank files", large, "s", at_most=10)
    yield Row("the same, against 1,000", large, "s", small, "for 1,000", at_most=15)
