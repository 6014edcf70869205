"""Sampling on the played cores: overflows, PEBS records and IBS."""

from collections import Counter

from pytest import approx

from harness.jobs import CLOSE, JOBS, SPIN, SPIN_SECONDS, pinned, sampled
from harness.machines import APERF, MPERF
from harness.pc import AS_USER
from harness.played import on_machines, without_smt
from harness.rates import LOADS
from rig import json_lines

PERIOD = 1_000_000
NEED_AUX_LEADER = ("sapphire-rapids", "alder-lake")


def lines_of(result, kind):
    assert result.status == 0, result.err
    return [line for line in json_lines(result.out) if line["type"] == kind]


def total(result, name):
    (run,) = lines_of(result, "end_run")
    (count,) = [count for count in run["counts"] if count["name"] == name]
    return count["value"]


def expect_spinning(machine, samples, seconds=SPIN_SECONDS):
    """The rest is the program's start, and the kernel's ticks. Samples weigh their periods, since
    at a frequency the kernel takes a number of them that differs from run to run."""
    cycles = sum(sample["period"] for sample in samples if sample["sym"] == "burn")
    assert cycles >= 0.75 * seconds * machine.generic_rate("cycles")


@on_machines(each_kind=True, job=sampled(f"-e cycles -s sampling.period={2 * PERIOD} -- spin 60"))
def test_each_period_gives_a_sample(machine, out):
    """Each CPU that the program visits may keep the start of a period. The period is long, since
    played overflows that come while interrupts are off give one sample."""
    samples, cycles = lines_of(out.job, "sample"), total(out.job, "cycles")
    assert cycles == approx(1.5 * SPIN_SECONDS * machine.generic_rate("cycles"), rel=0.06)
    assert len(samples) == approx(cycles / (2 * PERIOD), abs=2)
    expect_spinning(machine, samples, 1.5 * SPIN_SECONDS)
    assert lines_of(out.job, "end")[0]["warnings"] == []


@on_machines(each_kind=True, job=JOBS["leader-sampling"])
def test_leader_samples_carry_instructions_aperf_and_mperf(machine, out):
    values = [sample["values"] for sample in lines_of(out.job, "sample") if sample["sym"] == "burn"]
    ipc = machine.generic_rate("instructions") / machine.generic_rate("cycles")
    expect_spinning(machine, lines_of(out.job, "sample"))
    for each in values:
        assert each["instructions"] / each["clock"] == approx(ipc, rel=CLOSE)
        assert each["msr/aperf/"] / each["msr/mperf/"] == approx(APERF / MPERF, rel=CLOSE)
    # The core's counters stop while a sample is taken, and APERF does not.
    assert sum(each["msr/aperf/"] for each in values) / APERF == approx(
        sum(each["clock"] for each in values) / machine.generic_rate("cycles"), rel=0.03)


@on_machines(each_kind=True, job=JOBS["flight-recorder"])
def test_perf_reads_the_flight_recorders_cycles(machine, out):
    assert out.job.status == 0, out.job.err
    samples = [{"period": int(period), "sym": symbol}
               for period, _, symbol in map(str.split, out.job.out.splitlines())]
    expect_spinning(machine, samples)
    assert sum(sample["period"] for sample in samples) == approx(
        SPIN_SECONDS * machine.generic_rate("cycles"), rel=0.1)


def known_loads(machine):
    """Level and latency, in the order of their cache lines.

    IBS does not time a hit in level 1, and Zen 3 does not say which cache beyond level 2 it was.
    """
    levels = [*LOADS][:2] + ["cache" if machine.model_name == "zen3" else "L3", "RAM"]
    return [(level, 0 if machine.amd and level == "L1" else latency)
            for level, latency in zip(levels, LOADS.values())]


@on_machines(each_kind=True, job=JOBS["mem-latency"])
def test_mem_latency(machine, out):
    loads = [sample for sample in lines_of(out.job, "sample")
             if sample["data_src"].get("operation") == "load"]
    seen = Counter((load["data_src"]["level"], load["weight"]) for load in loads)
    assert seen.keys() == set(known_loads(machine))
    assert min(seen.values()) >= 6 and max(seen.values()) - min(seen.values()) <= 2
    for load in loads:
        line = int(load["addr"], 16) % 4096 // 64
        assert (load["data_src"]["level"], load["weight"]) == known_loads(machine)[line]


def perf_loads(machine):
    event = "ibs_op//" if machine.amd else f"{machine.pmu}/mem-loads,ldlat=30/pp"
    if machine.unit == "core" and machine.model_name in NEED_AUX_LEADER:
        event = f"{{{machine.pmu}/mem-loads-aux/,{event}}}"
    return f"""
        {machine.pinned} perf record -q -B --no-bpf-event --synth=no -F 999 -d -W \\
            -e '{event}' -- spin 10
        perfrig report perf.data -o jsonl"""


@on_machines(without_smt, each_kind=True, perf=perf_loads)
def test_perf_records_the_same_loads(machine, out):
    assert {(sample["data_src"]["level"], sample["weight"])
            for sample in lines_of(out.perf, "sample")
            if sample["data_src"].get("operation") == "load"} == set(known_loads(machine))


@on_machines(without_smt, each_kind=True,
             job=sampled(f"-e '{{cycles,instructions}}:PS' -s sampling.frequency=999 -- {SPIN}"))
def test_the_highest_precision_that_works_is_taken(machine, out):
    """AMD's IBS stands in for cycles alone, so there the group does without it."""
    expect_spinning(machine, lines_of(out.job, "sample"))
    for name in ("cycles", "instructions"):
        assert total(out.job, name) == approx(SPIN_SECONDS * machine.generic_rate(name), rel=0.06)


@on_machines(lambda machine: machine.name == "zen4",
             by_period=sampled(f"-e ibs_op/period=1000000/S -- {SPIN}"),
             counted=pinned("-e ibs_op// -- true"), user_mode=pinned("-e cycles:upS -- true"),
             as_user=pinned("-e cycles:pS -- true", runner=AS_USER))
def test_what_ibs_can_and_cannot_do_is_said(machine, out):
    assert {sample["period"] for sample in lines_of(out.by_period, "sample")} == {1000000}
    assert "only takes samples" in out.counted.as_run(3).messages
    assert "while it leaves out a mode" in out.user_mode.as_run(3).messages
    assert "in user mode alone" in out.as_user.as_run(3).messages
