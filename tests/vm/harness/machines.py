"""The x86 machines that a guest can play, and their rates. All rates are for one second."""

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .rates import Event, hashed_rate, vendor_events

M, G = 10**6, 10**9

TSC, MPERF, APERF, SMI = 1 * G, 800 * M, 1200 * M, 100
THERMAL_MARGIN = 35

# Of each socket; the platform's is the whole machine's.
WATTS = {"pkg": 100, "cores": 60, "ram": 20, "gpu": 5, "psys": 250}

# Lines through a socket's first memory channel. The second has twice as many, and so on.
READS, WRITES = 30 * M, 10 * M

# PERF_METRICS, in 255ths of the slots.
TOPDOWN = {"retiring": 102, "bad-spec": 25, "fe-bound": 51, "be-bound": 77,
           "heavy-ops": 20, "br-mispredict": 15, "fetch-lat": 30, "mem-bound": 50}

INTEL_RATES = {
    "CPU_CLK_UNHALTED.THREAD": 2 * G, "INST_RETIRED.ANY": 3 * G, "CPU_CLK_UNHALTED.REF_TSC": TSC,
    "BR_INST_RETIRED.ALL_BRANCHES": 600 * M, "BR_MISP_RETIRED.ALL_BRANCHES": 12 * M,
    "LONGEST_LAT_CACHE.REFERENCE": 50 * M, "LONGEST_LAT_CACHE.MISS": 15 * M,
    "MEM_INST_RETIRED.ALL_LOADS": 900 * M,
}
SKYLAKE_RATES = {
    **INTEL_RATES, "CPU_CLK_UNHALTED.THREAD_ANY": 2200 * M, "UOPS_ISSUED.ANY": 2000 * M,
    "UOPS_RETIRED.RETIRE_SLOTS": 1600 * M, "IDQ_UOPS_NOT_DELIVERED.CORE": 800 * M,
    "INT_MISC.RECOVERY_CYCLES": 40 * M, "INT_MISC.RECOVERY_CYCLES_ANY": 70 * M,
}
# The driver's own spellings: the last two with a counter mask of 1, and precise cycles.
SKYLAKE_ALIASES = {Event("core", 0x100010d): 40 * M, Event("core", 0x120010d): 70 * M,
                   Event("core", 0x108001c0): 2 * G}
ICE_LAKE_RATES = {**INTEL_RATES, "TOPDOWN.SLOTS": 10 * G, "TOPDOWN.SLOTS_P": 10 * G,
                  "INST_RETIRED.PREC_DIST": 3 * G}
GOLDEN_COVE_RATES = {**ICE_LAKE_RATES, "TOPDOWN.SLOTS": 12 * G, "TOPDOWN.SLOTS_P": 12 * G,
                     "CPU_CLK_UNHALTED.REF_TSC_P": TSC}
ATOM_RATES = {
    "CPU_CLK_UNHALTED.CORE": 1500 * M, "INST_RETIRED.ANY": 1200 * M,
    "CPU_CLK_UNHALTED.REF_TSC": TSC, "CPU_CLK_UNHALTED.REF_TSC_P": TSC,
    "BR_INST_RETIRED.ALL_BRANCHES": 200 * M, "BR_MISP_RETIRED.ALL_BRANCHES": 10 * M,
    "LONGEST_LAT_CACHE.REFERENCE": 40 * M, "LONGEST_LAT_CACHE.MISS": 20 * M,
    "MEM_UOPS_RETIRED.ALL_LOADS": 700 * M,
}
ATOM_TOPDOWN = {"TOPDOWN_RETIRING.ALL": 1500 * M, "TOPDOWN_BAD_SPECULATION.ALL": 1125 * M,
                "TOPDOWN_FE_BOUND.ALL": 2250 * M, "TOPDOWN_BE_BOUND.ALL": 2625 * M}
