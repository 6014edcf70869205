"""The ready jobs that watch a whole played machine: frequency, energy and memory bandwidth."""

from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families
from pytest import approx

from harness.description import (AMD_ENERGY, CHANNELS, ENERGY_DOMAINS, ENERGY_UNIT_BITS,
                                 INTEL_ENERGY)
from harness.jobs import CLOSE, JOBS, SLEEP, pinned
from harness.machines import APERF, MPERF, READS, SMI, THERMAL_MARGIN, TSC, WATTS, WRITES
from harness.perf import perf_rates, perf_stat
from harness.played import on_machines
from rig import first_run, named

POWER_METRICS = {"pkg": "package_power", "cores": "cores_power", "ram": "dram_power",
                 "gpu": "graphics_power", "psys": "platform_power"}


def has_power_pmu(machine):
    """Linux 6.12 does not know Granite Rapids' energy counters."""
    return machine.model_name != "granite-rapids"


def first_channel_reads(machine):
    """perf's events for the reads of a socket's first channel, by the kernel's names if any."""
    return {
        "granite-rapids": ["uncore_imc_0/cas_count_read_sch0/",
                           "uncore_imc_0/cas_count_read_sch1/"],
        "alder-lake": ["uncore_imc_free_running_0/data_read/"],
        "meteor-lake": ["uncore_imc_free_running_0/data_read/"],
        "zen4": ["amd_umc_0/event=0xa,rdwrmask=1/"], "zen5": ["amd_umc_0/event=0xa,rdwrmask=1/"],
        "zen3": ["amd_df/event=0x07,umask=0x38/"],
    }.get(machine.model_name, ["uncore_imc_0/cas_count_read/"])


def whole_machine_events(machine):
    return ["msr/aperf/", "msr/mperf/", *["power/energy-pkg/"] * has_power_pmu(machine),
            *first_channel_reads(machine)]


PERF = perf_stat(whole_machine_events, SLEEP, "-a")


def expect_power(machine, run):
    wanted = {domain: WATTS[domain] * (1 if domain == "psys" else machine.sockets)
              for domain in ENERGY_DOMAINS[machine.model_name]}
    assert {domain: run.metric(name) for domain, name in POWER_METRICS.items()} == approx(
        dict.fromkeys(POWER_METRICS) | wanted, rel=CLOSE)


def socket_bytes(machine, lines):
    """A second's traffic of one socket, given the lines of its first channel."""
    return 64 * lines * sum(range(CHANNELS[machine.model_name] + 1))


@on_machines(job=JOBS["frequency"], perf=PERF)
def test_frequency(machine, out):
    run = out.job.as_run()
    wanted = {"tsc_mhz": TSC / 1e6, "avg_mhz": APERF / 1e6, "busy": 100 * MPERF / TSC,
              "busy_mhz": TSC * APERF / MPERF / 1e6}
    for scope in ("total", *(f"cpu:{number}" for number in range(len(machine.cpus)))):
        assert {name: run.metric(name, scope) for name in wanted} == approx(wanted, rel=1e-3)
    if machine.amd:
        assert run.count("msr/smi/")["status"] == "unsupported"
    else:
        assert run.rate("msr/smi/", "cpu:0") == approx(SMI, rel=CLOSE)
        assert run.value("msr/cpu_thermal_margin/", "cpu:0") == THERMAL_MARGIN
    perf = perf_rates(out.perf)
    assert [perf["msr/aperf/"], perf["msr/mperf/"]] == approx([APERF, MPERF], rel=1e-3)


@on_machines(job=JOBS["energy"])
def test_energy(machine, out):
    run = out.job.as_run()
    expect_power(machine, run)
    for domain in POWER_METRICS.keys() - ENERGY_DOMAINS[machine.model_name].keys():
        count = run.count(f"msr/energy-{domain}/")
        assert count["status"] == "unsupported" and "each die" not in count["reason"]


@on_machines(has_power_pmu, perf=PERF)
def test_perf_sees_the_same_power(machine, out):
    assert perf_rates(out.perf)["power/energy-pkg/"] == approx(WATTS["pkg"], rel=CLOSE)


@on_machines(lambda machine: has_power_pmu(machine) and not machine.smt,
             job=pinned("energy -- sleep 2700"))
def test_a_long_run_of_energy_outlasts_the_registers(machine, out):
    """Each register wraps. The platform's 250 W is more than the kernel's own polling can take."""
    assert 2700 * WATTS["pkg"] << ENERGY_UNIT_BITS > 2**32
    expect_power(machine, out.job.as_run())


def about_to_wrap(machine):
    """Leaves the package's register a second of energy short of its end."""
    value = 2**32 - (WATTS["pkg"] << ENERGY_UNIT_BITS)
    octal = "".join(f"\\{byte:03o}" for byte in value.to_bytes(8, "little"))
    register = (AMD_ENERGY if machine.amd else INTEL_ENERGY)["pkg"]
    place = "/dev/cpu/0/msr bs=8 count=1 status=none"
    return f"""
        printf '{octal}' | dd of={place} seek={register} oflag=seek_bytes conv=notrunc
        ({pinned(f"energy -s pmu.msr.via=device -- {SLEEP}")(machine)})
        [ $(dd if={place} skip={register} iflag=skip_bytes | od -A n -t u8) -lt {value} ]"""


