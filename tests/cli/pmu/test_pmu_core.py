"""pmu-core, planned for CPUs that we do not have."""

import json
import platform

import pytest

import sysroots as roots
from rig import write_job
from sysroots import CLASSES, config, counters
from vendor_tables import needs_tables

HARDWARE, CACHE, RAW = 0, 3, 4


def encodings(entries):
    return [(entry["attr"].get("type", 0), config(entry)) for entry in entries]


def leaders(entries):
    return {(entry["pmu"], config(entry)) for entry in entries if entry["leader"]}


@pytest.fixture
def skylake():
    """Skips where vendor names cannot work."""
    machine = roots.skylake()
    listed = json.loads(machine.perfrig("list", "events", "inst_retired.any_p", "--json").stdout)
    reason = listed["events"][0]["reason"]
    if reason and ("need libpfm4" in reason or platform.machine() != "x86_64"):
        pytest.skip(reason)
    return machine


def test_generic_cache_and_raw_events():
    expected = {
        "cycles": (HARDWARE, 0),
        "cpu-cycles": (HARDWARE, 0),
        "instructions": (HARDWARE, 1),
        "branch-misses": (HARDWARE, 5),
        "idle-cycles-backend": (HARDWARE, 8),
        "ref-cycles": (HARDWARE, 9),
        "L1-dcache-load-misses": (CACHE, 0x10000),
        "L1-icache-misses": (CACHE, 0x10001),
        "llc-stores": (CACHE, 0x102),
        "dTLB-prefetch-misses": (CACHE, 0x10203),
        "branch-load-misses": (CACHE, 0x10005),
        "r01c2": (RAW, 0x1C2),
        "cpu/r1a8/": (RAW, 0x1A8),
        "cpu/event=0xa3,umask=4,cmask=4,inv/": (RAW, 0x48004A3),
        "cpu/instructions,cmask=1/": (RAW, 0x10000C0),
        "cpu/cycles/": (HARDWARE, 0),
        "core/branches/": (HARDWARE, 4),
        "mem-loads": (RAW, 0x1CD),
    }
    assert encodings(roots.skylake().plan("-e", ",".join(expected))) == list(expected.values())


def test_a_hybrid_cpu_gets_a_group_on_each_core_pmu():
    machine = roots.alder_lake()
    entries = machine.plan("-e", "{cycles,LLC-loads,r1c2}")
    for pmu, cpus in [("cpu_core", [0, 1, 2, 3]), ("cpu_atom", [4, 5, 6, 7])]:
        own, number = [entry for entry in entries if entry["pmu"] == pmu], machine.types[pmu]
        assert encodings(own) == [
            (HARDWARE, number << 32), (CACHE, number << 32 | 2), (number, 0x1C2)]
        assert [entry["leader"] for entry in own] == [True, False, False]
        assert all(entry["cpus"] == cpus for entry in own)
    atom = machine.types["cpu_atom"]
    assert counters(machine.plan("-e", "cpu_atom/cycles/")) == [("cpu_atom", atom << 32)]


def test_offline_cpus_are_left_out():
    machine = roots.alder_lake(offline=(1, 4, 5, 6, 7))
    entries = machine.plan("-e", "cycles", "-s", "run.target=system")
    assert [(entry["pmu"], entry["cpus"]) for entry in entries] == [("cpu_core", [0, 2, 3])]


def test_an_event_of_one_kind_of_core_says_what_it_leaves_out():
    done = roots.alder_lake().perfrig("plan", "-e", "slots", "--", "true")
    assert "slots leaves out CPUs 4,5,6,7" in done.stderr


def test_arm_names_mean_the_core():
    machine = roots.yitian()
    entries = machine.plan("-e", "cycles,stall,armv8_pmuv3/event=0x11/,r8")
    number = machine.types["armv8_pmuv3_0"]
    assert encodings(entries) == [(HARDWARE, 0), (number, 0x3C), (number, 0x11), (number, 8)]


def test_slots_is_added_to_lead_topdown_events():
    entries = roots.ice_lake_sp().plan("-e", "{%s}" % ",".join(CLASSES))
    assert [config(entry) for entry in entries] == [0x8000, 0x8100, 0x8200, 0x8300, 0x400]
    assert leaders(entries) == {("cpu", 0x400)}


def test_slots_that_the_job_names_moves_to_the_front():
    entries = roots.ice_lake_sp().plan("-e", "{topdown-retiring,slots}")
    assert len(entries) == 2 and leaders(entries) == {("cpu", 0x400)}


def test_only_performance_cores_need_slots():
    entries = roots.alder_lake().plan("-e", "{%s}" % ",".join(CLASSES))
    assert leaders(entries) == {("cpu_core", 0x400), ("cpu_atom", 0xC2)}


