"""perfrig_imc on its own, seen through sysfs, perf_event_open and perf stat."""

import pytest

from harness.pc import ALDER_LAKE, MIB_PER_LINE, PMUS, SKYLAKE, TIGER_LAKE_U, mmio, play, set_online

TWO_CONTROLLERS = ["perfrig_imc_0", "perfrig_imc_1"]


def test_publishes_format_events_and_cpumask(pc):
    pc.load(bridge=SKYLAKE)
    assert pc.pmus("perfrig_imc") == ["perfrig_imc"]
    assert pc.run(f"cat {PMUS}/perfrig_imc/cpumask") == "0"
    assert pc.files(f"{PMUS}/perfrig_imc/format") == {"event": "config:0-7", "umask": "config:8-15"}
    events = pc.files(f"{PMUS}/perfrig_imc/events")
    assert len(events) == 5 * 3
    assert events["data_writes"] == "event=0xff,umask=0x11"
    assert float(events["data_writes.scale"]) == MIB_PER_LINE
    assert events["data_writes.unit"] == "MiB"


def test_folds_wraps_in_either_encoding(pc):
    """Four wraps, and nobody reads: lost ones would leave 820,130,816."""
    pc.load(bridge=SKYLAKE)
    counts = pc.perf_stat(
        ["perfrig_imc/event=1/", "perfrig_imc/event=0xff,umask=0x10/", "perfrig_imc/data_reads/"],
        play(12, 200, mmio(0x5050, 32, 1_500_000_000)))
    assert counts == [(18_000_000_000, ""), (18_000_000_000, ""), (1_098_632.81, "MiB")]


def test_a_legacy_code_has_the_width_of_its_counter(pc):
    """The readings for which the kernel's driver once gave 1,125,899,906,621,494.75 MiB."""
    pc.load(bridge=SKYLAKE)
    pc.run(f"devmem {pc.registers + 0x5054:#x} 32 0xF0000000")
    counts = pc.perf_stat(["perfrig_imc/event=2/", "perfrig_imc/data_writes/"],
                          f"devmem {pc.registers + 0x5054:#x} 32 0x180DB000")
    assert counts == [(671_985_664, ""), (41_014.75, "MiB")]


def test_each_32_bit_counter_has_its_own_register(pc):
    pc.load("imc_layout=snb")
    offsets = [0x5050, 0x5054, 0x5040, 0x5044, 0x5048]
    events = [f"perfrig_imc/event={code}/" for code in range(1, 6)]
    events += [f"perfrig_imc/config={0x10ff + (index << 8):#x}/" for index in range(5)]
    counts = pc.perf_stat(events, play(1, 0, *(mmio(offset, 32, offset) for offset in offsets)))
    assert [value for value, _ in counts] == offsets * 2


@pytest.mark.parametrize("bridge, total", [(TIGER_LAKE_U, 0x5040), (ALDER_LAKE, 0xd840)],
                         ids=["tgl", "adl"])
def test_two_64_bit_controllers(pc, bridge, total):
    pc.load(bridge=bridge)
    assert pc.pmus("perfrig_imc") == TWO_CONTROLLERS
    offsets = [base + delta for base in (total, total + 0x10000) for delta in (0, 0x18, 0x60)]
    steps = [2**40 + offset for offset in offsets]
    events = [f"{pmu}/config={config}/" for pmu in TWO_CONTROLLERS
              for config in ("0x10ff", "0x20ff", "0x30ff")]
    events += ["perfrig_imc_0/event=1/", "perfrig_imc_1/event=2/"]
    counts = pc.perf_stat(
        events, play(1, 0, *(mmio(offset, 64, step) for offset, step in zip(offsets, steps))))
    assert [value for value, _ in counts] == [*steps, steps[1], steps[5]]


def test_refuses_what_it_cannot_count(pc):
    pc.load(bridge=SKYLAKE)
    assert pc.try_open("perfrig_imc", 1) == "ok"
    for config in (0, 6, 0xff, 0x15ff, 0x20ff, 0x101, 1 << 32 | 1):
        assert pc.try_open("perfrig_imc", config) == "EINVAL", hex(config)
    assert pc.try_open("perfrig_imc", 1, cpu=-1) == "EINVAL"
    assert pc.try_open("perfrig_imc", 1, option="sample") == "EINVAL"
    assert pc.try_open("perfrig_imc", 1, option="exclude") == "EINVAL"


def test_keeps_counting_when_its_cpu_goes_offline(pc):
    pc.require_unpluggable_cpu0()
    pc.load(bridge=SKYLAKE)
    pc.run(f"insmod /modules/migration_gap.ko address={pc.registers + 0x5050:#x}")
    pc.write("unplug.sh", f"""
        {play(1, 0, mmio(0x5050, 32, 20), cpu=1)}
        echo 300 > /sys/module/migration_gap/parameters/step
        {set_online(0, False)}
        {play(4, 200, mmio(0x5050, 32, 1_500_000_000), cpu=1)}
        {set_online(0, True)}""")
    counts = pc.perf_stat(["perfrig_imc/event=1/"], "sh -e unplug.sh")
    assert counts == [(6_000_000_320, "")], "before, between the two CPUs, and after"
    assert pc.run(f"cat {PMUS}/perfrig_imc/cpumask") == "1"