@on_machines(job=about_to_wrap)
def test_energy_through_the_device_across_a_wrap(machine, out):
    expect_power(machine, out.job.as_run())


def through_the_module(machine):
    script = pinned(f"energy -s pmu.msr.via=module -- {SLEEP}")(machine)
    return f"taskset -c 0 insmod /modules/perfrig.ko; trap 'rmmod perfrig' EXIT\n{script}"


@on_machines(job=through_the_module)
def test_energy_through_the_module(machine, out):
    expect_power(machine, out.job.as_run())


@on_machines(job=JOBS["membw"])
def test_membw(machine, out):
    run = out.job.as_run()
    wanted = {f"{name}_bandwidth": machine.sockets * socket_bytes(machine, lines) / 1e9
              for name, lines in (("read", READS), ("write", WRITES), ("total", READS + WRITES))}
    if machine.model_name == "zen3":
        wanted |= dict.fromkeys(("read_bandwidth", "write_bandwidth"))
        assert "do not tell reads from writes" in run.count("imc/read_bytes/")["reason"]
    else:
        assert run.value("imc/total_bytes/") == (
            run.value("imc/read_bytes/") + run.value("imc/write_bytes/"))
    assert {name: run.metric(name) for name in wanted} == approx(wanted, rel=CLOSE)
    for interval in first_run(run.document)["intervals"][:2]:
        assert {each["name"]: each["value"] for each in interval["metrics"]} == approx(
            wanted, rel=CLOSE)


@on_machines(lambda machine: machine.sockets == 2 and machine.model_name != "zen3",
             brief=pinned("membw -- true"), job=pinned("membw -s run.per=instance -- sleep 1"))
def test_a_bandwidth_over_a_short_span_is_right_or_withheld(machine, out):
    """The last interval is shorter than it takes to stop the counters. Zen 3's take turns,
    and so do not all run in such a time."""
    wanted = approx(machine.sockets * socket_bytes(machine, READS + WRITES) / 1e9, rel=0.02)
    run = first_run(out.job.as_run().document)
    whole, first, last, brief = (
        named(span["metrics"], "total_bandwidth")["value"]
        for span in (run, *run["intervals"], first_run(out.brief.as_run().document)))
    assert whole == wanted and first == wanted
    assert last in (None, wanted) and brief in (None, wanted)
    assert named(run["intervals"][1]["counts"], "imc/total_bytes/")["value"] > 0


@on_machines(lambda machine: machine.sockets == 2,
             job=pinned(f"membw -s run.per=socket -- {SLEEP}"))
def test_membw_of_each_socket(machine, out):
    run = out.job.as_run()
    assert [run.metric("total_bandwidth", f"socket:{n}") for n in (0, 1)] == approx(
        [socket_bytes(machine, READS + WRITES) / 1e9] * 2, rel=CLOSE)


@on_machines(perf=PERF,
             ours=pinned(lambda machine: f"-e {','.join(first_channel_reads(machine))} -- {SLEEP}"))
def test_a_memory_channel_agrees_with_perf(machine, out):
    run = out.ours.as_run()
    perf = {name: perf_rates(out.perf)[name] for name in first_channel_reads(machine)}
    lines = READS + WRITES * (machine.model_name == "zen3")
    assert sum(perf.values()) == approx(lines if machine.amd else lines / 2**14, rel=CLOSE)
    # Each of AMD's memory controllers is a PMU of one socket. The others span the sockets.
    sockets = 1 if machine.model_name in ("zen4", "zen5") else machine.sockets
    seconds = first_run(run.document)["measured_ns"] / 1e9
    assert {name: run.value(name) / seconds / sockets for name in perf} == approx(perf, rel=CLOSE)


@on_machines(job=JOBS["fleet"])
def test_fleet_serves_the_whole_machine(machine, out):
    assert out.job.status == 0, out.job.err
    served = {(sample.name, sample.labels.get("event")): sample.value
              for family in text_string_to_metric_families(out.job.out)
              for sample in family.samples}
    wanted = {("perfrig_events_total", name):
              sum(replace(machine, unit=cpu.unit).generic_rate(name) for cpu in machine.cpus)
              for name in ("cycles", "instructions", "cache-misses", "branch-misses")}
    for name, lines in (("read", READS), ("write", WRITES)):
        wanted["perfrig_event_bytes_total", f"imc/{name}_bytes/"] = (
            machine.sockets * socket_bytes(machine, lines) * (machine.model_name != "zen3"))
    wanted["perfrig_event_joules_total", "power/energy-pkg/"] = (
        machine.sockets * WATTS["pkg"] * has_power_pmu(machine))
    seconds = served["perfrig_measured_seconds_total", None]
    assert {key: served.get(key, 0) / seconds for key in wanted} == approx(wanted, rel=CLOSE)
