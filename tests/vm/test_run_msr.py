"""perfrig's msr backend on a played register, through our module and through /dev/cpu."""

import pytest

from harness.pc import AS_USER, msr, play, set_online

PLAYED = "msr/addr=0x402,width=32/"


@pytest.mark.parametrize("via", ["module", "device"])
def test_wraps_on_each_cpu(pc, via):
    pc.load("msr_allow=0x402")
    command = (f"{play(6, 200, msr(32, 1_500_000_000), cpu=0)}; "
               f"{play(1, 0, msr(32, 77), cpu=1)}")
    run = pc.perfrig(f"-s pmu.msr.via={via} -s run.target=system -s run.per=cpu -e {PLAYED} "
                     f"-- sh -ec '{command}'", runner="taskset -c 0")
    assert [run.value(PLAYED, scope) for scope in ("cpu:0", "cpu:1")] == [9_000_000_000, 77]


def test_prefers_the_kernel_then_the_module_then_the_device(pc):
    pc.load("msr_allow=0x402")
    plan = pc.run(f"perfrig plan -e msr/tsc/,{PLAYED},msr/addr=0x403/ -- true")
    ways = [plan.index(way) for way in ("kernel's msr PMU", "kernel module", "/dev/cpu/N/msr")]
    assert ways == sorted(ways)


def test_a_register_that_only_reads_zero_is_not_a_count_of_zero(pc):
    run = pc.perfrig("-e msr/energy-pkg/ -- true", status=3)
    assert "reads 0" in run.messages


def test_energy_is_read_once_a_package(pc):
    pc.load_with_rapl()
    on_both_cpus = "; ".join(play(1, 0, msr(32, 3 << 14), cpu=cpu) for cpu in (0, 1))
    run = pc.perfrig(f"energy -- sh -ec '{on_both_cpus}'")
    assert run.value("msr/energy-pkg/") == 3
    assert run.count("msr/energy-pkg/")["unit"] == "Joules"
    run.expect_per_second("package_power", "msr/energy-pkg/", 3)
    assert run.count("msr/energy-gpu/")["status"] == "unsupported"


def test_a_member_under_a_sampling_leader_on_a_backward_ring(pc):
    """The ring keeps the end of the run: it shows each late step, and has lost the early one."""
    pc.load("msr_allow=0x402")
    pc.write("steps.sh", f"""
        {play(1, 0, msr(32, 1))}
        taskset -c 0 touch-pages 2000
        {play(1, 0, msr(32, 3_000_000_000))}
        {play(1, 0, msr(32, 3_000_000_000))}
        taskset -c 0 true""")
    job = f"""
        [run]
        target = system
        cpus = 0
        [group hot]
        events = page-faults, {PLAYED}
        sampling = recorder
        [sampling recorder]
        period = 1
        mode = overwrite
        buffer = 64K
        """
    pc.perfrig("-o jsonl:samples.jsonl -- sh -e steps.sh", job, runner="taskset -c 1")
    leader, member = pc.plan("job.ini -- true")[:2]
    assert leader["attr"]["write_backward"]
    assert member["pmu"] == "perfrig_msr" and not member["attr"].get("write_backward")

    samples = pc.records("samples.jsonl", "sample")
    times = [sample["time_ns"] for sample in samples]
    assert times == sorted(times)
    assert "values" not in samples[0]
    assert sum(sample["values"][PLAYED] for sample in samples[1:]) == 6_000_000_000


def test_an_unlisted_register_is_refused(pc):
    pc.load("msr_allow=0x402")
    run = pc.perfrig("-s pmu.msr.via=module -e msr/addr=0x403/ -- true", status=3)
    assert "0x403 is not on the list" in run.messages and "msr_allow" in run.messages


@pytest.mark.parametrize("via, cause", [("module", "CAP_PERFMON"), ("device", "needs root")])
def test_an_unprivileged_caller_is_refused(pc, via, cause):
    pc.load("msr_allow=0x402")
    pc.run("echo -1 > /proc/sys/kernel/perf_event_paranoid")
    run = pc.perfrig(f"-s pmu.msr.via={via} -e {PLAYED} -- true", status=3, runner=AS_USER)
    assert cause in run.messages


@pytest.mark.parametrize("via", ["module", "device"])
def test_a_cpu_goes_offline_mid_run(pc, via):
    pc.load("msr_allow=0x402")
    # The device can only be polled: the pauses let a reading see the step before the CPU goes.
    pc.write("unplug.sh", f"""
        {play(1, 600, msr(32, 600), cpu=1)}
        sleep 0.6
        {set_online(1, False)}
        {play(1, 300, msr(32, 40), cpu=0)}""")
    arguments = f"-s pmu.msr.via={via} -s run.target=system -e '{{cpu-clock,{PLAYED}}}'"
    run = pc.perfrig(f"{arguments} -- sh -e unplug.sh", runner="taskset -c 0")
    assert run.value(PLAYED) == 640
    assert run.value("cpu-clock") > 2 * 1.2e9

    # It is still offline when the next run starts.
    assert pc.perfrig(f"{arguments} -- {play(1, 0, msr(32, 5))}").value(PLAYED) == 5


def test_a_cpu_that_comes_back_is_named_as_missing(pc):
    """The kernel does not restart the events of a CPU that has been offline."""
    pc.load("msr_allow=0x402")
    command = f"{set_online(1, False)}; {set_online(1, True)}; sleep 0.5"
    run = pc.perfrig(f"-s run.target=system -e {PLAYED} -- sh -ec '{command}'")
    assert "CPU 1 went offline" in run.messages
