"""False alarms and caught regressions, live, beside a neighbour that comes and goes."""

import json
import math
import statistics
import sys
from pathlib import Path

from bench.harness import Row, background, cost, require
from rig import PERFRIG, program

STEPS = 2000
REPEATS = 20
TRIALS = 100
DETECTION_TRIALS = 20
EXACT_TRIALS = 3
MEASURES = ["wall_time", "task-clock", "page-faults"]
SIMULATED = "sim/instructions/"

NEIGHBOUR = """
import random, time
random.seed(1)
while True:
    end = time.monotonic() + random.expovariate(5)
    while time.monotonic() < end:
        bytearray(32 << 20).count(1)
    time.sleep(random.expovariate(5))
"""


def command(percent_more):
    return f"{program('steps')} {STEPS * (100 + percent_more) // 100}"


def failed_measures(percent_more, measures, tolerance, repeats=REPEATS):
    events = [measure for measure in measures if measure != "wall_time"] or ["task-clock"]
    Path("job.ini").write_text(
        f"""
        [run]
        repeat = {repeats}
        [workload base]
        command = {command(0)}
        [workload head]
        command = {command(percent_more)}
        [group main]
        events = {", ".join(events)}
        [check gate]
        compare = {", ".join(measures)}
        tolerance = {tolerance}%
        """
    )
    Path("out.json").unlink(missing_ok=True)
    cost([PERFRIG, "run", "job.ini", "-o", "json:out.json"], status=None)
    checks = json.loads(Path("out.json").read_text())["checks"]
    assert all(check["verdict"] != "error" for check in checks), checks
    return [check["measure"] for check in checks if check["verdict"] == "fail"]


def welch_p(old, new):
    """Two-sided, by integrating Student's density."""
    shares = [statistics.variance(times) / len(times) for times in (old, new)]
    t = abs(statistics.mean(new) - statistics.mean(old)) / math.sqrt(sum(shares))
    df = sum(shares) ** 2 / (shares[0] ** 2 / (len(old) - 1) + shares[1] ** 2 / (len(new) - 1))
    scale = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(df * math.pi)
    points = [(step + 0.5) * t / 1000 for step in range(1000)]
    return 1 - 2 * scale * t / 1000 * sum((1 + x * x / df) ** (-(df + 1) / 2) for x in points)


def hyperfine_alarm():
    """Whether Welch's test at 5 % calls the second command slower, and by more than 2 %."""
    options = ["--shell=none", f"--runs={REPEATS}", "--export-json=hyperfine.json"]
    cost(["hyperfine", *options, command(0), command(0)])
    old, new = (each["times"] for each in json.loads(Path("hyperfine.json").read_text())["results"])
    limit = [1.02 * time for time in old]
    return statistics.mean(new) > statistics.mean(limit) and welch_p(limit, new) < 0.05


def false_alarms():
    ours = theirs = 0
    for _ in range(TRIALS):
        ours += len(failed_measures(0, ["wall_time"], 2))
        theirs += hyperfine_alarm()
    yield Row(f"false alarms in {TRIALS} trials, 2 % tolerance", ours, at_most=2)
    yield Row("the same for sequential hyperfine runs and Welch's test", theirs)


def caught(percent, measures, tolerance, trials, repeats):
    failures = [failed_measures(percent, measures, tolerance, repeats) for _ in range(trials)]
    for measure in measures:
        share = 100 * sum(measure in each for each in failures) / trials
        name = f"{percent} % more work caught by {measure}, {tolerance} % tolerance"
        yield Row(name, share, "%", at_least=100 if measure == SIMULATED else None)


def rows():
    require("hyperfine", "valgrind")
    with background([sys.executable, "-c", NEIGHBOUR]):
        yield from false_alarms()
        for percent in (2, 5, 10, 50):
            yield from caught(percent, MEASURES, 1, DETECTION_TRIALS, REPEATS)
            yield from caught(percent, [SIMULATED], 1, EXACT_TRIALS, 1)
        yield from caught(1, [SIMULATED], 0.5, 10, 1)
