"""The kernel's own tables, planned for each CPU that they know."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import sysroots as roots
import vendor_tables as tables
from rig import write_job
from sysroots import config
from vendor_tables import machine_of, needs_tables

pytestmark = needs_tables
SYSTEM = ("-s", "run.target=system")
EVENTS_IN_A_JOB = 2000


def planned(machine, *args):
    return json.loads(machine.perfrig("plan", "--json", *args, "--", "true").stdout)


def listed(machine, topic, *args):
    return json.loads(machine.perfrig("list", topic, "--json", *args).stdout)[topic]


@pytest.mark.once
@pytest.mark.parametrize("cpu", tables.cpus())
def test_every_event_resolves_and_every_metric_plans(cpu):
    machine = machine_of(cpu)
    names = sorted({event["EventName"] for event in tables.events(cpu)})
    for first in range(0, len(names), EVENTS_IN_A_JOB):
        part = names[first:first + EVENTS_IN_A_JOB]
        job = write_job("".join(f"[group {name}]\nevents = {name}\n" for name in part))
        assert {entry["name"] for entry in planned(machine, job)["events"]} >= set(part)

    wanted = {re.sub(r"[^\w.]", "_", metric["MetricName"]) for metric in tables.metrics(cpu)}
    metrics = [metric for metric in listed(machine, "metrics", *SYSTEM)
               if re.sub(r"^cpu_[a-z]+\.", "", metric["name"]) in wanted]
    assert len(metrics) >= len(wanted)
    for metric in metrics:
        # The second is an event that HiSilicon's formula names, and no table or driver has.
        assert metric["available"] or re.search("retire latency|^L2I_CACHE:", metric["reason"])
    if usable := [metric["name"] for metric in metrics if metric["available"]]:
        plan = planned(machine, "-M", ",".join(usable), *SYSTEM)
        assert not plan["unsupported"]
        assert {metric["name"] for metric in plan["metrics"]} >= set(usable)


@pytest.mark.parametrize("cpu, spec, words", [
    ("x86/sapphirerapids", "ocr.demand_data_rd.any_response", (0x12A, 0x10001)),
    ("x86/sapphirerapids", "FRONTEND_RETIRED.DSB_MISS", (0x1C6, 0x11)),
    ("x86/sapphirerapids", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32", (0x1CD, 32)),
    ("x86/sapphirerapids", "cpu/UOPS_RETIRED.MS,cmask=1,edge/", (0x10404C2, 8)),
    ("x86/sapphirerapids", "cpu/EXE_ACTIVITY.2_PORTS_UTIL,umask=0xa/", (0xAA6, 0)),
    ("x86/amdzen4", "de_no_dispatch_per_slot.backend_stalls", (0x1_0000_1EA0, 0)),
    ("arm64/arm/neoverse-v1", "STALL_SLOT_BACKEND", (0x3D, 0)),
])
def test_codes_from_the_vendors_manuals(cpu, spec, words):
    (entry,) = machine_of(cpu, uncore=False).plan("-e", spec)
    assert (config(entry), config(entry, "config1")) == words


def test_a_hybrids_kinds_each_get_their_own_code():
    entries = machine_of("x86/alderlake").plan("-e", "mem_load_uops_retired.l2_hit,baclears.any")
    assert roots.counters(entries) == [("cpu_atom", 0x1E6), ("cpu_atom", 0x2D1),
                                       ("cpu_core", 0x160)]


def test_an_uncore_name_covers_every_instance_or_the_one_named():
    machine = roots.sapphire_rapids(named=False)
    assert roots.counters(machine.plan("-e", "UNC_M_CAS_COUNT.RD")) == [
        ("uncore_imc_0", 0xCF05), ("uncore_imc_1", 0xCF05)]
    assert roots.counters(machine.plan("-e", "uncore_imc_1/unc_m_cas_count.rd,umask=1/")) == [
        ("uncore_imc_1", 0x105)]
    assert "'uncore_cha' is absent" in machine.refusal(3, "-e", "UNC_CHA_CLOCKTICKS")


def test_a_unit_of_the_chip_is_known_by_its_identifier():
    machine = machine_of("arm64/arm/neoverse-n1")
    machine.pmu("arm_cmn_0", {"type": "config:0-15", "eventid": "config:16-26"}, cpumask=0,
                identifier="43c02")
    assert roots.counters(machine.plan("-e", "hnf_mc_reqs")) == [("arm_cmn_0", 0xD0005)]
    assert machine.plan("-M", "slc_miss_rate")
    machine.put("sys/bus/event_source/devices/arm_cmn_0/identifier", "99901")
    assert "whose identifier is" in machine.refusal(3, "-e", "hnf_mc_reqs")


def test_each_kind_of_arm_core_has_its_own_table():
    machine = roots.Machine("", 0x41, 0xD05)
    for name, cpus, midr in (("armv8_a55", "0-3", "410fd050"), ("armv8_v1", "4-7", "411fd402")):
        machine.pmu(name, {"event": "config:0-15"}, cpus=cpus)
        machine.put(f"sys/devices/system/cpu/cpu{cpus[0]}/regs/identification/midr_el1",
                    f"0x00000000{midr}")
    assert roots.counters(machine.plan("-e", "STALL_SLOT")) == [("armv8_v1", 0x3F)]
    assert {entry["pmu"] for entry in machine.plan("-M", "bad_speculation")} == {"armv8_v1"}


@pytest.mark.parametrize("revision, has_erratum", [(0, True), (2, True), (3, False)])
def test_a_formula_follows_the_cpus_revision(revision, has_erratum):
    machine = machine_of("arm64/arm/neoverse-n2-v2")
    machine.put("proc/cpuinfo", f"CPU implementer: 0x41\nCPU part: 0xd49\nCPU revision: {revision}")
    (metric,) = [m for m in planned(machine, "-M", "frontend_bound")["metrics"]]
    assert f"if ({int(not has_erratum)} or 1 != 1)" in metric["expr"]


def test_a_name_of_another_cpu_says_which_have_it():
    message = machine_of("x86/skylakex").refusal(3, "-e", "de_no_dispatch_per_slot.backend_stalls")
    assert "another CPU: amdzen4, amdzen5; this is skylakex" in message
    assert "arm/neoverse-v1" in machine_of("x86/amdzen4").refusal(3, "-e", "stall_slot_backend")


def test_a_term_that_the_kernel_lacks_is_never_dropped():
    machine = machine_of("x86/skylakex", uncore=False)
    (machine.root / "sys/bus/event_source/devices/cpu/format/frontend").unlink()
    assert "frontend=0x11, which" in machine.refusal(3, "-e", "FRONTEND_RETIRED.DSB_MISS")


def test_listings_search_names_and_descriptions():
    machine = machine_of("x86/amdzen4")
    assert {"ex_ret_brn_misp", "ex_ret_ind_brch_instr"} & {
        event["name"] for event in listed(machine, "events", "MISPREDICTED")} == {"ex_ret_brn_misp"}
    assert [event["name"] for event in listed(machine, "events", "de_no*backend")] == [
        "de_no_dispatch_per_slot.backend_stalls"]
    (metric,) = listed(machine, "metrics", "retiring_microcode")
    assert metric["groups"] == ["PipelineL2", "retiring_group", "topdown"] and metric["description"]


def group_sizes(machine, *args):
    return Counter(entry["kernel_group"] for entry in machine.plan(*args))


@pytest.mark.parametrize("watchdog, counters", [(True, 5), (False, 6)])
def test_groups_leave_room_for_the_watchdog(watchdog, counters):
    machine = machine_of("x86/amdzen4", watchdog=watchdog)
    assert max(group_sizes(machine, "topdown").values()) == counters
    sizes = group_sizes(machine, "topdown", "-s", "pmu.core.counters=4")
    assert max(sizes.values()) == counters - 2


def test_each_formula_that_fits_a_group_is_in_one():
    plan = planned(machine_of("x86/amdzen4"), "topdown")
    assert {len(metric["groups"]) for metric in plan["metrics"]} == {1}
    assert len({entry["group"] for entry in plan["events"]}) == 3


def test_a_formula_that_sets_the_machine_against_a_command_needs_the_system_as_target():
    machine = machine_of("x86/sapphirerapids")
    assert "run.target=system" in machine.refusal(3, "-M", "C6_Pkg_Residency")
    assert machine.plan("-M", "C6_Pkg_Residency", *SYSTEM)


@pytest.mark.parametrize("cpu", ["x86/skylakex", "x86/sapphirerapids", "x86/alderlake",
                                 "x86/amdzen4", "arm64/arm/neoverse-v1"])
def test_the_ready_jobs_have_their_names_on_every_vendor(cpu):
    machine = machine_of(cpu, uncore=False)
    for job, names in {"topdown": {"retiring", "bad_speculation", "frontend_bound",
                                   "backend_bound"},
                       "flops": {"gflops", "arithmetic_intensity"},
                       "tlb": {"dtlb_walks_pki", "itlb_walks_pki"},
                       "numa": {"remote_dram_share"}}.items():
        assert {metric["name"] for metric in planned(machine, job)["metrics"]} >= names


@pytest.mark.parametrize("job, lack", [("topdown", "top-down tree"), ("flops", "floating-point")])
def test_a_ready_job_says_what_a_cpu_lacks(job, lack):
    refusal = machine_of("arm64/arm/neoverse-n1").refusal(3, job)
    assert re.search(f"neoverse-n1\\) no .*{lack}", refusal)


# By the bits of FP_ARITH_INST_RETIRED's mask in Intel's manual: double and single precision, for
# scalars and then for 128, 256 and 512 bits.
LANES = [1, 1, 2, 4, 4, 8, 8, 16]


@pytest.mark.once
@pytest.mark.parametrize("cpu", [cpu for cpu in tables.cpus() if cpu.startswith("x86")])
def test_own_metrics_count_nothing_twice_and_weigh_each_lane(cpu):
    machine = machine_of(cpu, uncore=False)
    own = [metric["name"] for metric in listed(machine, "metrics") if metric["available"] and (
        metric["name"] == "fp_operations"
        or {"page_walks", "memory_locality"} & set(metric["groups"]))]
    plan = planned(machine, "-M", ",".join(own)) if own else {"events": [], "metrics": []}
    codes = {entry["name"]: (entry["pmu"], config(entry), config(entry, "config1"))
             for entry in plan["events"]}
    assert len(set(codes.values())) == len(codes)
    for metric in plan["metrics"]:
        terms = re.findall(r"(?:(\d+) \* )?(FP_ARITH_INST_RETIRED\.\w+)", metric["expr"])
        weights = [sum(int(weight or 1) for weight, name in terms if codes[name][1] >> 8 + bit & 1)
                   for bit in range(8)]
        assert not terms or weights in (LANES, LANES[:6] + [0, 0])


@pytest.mark.parametrize("cpu", ["x86/skylakex", "x86/cascadelakex"])
def test_a_vendors_metric_gets_the_corrected_code(cpu):
    entries = machine_of(cpu, uncore=False).plan("-M", "tma_info_system_gflops")
    assert {config(entry) for entry in entries} == {0x3C7, 0x4C7, 0x18C7, 0x60C7, 0x80C7}


def test_a_metric_of_another_cpu_says_which_have_it():
    machine = machine_of("x86/amdzen4", uncore=False)
    for name in "tma_backend_bound", "cpu_core.tma_backend_bound", "TopdownL4":
        assert re.search("another CPU: .*sapphirerapids.*; this is amdzen4",
                         machine.refusal(3, "-M", name))
    assert "has no metric" in machine.refusal(2, "-M", "tma_backend_buond")


def test_a_name_in_the_wrong_place_is_pointed_to_the_right_one():
    for cpu in "x86/alderlake", "x86/sapphirerapids":
        machine = machine_of(cpu, uncore=False)
        assert "-M tma_retiring" in machine.refusal(2, "-e", "tma_retiring")
    assert "did you mean tma_info_thread_ipc" in machine.refusal(3, "-M", "ipc")


def test_a_hybrids_section_needs_the_kind_of_core():
    machine, asked = machine_of("x86/alderlake", uncore=False), ("-M", "tma_info_thread_ipc")
    assert "cpu_core.tma_info_thread_ipc" in machine.refusal(
        2, *asked, "-s", "metric.tma_info_thread_ipc.better=higher")
    assert machine.plan(*asked, "-s", "metric.cpu_core.tma_info_thread_ipc.better=higher")


def test_a_plan_refuses_to_drill_in_intervals():
    machine = machine_of("x86/amdzen4", uncore=False)
    settings = ("-s", "run.multiplex=drill", "-s", "run.interval=1s")
    assert "one series of intervals" in machine.refusal(2, "topdown", *settings)
    assert machine.plan("-M", "PipelineL1", *settings)


@pytest.fixture
def own_tables():
    """Skylake-SP with a copy of its tables, which libpfm4 knows too."""
    shutil.copytree(tables.SOURCE / "x86/skylakex", "tb/x86/skylakex")
    shutil.copy(tables.SOURCE / "x86/mapfile.csv", "tb/x86")
    Path("tb/arm64").symlink_to(tables.SOURCE / "arm64")
    return machine_of("x86/skylakex"), ("-s", "pmu.core.tables=tb")


@pytest.mark.parametrize("text", ["", "rubbish\n", "a,b,c,d\n,,,\n", None])
def test_a_damaged_mapfile_is_named(own_tables, text):
    machine, setting = own_tables
    Path("tb/x86/mapfile.csv").unlink()
    if text is not None:
        Path("tb/x86/mapfile.csv").write_text(text)
    message = machine.refusal(3, *setting, "-M", "tma_retiring")
    assert "tb/x86/mapfile.csv" in message and "newer" not in message


@pytest.mark.parametrize("file, name", [("cache", "MEM_LOAD_RETIRED.L3_MISS"),
                                        ("uncore-memory", "UNC_M_CAS_COUNT.RD"),
                                        ("uncore-memory", "UNC_M_RPQ_INSERTS")])
def test_an_entry_that_has_lost_its_code_is_refused(own_tables, file, name):
    (machine, setting), path = own_tables, Path(f"tb/x86/skylakex/{file}.json")
    path.write_text(path.read_text().replace('"EventCode"', '"PublicDescription"'))
    assert "it has no code" in machine.refusal(3, *setting, "-e", name)
    assert machine.plan(*setting, "-e", "CPU_CLK_UNHALTED.REF_TSC,UNC_CHA_CLOCKTICKS")


def test_libpfm_does_not_stand_in_for_a_damaged_file(own_tables):
    machine, setting = own_tables
    Path("tb/x86/skylakex/cache.json").write_text("[{")
    assert "cache.json" in machine.refusal(3, *setting, "-e", "MEM_LOAD_RETIRED.L3_MISS")
    assert machine.plan(*setting, "-e", "BR_INST_RETIRED.ALL_BRANCHES")
