"""What a region's begin and end cost, with perfrig and without."""

import subprocess

from bench.harness import Row
from rig import perfrig, program


def timed(output):
    return [float(word) for word in output.split()]


def rows():
    for name, how in (("marks", "shared"), ("marks-static", "static")):
        command = [program(name), "time=2000"]
        pair, _ = timed(subprocess.check_output(command))
        yield Row(f"a pair, not measured, {how}", pair, "ns", at_most=10)
        pair, reads = timed(perfrig("run", "-e", "{task-clock,page-faults}", "--", *command).stdout)
        yield Row(f"a pair, measured, {how}", pair, "ns", reads, "two group reads", at_most=1.3)
