"""Results files with chosen values, written from docs/results.md."""

import json
from pathlib import Path

NOISE = [0, 3, -2, 1, -4, 2, -1, 4, -3, 0, 1, -1]


def around(centre, count=12):
    """Values within 0.4 % of the centre."""
    return [round(centre * (1 + step / 1000)) for step in NOISE[:count]]


def count(name, value, **more):
    status = "not_counted" if value is None else "counted"
    return {"name": name, "scope": "total", "status": status, "value": value, **more}


def workload(name, values, params=None, **more):
    """Its runs take a second each, and count the event `work`."""
    runs = [
        {"repeat": i, "exit_status": 0, "wall_ns": 10**9, "counts": [count("work", value, **more)]}
        for i, value in enumerate(values)
    ]
    return {"name": name, "params": params or {}, "runs": runs}


def section(kind, name, **keys):
    return {"kind": kind, "name": name, "keys": list(keys.items())}


def save(path, *workloads, **more):
    document = {"format": "perfrig-results", "version": 1, "complete": True}
    Path(path).write_text(json.dumps({**document, "workloads": workloads, **more}))
    return path
