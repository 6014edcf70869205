"""Runs the profile sinks, and reads what they print."""

import collections
import re

from rig import perfrig


def options_for(sink, options):
    return [word for key, value in options.items() for word in ("-s", f"sink.{sink}.{key}={value}")]


def report(sink, path, *args, status=0, **options):
    return perfrig("report", path, "-o", sink, *options_for(sink, options), *args, status=status)


def parse_stacks(text):
    stacks = collections.Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        assert stack not in stacks, "a stack has one line"
        stacks[stack] = int(count)
    return stacks


def stacks_of(path, **options):
    return parse_stacks(report("folded", path, **options).stdout)


def rows_of(text):
    """The cells of every table row. Cells are two or more spaces apart; empty ones are missed."""
    lines = (line.strip() for line in text.splitlines())
    return [re.split(r"  +", line) for line in lines if re.match(r"[<>]?[\d.]+%  ", line)]


def number(cell):
    return int(cell.replace(",", ""))
