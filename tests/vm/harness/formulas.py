"""The vendors' metrics, worked out from a played machine's rates with Python's own arithmetic."""

import math
import re

import vendor_tables

from .machines import TOPDOWN, TSC
from .rates import FIELDS

TERM_BITS = {"umask": (FIELDS["UMask"], 0xff), "cmask": (FIELDS["CounterMask"], 0xff),
             "edge": (FIELDS["EdgeDetect"], 1), "inv": (FIELDS["Invert"], 1)}
OPERAND = re.compile(r"(?<![\w.])(#?[A-Za-z_][\w.-]*)(?:@([^@]*)@(\w*))?")
FUNCTIONS = {"min": min, "max": max, "d_ratio": lambda a, b: a / b if b else 0}


class NoValue(Exception):
    pass


class Formulas:
    """For one second of a command on one kind of core."""

    def __init__(self, machine):
        self.machine = machine
        self.entries = {entry["MetricName"]: entry
                        for entry in vendor_tables.metrics(f"x86/{machine.tables}")
                        if entry.get("Unit", machine.pmu) == machine.pmu}
        self.constants = {"#SMT_on": machine.smt, "#core_wide": not machine.smt, "#has_pmem": 0,
                          "#SYSTEM_TSC_FREQ": TSC, "TSC": TSC, "duration_time": 1}
        self.nodes = {name: int(level[1]) for name, entry in self.entries.items() if (
            level := re.search(r"(?:Topdown|Pipeline)L(\d)", entry.get("MetricGroup", "")))}

    def rate(self, name, *terms):
        if name.startswith("topdown-"):
            return self.machine.rate("TOPDOWN.SLOTS") * TOPDOWN[name.removeprefix("topdown-")] / 255
        event = self.machine.event(name)
        for key, _, value in (term.partition("=") for term in terms):
            shift, mask = TERM_BITS[key]
            code = event.code & ~(mask << shift) | int(value or "1", 0) << shift
            event = event._replace(code=code)
        return self.machine.rate(event)

    def operand(self, match, checks):
        name, terms, modifiers = match.groups()
        if name in ("if", "else", *FUNCTIONS):
            return name
        if modifiers:
            raise NoValue(f"{terms} needs its retire latency")
        if name in self.entries:
            return f"fraction({name!r}, {checks})"
        value = self.constants.get(name)
        return repr(self.rate(*(terms or name).split(",")) if value is None else value)

    def evaluate(self, text, checks=True):
        text = OPERAND.sub(lambda match: self.operand(match, checks), text.replace("\\", ""))
        try:
            return eval(text.replace("&", " and ").replace("|", " or "),
                        {**FUNCTIONS, "fraction": self.fraction})
        except ZeroDivisionError as error:
            raise NoValue from error

    def fraction(self, name, checks=True):
        entry = self.entries[name]
        value = self.evaluate(entry["MetricExpr"], checks)
        if checks and entry.get("ScaleUnit") == "100%" and not -0.01 <= value <= 1.01:
            raise NoValue(f"{name} is {value}")
        return value

    def percent(self, name, checks=True):
        """NaN if it has none."""
        try:
            return 100 * self.fraction(name, checks)
        except NoValue:
            return math.nan
