"""The CPU time that a probe adds to each call of a short function, beside perf's."""

import contextlib
import os
import statistics
import subprocess
from pathlib import Path
from typing import Iterator

from bench.harness import Row, Skip, require
from rig import first_run, named, program, results

CALLS = 200_000
REPEATS = 5
PROBED = program("probed")
WORKLOAD = [PROBED, f"calls={CALLS}"]


def with_perfrig(*options: str) -> float:
    run = first_run(results("run", "-e", "task-clock", *options, "--", *WORKLOAD))
    return float(named(run["counts"], "task-clock")["value"]) / CALLS


def with_perf() -> float:
    command = ["perf", "stat", "-x,", "-e", "bench_probes:work,task-clock", *WORKLOAD]
    lines = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=True).stderr
    return float(lines.splitlines()[1].split(",")[0]) * 1e6 / CALLS


@contextlib.contextmanager
def perfs_probe() -> Iterator[None]:
    subprocess.run(["perf", "probe", "-q", "-x", PROBED, "bench_probes:work=work"], check=True)
    try:
        yield
    finally:
        subprocess.run(["perf", "probe", "-q", "-d", "bench_probes:*"], check=True)


def rows() -> Iterator[Row]:
    require("perf")
    if not Path(PROBED).exists() or not os.access("/sys/kernel/tracing/uprobe_events", os.W_OK):
        raise Skip("it needs sys/sdt.h, and a tracefs that this user may write to")
    with perfs_probe():
        pairs = [(with_perfrig("-e", f"uprobe:{PROBED}:work"), with_perf()) for _ in range(REPEATS)]
    ours, theirs = map(statistics.median, zip(*pairs))
    yield Row("a call, counted", ours, "ns", theirs, "perf stat", at_most=1.1)
    for name, options in {
        "a USDT probe, counted": ["-e", f"usdt:{PROBED}:demo:plain"],
        "a call, timed as a region": ["-s", f"region.r.function={PROBED}:work"],
    }.items():
        yield Row(name, statistics.median(with_perfrig(*options) for _ in range(REPEATS)), "ns")
