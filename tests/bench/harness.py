"""What the benchmarks share.

A benchmark is a module of this folder with a function rows(), which yields Row objects. It runs
in an empty scratch folder, and raises Skip if this machine cannot run it.
"""

import contextlib
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import Optional


class Skip(Exception):
    """Says why a benchmark cannot run here."""


@dataclass
class Row:
    """One figure. `at_most` and `at_least` bound its ratio to the reference, or else itself."""

    name: str
    figure: float
    unit: str = ""
    reference: Optional[float] = None
    reference_name: str = ""
    at_most: Optional[float] = None
    at_least: Optional[float] = None

    @property
    def ratio(self):
        return self.figure / self.reference if self.reference else None

    @property
    def holds(self):
        """None where there is no goal."""
        if self.at_most is None and self.at_least is None:
            return None
        value = self.figure if self.reference is None else self.ratio
        return (
            value is not None
            and (self.at_most is None or value <= self.at_most)
            and (self.at_least is None or value >= self.at_least)
        )


@dataclass
class Cost:
    """Seconds. CPU time includes the children that the command waited for."""

    wall: float
    cpu: float


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            raise Skip(f"{tool} is not installed")


def cost(command, status=0, env=None, **options):
    """Runs a command once, discarding its output. Options are those of subprocess.Popen."""
    with tempfile.TemporaryFile() as errors:
        options = {"stdout": subprocess.DEVNULL, "stderr": errors, **options}
        words = [str(word) for word in command]
        environment = {**os.environ, **env} if env else None
        start = time.perf_counter()
        child = subprocess.Popen(words, env=environment, **options)
        _, ending, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(ending)
        if status is not None and child.returncode != status:
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            raise RuntimeError(f"{' '.join(words)} gave {child.returncode}: {said}")
    return Cost(wall, usage.ru_utime + usage.ru_stime)


def interleaved(*commands, rounds=10, warmup=1, **options):
    """The median Cost of each command, from warm runs in seeded random order."""
    costs = [[] for _ in commands]
    order = list(range(len(commands)))
    chance = random.Random(0)
    for _ in range(warmup + rounds):
        chance.shuffle(order)
        for index in order:
            costs[index].append(cost(commands[index], **options))
    return [
        Cost(
            statistics.median(each.wall for each in runs[warmup:]),
            statistics.median(each.cpu for each in runs[warmup:]),
        )
        for runs in costs
    ]


def peak_memory(command, **options):
    """The peak resident megabytes of the command's largest process."""
    # A child of this interpreter would inherit its peak, so a small program stands between.
    require("time")
    with tempfile.NamedTemporaryFile("r") as report:
        cost(["time", "--quiet", "--format=%M", f"--output={report.name}", *command], **options)
        return int(report.read()) * 1024 / 1e6


@contextlib.contextmanager
def background(command):
    """Keeps a command running for the length of a `with` block."""
    with subprocess.Popen([str(word) for word in command]) as child:
        try:
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def scratch_folder():
    """Makes an empty folder the current one, and removes it afterwards."""
    before = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="perfrig-bench-") as folder:
        os.chdir(folder)
        try:
            yield folder
        finally:
            os.chdir(before)
