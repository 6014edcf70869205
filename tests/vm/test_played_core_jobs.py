"""The ready jobs that count with the core's PMU, on each kind of core of each played machine."""

from pytest import approx

from harness.guest import perfrig_script
from harness.jobs import CLOSE, CLOSE_IF_MULTIPLEXED, GATE, JOBS, SPIN, SPIN_SECONDS, pinned
from harness.machines import ATOM_TOPDOWN, TOPDOWN
from harness.pc import AS_USER
from harness.perf import perf_rates, perf_stat
from harness.played import on_machines, without_smt
from harness.rates import USER_SHARE
from rig import named

CACHE_GROUPS = {"cache-references": "cache", "cache-misses": "cache", "L1-dcache-loads": "level1",
                "L1-dcache-load-misses": "level1", "LLC-loads": "last_level",
                "LLC-load-misses": "last_level", "dTLB-loads": "tlb", "dTLB-load-misses": "tlb"}
CLASSES = {"retiring": "retiring", "bad_speculation": "bad-spec", "frontend_bound": "fe-bound",
           "backend_bound": "be-bound"}
CLASS_EVENTS = ",".join(f"topdown-{name}" for name in CLASSES.values())


def has_slots(machine):
    return not machine.amd and machine.model_name != "skylake-sp"


def is_skylake(machine):
    return machine.model_name == "skylake-sp"


def expect_rates(machine, run, *names):
    assert {name: run.rate(name) for name in names} == approx(
        {name: machine.generic_rate(name) for name in names}, rel=CLOSE)


def ratio(machine, numerator, denominator):
    return machine.generic_rate(numerator) / machine.generic_rate(denominator)


@on_machines(facts="cat /proc/sys/kernel/nmi_watchdog /sys/devices/system/cpu/smt/active; nproc")
def test_the_guest_is_the_machine_that_it_should_be(machine, out):
    assert list(map(int, out.facts.out.split())) == [1, machine.smt, len(machine.cpus)]


@on_machines(each_kind=True, job=JOBS["quickstart"])
def test_quickstart(machine, out):
    run = out.job.as_run()
    expect_rates(machine, run, "cycles", "instructions", "branches", "branch-misses")
    assert run.metric("ipc") == approx(ratio(machine, "instructions", "cycles"), rel=1e-4)


@on_machines(each_kind=True, job=JOBS["ipc"])
def test_ipc(machine, out):
    run, cycles = out.job.as_run(), machine.generic_rate("cycles")
    expect_rates(machine, run, "cycles", "instructions")
    assert run.value("cycles") == approx(cycles * SPIN_SECONDS, rel=0.06)
    assert run.metric("ipc") == approx(ratio(machine, "instructions", "cycles"), rel=1e-4)
    assert run.metric("ghz") == approx(cycles / 1e9, rel=CLOSE)


@on_machines(without_smt, job=pinned(f"ipc -- {SPIN}", runner=AS_USER))
def test_an_ordinary_user_counts_user_mode(machine, out):
    run = out.job.as_run()
    assert run.count("instructions")["event"] == "instructions:u"
    assert run.rate("instructions") == approx(
        USER_SHARE * machine.generic_rate("instructions"), rel=CLOSE)
    assert run.metric("ghz") is None, "user mode's cycles over all of the time are too few"


@on_machines(each_kind=True, job=JOBS["branches"])
def test_branches(machine, out):
    run = out.job.as_run()
    expect_rates(machine, run, "branches", "branch-misses", "instructions")
    assert run.metric("branch_miss_rate") == approx(
        100 * ratio(machine, "branch-misses", "branches"), rel=1e-3)
    assert run.metric("branch_mpki") == approx(
        1000 * ratio(machine, "branch-misses", "instructions"), rel=1e-3)


@on_machines(each_kind=True, job=JOBS["cache"],
             perf=perf_stat(("cycles", "instructions", "branches", "branch-misses", *CACHE_GROUPS),
                            "spin 120"))  # perf's many groups each need enough turns
