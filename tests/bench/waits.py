"""What following switches and system calls costs the workload, against perf."""

import dataclasses
import json
import os
import statistics
import subprocess
from pathlib import Path

from bench.harness import Row, Skip, peak_memory, require
from rig import PERFRIG, first_run, program

SLOW = program("slow")
ROUNDS = 50_000


def seconds(tools, *workload):
    """The workload's own time under each tool, as bash tells it."""
    script = f"TIMEFORMAT=%3R; {{ time {SLOW} {' '.join(map(str, workload))}; }} 2>elapsed"
    times = [[] for _ in tools]
    for _ in range(5):
        for tool, each in zip(tools, times):
            subprocess.run([*tool, "bash", "-c", script], check=True, capture_output=True)
            each.append(float(Path("elapsed").read_text()))
    return map(statistics.median, times)


def flood_rows(job, mode, amount, peers, *more):
    ours = [PERFRIG, "run", job, "-o", job, "-o", "json:run.json", *more, "--"]
    traced, *theirs = seconds([ours, *([*peer.split(), "--"] for peer in peers)], mode, amount)
    for peer, time in zip(peers, theirs):
        yield Row(f"{job}: the workload's time", traced, "s", time, peer, at_most=1)
    short, long = (peak_memory([*ours, SLOW, mode, amount * times]) for times in (1, 10))
    run = first_run(json.loads(Path("run.json").read_text()))
    events = sum(call["calls"] for call in run.get("syscalls", [])) or run["samples"]["count"]
    yield Row(f"{job}: a second", events / run["wall_ns"] * 1e9, at_least=100_000)
    yield Row(f"{job}: lost", run["samples"]["lost"], at_most=0)
    yield Row(f"{job}: memory at ten times the length", long, "MB", short, "at once", at_most=1.25)


def rows():
    require("perf", "bash")
    if os.geteuid():
        raise Skip("tracepoints need root")
    # We take each wait's stack, and perf does only with -g.
    sched = ["perf sched record -qN", "perf sched record -qN -g"]
    for mode in ("switches", "switches-on-one-cpu"):
        for row in flood_rows("waits", mode, ROUNDS, sched, "-s", "sampling.callchain=fp"):
            yield dataclasses.replace(row, name=row.name.replace("waits", mode))
    yield from flood_rows("syscalls", "calls", 2 * ROUNDS, ["perf trace -s"])
    watched, alone = seconds([[PERFRIG, "run", "why", "--"], []], "work", 600)
    yield Row("why: a busy program's time", watched, "s", alone, "alone", at_most=1.03)
