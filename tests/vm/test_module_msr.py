"""perfrig_msr on its own, seen through sysfs, perf_event_open and perf stat."""

import pytest

from harness.pc import AS_USER, PMUS, WITH_CAP_PERFMON, msr, play, set_online


def test_lists_only_what_counts_here(pc):
    """QEMU answers 0 for APERF, RAPL and the rest."""
    pc.load("msr_allow=0x402:32,0xC0000103")
    assert pc.run(f"cat {PMUS}/perfrig_msr/allowed").splitlines() == [
        "0x10 64", "0x34 32", "0x402 32", "0xc0000103 64"]
    assert pc.files(f"{PMUS}/perfrig_msr/events") == {"tsc": "addr=0x10", "smi": "addr=0x34"}
    assert pc.files(f"{PMUS}/perfrig_msr/format") == {
        "addr": "config:0-31", "width": "config:32-38"}


def test_tsc_agrees_with_the_kernels_pmu(pc):
    pc.load()
    # In a group the kernel starts and stops members in order, so ours lies between the others.
    before, ours, after = (value for value, _ in pc.perf_stat(
        ["{msr/tsc/,perfrig_msr/tsc/,msr/tsc/}"], "sleep 1", "-C 0"))
    assert ours == pytest.approx((before + after) / 2, rel=0.2)


def test_folds_wraps_at_the_listed_width(pc):
    pc.load("msr_allow=0x402:32")
    counts = pc.perf_stat(["perfrig_msr/addr=0x402/"], play(6, 200, msr(32, 1_500_000_000)))
    assert counts == [(9_000_000_000, "")]


def test_width_term_narrows_a_register(pc):
    pc.load("msr_allow=0x402")
    counts = pc.perf_stat(["perfrig_msr/addr=0x402/", "perfrig_msr/addr=0x402,width=40/"],
                          play(1, 0, msr(64, 2**48 + 5)))
    assert counts == [(2**48 + 5, ""), (5, "")]


def test_follows_children_that_have_dropped_their_privileges(pc):
    pc.load("msr_allow=0x402:32")
    pc.write("tree.sh", f"""
        {AS_USER} sh -c '/bin/true; /bin/true'
        {play(1, 0, msr(32, 700), cpu=0)}
        {play(1, 0, msr(32, 42), cpu=1)}""")
    assert pc.perf_stat(["perfrig_msr/addr=0x402/"], "sh -e tree.sh", "") == [(742, "")]


def test_refuses_what_is_not_listed(pc):
    pc.load("msr_allow=0x402:32")
    assert pc.try_open("perfrig_msr", 0x402) == "ok"
    assert pc.try_open("perfrig_msr", 32 << 32 | 0x402, cpu=-1) == "ok"
    for config in (0, 0x403, 0xc0000082, 33 << 32 | 0x402, 1 << 39 | 0x402):
        assert pc.try_open("perfrig_msr", config) == "EINVAL", hex(config)
    assert pc.try_open("perfrig_msr", 0x402, option="sample") == "EINVAL"
    assert pc.try_open("perfrig_msr", 0x402, option="exclude") == "EINVAL"


def test_needs_cap_perfmon_at_any_paranoid_level(pc):
    pc.load()
    pc.run("echo -1 > /proc/sys/kernel/perf_event_paranoid")
    assert pc.try_open("msr", 0, cpu=-1, runner=AS_USER) == "ok"
    assert pc.try_open("perfrig_msr", 0x10, cpu=-1, runner=AS_USER) == "EACCES"
    assert pc.try_open("perfrig_msr", 0x10, cpu=-1, runner=f"{AS_USER} {WITH_CAP_PERFMON}") == "ok"


def test_energy_is_in_joules(pc):
    pc.load_with_rapl()
    events = pc.files(f"{PMUS}/perfrig_msr/events")
    assert float(events["energy-pkg.scale"]) == 2**-14
    assert float(events["energy-ram.scale"]) == 2**-14
    assert "energy-gpu" not in events
    assert events["energy-pkg.per-pkg"] == "1"
    counts = pc.perf_stat(["perfrig_msr/energy-pkg/"], play(1, 0, msr(32, 3 << 14)), "-C 0")
    assert counts == [(3.0, "Joules")]


def test_an_msr_that_faults_is_refused(pc):
    assert pc.attempt("insmod /modules/perfrig-fake-cpu.ko msr_allow=0xdead").status
    assert "this CPU has no MSR 0xdead" in pc.run("dmesg")

    pc.run("taskset -c 0 insmod /modules/perfrig-fake-cpu.ko msr_allow=0xbad1")
    answers = [pc.try_open("perfrig_msr", 0xbad1, cpu) for cpu in (0, 1, -1)]
    assert answers == ["ok", "EIO", "EIO"]


def test_survives_its_cpu_going_offline(pc):
    pc.load("msr_allow=0x402:32")
    pc.write("unplug.sh", f"""
        {play(1, 0, msr(32, 600), cpu=1)}
        {set_online(1, False)}
        {play(1, 300, msr(32, 40), cpu=0)}
        {set_online(1, True)}""")
    assert pc.perf_stat(["perfrig_msr/addr=0x402/"], "sh -e unplug.sh") == [(640, "")]
