"""The imc backend on played memory controllers, through our module and the kernel's driver."""

import time

from harness.pc import ALDER_LAKE, PERF_STAT, PMUS, SKYLAKE, mmio, play, set_online
from rig import first_run

LINE = 64
READS, WRITES, TOTAL = (f"imc/{name}_bytes/" for name in ("read", "write", "total"))
EVENTS = f"-e {READS},{WRITES},{TOTAL}"
TWELVE_STEPS = mmio(0x5050, 32, 1_500_000_000), mmio(0x5054, 32, 7)


def traffic(run, scope="total"):
    return [run.value(name, scope) for name in (READS, WRITES, TOTAL)]


def in_bytes(reads, writes):
    return [reads * LINE, writes * LINE, (reads + writes) * LINE]


def check_twelve_steps(pc, command):
    """Three runs watch the one performance, each with events of its own: one has no interval, one
    a short one, and one an interval longer than a wrap."""
    for interval in ("4s", "500ms"):
        command = (f"perfrig run {EVENTS} -s run.interval={interval} -o json:{interval}.json "
                   f"-o jsonl:{interval}.jsonl -- {command}")
    # On the player's CPU, no run can be starved by the host while the player goes on.
    runs = [pc.perfrig(f"{EVENTS} -- {command}", runner="taskset -c 0"),
            pc.results("4s.json"), pc.results("500ms.json")]
    for run in runs:
        assert traffic(run) == in_bytes(18_000_000_000, 84)
        assert run.count(READS)["unit"] == "bytes"

    parts = [count["value"] for interval in pc.records("500ms.jsonl", "interval")
             for count in interval["counts"] if count["name"] == READS]
    assert len(parts) > 1
    assert sum(parts) == 18_000_000_000 * LINE
    return runs[0]


def test_wraps_through_the_module_and_perf_agrees(pc):
    pc.load(bridge=SKYLAKE)
    run = check_twelve_steps(
        pc, f"{PERF_STAT} -a -e perfrig_imc/event=1/ -- {play(12, 200, *TWELVE_STEPS)}")
    assert pc.last_perf_stat() == [(run.value(READS) // LINE, "")]
    assert "machine-wide" in run.messages


def test_wraps_through_the_kernels_driver(pc):
    """That driver folds every 5 s, in which the counter wraps three times here."""
    pc.load_kernel_uncore()
    assert [event["pmu"] for event in pc.plan(f"-e {READS}")] == ["uncore_imc"]
    check_twelve_steps(pc, play(12, 550, *TWELVE_STEPS))


def test_a_driver_that_returns_the_huge_value_is_corrected(pc):
    """Our 64-bit layout, on a register that wraps at 32 bits and under the name uncore_imc, has
    the fault that the kernel's driver once had."""
    pc.load("imc_layout=tgl")
    pc.write("faulty.sh", f"""
        mount -t tmpfs none {PMUS}
        ln -s /sys/devices/perfrig_imc_0 {PMUS}/uncore_imc
        devmem {pc.registers + 0x5058:#x} 64 0xF0000000
        exec "$@" """)
    run = pc.perfrig(
        f"-e {READS} -- {PERF_STAT} -a -e uncore_imc/data_reads/ -- "
        f"devmem {pc.registers + 0x5058:#x} 32 0x180DB000", runner="unshare -m sh -e faulty.sh")
    assert pc.last_perf_stat() == [(1_125_899_906_621_494.75, "MiB")]
    assert run.value(READS) == 41_014.75 * 2**20


def test_two_drivers_of_one_controller_are_not_added(pc):
    pc.load_kernel_uncore()
    pc.load()
    for via, pmu in (("auto", "uncore_imc"), ("module", "perfrig_imc")):
        arguments = f"-s pmu.imc.via={via} {EVENTS} -- {play(1, 0, *TWELVE_STEPS)}"
        assert {event["pmu"] for event in pc.plan(arguments)} == {pmu}
        assert traffic(pc.perfrig(arguments)) == in_bytes(1_500_000_000, 7)


def test_two_64_bit_controllers(pc):
    pc.load(bridge=ALDER_LAKE)
    command = play(1, 0, mmio(0xd858, 64, 2**40 + 1), mmio(0xd8a0, 64, 20),
                   mmio(0x1d858, 64, 2**33), mmio(0x1d8a0, 64, 300), mmio(0xd840, 64, 4000))
    for per, scopes in {
        "total": {"total": in_bytes(2**40 + 1 + 2**33, 320)},
        "socket": {"socket:0": in_bytes(2**40 + 1 + 2**33, 320)},
        "instance": {"instance:perfrig_imc_0": in_bytes(2**40 + 1, 20),
                     "instance:perfrig_imc_1": in_bytes(2**33, 300)},
    }.items():
        run = pc.perfrig(f"{EVENTS} -s run.per={per} -- {command}")
        assert {scope: traffic(run, scope) for scope in scopes} == scopes


def test_the_membw_job(pc):
    pc.load(bridge=SKYLAKE)
    start = time.monotonic()
    run = pc.perfrig(f"membw -- {play(2, 200, *TWELVE_STEPS)}")
    assert traffic(run) == in_bytes(3_000_000_000, 14)
    # 192 GB, in at least the player's pauses and at most the whole test.
    assert 0.4 < first_run(run.document)["measured_ns"] / 1e9 < time.monotonic() - start
    run.expect_per_second("read_bandwidth", READS, 192)


def test_without_a_driver_it_says_what_to_load(pc):
    assert "load perfrig's module" in pc.perfrig(f"-e {READS} -- true", status=3).messages


def test_the_reading_cpu_goes_offline_mid_run(pc):
    pc.require_unpluggable_cpu0()
    pc.load(bridge=SKYLAKE)
    steps = play(3, 200, *TWELVE_STEPS, cpu=1)
    run = pc.perfrig(
        f"-e '{{{READS},{WRITES}}},{TOTAL}' -- sh -ec '{steps}; {set_online(0, False)}; {steps}'")
    assert traffic(run) == in_bytes(9_000_000_000, 42)
