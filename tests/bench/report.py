"""perfrig report against perf, on a million samples with callchains."""

import json
import subprocess
from pathlib import Path

from bench._big_recording import MILLION, record
from bench.harness import Row, interleaved, peak_memory
from rig import PERFRIG, first_run

FILE = "big.data"
SYMBOLS = ["-s", "sink.jsonl.symbols=yes"]
MEMORY_GOAL = 40


def report(sink, *more):
    return [PERFRIG, "report", FILE, "-o", sink, *more]


def check_answers(samples):
    subprocess.run(report("json:totals.json"), check=True)
    counted = first_run(json.loads(Path("totals.json").read_text()))["samples"]["count"]
    with subprocess.Popen(report("jsonl", *SYMBOLS), stdout=subprocess.PIPE) as child:
        lines = sum(line.startswith(b'{"type":"sample"') for line in child.stdout)
    if not samples == counted == lines:
        raise RuntimeError(f"perf has {samples} samples, json {counted}, and jsonl {lines}")


def speed_rows():
    ours, perf = interleaved(report("json"), ["perf", "report", "--stats", "-i", FILE], rounds=7)
    yield Row("totals", ours.wall, "s", perf.wall, "perf report --stats", at_most=1 / 4)

    convert = ["perf", "data", "convert", "-f", "-i", FILE, "--to-json", "/dev/null"]
    plain, named, perf = interleaved(report("jsonl"), report("jsonl", *SYMBOLS), convert, rounds=3)
    yield Row("jsonl", plain.wall, "s", perf.wall, "perf data convert", at_most=1 / 10)
    yield Row("jsonl with symbols", named.wall, "s", perf.wall, "perf data convert", at_most=1 / 5)


def memory_row(size):
    commands = report("json"), report("jsonl", *SYMBOLS), report("perfdata:-")
    peak = max(map(peak_memory, commands))
    return Row(f"peak memory, {size} samples", peak, "MB", at_most=MEMORY_GOAL)


def rows():
    check_answers(record(FILE))
    yield from speed_rows()
    yield memory_row("1 million")
    theirs = peak_memory(["perf", "report", "--stdio", "--no-children", "-g", "none", "-i", FILE])
    yield Row("perf report's peak memory, 1 million samples", theirs, "MB")
    Path(FILE).unlink()
    record(FILE, 10 * MILLION)
    yield memory_row("10 million")
