"""Loading and unloading perfrig.ko."""

import re

import pytest

from harness.pc import SKYLAKE

# What a guest's kernel says when the host has kept it waiting.
BUSY_HOST = re.compile(r"\] (hrtimer|clocksource|sched|workqueue|random|tsc):")


def test_an_unknown_bridge_leaves_the_msr_pmu(pc):
    pc.load()
    assert pc.pmus("perfrig") == ["perfrig_msr"]
    assert "8086:29c0 is unknown" in pc.run("dmesg")


def test_the_imc_can_be_switched_off(pc):
    pc.load("imc_layout=off", bridge=SKYLAKE)
    assert pc.pmus("perfrig") == ["perfrig_msr"]


@pytest.mark.parametrize("parameter, message", [
    ("imc_layout=skylake", "'skylake' is not one of auto, off, snb, tgl, adl"),
    ("msr_allow=611", "'611' is not 0xADDRESS[:WIDTH]"),
    ("msr_allow=0x402:0", "'0x402:0' is not"),
    ("msr_allow=0x402:65", "'0x402:65' is not"),
    ("msr_allow=0x100000402", "'0x100000402' is not"),
    ("msr_allow=0x402,0x402:32", "0x402 is already listed, with a width of 64"),
    ("msr_allow=" + ",".join(["0x402"] * 33), "can only take 32 arguments"),
], ids=lambda text: text[:24])
def test_a_bad_parameter_fails_the_load(pc, parameter, message):
    assert pc.attempt(f"insmod /modules/perfrig.ko {parameter}").status
    assert message in pc.run("dmesg")
    assert pc.pmus("perfrig") == []


@pytest.mark.parametrize("enabled", [False, True], ids=["disabled", "zero"])
def test_an_unusable_mchbar_is_not_mapped(pc, enabled):
    pc.run(pc.set_mchbar(1 if enabled else pc.registers))
    assert pc.attempt("insmod /modules/perfrig.ko imc_layout=snb").status
    assert "has not enabled MCHBAR" in pc.run("dmesg")
    pc.load(bridge=SKYLAKE)
    assert pc.pmus("perfrig") == ["perfrig_msr"]


@pytest.mark.parametrize("event", ["perfrig_imc/data_reads/", "perfrig_msr/tsc/"])
def test_an_open_event_pins_the_module(pc, event):
    pc.load("imc_layout=snb")
    assert "rmmod: can't unload" in pc.attempt(f"perf stat -a -e {event} rmmod perfrig").err
    pc.run("rmmod perfrig")


def test_a_hundred_loads_leave_a_clean_log(pc):
    """Counting is on in each cycle, so a timer or a mapping left behind would show."""
    log = pc.run("""
        insmod /modules/perfrig.ko imc_layout=off; rmmod perfrig; dmesg -c > /dev/null
        grep -c ioremap /proc/vmallocinfo > mappings
        pmus=/sys/bus/event_source/devices
        for round in $(seq 50); do
            for layout in snb adl; do
                insmod /modules/perfrig.ko imc_layout=$layout msr_allow=0x402:32
                set -- $pmus/perfrig_imc*/type
                read type < $1
                try_open $type 1 0
                rmmod perfrig
            done
        done > opened
        dmesg""")
    assert [line for line in log.splitlines() if not BUSY_HOST.search(line)] == []
    assert pc.run("cat opened").split() == ["ok"] * 100
    assert pc.run("grep -c ioremap /proc/vmallocinfo") == pc.run("cat mappings")
    assert pc.pmus("perfrig") == []
