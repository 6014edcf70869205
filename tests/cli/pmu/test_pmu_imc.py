"""pmu-imc: the same three events on every family of memory controller."""

import pytest

import sysroots as roots
from sysroots import AMD, INTEL, Machine, config, counters


def numbered(name, *numbers):
    return [f"{name}_{number}" for number in numbers]


def imc(*numbers):
    return numbered("uncore_imc", *numbers)


def fabric(first, channels, umasks):
    """amd_df keeps bits 8 and up of the event at 32, and those of the umask at 24."""
    return [
        event & 0xFF | event >> 8 << 32 | (umask & 0xFF) << 8 | umask >> 8 << 24
        for event in range(first, first + 0x40 * channels, 0x40)
        for umask in umasks
    ]


FREE = numbered("uncore_imc_free_running", 0, 1)
BOTH_SUB_CHANNELS = [0xCF05, 0xCF06], [0xF005, 0xF006]

# The machine, the PMUs to use, and the configs of reads and of writes on each.
FAMILIES = {
    "skylake": (roots.skylake, ["uncore_imc"], [1], [2]),
    "tiger-lake": (roots.tiger_lake, FREE, [0x20FF], [0x30FF]),
    "alder-lake": (roots.alder_lake, FREE, [0x20FF], [0x30FF]),
    "alder-lake-cas": (lambda: roots.alder_lake(False), imc(0, 1), [0x22], [0x23]),
    "sandy-bridge-ep": (roots.sandy_bridge_ep, imc(*range(4)), [0x304], [0xC04]),
    "skylake-sp": (roots.skylake_sp, imc(*range(6)), [0x304], [0xC04]),
    "sparse": (lambda: roots.skylake_sp([1, 4, 11]), imc(1, 4, 11), [0x304], [0xC04]),
    "offline": (lambda: roots.skylake_sp([0], (0, 4, 5)), imc(0), [0x304], [0xC04]),
    "ice-lake-sp": (roots.ice_lake_sp, imc(0, 1, 10), [0xF04], [0x3004]),
    "ice-lake-sp-free-running": (
        lambda: roots.server_free_running(Machine(INTEL, 6, 0x6A)), FREE, [0x20FF], [0x21FF]),
    "sapphire-rapids": (roots.sapphire_rapids, imc(0, 1), [0xCF05], [0xF005]),
    "sapphire-rapids-6.1": (lambda: roots.sapphire_rapids(False), imc(0, 1), [0xCF05], [0xF005]),
    "granite-rapids": (roots.granite_rapids, imc(0, 1), *BOTH_SUB_CHANNELS),
    "granite-rapids-early": (lambda: roots.granite_rapids(False), imc(0, 1), *BOTH_SUB_CHANNELS),
    "grand-ridge": (lambda: roots.granite_rapids(False, 0xB6), imc(0, 1), *BOTH_SUB_CHANNELS),
    "zen4-fabric": (
        lambda: roots.zen(0x19, 0x11), ["amd_df"],
        fabric(0x1F, 12, [0x7FE, 0xBFE]), fabric(0x1F, 12, [0x7FF, 0xBFF])),
    "zen4": (lambda: roots.zen(0x19, 0x11, True), numbered("amd_umc", 0, 1), [0x10A], [0x20A]),
    "zen5": (lambda: roots.zen(0x1A, 0x02, True), numbered("amd_umc", 0, 1), [0x10A], [0x20A]),
    "yitian": (roots.yitian, numbered("ali_drw", 21000, 21080), [2], [1, 3]),
    "module": (
        lambda: roots.module_imc(Machine(INTEL, 6, 0x5E), []), ["perfrig_imc"], [0x10FF], [0x11FF]),
    "module-two-controllers": (
        lambda: roots.module_imc(Machine(INTEL, 6, 0xCC), [0, 1]),
        numbered("perfrig_imc", 0, 1), [0x20FF], [0x30FF]),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_golden_plan(family):
    make, pmus, reads, writes = FAMILIES[family]
    machine = make()
    entries = machine.plan("-e", "imc/read_bytes/,imc/write_bytes/,imc/total_bytes/")
    for name, configs in [("read", reads), ("write", writes), ("total", reads + writes)]:
        planned = [entry for entry in entries if entry["name"] == f"imc/{name}_bytes/"]
        assert counters(planned) == sorted((pmu, code) for pmu in pmus for code in configs)
    for entry in entries:
        pmu = entry["pmu"]
        own = [machine.readers[int(pmu[-1])]] if pmu.startswith("amd_umc") else machine.readers
        assert (entry["cpus"], entry["scale"], entry["unit"]) == (own, 64, "bytes")
        assert entry["attr"]["type"] == machine.types[pmu]
        assert not [key for key, on in entry["attr"].items() if key.startswith("exclude") and on]


@pytest.mark.parametrize("family, model", [(0x17, 0x31), (0x19, 0x01)])
def test_zen_2_and_3_give_only_the_total(family, model):
    machine = roots.zen(family, model)
    entries = machine.plan("-e", "imc/total_bytes/")
    assert [config(entry) for entry in entries] == fabric(0x07, 8, [0x38])
    assert config(entries[-1]) == 0x1000038C7
    assert all(entry["leader"] for entry in entries), "eight channels must share four counters"
    assert "use imc/total_bytes/" in machine.refusal(3, "-e", "imc/read_bytes/")


def test_the_kernel_comes_before_the_module_unless_the_job_says():
    machine = roots.module_imc(roots.skylake(), [])
    assert counters(machine.plan("-e", "imc/read_bytes/")) == [("uncore_imc", 1)]
    forced = machine.plan("-e", "imc/read_bytes/", "-s", "pmu.imc.via=module")
    assert counters(forced) == [("perfrig_imc", 0x10FF)]


@pytest.mark.parametrize(
    "make, words",
    [
        (roots.guest, "virtual machine"),
        (lambda: Machine(INTEL, 6, 0x5E), "modprobe intel_uncore"),
        (lambda: Machine(AMD, 0x19, 0x01), "modprobe amd_uncore"),
        # Codes that are not known to be right for the CPU are not guessed.
        (lambda: roots.zen(0x1A, 0x02), "amd_umc"),
        (lambda: Machine(INTEL, 6, 0xAA).uncore("uncore_imc", [0, 1]), "no memory-controller"),
    ],
)
def test_says_what_is_missing(make, words):
    assert words in make().refusal(3, "-e", "imc/total_bytes/")


def test_an_unknown_event_is_bad_input():
    assert "read_bytes" in roots.skylake().refusal(2, "-e", "imc/reads/")


def test_a_sysroot_without_the_cpu_model_says_that_it_is_needed():
    machine = roots.sapphire_rapids(named=False)
    (machine.root / "proc/cpuinfo").unlink()
    assert "cpuinfo" in machine.refusal(3, "-e", "imc/read_bytes/")


@pytest.mark.parametrize("pmus, events, bytes_by_code", [
    (["arm_cmn_0", "arm_cmn_1"], ["hnf_mc_reqs", "hnf_mc_retries"], [64, -64]),
    (["arm_cmn_0"], ["hns_mc_reqs_local_all"], [64]),
    (["hisi_sccl1_ddrc0", "hisi_sccl3_ddrc1_0"], ["flux_rd", "flux_wr"], [32, 32]),
    (["nvidia_scf_pmu_0"], ["cmem_rd_data", "cmem_wr_total_bytes"], [32, 1]),
])
def test_arm_servers(pmus, events, bytes_by_code):
    machine = roots.Machine("", 0x41, 0xD40)
    for name in [*pmus, "hisi_sccl1_l3c0"]:
        codes = {event: f"event={code}" for code, event in enumerate(events)}
        machine.pmu(name, {"event": "config:0-7"}, codes, cpumask=0)
    entries = [entry for entry in machine.plan("membw") if entry["name"] == "imc/total_bytes/"]
    assert sorted((e["pmu"], roots.config(e), e["scale"]) for e in entries) == [
        (pmu, code, size) for pmu in pmus for code, size in enumerate(bytes_by_code)]
