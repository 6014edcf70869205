"""callers, annotate and pprof; and the span of time that any profile sink takes."""

import collections
import os
import re
import subprocess

import pytest
from made_up import CALLCHAIN, USUAL, Binary, Recording, output_of
from profiles import report, rows_of, stacks_of
from rig import needs_counting, needs_tool, program


@pytest.fixture
def calls():
    app = Binary(program("hot-paths"))
    recording = Recording(fields=USUAL | CALLCHAIN)
    recording.comm(7, "app")
    recording.load(7, app)
    for period, names in (5, "inner middle outer main"), (3, "inner outer outer main"), (2, "main"):
        recording.sample(7, *map(app.at, names.split()), period=period)
    return recording.save()


def tree(path, **options):
    rows = re.findall(r"^ +(\S+)% .*hot-paths  (.*)", report("callers", path, **options).stdout,
                      re.MULTILINE)
    return [f"{name} {float(share):.0f}" for share, name in rows]


def test_callers_down_and_up(calls):
    assert tree(calls) == ["main 100", "  outer 80", "    middle 50", "      inner 50",
                           "    outer 30", "      inner 30"]
    assert tree(calls, symbol="^inner$", direction="up", depth=2) == [
        "inner 80", "  middle 50", "  outer 30"]
    assert tree(calls, symbol="outer", direction="up") == [
        "outer 80", "  main 50", "  outer 30", "    main 30"]
    assert "no function in its stacks matches" in report("callers", calls, symbol="nope").stdout


def test_from_and_to(calls):
    assert set(stacks_of(calls, **{"from": "1ns", "to": "2ns"})) == {"app;main;outer;outer;inner"}
    assert "not after" in report("folded", calls, status=2, **{"from": "2s", "to": "1s"}).stderr


@pytest.fixture
def recorded():
    subprocess.run(["perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "250000",
                    "-g", "--user-callchains", program("slow"), "loop", "100"], check=True)
    return "perf.data"


@needs_counting
@needs_tool("perf")
def test_annotate_agrees_with_perf_and_objdump(recorded):
    theirs = output_of("perf", "annotate", "--stdio", "-s", "spin_for")
    shares = {at: float(share) for share, at in re.findall(r"([\d.]+) : +(\w+):", theirs)}
    page = report("annotate", recorded, symbol="spin_for").stdout
    ours = {row[2]: float(row[0].strip("<>%")) for row in rows_of(page) if row[2] in shares}
    assert ours == pytest.approx({at: share for at, share in shares.items() if share}, abs=0.11)
    assert set(re.findall(r"^[ \d.,%<]+  ([\da-f]{4})  ", page, re.MULTILINE)) == set(shares)
    assert re.search(r"slow.c:\d+ +for \(volatile int i", page)


@needs_counting
@needs_tool("perf")
@needs_tool("go")
def test_pprof_reads_the_same_functions(recorded):
    report("pprof", recorded)
    top = subprocess.run(["go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0",
                          "profile.pb.gz"], capture_output=True, text=True, check=True,
                         env={**os.environ, "HOME": os.getcwd()}).stdout
    theirs = {name: int(count) for count, name in re.findall(
        r"^ +([1-9]\d*) +\S+% +\S+% +\d+ +\S+% +(\S+)", top, re.MULTILINE)}
    ours = collections.Counter()
    for stack, count in stacks_of(recorded).items():
        ours[stack.rsplit(";", 1)[1].removesuffix("_[i]")] += count
    assert theirs["spin_for"] == ours["spin_for"] and sum(theirs.values()) == sum(ours.values())
