"""Vendors' events, multiplexing, passes and regions on the played cores."""

import json
import random

from pytest import approx

from harness.jobs import CLOSE, CLOSE_IF_MULTIPLEXED, SPIN, pinned
from harness.perf import perf_rates, perf_stat
from harness.played import on_machines
from harness.rates import vendor_events

EVENT_COUNT = 14

TERMS = {"umask": (8, 0xff), "edge": (18, 1), "inv": (23, 1), "cmask": (24, 0xff)}
EXTRA_TERMS = {0xb7: "offcore_rsp", 0x2a: "offcore_rsp", 0xc6: "frontend"}

# libpfm4 4.13 knows these, by the names of the kernel's tables.
LIBPFM_NAMES = {
    **dict.fromkeys(("skylake-sp", "ice-lake-sp", "sapphire-rapids"), (
        "mem_load_retired.l3_miss", "cycle_activity.stalls_total", "machine_clears.count")),
    "zen3": ("ls_dispatch.ld_dispatch",), "zen4": ("ls_dispatch.ld_dispatch",),
}


def number(event):
    return event.code & 0xff | event.code >> 32 << 8


def chosen_events(machine):
    """More than there are counters: some with each field of a control register, and others."""
    events = sorted({event for event in vendor_events(machine.tables).values()
                     if event.unit == machine.unit and number(event) and not event.code >> 21 & 1
                     and bool(event.extra) == (not machine.amd and number(event) in EXTRA_TERMS)})
    random.Random(1).shuffle(events)
    wishes = [lambda event, bit=bit, mask=mask: event.code >> bit & mask
              for bit, mask in (*TERMS.values(), (32, 0xf))]
    wishes += [lambda event, code=code: event.extra and number(event) == code
               for code in EXTRA_TERMS]
    special = [next(filter(wish, events), events[0]) for wish in wishes]
    plain = [event for event in events if not event.extra]
    return list(dict.fromkeys(special + plain))[:EVENT_COUNT]


def spec(machine, event):
    terms = {"event": number(event)}
    terms |= {name: event.code >> bit & mask for name, (bit, mask) in TERMS.items()}
    if event.extra:
        terms[EXTRA_TERMS[number(event)]] = event.extra
    return f"{machine.pmu}/{','.join(f'{k}={v:#x}' for k, v in terms.items() if v)}/"


def specs(machine):
    return [spec(machine, event) for event in chosen_events(machine)]


def wanted_rates(machine, tolerance=CLOSE_IF_MULTIPLEXED):
    return approx([machine.rate(event) for event in chosen_events(machine)], rel=tolerance)


def counting(options):
    return pinned(lambda machine: f"{options} -e {','.join(specs(machine))} -- spin 60")


@on_machines(each_kind=True, ours=counting(""), perf=perf_stat(specs, "spin 60"))
def test_multiplexed_vendor_events_are_scaled_to_their_rates(machine, out):
    run = out.ours.as_run()
    assert [run.rate(name) for name in specs(machine)] == wanted_rates(machine)
    assert {run.count(name)["status"] for name in specs(machine)} == {"scaled"}
    assert list(perf_rates(out.perf).values()) == wanted_rates(machine)


@on_machines(each_kind=True, ours=pinned(
    lambda machine: f"-s run.multiplex=passes -e {','.join(specs(machine))} -- spin 25"))
def test_passes_leave_no_estimate(machine, out):
    run = out.ours.as_run()
    assert [run.rate(name) for name in specs(machine)] == wanted_rates(machine, CLOSE)
    assert {run.count(name)["status"] for name in specs(machine)} == {"counted"}


@on_machines(ours=counting("-s run.multiplex=forbid"))
def test_multiplexing_can_be_forbidden(machine, out):
    assert "forbid" in out.ours.as_run(3).messages


@on_machines(lambda machine: machine.name in LIBPFM_NAMES,
             ours=pinned(lambda machine: f"-e {','.join(LIBPFM_NAMES[machine.model_name])} "
                         f"-- {SPIN}"))
def test_names_through_libpfm(machine, out):
    run, names = out.ours.as_run(), LIBPFM_NAMES[machine.model_name]
    assert list(map(run.rate, names)) == approx(list(map(machine.rate, names)), rel=CLOSE)


RDPMCS = "/sys/module/kernel/parameters/user_rdpmcs"


def regions(machine):
    script = pinned("-e '{cycles,instructions}' -- region_spin", before=f"echo 0 > {RDPMCS}")
    return f"({script(machine)})\necho rdpmc $(cat {RDPMCS}) >&2"


@on_machines(each_kind=True, ours=regions)
def test_regions(machine, out):
    """Seven calls read two counters at each end. With two kinds of core they ask the kernel."""
    run = out.ours.as_run()
    for region, seconds in (("short", 5 * 0.002), ("long", 0.02)):
        for name in ("cycles", "instructions"):
            assert run.value(name, f"region:{region}") == approx(
                seconds * machine.generic_rate(name), rel=0.02)
    rdpmcs = int(run.messages.split()[-1])
    assert rdpmcs == 0 if machine.hybrid else 7 * 2 * 2 <= rdpmcs <= 7 * 2 * 2 + 8


@on_machines(lambda machine: machine.name == "sapphire-rapids", verify="""
    perfrig doctor --verify --json -s workload.read.command=true -s workload.write.command=true""")
def test_doctor_sees_that_played_counts_are_not_the_workloads(machine, out):
    """They follow time, so they stand in for hardware that counts wrongly."""
    statuses = {check["name"]: check["status"] for check in json.loads(out.verify.out)["verify"]}
    assert out.verify.status == 1
    assert (statuses["instructions"], statuses["page-faults"]) == ("wrong", "right")
