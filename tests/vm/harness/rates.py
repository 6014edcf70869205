"""How fast each event counts on a played machine, worked out without perfrig or the guest.

An event is a unit, the code in its control register and the value of its extra MSR, if it has
one. It counts at the rate that its machine sets for it, or else at one hashed from those three.
"""

import functools
import json
from typing import NamedTuple

from . import played_kernel

UNITS = ("core", "atom", "imc", "umc", "df", "l3")

# Of any core event, whatever the CPU really runs.
USER_SHARE = 0.75

# The loads that PEBS and IBS report in turn, with their latencies in cycles.
LOADS = {"L1": 40, "L2": 60, "L3": 100, "RAM": 300}

# Where the fields of a vendor's table go in a control register.
FIELDS = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}

# Intel's tables give no code for an event of a fixed counter. These are the architectural ones.
FIXED_CODES = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c,
               "CPU_CLK_UNHALTED.CORE": 0x3c, "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c}
# Skylake-SP's table is mistaken here. This is 256B_PACKED_SINGLE and 512B_PACKED_DOUBLE together.
CORRECTED_CODES = {"FP_ARITH_INST_RETIRED.8_FLOPS": 0x60c7}


class Event(NamedTuple):
    unit: str
    code: int
    extra: int = 0


def hashed_rate(event):
    """From 10 to 500 million a second, as in played/description.c."""
    mixed = 0
    for word in (UNITS.index(event.unit), event.code, event.extra):
        mixed = (mixed ^ word) * 0x9e3779b97f4a7c15 % 2**64
        mixed ^= mixed >> 29
    return 10_000_000 + mixed % 490_000_000


def _first_number(entry, field):
    """Where a table offers two equivalent codes, the played core takes both for the first."""
    return int(entry.get(field, "0").split(",")[0], 0)


@functools.cache
def vendor_events(folder):
    """The core events in one CPU's folder of the kernel's tables, by unit and upper-case name."""
    events = {}
    for file in (played_kernel.tree() / played_kernel.TABLES / folder).glob("*.json"):
        entries = json.loads(file.read_text())
        for entry in entries if isinstance(entries, list) else ():
            unit = {None: "core", "cpu_core": "core", "cpu_atom": "atom"}.get(entry.get("Unit"))
            if unit and "EventName" in entry:
                name, number = entry["EventName"].upper(), _first_number(entry, "EventCode")
                code = number & 0xff | number >> 8 << 32
                code |= sum(_first_number(entry, field) << bit for field, bit in FIELDS.items())
                events[unit, name] = Event(unit, (FIXED_CODES | CORRECTED_CODES).get(name, code),
                                           _first_number(entry, "MSRValue"))
    return events