# The driver's topdown-retiring is the count of retired micro-operations, which take a slot each.
CRESTMONT_TOPDOWN = {**{f"{name}_P": rate for name, rate in ATOM_TOPDOWN.items()},
                     "UOPS_RETIRED.ALL": ATOM_TOPDOWN["TOPDOWN_RETIRING.ALL"]}
ZEN_RATES = {"LS_NOT_HALTED_CYC": 2 * G, "EX_RET_INSTR": 3 * G, "EX_RET_OPS": 3300 * M,
             "EX_RET_BRN": 600 * M, "EX_RET_BRN_MISP": 12 * M}
ZEN_TREE_RATES = {
    **ZEN_RATES, "DE_NO_DISPATCH_PER_SLOT.NO_OPS_FROM_FRONTEND": 2400 * M,
    "DE_NO_DISPATCH_PER_SLOT.BACKEND_STALLS": 5100 * M, "DE_SRC_OP_DISP.ALL": 3900 * M,
    "DE_NO_DISPATCH_PER_SLOT.SMT_CONTENTION": 600 * M, "EX_NO_RETIRE.NOT_COMPLETE": 1000 * M,
    "EX_NO_RETIRE.LOAD_NOT_COMPLETE": 750 * M,
}

# What the kernel's generic events are on Zen, where its tables have no name for them.
ZEN_L2_REQUESTS, ZEN_L2_MISSES = Event("core", 0xff60), Event("core", 0x0964)
ZEN_L1_ACCESSES = Event("core", 0x0040)
ZEN_CACHE_RATES = {ZEN_L2_REQUESTS: 50 * M, ZEN_L2_MISSES: 15 * M, ZEN_L1_ACCESSES: 900 * M}

# On a P-core, on an E-core if that differs, and on Zen.
GENERIC_EVENTS = {
    "cycles": ("CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE", "LS_NOT_HALTED_CYC"),
    "instructions": ("INST_RETIRED.ANY", None, "EX_RET_INSTR"),
    "branches": ("BR_INST_RETIRED.ALL_BRANCHES", None, "EX_RET_BRN"),
    "branch-misses": ("BR_MISP_RETIRED.ALL_BRANCHES", None, "EX_RET_BRN_MISP"),
    "cache-references": ("LONGEST_LAT_CACHE.REFERENCE", None, ZEN_L2_REQUESTS),
    "cache-misses": ("LONGEST_LAT_CACHE.MISS", None, ZEN_L2_MISSES),
    "L1-dcache-loads": ("MEM_INST_RETIRED.ALL_LOADS", "MEM_UOPS_RETIRED.ALL_LOADS",
                        ZEN_L1_ACCESSES),
}


class Cpu(NamedTuple):
    socket: int
    unit: str


@dataclass(frozen=True)
class Machine:
    model_name: str
    title: str
    family: int
    model: int
    tables: str
    core_rates: dict = field(compare=False)
    atom_rates: dict = field(default_factory=dict, compare=False)
    # Rates of events that have no name in the tables, and those that a test wants otherwise.
    other_rates: dict = field(default_factory=dict, compare=False)
    smt: bool = False
    # The kind of core that a test is about.
    unit: str = "core"

    @property
    def name(self):
        return self.model_name + "-smt" * self.smt

    @property
    def amd(self):
        return self.family != 6

    @property
    def hybrid(self):
        return bool(self.atom_rates)

    @property
    def cpus(self):
        """With SMT, a server has two sockets of one core each, and a P-core has two threads."""
        if self.hybrid:
            return [Cpu(0, "core")] * (1 + self.smt) + [Cpu(0, "atom")]
        return [Cpu(socket, "core") for socket in ((0, 0, 1, 1) if self.smt else (0, 0))]

    @property
    def sockets(self):
        return self.cpus[-1].socket + 1

    @property
    def kinds(self):
        """This machine, once for each kind of core."""
        return [replace(self, unit=unit) for unit in ("core", "atom")[:1 + self.hybrid]]

    @property
    def scope(self):
        """Where results give that kind of core's own figures."""
        return f"instance:{self.pmu}" if self.hybrid else "total"

    @property
    def pinned(self):
        """What keeps a command to that kind of core."""
        cpus = [str(number) for number, cpu in enumerate(self.cpus) if cpu.unit == self.unit]
        return f"taskset -c {','.join(cpus)}"

    @property
    def pmu(self):
        return f"cpu_{self.unit}" if self.hybrid else "cpu"

    def event(self, name, unit=None):
        return vendor_events(self.tables)[unit or self.unit, name.upper()]

    @functools.cached_property
    def set_rates(self):
        named = {self.event(name, unit): rate
                 for unit, rates in (("core", self.core_rates), ("atom", self.atom_rates))
                 for name, rate in rates.items()}
        return named | self.other_rates

    def rate(self, event):
        """Of an Event or a vendor's name, in user and kernel mode together."""
        event = self.event(event) if isinstance(event, str) else event
        return self.set_rates.get(event, hashed_rate(event))

    def generic_rate(self, name):
        """Of one of the kernel's generic events."""
        intel, atom, zen = GENERIC_EVENTS[name]
        return self.rate(zen if self.amd else atom if atom and self.unit == "atom" else intel)