def test_cache_agrees_with_perf(machine, out):
    run, perf = out.job.as_run(), perf_rates(out.perf)
    known = ("cycles", "instructions", "branches", "branch-misses", *list(CACHE_GROUPS)[:3])
    assert {name: perf[name] for name in known} == approx(
        {name: machine.generic_rate(name) for name in known}, rel=CLOSE_IF_MULTIPLEXED)

    # The driver chooses the other events' codes, and has none for some.
    for name, group in CACHE_GROUPS.items():
        if name in perf:
            assert run.of_group(group).rate(name) == approx(perf[name], rel=CLOSE_IF_MULTIPLEXED)
        else:
            assert run.of_group(group).count(name)["value"] is None, name
    for metric, misses, accesses in (("cache_miss_rate", "cache-misses", "cache-references"),
                                     ("l1_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads"),
                                     ("llc_miss_rate", "LLC-load-misses", "LLC-loads"),
                                     ("dtlb_miss_rate", "dTLB-load-misses", "L1-dcache-loads")):
        wanted = 100 * perf[misses] / perf[accesses] if misses in perf else None
        assert run.metric(metric) == approx(wanted, rel=CLOSE_IF_MULTIPLEXED), metric


def topdown_events(machine):
    names = ["slots"] * (machine.unit == "core") + [f"topdown-{name}" for name in CLASSES.values()]
    return ["{" + ",".join(f"{machine.pmu}/{name}/" for name in names) + "}"]


def slots_of(machine):
    """Each class's slots in a second. An E-core has an event for each."""
    if machine.unit == "atom":
        return dict(zip(CLASSES, ATOM_TOPDOWN.values()))
    return {metric: machine.rate("TOPDOWN.SLOTS") * TOPDOWN[name] / 255
            for metric, name in CLASSES.items()}


def expect_shares(machine, run, scope):
    slots = slots_of(machine)
    assert {metric: run.metric(metric, scope) for metric in slots} == approx(
        {metric: 100 * count / sum(slots.values()) for metric, count in slots.items()}, rel=1e-3)


@on_machines(has_slots, each_kind=True, perf=perf_stat(topdown_events, SPIN),
             job=pinned(lambda machine: f"-e '{{{CLASS_EVENTS}}}' -- {SPIN}"))
def test_topdown_events(machine, out):
    run, perf = out.job.as_run(), perf_rates(out.perf)
    slots = slots_of(machine)
    for metric, name in CLASSES.items():
        assert run.rate(f"topdown-{name}") == approx(slots[metric], rel=CLOSE)
        by_perf = perf[f"topdown-{name}" if machine.hybrid else f"cpu/topdown-{name}/"]
        assert by_perf == approx(slots[metric], rel=CLOSE)


@on_machines(lambda machine: machine.name == "ice-lake-sp",
             mixed=pinned(f"-e '{{topdown-retiring:u,topdown-be-bound:k}}' -- {SPIN}"),
             led=pinned(f"-e '{{slots,topdown-retiring:u}}' -- {SPIN}"),
             alike=pinned(f"-e '{{slots:u,topdown-retiring:u,cycles:k}}' -- {SPIN}"))
def test_topdown_events_count_in_the_modes_of_their_slots(machine, out):
    for refused in (out.mixed, out.led):
        assert "same modifiers" in refused.as_run(3).messages
    assert out.alike.as_run().rate("topdown-retiring:u") == approx(
        USER_SHARE * slots_of(machine)["retiring"], rel=CLOSE)


def on_both_kinds(arguments):
    """The command spins for 200 ms on a P-core, and then as long on an E-core."""
    return lambda machine: perfrig_script(
        f"{arguments} -- sh -c '{'; '.join(f'{kind.pinned} spin 200' for kind in machine.kinds)}'")


@on_machines(lambda machine: machine.hybrid, job=on_both_kinds("topdown"))
def test_topdown_keeps_the_kinds_of_core_apart(machine, out):
    run = out.job.as_run()
    for kind in machine.kinds:
        expect_shares(kind, run, kind.scope)
    assert [run.metric(metric) for metric in CLASSES] == [None] * 4


