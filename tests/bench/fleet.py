"""An endless run keeps no history: its memory after 100,000 intervals, beside that after 1,000.

The shortest interval is 1 ms, so this takes at least 100 s.
"""

import os
import subprocess
from pathlib import Path

from rig import PERFRIG

from .harness import Row, Skip

FEW, MANY = 1_000, 100_000


def peak_megabytes(pid):
    (line,) = [it for it in Path(f"/proc/{pid}/status").read_text().splitlines() if "VmHWM" in it]
    return int(line.split()[1]) * 1024 / 1e6


def rows():
    job = ["-e", "task-clock,page-faults", "-s", f"run.target=pid:{os.getpid()}",
           "-s", "run.interval=1ms", "-s", "metric.load.expr=task-clock / seconds / 1e9"]
    sinks = ["-o", "prometheus:fleet.prom", "-o", "json:fleet.json", "-o", "table:/dev/null",
             "-o", "csv:-"]
    peaks = {}
    with subprocess.Popen([PERFRIG, "run", *job, *sinks], stdout=subprocess.PIPE) as child:
        try:
            for number, _ in enumerate((row for row in child.stdout if b",load," in row), 1):
                if number in (FEW, MANY):
                    peaks[number] = peak_megabytes(child.pid)
                if number == MANY:
                    break
        finally:
            child.terminate()
            child.communicate()
    if child.returncode == 3:
        raise Skip("this user may not count")
    yield Row(f"memory after {MANY:,} intervals", peaks[MANY], "MB", peaks[FEW],
              f"after {FEW:,}", at_most=1.05)