@pytest.mark.parametrize(
    "make, fields, leader",
    [
        (roots.sapphire_rapids, "ip, data_src", 0x8203),
        (roots.sapphire_rapids, "ip", 0x1CD),
        (roots.ice_lake_sp, "ip, data_src", 0x1CD),
    ],
)
def test_mem_loads_aux_leads_where_it_is_needed(make, fields, leader):
    job = write_job(
        "[group g]\nevents = cpu/mem-loads,ldlat=30/\nsampling = s\n"
        f"[sampling s]\nperiod = 1000\nprecise = max\nfields = {fields}\n"
    )
    entries = make().plan(job)
    assert leaders(entries) == {("cpu", leader)}
    (sampler,) = [entry for entry in entries if entry["attr"].get("sample_period")]
    assert (config(sampler), config(sampler, "config1")) == (0x1CD, 30)
    assert sampler["attr"]["precise_ip"] == 3


@pytest.mark.parametrize(
    "make, spec, status, words",
    [
        (roots.guest, "cycles", 3, "virtual machine"),
        (roots.guest, "cpu/event=0x3c/", 3, "core PMU is absent"),
        (roots.guest, "r1c2", 3, "core PMU is absent"),
        (roots.guest, "cylces", 2, "did you mean cycles"),
        (roots.skylake, "topdown-retiring", 3, "some Intel CPUs do"),
        (roots.skylake, "cpu_atom/cycles/", 3, "'cpu_atom' is absent"),
        (roots.skylake, "iTLB-stores", 2, "no backend knows"),
        (roots.skylake, "cpu/evnet=1/", 2, "did you mean 'event'"),
        (roots.skylake, "cpu/umask=0x100/", 2, "too large"),
        (roots.skylake, "cpu/cycles,cmask=1/", 2, "takes no terms"),
        (roots.skylake, "r10000000000000000", 2, "64 bits"),
    ],
)
def test_refusals(make, spec, status, words):
    assert words in make().refusal(status, "-e", spec)


def test_vendor_names(skylake):
    """The codes are those of Intel's event list for Skylake."""
    expected = {
        "mem_load_retired.l3_miss": 0x20D1,
        "MEM_LOAD_RETIRED:L3_MISS": 0x20D1,
        "cpu/br_misp_retired.conditional/": 0x1C5,
        "cycle_activity.stalls_total": 0x40004A3,
        "uops_issued.any:c=2": 0x200010E,
    }
    entries = skylake.plan("-e", ",".join(expected))
    assert encodings(entries) == [(RAW, code) for code in expected.values()]
    (entry,) = skylake.plan("-e", "frontend_retired.dsb_miss:u")
    assert (config(entry), config(entry, "config1")) == (0x1C6, 0x11)
    assert entry["attr"]["exclude_kernel"]


@needs_tables
def test_vendor_names_follow_the_sysroots_cpu(skylake):
    zen2 = roots.zen(0x17, 0x31)
    assert encodings(zen2.plan("-e", "retired_instructions")) == [(RAW, 0xC0)]
    assert "another CPU" in skylake.refusal(3, "-e", "retired_instructions")
    assert "another CPU" in zen2.refusal(3, "-e", "mem_load_retired.l3_miss")
    assert "virtual machine" in roots.guest().refusal(3, "-e", "mem_load_retired.l3_miss")
    unknown = roots.Machine(roots.INTEL, 6, 0xFE).pmu("cpu", roots.CORE)
    assert "no table" in unknown.refusal(3, "-e", "mem_load_retired.l3_miss")


@needs_tables
def test_a_misspelt_vendor_name_gets_a_suggestion(skylake):
    assert "mem_load_retired.l3_miss?" in skylake.refusal(2, "-e", "mem_load_retired.l3_mis")
    assert "another CPU" in skylake.refusal(3, "-e", "unc_m_cas_count.rd")


def test_vendor_names_are_listed_with_descriptions(skylake):
    done = skylake.perfrig("list", "events", "d_retired.l3_miss", "--json")
    (event,) = json.loads(done.stdout)["events"]
    assert event["name"] == "mem_load_retired.l3_miss" and event["available"]
    assert "L3" in event["description"]


@needs_tables
def test_libpfm_is_loaded_only_for_a_name_that_the_tables_lack(skylake):
    def loads_it(spec):
        done = skylake.perfrig("plan", "-e", spec, "--", "true", env={"LD_DEBUG": "files"})
        return "libpfm" in done.stderr

    assert loads_it("INST_RETIRED:ANY_P")
    assert not loads_it("cycles,r1c2,cpu/event=1/,mem-loads,task-clock,inst_retired.any_p")
