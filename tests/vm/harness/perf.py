"""`perf stat` in a played guest, as a second opinion."""

import csv
import re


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
