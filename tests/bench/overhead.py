"""What measuring costs, beside perf. Each row first checks that both give the same answer."""

import csv
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import vendor_tables
from bench.harness import Row, cost, interleaved, require
from rig import PERFRIG, program

RECORD = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-o", "theirs.data"]
MILLION = 1_000_000


def against_perf(name, ours, theirs, unit="ms", **goal):
    return Row(name, ours, unit, reference=theirs, reference_name="perf", **goal)


def perfs_totals(path):
    """Samples, and records of losses, as perf finds them."""
    stats = subprocess.check_output(["perf", "report", "--stats", "-i", path], text=True)
    samples = re.search(r"SAMPLE events:\s+(\d+)", stats)
    return int(samples[1]) if samples else 0, "LOST events" in stats


def counting():
    ours = [PERFRIG, "run", "-e", "task-clock,page-faults", "--", "true"]
    theirs = ["perf", "stat", "-e", "task-clock,page-faults", "--", "true"]
    said = [subprocess.run(c, capture_output=True, text=True).stderr for c in (ours, theirs)]
    faults = int(re.search(r"page-faults\S* +(\d+)", said[0])[1])
    assert abs(faults - int(re.search(r"(\d+) +page-faults", said[1])[1])) < 10, said
    mine, perf = interleaved(ours, theirs, rounds=200, warmup=10)
    return against_perf(
        "count two events around true", mine.wall * 1e3, perf.wall * 1e3, at_most=0.33
    )


def vendor_name():
    """On a model-written Sapphire Rapids with every uncore PMU, planned but not opened."""
    plan = [PERFRIG, "plan", "--sysroot", vendor_tables.machine_of("x86/sapphirerapids").root]
    plain, named, tree = interleaved(*([*plan, *asked, "--", "true"] for asked in (
        ["-e", "r20d1"], ["-e", "MEM_LOAD_RETIRED.L3_MISS"], ["topdown"])), rounds=50)
    added_ms = (named.wall - plain.wall) * 1e3
    yield Row("a vendor's name, over its raw code", added_ms, "ms", at_most=2)
    yield Row("planning the whole top-down tree", tree.wall * 1e3, "ms")


def recording():
    ours = [PERFRIG, "run", "-e", "minor-faults", "-s", "sampling.period=1"]
    ours += ["-o", "perfdata:ours.data", "--", "true"]
    mine, perf = interleaved(ours, [*RECORD, "-e", "minor-faults", "-c", "1", "true"], rounds=15)
    assert abs(perfs_totals("ours.data")[0] - perfs_totals("theirs.data")[0]) < 10
    return against_perf("record true to perf.data", mine.wall * 1e3, perf.wall * 1e3, at_most=0.1)


def intervals():
    timing = ["-s", "run.interval=1ms", "-s", "run.duration=2s"]
    cost([PERFRIG, "run", "-e", "cpu-clock", *timing, "-o", "csv:ours.csv"])
    cost(["perf", "stat", "-a", "-e", "cpu-clock", "-I1", "-x,", "-o", "theirs.csv", "sleep", "2"])
    with open("ours.csv") as ours:
        ends = [int(row["time_ns"]) for row in csv.DictReader(ours) if row["time_ns"]]
    theirs = Path("theirs.csv").read_text().count("cpu-clock")
    yield Row("1 ms intervals in 2 s, system-wide", len(ends), at_least=1800)
    yield Row("  perf's", theirs)
    early, late = (
        statistics.median(t % MILLION for t in part) for part in (ends[:200], ends[-200:])
    )
    yield Row("  drift of their ends from the grid", abs(late - early) / 1e3, "us", at_most=50)
    # Ends that drift fast go round the grid many times, so that both medians are near 500 us.
    yield Row("  their lateness in the last tenth", late / 1e3, "us", at_most=250)


def own_cpu_time(command):
    """Seconds of the process's own threads, without its children, read while it is a zombie."""
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.DEVNULL) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.clock_gettime((~child.pid << 3) | 2)  # the process's CPU-time clock
    assert child.returncode == 0
    return seconds


