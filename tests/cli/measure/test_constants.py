"""The machine's constants in expressions, and the branches that they decide."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from rig import first_run, named, needs_counting, needs_tool, perfrig, results, write_job

pytestmark = pytest.mark.once

FAULTS = "[workload]\ncommand = true\n[group]\nevents = page-faults\n"


def lay_out(sockets, dies, cores, threads, more={}):
    """A sysroot whose cores are numbered afresh in each die."""
    count = sockets * dies * cores * threads
    cpus = "sys/devices/system/cpu"
    files = {f"{cpus}/online": f"0-{count - 1}", f"{cpus}/present": f"0-{count + 2}", **more}
    for cpu in range(count):
        core = cpu // threads
        files[f"{cpus}/cpu{cpu}/topology/thread_siblings_list"] = core * threads
        files[f"{cpus}/cpu{cpu}/topology/core_id"] = core % cores
        files[f"{cpus}/cpu{cpu}/topology/die_id"] = core // cores % dies
        files[f"{cpus}/cpu{cpu}/topology/physical_package_id"] = core // cores // dies
    for name, text in files.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(f"{text}\n")


def planned(text, *args):
    plan = perfrig("plan", "--json", "--sysroot", "root", write_job(text), *args).stdout
    return [event["name"] for event in json.loads(plan)["events"]]


def holds(condition, run="[workload]\ncommand = true"):
    events = "[group]\nevents = minor-faults, major-faults"
    metric = f"[metric m]\nexpr = minor-faults if {condition} else major-faults"
    names = planned(f"{run}\n{events}\n{metric}")
    return names == ["minor-faults"] if len(names) == 1 else None


def value_of(expression):
    document = results("run", write_job(f"{FAULTS}[metric m]\nexpr = {expression}\n"))
    return named(first_run(document)["metrics"], "m")["value"]


def test_a_sysroot_gives_its_own_constants():
    more = {
        "sys/firmware/acpi/tables/NFIT": "",
        "sys/bus/event_source/devices/armv8_pmuv3_0/caps/slots": "0x0000000a",
        "proc/cpuinfo": "model name\t: Some CPU @ 2.10GHz",
    }
    lay_out(2, 3, 5, 2, more)
    values = {"num_packages": 2, "NUM_DIES": 6, "num_cores": 30, "num_cpus_online": 60}
    values |= {"num_cpus": 63, "SMT_on": 1, "core_wide": 0, "slots": 10, "has_pmem": 1}
    for name, value in {**values, "SYSTEM_TSC_FREQ": 2.1e9}.items():
        assert holds(f"#{name} == {value}") is True, name
    assert holds("#num_packages == 1") is False
    assert holds("#core_wide", run="") is True
    assert holds("#core_wide", run="[run]\ncpus = 0") is False


def test_a_constant_that_the_machine_does_not_tell_decides_nothing():
    lay_out(1, 1, 4, 1)
    assert (holds("#smt_on"), holds("#core_wide"), holds("#has_pmem")) == (False, True, False)
    assert holds("#slots > 0") is holds("#system_tsc_freq > 0") is None
    Path("root/sys/devices/system/cpu/cpu0/topology/physical_package_id").unlink()
    assert holds("#smt_on") is holds("#num_packages == 1") is None


def test_a_branch_that_is_not_taken_opens_no_event():
    lay_out(1, 1, 1, 1)
    job = """
        [event absent]
        spec = no_such_pmu/event=1/
        [group]
        events = minor-faults, major-faults, cpu-clock, task-clock
        [metric m]
        expr = absent + undefined + major-faults + cpu-clock if #smt_on else minor-faults
        [check]
        assert = cpu-clock > 0 if #smt_on == 0 else page-faults > 0
    """
    kept = ["minor-faults", "cpu-clock", "task-clock", "page-faults"]
    assert planned(job, "-e", "page-faults") == kept


@needs_counting
@needs_tool("lscpu")
def test_the_constants_of_this_machine_are_those_of_lscpu():
    rows = subprocess.check_output(["lscpu", "-p=socket,core"], text=True).splitlines()
    cpus = [tuple(row.split(",")) for row in rows if not row.startswith("#")]
    assert value_of("#num_cpus_online") == len(cpus)
    assert value_of("#num_cores") == len(set(cpus))
    assert value_of("#num_packages") == len({socket for socket, _ in cpus})


@needs_counting
@pytest.mark.parametrize(
    "written, factor",
    [
        ("3 * #num_cpus_online # and a comment", 3),
        ("max(0, #num_cpus_online) #num_cores is a comment here", 1),
        ("#num_cpus_online * 2e0 #comment", 2),
        ("2 * \\\n  #num_cpus_online * \\\n  3", 6),
        ("2 * \\ #comment\n  #another\n  3 * #num_cpus_online", 6),
        ("0 if not #num_cpus_online else #num_cpus_online", 1),
        ('"5 * #num_cpus_online"', 5),
        ('0 * "page-faults" + ${UNSET:-4} #comment', 4 / os.cpu_count()),
    ],
)
def test_a_constant_is_told_from_a_comment(written, factor):
    assert value_of(written) == pytest.approx(factor * os.cpu_count())


def test_an_unknown_constant_gets_the_nearest():
    job = write_job(f"{FAULTS}[metric m]\nexpr = 1 / #Num_Package")
    assert "did you mean '#num_packages'" in perfrig("plan", job, status=2).stderr


@needs_counting
def test_stored_results_keep_the_constants_of_their_machine():
    document = results("run", write_job(f"{FAULTS}[metric m]\nexpr = #num_cpus_online"))
    (machine,) = [section for section in document["job"] if section["kind"] == "machine"]
    text = json.dumps(document)
    elsewhere = json.dumps(machine).replace(f'"{os.cpu_count()}"', '"4000"')
    Path("old.json").write_text(text.replace(json.dumps(machine), elsewhere))
    settings = ["-s", "metric.a.expr=#num_cpus_online", "-s", "metric.b.expr=#num_cores"]
    metrics = first_run(results("report", "old.json", *settings))["metrics"]
    assert named(metrics, "a")["value"] == 4000
    assert named(metrics, "b")["value"] is None and "not stored" in named(metrics, "b")["reason"]


@needs_counting
@needs_tool("strace")
def test_a_job_without_constants_reads_no_topology():
    for expression, reads in [("1 if page-faults else 2", False), ("#num_cores", True)]:
        job = write_job(f"{FAULTS}[metric m]\nexpr = {expression}")
        env = {"ASAN_OPTIONS": "detect_leaks=0"}
        perfrig("run", job, prefix=["strace", "-o", "calls", "-e", "trace=%file"], env=env)
        assert ("/topology/" in Path("calls").read_text()) == reads
