"""`perf stat` in a played guest, as a second opinion."""

import csv
import re

from . import debian


def newer_perf(architecture, suite="trixie"):
    """The command that runs it on this machine. Debian 13's has Linux 6.12's tables."""
    root = debian.newer_perf(architecture, suite)
    if architecture == "arm64":
        return ["qemu-aarch64", "-L", root, root / "usr/bin/perf"]
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / "usr/bin/perf"]


def perf_stat(events, command, options=""):
    return lambda machine: f"""
        {machine.pinned} perf stat -x ';' --no-scale -o stat.csv {options} \\
            -e '{",".join(events(machine) if callable(events) else events)}' -- {command}
        cat stat.csv"""


def perf_rates(result):
    """For each event that was counted, its value for each second that it ran.

    For an event on several CPUs or PMUs, that is their average.
    """
    assert result.status == 0, result.err
    rows = [row for row in csv.reader(result.out.splitlines(), delimiter=";") if len(row) > 3]
    return {re.sub(r"^cpu_(?:core|atom)/([\w-]+)/$", r"\1", name): float(value) / int(ns) * 1e9
            for value, _, name, ns, *_ in rows if not value.startswith("<")}
