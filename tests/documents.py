"""Results files with made-up figures, for what a test machine cannot be made to measure."""

import json
from pathlib import Path

from rig import perfrig

HOSTILE = "=cmd|' /C \"x\"'!A0, </script> & ]]> `*a*` _b_ [c](d) @all \\ \x1b[2J \u202e 日本\nend"


def count(name, value, **more):
    status = "counted" if value is not None else "unsupported"
    return {
        "name": name,
        "event": name,
        "group": "main",
        "scope": "total",
        "status": status,
        "value": value,
        "unit": "",
        "enabled_ns": 1000,
        "running_ns": 1000,
        **more,
    }


def metric(name, value, **more):
    return {"name": name, "scope": "total", "value": value, "unit": "", "better": "lower", **more}


def interval(time_ns, *counts, metrics=()):
    return {"time_ns": time_ns, "measured_ns": 10**9, "counts": [*counts], "metrics": [*metrics]}


def samples(taken, lost=0, throttled=0, **event):
    events = [{"name": "clock", "count": taken, "period": 1000 * taken, **event}]
    totals = {"count": taken, "lost": lost, "throttled": throttled, "unknown_records": 0}
    return {**totals, "truncated_stacks": None, "events": events}


def run(*counts, **more):
    times = {"wall_ns": 2_500_000, "measured_ns": 2_500_000}
    return {"hostname": "a", "exit_status": 0, **times, "counts": [*counts], "metrics": [], **more}


def workload(*runs, name="main", **more):
    numbered = [{"repeat": repeat, **each} for repeat, each in enumerate(runs)]
    return {"name": name, "label": name, "command": "./app", "params": {}, "runs": numbered, **more}


def section(kind, name, **keys):
    return {"kind": kind, "name": name, "keys": [[*pair] for pair in keys.items()]}


def document(*workloads, **more):
    return {
        "format": "perfrig-results",
        "version": 1,
        "complete": True,
        "tool": "perfrig 1.0.0",
        "start_unix_ns": 1_700_000_000_000_000_001,
        "seed": 7,
        "host": {"hostname": "a", "kernel": "6.1.0", "cpu": "X", "arch": "x86_64", "cpu_count": 2},
        "workloads": [*workloads],
        "checks": [],
        "warnings": [],
        "job": [],
        **more,
    }


def one_run(*counts, **more):
    return document(workload(run(*counts, **more)))


def repeated(values, name="main", **more):
    return workload(*[run(count("faults", value)) for value in values], name=name, **more)


def saved(results, path="saved.json"):
    Path(path).write_text(json.dumps(results))
    return path


def save(path, *workloads, **more):
    """A file with no more fields than a reader needs."""
    head = {"format": "perfrig-results", "version": 1, "complete": True}
    return saved({**head, "workloads": workloads, **more}, path)


def through(sink, results, *args, **options):
    """What the sink makes of those results."""
    perfrig("report", saved(results), "-o", f"{sink}:out", *args, **options)
    return Path("out").read_bytes().decode()
