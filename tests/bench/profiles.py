"""hotspots and folded against perf: on a million callchains, and on a compiler's DWARF stacks."""

import collections
import re
import subprocess
from pathlib import Path

from bench._big_recording import MILLION, record
from bench.harness import Row, cost, interleaved, peak_memory, require
from rig import PERFRIG

FILE = "big.data"
MEMORY_GOAL = 40
HOT_SPOTS = ["perf", "report", "--stdio", "--no-children", "-g", "none", "-i", FILE]
SOURCE = """
#include <regex>
bool matches(const std::string &text) { return std::regex_search(text, std::regex("a+b")); }
"""


def report(sink, *more):
    return [PERFRIG, "report", FILE, "-o", sink, *more]


def lines_of(command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def check_answers():
    """All three must find the same number of samples in all, and in perf's hottest function."""
    theirs, table, folded = (collections.Counter() for _ in range(3))
    for line in lines_of([*HOT_SPOTS, "-q", "-F", "sample,sym"]):
        if found := re.fullmatch(r" *(\d+) +\[.\] (.*?) *", line):
            theirs[found[2]] += int(found[1])
    for line in lines_of(report("hotspots", "-s", "sink.hotspots.limit=0")):
        if found := re.fullmatch(r" *\S+% +\S+% +([\d,]+) +\S+ +(.*)", line):
            table[found[2]] += int(found[1].replace(",", ""))
    for line in lines_of(report("folded")):
        stack, count = line.rsplit(" ", 1)
        folded[stack.rsplit(";", 1)[1]] += int(count)
    hottest = next(name for name, _ in theirs.most_common() if not name.startswith("0x"))
    answers = [(sum(counts.values()), counts[hottest]) for counts in (theirs, table, folded)]
    if len(set(answers)) > 1:
        raise RuntimeError(f"perf, hotspots and folded differ, in all and in {hottest}: {answers}")


def memory_row(size):
    peak = max(peak_memory(report(sink)) for sink in ("hotspots", "folded"))
    return Row(f"peak memory, {size}", peak, "MB", at_most=MEMORY_GOAL)


def callchain_rows():
    record(FILE)
    check_answers()
    ours, perf = interleaved(report("hotspots"), HOT_SPOTS, rounds=7)
    yield Row("hotspots", ours.wall, "s", perf.wall, "perf report", at_most=1 / 5)
    ours, perf = interleaved(report("folded"), ["perf", "script", "-i", FILE], rounds=3)
    yield Row("folded", ours.wall, "s", perf.wall, "perf script", at_most=1 / 15)
    yield memory_row("1 million samples")
    Path(FILE).unlink()
    record(FILE, 10 * MILLION)
    yield memory_row("10 million samples")
    Path(FILE).unlink()


def dwarf_rows():
    require("g++")
    Path("source.cc").write_text(SOURCE)
    cost(
        ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "2000"]
        + ["--call-graph", "dwarf", "-m", "8M", "-o", FILE, "--", "g++", "-O2", "-c", "source.cc"]
    )
    check_answers()
    # Both unwind every stack. perfrig shows no inlined functions, so perf is spared them too.
    totals = ["perf", "report", "--stdio", "--children", "--no-inline", "-g", "none", "-i", FILE]
    ours, perf = interleaved(report("hotspots"), totals, rounds=3)
    yield Row("hotspots of a compiler, by DWARF", ours.wall, "s", perf.wall, "perf report")
    ours, perf = peak_memory(report("hotspots")), peak_memory(totals)
    yield Row("its peak memory", ours, "MB", perf, "perf report")


def rows():
    yield from callchain_rows()
    yield from dwarf_rows()