def _cas(unit, reads, writes):
    """Sub-channels share the traffic unevenly, so that counting one of them twice shows."""
    shares = (10,) if len(reads) == 1 else (7, 3)
    return {Event(unit, code): rate * share // 10
            for codes, rate in ((reads, READS), (writes, WRITES))
            for code, share in zip(codes, shares)}


# Zen 3's data fabric has a code for each of eight channels, and adds reads and writes.
ZEN3_CHANNELS = {Event("df", (number & 0xff) | 0x38 << 8 | number >> 8 << 32):
                 (READS + WRITES) * (channel + 1)
                 for channel, number in enumerate(range(0x07, 0x200, 0x40))}

MODELS = (
    Machine("skylake-sp", "Skylake-SP", 6, 0x55, "skylakex", SKYLAKE_RATES,
            other_rates=SKYLAKE_ALIASES | _cas("imc", [0x0304], [0x0c04])),
    Machine("ice-lake-sp", "Ice Lake-SP", 6, 0x6a, "icelakex", ICE_LAKE_RATES,
            other_rates=_cas("imc", [0x0f04], [0x3004])),
    Machine("sapphire-rapids", "Sapphire Rapids", 6, 0x8f, "sapphirerapids", GOLDEN_COVE_RATES,
            other_rates=_cas("imc", [0xcf05], [0xf005])),
    Machine("granite-rapids", "Granite Rapids", 6, 0xad, "graniterapids", GOLDEN_COVE_RATES,
            other_rates=_cas("imc", [0xcf05, 0xcf06], [0xf005, 0xf006])),
    Machine("alder-lake", "Alder Lake", 6, 0x97, "alderlake", GOLDEN_COVE_RATES,
            ATOM_RATES | ATOM_TOPDOWN, _cas("imc", [0x22], [0x23])),
    Machine("meteor-lake", "Meteor Lake", 6, 0xaa, "meteorlake", GOLDEN_COVE_RATES,
            ATOM_RATES | CRESTMONT_TOPDOWN,
            _cas("imc", [0x22], [0x23])),
    Machine("zen3", "Zen 3", 25, 0x01, "amdzen3", ZEN_RATES,
            other_rates=ZEN_CACHE_RATES | ZEN3_CHANNELS),
    Machine("zen4", "Zen 4", 25, 0x11, "amdzen4", ZEN_TREE_RATES,
            other_rates=ZEN_CACHE_RATES | _cas("umc", [0x10a], [0x20a])),
    Machine("zen5", "Zen 5", 26, 0x02, "amdzen5", ZEN_TREE_RATES,
            other_rates=ZEN_CACHE_RATES | _cas("umc", [0x10a], [0x20a])),
)

MACHINES = {machine.name: machine
            for model in MODELS for machine in (model, replace(model, smt=True))}
