"""The kernel's vendor tables, read without perfrig, and a model-written sysfs for each CPU."""

import functools
import itertools
import json
import os
import re
from pathlib import Path

import pytest
from rig import BUILD
from sysroots import AMD, AMD_CORE, BASIC, CORE, INTEL, MEM_LOADS, TOPDOWN, Machine


def source():
    """The folder that this build compiled its tables from, if any."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    folder = next((option["value"] for option in options if option["name"] == "tables"), "")
    return Path(folder) if folder and os.access(folder, os.R_OK) else None


SOURCE = source()
needs_tables = pytest.mark.skipif(not SOURCE, reason="no vendor tables, or none for this user")

INTEL_CORE = {**CORE, "in_tx": "config:32", "in_tx_cp": "config:33"}
ZEN_CORE = {**AMD_CORE, "edge": "config:18", "inv": "config:23", "cmask": "config:24-31"}
LEVEL_2 = ("heavy-ops", "br-mispredict", "fetch-lat", "mem-bound")
SLOTS = {**TOPDOWN, **{f"topdown-{name}": f"event=0x00,umask={0x84 + i:#x}"
                       for i, name in enumerate(LEVEL_2)}}
# Every term that some uncore PMU has, each wide enough for the tables.
ANY_UNCORE = {
    "event": "config:0-7,16-17,19-22", "umask": "config:8-15,32-63", "edge": "config:18",
    "inv": "config:23", "thresh": "config:24-31", "cmask": "config:24-31",
    **dict.fromkeys(("ch_mask", "fc_mask", "occ_sel", "rdwrmask", "enallcores", "enallslices",
                     "sliceid", "threadmask", "eventid", "axi_id", "counter"), "config2:0-15"),
    **dict.fromkeys(("filter_opc", "type", "axi_mask", "filter_state"), "config1:0-15"),
    "filter_tid": "config1:16-23", "filter_nc": "config1:24",
}
UNITS = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc_0", "arm_cmn": "arm_cmn_0",
         "hisi_sccl,ddrc": "hisi_sccl1_ddrc0", "hisi_sccl,hha": "hisi_sccl1_hha0",
         "hisi_sccl,l3c": "hisi_sccl1_l3c0"}


@functools.cache
def cpus(root=SOURCE):
    """For each folder, the first model that the mapfile gives it: vendor, family, model, step."""
    found = {}
    if not root:
        return found
    rows = [line.split(",") for line in (root / "x86/mapfile.csv").read_text().splitlines()[1:]]
    patterns = [(re.compile(row[0].replace("[:xdigit:]", "0-9A-F")), row[2]) for row in rows]
    families = ((INTEL, 6), (INTEL, 18), (AMD, 23), (AMD, 25), (AMD, 26))
    for (vendor, family), model, step in itertools.product(families, range(1, 256), (0, 5)):
        name = f"{vendor}-{family}-{model:X}"
        folder = next((folder for pattern, folder in patterns
                       if pattern.fullmatch(name) or pattern.fullmatch(f"{name}-{step}")), None)
        if folder:
            found.setdefault(f"x86/{folder}", (vendor, family, model, step))
    for midr, folder in re.findall(r"^(0x\w+),\w+,([^,]+),",
                                   (root / "arm64/mapfile.csv").read_text(), re.M):
        found.setdefault(f"arm64/{folder}",
                         ("", int(midr, 16) >> 24, int(midr, 16) >> 4 & 0xfff, 0))
    return found


def read_entries(files):
    lists = (json.loads(file.read_text()) for file in sorted(files))
    return [entry for entries in lists if isinstance(entries, list) for entry in entries]


@functools.cache
def entries(cpu, root=SOURCE):
    """A CPU's events and metrics, with what they take from the architecture's files."""
    standard = {(entry.get("EventName") or entry["MetricName"]).lower(): entry
                for entry in read_entries((root / cpu.split("/")[0]).glob("*.json"))}
    return [{**standard.get(entry.get("ArchStdEvent", "").lower(), {}), **entry}
            for entry in read_entries((root / cpu).glob("*.json"))]


def events(cpu, root=SOURCE):
    return [entry for entry in entries(cpu, root) if "EventName" in entry]


def metrics(cpu, root=SOURCE):
    return [entry for entry in entries(cpu, root) if "MetricName" in entry]


def is_of_cores(entry):
    return entry.get("Unit", "cpu_").startswith("cpu_")


def add_intel_cores(machine, cpu, root):
    formulas = " ".join(metric["MetricExpr"] for metric in metrics(cpu, root))
    named = {**BASIC, **MEM_LOADS, **(SLOTS if "topdown" in formulas else {})}
    kinds = sorted({e["Unit"] for e in events(cpu, root) if "Unit" in e and is_of_cores(e)})
    for kind, cpu_list in zip(kinds, ("0-3", "4-7") if len(kinds) == 2 else ("0-3", "4-5", "6-7")):
        machine.pmu(kind, INTEL_CORE, named if kind == "cpu_core" else BASIC, cpus=cpu_list)
    if not kinds:
        machine.pmu("cpu", INTEL_CORE, named)
    for part in ("core", "module", "pkg"):
        machine.pmu(f"cstate_{part}", {"event": "config:0-63"},
                    {f"c{n}-residency": f"event={n}" for n in range(1, 11)}, cpumask=0)


def machine_of(cpu, root=SOURCE, uncore=True, watchdog=True):
    """With every PMU that the CPU's tables name."""
    vendor, family, model, step = cpus(root)[cpu]
    machine = Machine(vendor, family, model)
    machine.put("proc/sys/kernel/nmi_watchdog", int(watchdog))
    if vendor:
        machine.put("proc/cpuinfo", (machine.root / "proc/cpuinfo").read_text()
                    + f"stepping\t: {step}\nmodel name\t: Model-written @ 2.00GHz")
        machine.msr().power(pkg=2, ram=3)
    if vendor == INTEL:
        add_intel_cores(machine, cpu, root)
    elif vendor:
        machine.pmu("cpu", ZEN_CORE, BASIC)
    else:
        # The driver publishes the architecture's common events, and HiSilicon's formulas use them.
        common = {entry["EventName"].lower(): f"event={entry['EventCode']}"
                  for entry in read_entries([root / "arm64/common-and-microarch.json"])
                  if "hisilicon" in cpu and int(entry["EventCode"], 16) < 0x40}
        machine.pmu("armv8_pmuv3_0", {"event": "config:0-15"}, common, cpus="0-7")
        machine.put("sys/bus/event_source/devices/armv8_pmuv3_0/caps/slots", "0x00000008")
        machine.put("proc/sys/abi/sve_default_vector_length", 32)
    units = {entry["Unit"] for entry in events(cpu, root) if uncore and not is_of_cores(entry)}
    for name in {UNITS.get(unit, f"uncore_{unit.lower()}") for unit in units}:
        is_numbered = name[-1].isdigit() or name.startswith("amd")
        for each in [name] if is_numbered else [f"{name}_0", f"{name}_1"]:
            machine.pmu(each, ANY_UNCORE, cpumask=0)
    return machine