def recorder_time():
    workload = ["--", program("refault"), MILLION]
    ours = [
        PERFRIG,
        "run",
        "-e",
        "page-faults",
        "-s",
        "sampling.period=1",
        "-s",
        "sampling.max_lost=0",
    ]
    ours += ["-s", "sampling.callchain=fp", "-o", "perfdata:ours.data", *workload]
    theirs = [*RECORD, "-e", "page-faults", "-c", "1", "-g", "-m", "4M", *workload]
    times = []
    for _ in range(5):
        for path in ("ours.data", "theirs.data"):
            Path(path).unlink(missing_ok=True)
        times.append((own_cpu_time(ours), own_cpu_time(theirs)))
    for path in ("ours.data", "theirs.data"):
        samples, has_losses = perfs_totals(path)
        assert MILLION <= samples < MILLION + 500 and not has_losses, path
    mine, perf = (statistics.median(column) * 1e3 for column in zip(*times))
    return against_perf("recorder's CPU time, 1M faults with callchains", mine, perf, at_most=0.5)


def slowdown(hertz):
    """By the workload's own stopwatch, so that the tools' start-up is no part of it."""
    workload = ["bash", "-c", f"TIMEFORMAT=%R; {{ time {program('steps')} 60000; }} 2>>$0"]
    ours = [PERFRIG, "run", "-e", "cpu-clock", "-s", f"sampling.frequency={hertz}"]
    ours += ["-s", "sampling.callchain=fp", "-o", "perfdata:ours.data", "--"]
    theirs = [*RECORD, "-e", "cpu-clock", "-F", hertz, "-g", "--"]
    names = [f"{tool}-{hertz}.txt" for tool in ("alone", "ours", "theirs")]
    interleaved(
        *([*tool, *workload, name] for tool, name in zip(([], ours, theirs), names)), rounds=11
    )
    alone, mine, perf = (statistics.median(map(float, Path(n).read_text().split())) for n in names)
    return against_perf(
        f"workload's time at {hertz // 1000} kHz, over its time alone",
        mine / alone,
        perf / alone,
        "x",
    )


def planning():
    files = {"devices/system/cpu/online": "0-511", "bus/event_source/devices/cpu/type": 4}
    for cpu in range(512):
        files[f"devices/system/cpu/cpu{cpu}/topology/physical_package_id"] = cpu // 64
        files[f"devices/system/cpu/cpu{cpu}/topology/core_id"] = cpu % 64 // 2
    for channel in range(12):
        pmu = {
            "type": 20 + channel,
            "cpumask": ",".join(str(64 * socket) for socket in range(8)),
            "format/event": "config:0-7",
            "format/umask": "config:8-15",
            "events/cas_count_read": "event=0x04,umask=0x0f",
            "events/cas_count_write": "event=0x04,umask=0x30",
        }
        files.update(
            {f"bus/event_source/devices/uncore_imc_{channel}/{k}": v for k, v in pmu.items()}
        )
    files["../proc/cpuinfo"] = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 106"
    for name, text in files.items():
        Path("root/sys", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root/sys", name).write_text(f"{text}\n")
    events = "{cycles,instructions},{imc/read_bytes/,imc/write_bytes/}"
    command = [PERFRIG, "plan", "--json", "--sysroot", "root", "-e", events]
    planned = json.loads(subprocess.check_output(command))["events"]
    assert sum(len(event["cpus"]) for event in planned) == 2 * 512 + 2 * 12 * 8
    return Row(
        "plan for 512 CPUs in 8 sockets", interleaved(command, rounds=20)[0].wall * 1e3, "ms"
    )


def rows():
    require("perf")
    yield counting()
    if vendor_tables.SOURCE:
        yield from vendor_name()
    yield recording()
    yield from intervals()
    yield recorder_time()
    yield slowdown(1000)
    yield slowdown(10000)
    yield planning()
