"""Allocations and system calls fail, and signals arrive, at each point of a job or a report."""

import collections
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from faults import TRACER, Trial
from live import TOUCH, settings
from profiles import parse_stacks
from rig import first_run, json_lines, needs_counting, perfrig, program, write_job

pytestmark = needs_counting
needs_tracer = pytest.mark.skipif(not os.path.exists(TRACER), reason="the tracer is for x86-64")

PAGES = 1000
JOB = f"""
[run]
repeat = 2
interval = 1h

[workload naïve]
command = sh -c '{TOUCH} {PAGES}; echo pages {PAGES}'
env = GREETING=${{GREETING:-hello}}
prepare = true

[group main]
events = page-faults, task-clock

[metric faults]
expr = page-faults * 1

[metric pages]
extract = pages ([0-9]+)

[check enough]
assert = faults > {PAGES} and pages == {PAGES}
"""
SAMPLING = ["-e", "{minor-faults,page-faults}:S", *settings("sampling", period=100, callchain="fp")]
WORKLOAD = ["--", program("refault"), PAGES]
NAP = ["--", program("slow"), "child", 20]
NO_PROFILE = ["-s", "sink.json.profile=no"]
MEASURED = {"value", "median", "mean", "min", "max", "ci_low", "ci_high"}
VARYING = re.compile(r".*_ns$|seed|max_rss_bytes|stddev|coverage")


def steady(item):
    """Without times, and with page faults only as near as their number is known."""
    if isinstance(item, list):
        return [steady(each) for each in item]
    if not isinstance(item, dict):
        return item
    is_known = "fault" in item.get("name", "") or item.get("name") == "pages"
    result = {}
    for key, value in item.items():
        if value is not None and key in MEASURED and is_known:
            result[key] = int(value // PAGES)
        elif value is not None and (key in MEASURED or VARYING.match(key)):
            result[key] = "a number"
        elif key == "profile":
            result[key] = [each["period"] // PAGES for each in value]
        elif key == "reason":
            result[key] = re.sub(r"[\d.]+", "N", value)
        else:
            result[key] = steady(value)
    return result


def live_essence(name, data):
    if name.endswith(".json"):
        return steady(json.loads(data))
    if name.endswith(".jsonl"):
        lines = json_lines(data)
        return collections.Counter((line["type"], *sorted(line)) for line in lines)
    if name.endswith(".data"):
        with tempfile.NamedTemporaryFile(dir=".", buffering=0) as copy:
            copy.write(data)
            return live_essence(".jsonl", perfrig("report", copy.name, "-ojsonl:-").stdout)
    if name.endswith(".csv"):
        return re.sub(rb"[\d.]+", b"0", data)
    stacks = parse_stacks(data.decode())
    return sum(stacks.values()) > 8, max(stacks, key=stacks.get).count(";main;")


def counting():
    job = Path(write_job(JOB)).resolve()
    return Trial(["run", job], {"json": "a.json", "csv": "a.csv"}, live_essence)


def sampling():
    outputs = {"json": "a.json", "jsonl": "a.jsonl", "perfdata": "a.data", "folded": "stacks"}
    # Each CPU counts its own period, so a task that moves may get a sample less.
    pin = settings("workload", pin=min(os.sched_getaffinity(0)))
    plain = [*NO_PROFILE, "-s", "sink.folded.inline=no"]  # as in report_with_symbols
    return Trial(["run", *SAMPLING, *pin, *plain, *WORKLOAD], outputs, live_essence)


def recording():
    """With no group readings, the kernel's bytes go straight to the file."""
    pin = settings("workload", pin=min(os.sched_getaffinity(0)))
    args = ["run", "-e", "minor-faults", *SAMPLING[2:], *pin, *NO_PROFILE, *WORKLOAD]
    return Trial(args, {"json": "a.json", "perfdata": "a.data"}, live_essence)


def recorded(callchain):
    policy = settings("sampling", callchain=callchain, fields="ip,tid,time,addr")
    perfrig("run", *SAMPLING[:-2], *policy, "-operfdata:in.data", *WORKLOAD)
    return Path("in.data").resolve()


def report():
    outputs = {"json": "a.json", "jsonl": "a.jsonl", "perfdata": "a.data", "table": "table"}
    return Trial(["report", recorded("fp"), *NO_PROFILE], outputs)


def report_with_symbols():
    outputs = {"hotspots": "spots", "folded": "stacks", "memory": "memory", "trace": "trace.json"}
    # libdw does not check its own allocations as it reads units, so that is not swept.
    plain = [f"-ssink.{sink}.inline=no" for sink in ("hotspots", "folded", "memory")]
    return Trial(["report", recorded("dwarf"), *plain], outputs)


def report_of_results():
    perfrig("run", write_job(JOB), "-ojson:in.json")
    outputs = {"json": "a.json", "csv": "a.csv", "junit": "a.xml", "bencher": "b.json"}
    outputs.update({name: name for name in ("table", "markdown", "prometheus", "html")})
    return Trial(["report", Path("in.json").resolve()], outputs)


def compare_recordings():
    os.rename(recorded("fp"), "old.data")
    paths = Path("old.data").resolve(), Path("in.data").resolve()
    perfrig("run", *SAMPLING, "-operfdata:in.data", "--", program("refault"), 10 * PAGES)
    plain = ["-s", "sink.diff.inline=no", "-s", "sink.folded.inline=no"]
    return Trial(["compare", *paths, *plain], {"diff": "diff", "folded": "stacks"})


def waiting():
    def essence(name, data):
        if name == "why":
            return b" blocked\n" in data
        time = first_run(json.loads(data))["time"]
        return len(time["threads"]), time["blocked_ns"] + time["runnable_ns"] > 19e6

    args = ["run", "-e", "wall-clock:S", *NO_PROFILE, "-ssink.why.inline=no", *NAP]
    return Trial(args, {"json": "a.json", "why": "why"}, essence)


def report_of_waits():
    perfrig("run", "-e", "wall-clock:S", "-operfdata:in.data", *NAP)
    outputs = {"why": "why", "waits": "waits", "callers": "callers"}
    plain = [f"-ssink.{sink}.inline=no" for sink in outputs]
    return Trial(["report", Path("in.data").resolve(), *plain], outputs)


def report_of_code():
    """With no debug information, which libdw cannot read as memory runs out."""
    subprocess.run(["strip", "-g", "-o", "bare", program("refault")], check=True)
    bare = Path("bare").resolve()
    perfrig("run", *SAMPLING[:-2], "-operfdata:in.data", "--", bare, PAGES)
    outputs = {"annotate": "code", "pprof": "profile.gz"}
    own = ["-ssink.annotate.symbol=touch", *(f"-ssink.{sink}.library=bare" for sink in outputs)]
    return Trial(["report", Path("in.data").resolve(), *own], outputs)


JOBS = [counting, sampling, recording, waiting]
REPORTS = [report, report_with_symbols, report_of_results, compare_recordings, report_of_waits,
           report_of_code]


@pytest.mark.parametrize("trial", JOBS + REPORTS)
def test_any_allocation_may_fail(trial):
    trial().fail_allocations(subset=20)


@pytest.mark.once
@needs_tracer
@pytest.mark.parametrize("trial", JOBS + REPORTS)
def test_any_system_call_may_fail(trial):
    trial().fail_calls(subset=20)


@pytest.mark.once
@needs_tracer
@pytest.mark.parametrize("trial", JOBS + REPORTS)
def test_a_signal_may_come_at_any_moment(trial):
    trial().interrupt(subset=10, last_heeded="ppoll" if trial in JOBS else "pread64")