@on_machines(lambda machine: machine.hybrid, job=on_both_kinds("-e cycles,L1-dcache-load-misses"))
def test_an_event_that_e_cores_lack_is_counted_on_p_cores(machine, out):
    run = out.job.as_run()
    p_cycles, e_cycles = (run.value("cycles", kind.scope) for kind in machine.kinds)
    misses = run.value("L1-dcache-load-misses", machine.scope)
    # The driver's choice for this event.
    assert misses / p_cycles == approx(
        machine.rate("L2_RQSTS.ALL_DEMAND_DATA_RD") / machine.generic_rate("cycles"), rel=CLOSE)
    assert run.value("cycles") == p_cycles + e_cycles
    atom = machine.kinds[1]
    assert run.rate("cycles", atom.scope) == approx(atom.generic_rate("cycles"), rel=CLOSE)
    assert run.count("L1-dcache-load-misses")["value"] is None
    assert f"leaves out cpu_atom (CPUs {len(machine.cpus) - 1})" in run.messages


FIVE_AT_ONCE = ("-e '{topdown-total-slots,topdown-slots-issued,topdown-slots-retired,"
                f"topdown-fetch-bubbles,topdown-recovery-bubbles}}' -- {SPIN}")
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"


@on_machines(lambda machine: machine.name == "skylake-sp-smt", on=pinned(FIVE_AT_ONCE),
             off=pinned(FIVE_AT_ONCE,
                        before=f"echo 0 > {WATCHDOG}; trap 'echo 1 > {WATCHDOG}' EXIT"))
def test_a_group_that_the_watchdog_keeps_out_is_told_so_once(machine, out):
    errors = [line for line in out.on.as_run(3).messages.splitlines() if line.startswith("perfrig")]
    assert len(errors) == 1 and "NMI watchdog" in errors[0]
    run = out.off.as_run()
    assert run.count("topdown-slots-issued")["status"] == "counted"
    assert run.rate("topdown-slots-issued") == approx(machine.rate("UOPS_ISSUED.ANY"), rel=CLOSE)


def expect_lacking(out, event):
    """The job names the event once, and the kernel indeed has none such."""
    (error,) = [line for line in out.job.as_run(3).messages.splitlines()
                if line.startswith("perfrig")]
    assert event in error and "has no such event" in error
    assert "cpu-cycles" in out.events.out and event not in out.events.out


EVENTS = "ls /sys/bus/event_source/devices/cpu*/events"


@on_machines(is_skylake, job=JOBS["topdown-legacy"],
             perf=perf_stat(("topdown-total-slots", "topdown-recovery-bubbles"), SPIN))
def test_topdown_legacy_runs_beside_the_watchdog(machine, out):
    """Intel's formulas: four slots a cycle, which the threads of a core share."""
    run, perf = out.job.as_run(), perf_rates(out.perf)
    suffix, width = ("_ANY", 2) if machine.smt else ("", 4)
    slots = width * machine.rate(f"CPU_CLK_UNHALTED.THREAD{suffix}")
    recovery = width * machine.rate(f"INT_MISC.RECOVERY_CYCLES{suffix}")
    retired = machine.rate("UOPS_RETIRED.RETIRE_SLOTS")
    wanted = {"retiring": retired, "frontend_bound": machine.rate("IDQ_UOPS_NOT_DELIVERED.CORE"),
              "bad_speculation": machine.rate("UOPS_ISSUED.ANY") - retired + recovery}
    wanted["backend_bound"] = slots - sum(wanted.values())
    assert {name: run.metric(name) for name in wanted} == approx(
        {name: 100 * share / slots for name, share in wanted.items()}, rel=CLOSE)
    assert list(perf.values()) == approx([slots, recovery], rel=CLOSE)


@on_machines(lambda machine: not is_skylake(machine), job=JOBS["topdown-legacy"], events=EVENTS)
def test_topdown_legacy_names_what_the_cpu_lacks(machine, out):
    expect_lacking(out, "topdown-total-slots")


@on_machines(job=JOBS["ci-regression"])
def test_ci_regression_counts_instructions_on_the_pmu(machine, out):
    run = out.job.as_run(1)
    assert run.rate("instructions") == approx(
        USER_SHARE * machine.generic_rate("instructions"), rel=0.02)
    verdicts = {check["name"]: check["verdict"] for check in run.document["checks"]}
    assert verdicts["instructions"] == "fail"


@on_machines(lambda machine: machine.name == "zen4", job=pinned(GATE))
def test_ci_regression_finds_the_cause_by_sampling_instructions(machine, out):
    check = named(out.job.as_run(1).document["checks"], "instructions")
    assert check["causes_event"].startswith("instructions"), check
    assert check["causes"][0]["library"] == "spin" and check["causes"][0]["ci_low"] > 0, check
