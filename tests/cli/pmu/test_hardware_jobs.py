"""The ready jobs for hardware counters: planned for other machines, and run on this one."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import sysroots as roots
from rig import SOURCE, first_run, needs_counting, perfrig, results, write_job

# Each job, a machine that has all it requires, and an event that a virtual machine lacks.
JOBS = {
    "membw": (roots.ice_lake_sp, "imc/total_bytes/"),
    "frequency": (roots.skylake, "msr/aperf/"),
    "energy": (roots.sapphire_rapids, "msr/energy-pkg/"),
    "ipc": (roots.alder_lake, "cycles"),
    "cache": (roots.skylake, "cache-misses"),
    "branches": (roots.yitian, "branch-misses"),
    "topdown": (roots.alder_lake, "topdown-retiring"),
    "topdown-legacy": (roots.skylake, "topdown-total-slots"),
    "mem-latency": (roots.alder_lake, "slow_loads"),
}


@pytest.mark.parametrize("job", JOBS)
def test_planned_where_the_counters_are(job):
    make, event = JOBS[job]
    assert event in {entry["name"] for entry in make().plan(job)}


@pytest.mark.parametrize("job", JOBS)
def test_says_what_is_missing(job):
    message = roots.guest().refusal(3, job)
    event = "topdown" if job == "topdown" else JOBS[job][1]
    assert re.search(rf"cannot measure (\S+, )*{event}[,:].*virtual machine", message)


@pytest.mark.parametrize("job", JOBS)
def test_runs_here_or_says_why_not(job):
    """It runs exactly where its required event can be measured."""
    spec = JOBS[job][1].replace("slow_loads", "cpu/mem-loads/S | ibs_op//S")
    asked = ("-M", "topdown") if job == "topdown" else ("-e", spec)
    expected = perfrig("run", *asked, "--", "true", status=None).returncode
    event = "retiring" if job == "topdown" else JOBS[job][1]
    assert expected in (0, 3)
    done = perfrig("run", job, "--", "true", status=expected)
    if expected:
        assert re.search(rf"{job}\.ini:\d+: .*({event}|topdown)", done.stderr)
    else:
        assert event in done.stdout + done.stderr


def test_membw_gives_what_it_can_on_zen_3():
    plan = json.loads(roots.zen(0x19, 0x01).perfrig("plan", "membw", "--json").stdout)
    assert {entry["name"] for entry in plan["events"]} == {"imc/total_bytes/"}
    assert len(plan["unsupported"]) == 2


@pytest.mark.parametrize("make", [roots.granite_rapids, roots.skylake, roots.yitian,
                                  lambda: roots.zen(0x19, 0x11), lambda: roots.zen(0x1A, 2, True)])
def test_membws_total_is_made_of_the_counters_of_reads_and_writes(make):
    parts, total = [], []
    for entry in make().plan("membw"):
        (total if entry["name"] == "imc/total_bytes/" else parts).append(
            (entry["kernel_group"], entry["pmu"], roots.config(entry)))
    assert total and sorted(total) == sorted(parts)


@pytest.mark.parametrize("events, counters", [
    ("{imc/read_bytes/,imc/write_bytes/,imc/total_bytes/}", 2),
    ("{imc/read_bytes/,imc/write_bytes/},{imc/total_bytes/,cpu-clock}", 4)])
def test_a_total_shares_only_counters_that_cover_its_groups_time(events, counters):
    entries = [entry for entry in roots.ice_lake_sp().plan("-e", events)
               if entry["pmu"] == "uncore_imc_0"]
    assert len({(entry["kernel_group"], roots.config(entry)) for entry in entries}) == counters


@pytest.mark.parametrize("args", [["membw"], ["-e", "{ali_drw/hif_rd/,ali_drw/hif_wr/}"]])
def test_yitians_memory_controllers_are_never_grouped(args):
    entries = roots.yitian().plan(*args)
    counters = {(entry["pmu"], roots.config(entry)) for entry in entries}
    assert len({entry["kernel_group"] for entry in entries}) == len(counters) >= 4


def test_mem_latency_uses_ibs_on_zen():
    (entry,) = roots.zen(0x19, 0x11).ibs().plan("mem-latency")
    assert (entry["name"], entry["pmu"], entry["attr"]["sample_freq"]) == (
        "slow_loads", "ibs_op", 999)


def test_topdown_legacy_leaves_a_counter_for_the_watchdog():
    """A thread has four general counters, and the watchdog takes the fixed one for cycles."""
    sizes = Counter(entry["kernel_group"] for entry in roots.skylake().plan("topdown-legacy"))
    assert sorted(sizes.values()) == [1, 4]


def test_leader_sampling_reads_the_registers_in_each_sample():
    entries = roots.skylake().plan("leader-sampling")
    assert {"clock", "instructions", "msr/aperf/", "msr/mperf/"} <= {e["name"] for e in entries}
    assert {e["name"] for e in entries if e["attr"].get("sample_freq")} == {"clock"}


@needs_counting
def test_leader_sampling_runs_on_any_machine():
    assert first_run(results("run", "leader-sampling"))["samples"]["count"] > 0


@needs_counting
def test_the_flight_recorder_runs_on_any_machine():
    perfrig("run", "flight-recorder")
    assert Path("flight-0.data").read_bytes().startswith(b"PERFILE2")


# Counts, and the metrics that they come to over two seconds.
FORMULAS = {
    "membw": (
        {"imc/read_bytes/": 8e9, "imc/write_bytes/": 2e9, "imc/total_bytes/": 1e10},
        {"read_bandwidth": 4, "write_bandwidth": 1, "total_bandwidth": 5},
    ),
    "frequency": (
        {"cpu-clock": 2e9, "msr/tsc/": 4e9, "msr/mperf/": 1e9, "msr/aperf/": 1.5e9},
        {"tsc_mhz": 2000, "avg_mhz": 750, "busy": 25, "busy_mhz": 3000},
    ),
    "energy": (
        {"msr/energy-pkg/": 90, "msr/energy-ram/": 8},
        {"package_power": 45, "dram_power": 4},
    ),
    "ipc": (
        {"cycles:uk": 3e9, "cycles": 3e9, "instructions": 6e9, "task-clock": 1e9},
        {"ipc": 2, "cpi": 0.5, "ghz": 3},
    ),
    "cache": (
        {"cache-references": 200, "cache-misses": 50, "instructions": 1e4,
         "L1-dcache-loads": 4000, "dTLB-loads": 80, "dTLB-load-misses": 40},
        {"cache_miss_rate": 25, "cache_mpki": 5, "dtlb_miss_rate": 1},
    ),
    "branches": (
        {"branches": 200, "branch-misses": 10, "instructions": 1000},
        {"branch_miss_rate": 5, "branch_mpki": 10, "instructions_per_branch": 5},
    ),
    "flops": (
        {"fp_operations": 6e9, "imc/total_bytes/": 2e9},
        {"gflops": 3, "arithmetic_intensity": 3},
    ),
    "topdown-legacy": (
        dict(zip(roots.LEGACY_TOPDOWN, [200, 95, 80, 40, 5])),
        {"retiring": 40, "bad_speculation": 10, "frontend_bound": 20, "backend_bound": 30},
    ),
}


@needs_counting
@pytest.mark.parametrize("job", FORMULAS)
def test_formulas(job):
    """Runs the job's metrics, with numbers written in place of the events."""
    counts, expected = FORMULAS[job]
    values = {"seconds": 2, **counts}
    text = (SOURCE / "conf" / f"{job}.ini").read_text()
    sections = [f"[metric {part}" for part in text.split("[metric ")[1:]]
    metrics = "".join(s for s in sections if s.split()[1][:-1] in expected)
    metrics = re.sub(r'"?([A-Za-z][\w/:-]*)"?',
                     lambda word: str(values.get(word[1], word[0])), metrics)
    document = results("run", write_job(metrics), "-e", "page-faults", "--", "true")
    computed = {metric["name"]: metric["value"] for metric in first_run(document)["metrics"]}
    assert {name: computed[name] for name in expected} == pytest.approx(expected)
