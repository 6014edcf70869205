"""Every core event's code, beside that of a perf with the same tables, told to be that CPU."""

import json
import os
import subprocess

import pytest

import vendor_tables
from harness.perf import newer_perf
from rig import write_job
from sysroots import config

CPUS = ("x86/skylakex", "x86/icelakex", "x86/sapphirerapids", "x86/graniterapids", "x86/alderlake",
        "x86/sierraforest", "x86/amdzen3", "x86/amdzen4", "x86/amdzen5", "arm64/arm/neoverse-n1",
        "arm64/arm/neoverse-v1", "arm64/ampere/ampereone")


def words_of(machine, pmu, terms):
    words = {"config": 0, "config1": 0}
    for name, _, text in (term.partition("=") for term in terms.split(",")):
        if name == "period":
            continue
        word, ranges = (machine.root / f"sys/bus/event_source/devices/{pmu}/format/{name}"
                        ).read_text().strip().split(":")
        bits = [bit for part in ranges.split(",")
                for bit in range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1)]
        words[word] |= sum((int(text, 0) >> index & 1) << bit for index, bit in enumerate(bits))
    return words["config"], words["config1"]


def perfs_codes(cpu, machine):
    vendor, family, model, step = vendor_tables.cpus()[cpu]
    cpu_id = f"{vendor}-{family}-{model:X}-{step}" if vendor else (
        f"{family << 24 | 0xf0000 | model << 4:#018x}")
    listing = subprocess.run(
        [*newer_perf("amd64" if vendor else "arm64"), "list", "--json", "--deprecated", "pmu"],
        env={**os.environ, "PERF_CPUID": cpu_id, "SYSFS_PATH": str(machine.root.resolve() / "sys")},
        capture_output=True, text=True, check=True).stdout
    return {(event["Unit"], event["EventName"]): words_of(machine, event["Unit"],
                                                          event["Encoding"].split("/")[1])
            for event in json.loads(listing, strict=False)
            if event.get("Topic") and event["Unit"].startswith(("cpu", "armv8"))}


@vendor_tables.needs_tables
@pytest.mark.parametrize("cpu", CPUS)
def test_encodings_equal_perfs(cpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    machine = vendor_tables.machine_of(cpu, uncore=False)
    names = {event["EventName"].lower() for event in vendor_tables.events(cpu)
             if vendor_tables.is_of_cores(event)}
    job = write_job("".join(f"[group {name}]\nevents = {name}\n" for name in names))
    ours = {(entry["pmu"], entry["name"]): (config(entry), config(entry, "config1"))
            for entry in machine.plan(job) if "added_reason" not in entry}
    print(cpu, len(ours))
    theirs = perfs_codes(cpu, machine)
    if cpu == "x86/skylakex":
        # perf takes the table's mistake over. The right code is that of the event's two parts.
        wide, *parts = (("cpu", f"fp_arith_inst_retired.{name}")
                        for name in ("8_flops", "256b_packed_single", "512b_packed_double"))
        theirs[wide] = (theirs[parts[0]][0] | theirs[parts[1]][0], 0)
    assert ours == theirs
