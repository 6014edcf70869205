"""Model-written sysfs trees of machines that we do not have, for `perfrig plan --sysroot`.

Formats and event codes are those that Linux 6.1 and 6.12 publish; PMU type numbers are arbitrary.
"""

import json
import tempfile
from pathlib import Path

from rig import perfrig

INTEL, AMD = "GenuineIntel", "AuthenticAMD"
LINE = {"scale": "6.103515625e-5", "unit": "MiB"}
JOULES = {"scale": "2.3283064365386962890625e-10", "unit": "Joules"}
UNCORE = {"event": "config:0-7", "umask": "config:8-15"}
CORE = {
    **UNCORE,
    "edge": "config:18",
    "any": "config:21",
    "inv": "config:23",
    "cmask": "config:24-31",
    "ldlat": "config1:0-15",
    "frontend": "config1:0-23",
    "offcore_rsp": "config1:0-63",
}
AMD_CORE = {**UNCORE, "event": "config:0-7,32-35"}
BASIC = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0"}
MEM_LOADS = {"mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
MEM_LOADS_AUX = {**MEM_LOADS, "mem-loads-aux": "event=0x03,umask=0x82"}
CLASSES = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
TOPDOWN = {
    "slots": "event=0x00,umask=0x4",
    **{name: f"event=0x00,umask={0x80 + i:#x}" for i, name in enumerate(CLASSES)},
}
ATOM_TOPDOWN = dict(zip(CLASSES, ["event=0xc2", "event=0x73", "event=0x71", "event=0x74"]))
LEGACY_TOPDOWN = {
    "topdown-total-slots": ("event=0x3c,umask=0x0,any=1", {"scale": 2}),
    "topdown-slots-issued": "event=0xe,umask=0x1",
    "topdown-slots-retired": "event=0xc2,umask=0x2",
    "topdown-fetch-bubbles": "event=0x9c,umask=0x1",
    "topdown-recovery-bubbles": ("event=0xd,umask=0x1,any=1", {"scale": 2}),
}


class Machine:
    """Eight CPUs, two threads a core, in a new folder under the current one."""

    def __init__(self, vendor, family, model, sockets=1, offline=(), flags="fpu"):
        self.root = Path(tempfile.mkdtemp(prefix="sysroot-", dir="."))
        self.types = {}
        self.cpus = [cpu for cpu in range(8) if cpu not in offline]
        socket_of = {cpu: cpu * sockets // 8 for cpu in self.cpus}
        self.readers = [min(c for c in self.cpus if socket_of[c] == s) for s in range(sockets)]
        self.put("sys/devices/system/cpu/online", ",".join(map(str, self.cpus)))
        for cpu in self.cpus:
            folder = f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.put(f"{folder}/physical_package_id", socket_of[cpu])
            self.put(f"{folder}/core_id", cpu % (8 // sockets) // 2)
        x86 = f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nflags\t: {flags}"
        arm = f"CPU implementer\t: {family:#x}\nCPU part\t: {model:#x}"
        self.put("proc/cpuinfo", "processor\t: 0\n" + (x86 if vendor else arm))

    def put(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
        return self

    def pmu(self, name, formats, events=None, **files):
        """An event is its terms, or (terms, properties)."""
        folder = f"sys/bus/event_source/devices/{name}"
        self.types[name] = 4 if name in ("cpu", "cpu_core") else 10 + len(self.types)
        for file, text in {"type": self.types[name], **files}.items():
            self.put(f"{folder}/{file}", text)
        for term, bits in formats.items():
            self.put(f"{folder}/format/{term}", bits)
        for event, terms in (events or {}).items():
            terms, properties = terms if isinstance(terms, tuple) else (terms, {})
            self.put(f"{folder}/events/{event}", terms)
            for suffix, text in properties.items():
                self.put(f"{folder}/events/{event}.{suffix}", text)
        return self

    def uncore(self, name, numbers, formats=UNCORE, **events):
        """One PMU for each number, or one without a suffix; its events count lines."""
        for each in [f"{name}_{number}" for number in numbers] or [name]:
            lines = {event: (terms, LINE) for event, terms in events.items()}
            self.pmu(each, formats, lines, cpumask=",".join(map(str, self.readers)))
        return self

    def msr(self):
        codes = {"tsc": 0, "aperf": 1, "mperf": 2, "smi": 4}
        events = {name: f"event={code:#04x}" for name, code in codes.items()}
        events["cpu_thermal_margin"] = ("event=0x07", {"snapshot": 1, "unit": "C"})
        return self.pmu("msr", {"event": "config:0-63"}, events)

    def power(self, **codes):
        events = {f"energy-{name}": (f"event={code}", JOULES) for name, code in codes.items()}
        cpumask = ",".join(map(str, self.readers))
        return self.pmu("power", {"event": "config:0-7"}, events, cpumask=cpumask)

    def zone(self, folder, name, nanojoules):
        files = {"name": name, "energy_uj": 1000 * nanojoules,
                 "max_energy_range_uj": (2**32 - 1) * nanojoules // 1000}
        for file, text in files.items():
            self.put(f"sys/class/powercap/{folder}/{file}", text)
        return self

    def powercap(self):
        """The packages' zones are numbered in the reverse of their order."""
        sockets = len(self.readers)
        for number, socket in enumerate(reversed(range(sockets))):
            self.zone(f"intel-rapl:{number}", f"package-{socket}", 61035)
            self.zone(f"intel-rapl:{number}:0", "dram", 15258)
        self.zone("intel-rapl-mmio:0", "package-0", 7)
        return self.zone(f"intel-rapl:{sockets}", "psys", 10**9)

    def ibs(self, swfilt=False):
        formats = {"cnt_ctl": "config:19", **({"swfilt": "config2:0"} if swfilt else {})}
        return self.pmu("ibs_op", formats)

    def module_msr(self):
        energy = {"scale": "6.103515625e-5", "unit": "Joules", "per-pkg": 1}
        events = {
            "aperf": "addr=0xe8",
            "energy-pkg": ("addr=0x611", energy),
            "energy-psys": ("addr=0x64d", energy),
        }
        allowed = "0xe8 64\n0x611 32\n0x64d 32\n0x402 48"
        formats = {"addr": "config:0-31", "width": "config:32-38"}
        return self.pmu("perfrig_msr", formats, events, allowed=allowed)

    def perfrig(self, command, *args, **options):
        return perfrig(command, "--sysroot", self.root, *args, **options)

    def plan(self, *args):
        """The entries of the job's own groups, for a workload."""
        events = json.loads(self.perfrig("plan", "--json", *args, "--", "true").stdout)["events"]
        return [entry for entry in events if entry["group"]]

    def refusal(self, status, *args):
        return self.perfrig("plan", *args, "--", "true", status=status).stderr


def config(entry, word="config"):
    return int(entry["attr"].get(word, "0x0"), 16)


def counters(entries):
    return sorted((entry["pmu"], config(entry)) for entry in entries)


def skylake(**options):
    machine = Machine(INTEL, 6, 0x5E, **options).msr().power(cores=1, pkg=2, ram=3)
    machine.pmu("cpu", CORE, {**BASIC, **MEM_LOADS, **LEGACY_TOPDOWN})
    codes = {"data_reads": "event=0x01", "data_writes": "event=0x02", "ia_requests": "event=0x04"}
    return machine.uncore("uncore_imc", [], {"event": "config:0-7"}, **codes)


def client_free_running(machine):
    codes = {"total": 0x10, "read": 0x20, "write": 0x30}
    events = {f"data_{name}": f"event=0xff,umask={code:#x}" for name, code in codes.items()}
    return machine.uncore("uncore_imc_free_running", [0, 1], **events)


def tiger_lake():
    return client_free_running(Machine(INTEL, 6, 0x8C))


def alder_lake(free_running=True, offline=()):
    machine = Machine(INTEL, 6, 0x97, offline=offline).msr().power(cores=1, pkg=2)
    big, small = (",".join(str(c) for c in machine.cpus if c // 4 == kind) for kind in (0, 1))
    machine.pmu("cpu_core", CORE, {**BASIC, **MEM_LOADS_AUX, **TOPDOWN}, cpus=big)
    atom_loads = {"mem-loads": "event=0xd0,umask=0x5,ldlat=3"}
    machine.pmu("cpu_atom", CORE, {**BASIC, **atom_loads, **ATOM_TOPDOWN}, cpus=small)
    machine.uncore("uncore_imc", [0, 1], {"event": "config:0-7", "chmask": "config:8-11"})
    return client_free_running(machine) if free_running else machine


def xeon(model, numbers, events, offline=(), core=BASIC):
    machine = Machine(INTEL, 6, model, sockets=2, offline=offline).msr().power(pkg=2, ram=3)
    return machine.pmu("cpu", CORE, core).uncore("uncore_imc", numbers, **events)


def cas(event, read, write, suffix=""):
    return {
        f"cas_count_read{suffix}": f"event={event:#04x},umask={read:#04x}",
        f"cas_count_write{suffix}": f"event={event:#04x},umask={write:#04x}",
    }


def sandy_bridge_ep():
    return xeon(0x2D, range(4), cas(4, 0x03, 0x0C))


def skylake_sp(numbers=range(6), offline=()):
    return xeon(0x55, numbers, cas(4, 0x03, 0x0C), offline)


def server_free_running(machine):
    events = {"read": "event=0xff,umask=0x20", "write": "event=0xff,umask=0x21"}
    return machine.uncore("uncore_imc_free_running", [0, 1], **events)


def ice_lake_sp():
    core = {**BASIC, **MEM_LOADS, **TOPDOWN}
    return server_free_running(xeon(0x6A, [0, 1, 10], cas(4, 0x0F, 0x30), core=core))


def sapphire_rapids(named=True):
    core = {**BASIC, **MEM_LOADS_AUX, **TOPDOWN}
    machine = xeon(0x8F, [0, 1], cas(5, 0xCF, 0xF0) if named else {}, core=core)
    return machine.uncore("uncore_imc_free_running", [0], dclk="event=0xff,umask=0x10")


def granite_rapids(sub_channels=True, model=0xAD):
    both = {**cas(5, 0xCF, 0xF0, "_sch0"), **cas(6, 0xCF, 0xF0, "_sch1")}
    return xeon(model, [0, 1], both if sub_channels else cas(5, 0xCF, 0xF0))


def zen(family, model, umc=False):
    machine = Machine(AMD, family, model, sockets=2).msr().power(pkg=2).pmu("cpu", AMD_CORE)
    fabric = {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"}
    if family == 0x17 or (family, model) == (0x19, 0x01):
        fabric = {**UNCORE, "event": "config:0-7,32-35,59-60"}
    machine.uncore("amd_df", [], fabric)
    # Each of these belongs to one socket.
    for number, cpu in enumerate(machine.readers if umc else []):
        formats = {"event": "config:0-7", "rdwrmask": "config:8-9"}
        machine.pmu(f"amd_umc_{number}", formats, cpumask=cpu)
    return machine


def module_imc(machine, numbers):
    codes = (0x20, 0x30) if numbers else (0x10, 0x11)
    reads, writes = (f"event=0xff,umask={code:#x}" for code in codes)
    return machine.uncore("perfrig_imc", numbers, data_reads=reads, data_writes=writes)


def yitian():
    machine = Machine("", 0x41, 0xD49)
    machine.pmu("armv8_pmuv3_0", {"event": "config:0-15"}, {"stall": "event=0x3c"}, cpus="0-7")
    machine.put("sys/devices/system/cpu/online", "0-7")
    codes = {"hif_rd": "event=0x2", "hif_wr": "event=0x1", "hif_rmw": "event=0x3"}
    for address in ("21000", "21080"):
        events = {**codes, "cycles": "event=0x80"}
        machine.pmu(f"ali_drw_{address}", {"event": "config:0-7"}, events, cpumask=0)
    return machine


def guest():
    machine = Machine(INTEL, 6, 0x55, flags="fpu hypervisor")
    return machine.pmu("msr", {"event": "config:0-63"}, {"tsc": "event=0x00"})
