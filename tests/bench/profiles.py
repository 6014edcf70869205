"""hotspots and folded against perf: on a million callchains, and their memory on ten million."""

import collections
import re
import subprocess
from pathlib import Path

from bench._big_recording import MILLION, record
from bench.harness import Row, interleaved, peak_memory
from rig import PERFRIG

FILE = "big.data"
MEMORY_GOAL = 40
PLAIN = ["-s", "sink.inline=no"]
HOT_SPOTS = ["perf", "report", "--stdio", "--no-children", "-g", "none", "-i", FILE]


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
    for line in lines_of(report("hotspots", "-s", "sink.limit=0", *PLAIN)):
        if found := re.fullmatch(r" *\S+% +\S+% +([\d,]+) +\S+ +(.*)", line):
            table[found[2]] += int(found[1].replace(",", ""))
    for line in lines_of(report("folded", *PLAIN)):
        stack, count = line.rsplit(" ", 1)
        folded[stack.rsplit(";", 1)[1]] += int(count)
    hottest = next(name for name, _ in theirs.most_common() if not name.startswith("0x"))
    answers = [(sum(counts.values()), counts[hottest]) for counts in (theirs, table, folded)]
    if len(set(answers)) > 1:
        raise RuntimeError(f"perf, hotspots and folded differ, in all and in {hottest}: {answers}")


def memory_row(size):
    peak = max(peak_memory(report(sink, *PLAIN)) for sink in ("hotspots", "folded"))
    return Row(f"peak memory, {size}", peak, "MB", at_most=MEMORY_GOAL)


def rows():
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
