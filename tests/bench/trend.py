"""`perfrig trend` finds a step, leaves flat series alone, and takes time in proportion."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Row, background, cost
from histories import DAY_NS, noisy, of_values, ramp, step, trend, write
from rig import PERFRIG

TRIALS = 200


def finds_step(seed: int) -> bool:
    """It is the only thing reported, and is placed to within two results."""
    at = random.Random(-seed).randint(10, 190)
    found = trend(of_values(noisy(step(at, 1.05), seed)))
    errors = [abs(change["index"] - at) for change in found["changes"]]
    return len(errors) == 1 and errors[0] <= 2 and not found["creeps"]


def flags_flat(seed: int) -> bool:
    found = trend(of_values(noisy([1000] * 200, seed)))
    return bool(found["changes"] or found["creeps"])


def finds_creep(seed: int) -> bool:
    found = trend(of_values(noisy(ramp(0, 199, 1.05), seed)))
    return bool(found["creeps"] and not found["changes"])


def reading_time(size: int) -> float:
    """Of copies of a real results file, each with its own time and a noisy wall time."""
    text = Path("one.json").read_text()
    results = [json.loads(text) for _ in range(size)]
    for index, value in enumerate(noisy(step(size // 2, 1.1, size), size)):
        results[index]["start_unix_ns"] += index * DAY_NS // 24
        for run in results[index]["workloads"][0]["runs"]:
            run["wall_ns"] = round(1000 * value)
    command = [PERFRIG, "trend", write(results, f"of{size}"), "-ojson:trend.json", "-otable"]
    seconds = min(cost(command).wall for _ in range(2))
    (change,) = json.loads(Path("trend.json").read_text())["changes"]
    assert abs(change["index"] - size // 2) <= 2
    return seconds


def rows() -> Iterator[Row]:
    with background([sys.executable, "-c", "while True: pass"]):
        found, flagged, crept = (
            100 * sum(map(trial, range(1, TRIALS + 1))) / TRIALS
            for trial in (finds_step, flags_flat, finds_creep)
        )
        cost([PERFRIG, "run", "-s", "run.repeat=5", "-o", "json:one.json", "--", "true"])
        small, large = reading_time(1000), reading_time(10000)
    yield Row("5 % steps placed within two results, in 2 % noise", found, "%", at_least=95)
    yield Row("flat series flagged", flagged, "%", at_most=5)
    yield Row("5 % creeps found, and not called steps", crept, "%", at_least=90)
    yield Row("10,000 files of 5 runs", large, "s", at_most=10)
    yield Row("the same, against 1,000", large, "s", small, "for 1,000", at_most=15)
