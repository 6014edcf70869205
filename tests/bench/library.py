"""The library's counters beside PAPI's, and a million samples in Python."""

import os
import statistics
import subprocess
import sys

from bench import _big_recording
from bench.harness import Row, Skip
from rig import BUILD, SOURCE, program

SAMPLES = """
import time, pandas, perfrig
start = time.perf_counter()
frame = perfrig.samples("perf.data").to_pandas()
print(len(frame), time.perf_counter() - start)
"""


def figures(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode == 3:
        raise Skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return [float(word) for word in done.stdout.split()]


def rows():
    recorded = _big_recording.record("perf.data")
    paths = {"LD_LIBRARY_PATH": str(BUILD), "PYTHONPATH": str(SOURCE / "bindings/python")}
    runs = [figures(sys.executable, "-c", SAMPLES, env=os.environ | paths) for _ in range(5)]
    assert {count for count, _ in runs} == {recorded}
    seconds = statistics.median(each for _, each in runs)
    yield Row("a million samples, named, into pandas", seconds, "s", at_most=1)

    if not os.path.exists(timer := program("read-cost")):
        raise Skip("PAPI is not installed")
    ours, papi, bare = figures(timer)
    yield Row("a read of two events", ours, "ns", papi, "PAPI_read", at_most=1)
    yield Row("a read of two events", ours, "ns", bare, "a bare group read", at_most=1.1)
    starts = [
        [figure for which in ("perfrig", "papi")
         for figure in figures(program("start-cost"), which, env=os.environ | paths)]
        for _ in range(41)
    ]
    load, ours, papi_load, papi = (statistics.median(column) / 1e6 for column in zip(*starts))
    yield Row("a process's first opening", ours, "ms", papi, "PAPI's start-up", at_most=0.1)
    yield Row("that and loading the library", load + ours, "ms", papi_load + papi, "PAPI's")
