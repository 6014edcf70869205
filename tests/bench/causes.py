"""Whether the function that got slower is named, and no other, beside a busy neighbour."""

import json
import random
import re
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.gate import NEIGHBOUR
from bench.harness import Row, background, cost
from rig import PERFRIG, program

FUNCTIONS = 50
TRIALS = 20
REPEATS = 10
RUN_SECONDS = 0.06
EVENT = "wall-clock:S"


def run(steps: int, slower: int, more: int, rest: str) -> tuple[list[int], list[dict]]:
    """Gives the old program's own CPU times of its runs, and the check's causes."""
    Path("times").write_text("")
    Path("job.ini").write_text(
        f"""
        [workload base]
        shell = yes
        command = {program("fifty")} {steps} >> times; echo cost=1
        [workload head]
        shell = yes
        command = {program("fifty")} {steps} {slower} {more} > /dev/null; echo cost=2
        # This always fails, so that every trial looks for causes.
        [metric cost]
        extract = cost=([0-9]+)
        [sink json]
        path = results.json
        [check gate]
        compare = cost
        {rest}
        """.replace("\n        ", "\n")
    )
    cost([PERFRIG, "run", "job.ini"], status=1)
    (check,) = json.loads(Path("results.json").read_text())["checks"]
    return [*map(int, Path("times").read_text().split())], check.get("causes", [])


def rows() -> Iterator[Row]:
    trial = 1_000_000
    steps = int(trial * RUN_SECONDS / cost([program("fifty"), trial]).cpu)
    rounds = f"profile = {EVENT}\n[run]\nrepeat = 4\n[group main]\nevents = task-clock"
    sampled = (f"[run]\nrepeat = {REPEATS}\n[group main]\nevents = {EVENT}\n"
               "[sampling main]\nfrequency = 1999\n[sink diff]\npath = diff.txt")
    chance = random.Random(1)
    first = holds = in_causes = in_diff = 0

    with background([sys.executable, "-c", NEIGHBOUR]):
        for _ in range(TRIALS):
            slower = chance.randrange(FUNCTIONS)
            times, causes = run(steps, slower, steps * FUNCTIONS // 10, rounds)
            truth = statistics.mean(times[4:]) / 10
            if causes and causes[0]["symbol"] == f"work_{slower:02}":
                first += 1
                holds += causes[0]["ci_low"] <= truth <= causes[0]["ci_high"]
        for _ in range(TRIALS):
            in_causes += bool(run(steps, 0, 0, sampled)[1])
            in_diff += bool(re.search(r"^ +(self|total) ", Path("diff.txt").read_text(), re.M))

    of = f"of {TRIALS}"
    yield Row("one of 50 functions adds 10 %: named first", first, of, at_least=TRIALS - 1)
    yield Row("and its interval holds the true change", holds, of, at_least=TRIALS - 1)
    yield Row("equal programs: a cause is named", in_causes, of, at_most=1)
    yield Row("equal programs: diff names any function", in_diff, of, at_most=1)
