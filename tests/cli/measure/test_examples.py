"""The shell examples of the pages that have no test of their own."""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from rig import BUILD, SOURCE, TIMEOUT, named, needs_counting

pytestmark = [needs_counting, pytest.mark.once]


def run_examples(page):
    """Gives what each line of the page's shell examples printed."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL))
    options = {"env": {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}, "text": True}
    options |= {"shell": True, "stderr": subprocess.STDOUT, "timeout": TIMEOUT}
    return [subprocess.check_output(line, **options) for line in script.splitlines()]


def count_in(table, name):
    return int(re.search(rf"^ *{name}(?::u)? +([\d,]+)", table, re.MULTILINE)[1].replace(",", ""))


def test_the_readme():
    usual, repeats, hotspots, _ = run_examples("README.md")
    assert "usr" in usual.split() and count_in(usual, "page-faults") > 20
    runs = json.loads(Path("ls.json").read_text())["workloads"][0]["runs"]
    faults = [named(run["counts"], "page-faults")["value"] for run in runs]
    assert len(runs) == 10 and min(faults) <= count_in(repeats, "page-faults") <= max(faults)
    assert "cpu-clock" in hotspots and Path("perf.data").read_bytes().startswith(b"PERFILE2")
    assert "cpu-clock" in Path("report.html").read_text()


def test_the_page_on_counting():
    group, threads, intervals, plan, piped = run_examples("docs/reference/counting.md")
    assert "task-clock" in group and count_in(group, "page-faults") > 20
    assert len(set(re.findall(r"thread:\d+", threads))) >= 3
    rows = [row for row in csv.DictReader(intervals.splitlines()) if "task-clock" in row["name"]]
    *parts, whole = [int(row["value"] or 0) for row in rows]
    assert parts and sum(parts) == whole > 0
    assert "cycles" in plan or "task-clock" in plan
    assert piped.splitlines().count("1000") == 3


def test_the_page_on_sampling():
    _, lines, _ = run_examples("docs/reference/sampling.md")
    for stack in Path("stacks.txt").read_text().splitlines():
        assert re.fullmatch(r"\S.* \d+", stack)
    samples = [json.loads(line) for line in lines.splitlines() if '"sample"' in line]
    assert len(samples) > 20 and all(sample["addr"] and sample["ip"] for sample in samples)
    assert Path("perf.data").read_bytes().startswith(b"PERFILE2")


def test_every_page_is_listed_and_every_link_leads_somewhere():
    readme = SOURCE / "README.md"
    for page in [readme, *SOURCE.glob("docs/**/*.md")]:
        assert page == readme or f"({page.relative_to(SOURCE)})" in readme.read_text()
        for link in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_the_files_that_the_architecture_page_names_exist():
    page = (SOURCE / "docs/internals/architecture.md").read_text()
    paths = re.findall(r"`((?:core|lib|plugins|tests|docs|sdk)/[\w./-]*)`", page)
    assert len(paths) > 40 and [path for path in paths if not (SOURCE / path).exists()] == []
