"""Regions of known cost, on the real kernel."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from live import PRETEND_PMU, settings, value
from rig import (
    BUILD,
    FIXTURES,
    first_run,
    named,
    needs_counting,
    needs_root,
    perfrig,
    program,
    results,
    write_job,
)
from sdk_rig import INCLUDE, tool

pytestmark = needs_counting
MARKS = program("marks")
TOUCH = "+r touch=100 -r"


def measure(steps, *args, events="page-faults", marks=MARKS, **options):
    return results("run", "-e", events, *args, "--", marks, *steps.split(), **options)


def regions(document):
    return {r["name"]: (r["calls"], r["threads"]) for r in first_run(document).get("regions", [])}


def count(document, region="r", name="page-faults"):
    return named(first_run(document)["counts"], name, f"region:{region}")


def faults(document):
    return {name: count(document, name)["value"] for name in regions(document)}


def warnings(document):
    return "\n".join(document.get("warnings", []))


@pytest.mark.parametrize("marks", ["marks", "marks-static"])
def test_a_thousand_pages_are_a_thousand_faults_on_each_of_four_threads(marks):
    steps = "threads=4 +r touch=1000 -r"
    document = measure(steps, "-s", "run.per=thread", marks=program(marks))
    found = faults(document)
    assert found.pop("r") == 4000 and regions(document)["r"] == (4, 4)
    assert list(found.values()) == [1000] * 4
    assert all(name.startswith("r/thread:") for name in found) and not warnings(document)


def test_regions_nest_overlap_and_recurse():
    document = measure("+a touch=1 +b touch=20 +a touch=300 -a -a touch=4000 -b +c -c +c -c")
    assert faults(document) == {"a": 321, "b": 4320, "c": 0}
    assert regions(document) == {"a": (2, 1), "b": (1, 1), "c": (2, 1)}
    assert list(regions(measure("+b10 -b10 +b9 -b9 +a -a"))) == ["a", "b9", "b10"]


def test_setting_up_inner_regions_is_not_charged_to_the_outer():
    document = measure("names=1 +r names=1000 -r")
    assert count(document)["value"] == 0 and len(regions(document)) == 1001


@pytest.mark.parametrize("how", ["fork", "clone"])
def test_a_child_counts_for_itself(how):
    document = measure(f"{TOUCH} {how} {TOUCH} +own touch=7 -own join {TOUCH}")
    assert faults(document) == {"r": 300, "own": 7} and regions(document)["r"] == (3, 2)


def test_programs_below_a_shell_and_a_launcher_that_closes_descriptors():
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True)"
    rank = f"{MARKS} {TOUCH}"
    script = f"{rank} & {sys.executable} -c '{launcher}' {rank}; wait"
    document = results("run", "-e", "page-faults", "--", "sh", "-c", script)
    assert faults(document) == {"r": 200} and regions(document) == {"r": (2, 2)}


def test_what_was_finished_survives_a_kill():
    document = measure(f"{TOUCH} +r touch=5 kill", status=4)
    assert faults(document) == {"r": 100} and "region r was begun and never" in warnings(document)


def test_unbalanced_calls_and_bad_names_are_reported():
    longest = "n" * 127
    document = measure(f"+a threads=1 -a +b join -a -c +{longest} -{longest}")
    assert regions(document) == {"a": (1, 1), longest: (1, 1)}
    for words in ("region a was ended on", "region b was begun", "region c was ended on"):
        assert words in warnings(document)
    for name in ("", longest + "n", "a\033b", "a/thread:1", os.fsdecode(b"gr\xf6\xdfe")):
        document = measure(f"+{name} -{name}")
        assert not regions(document) and "bad region name" in warnings(document)


def test_a_name_may_be_any_utf_8():
    assert faults(measure("+größe touch=3 -größe")) == {"größe": 3}


def test_the_calls_that_follow_a_missing_end_are_said_to_be_left_out():
    document = measure(f"{TOUCH} +r {TOUCH} {TOUCH}")
    assert faults(document) == {"r": 100} and "that thread's later calls" in warnings(document)


def test_a_new_thread_does_not_continue_the_call_of_an_ended_one():
    document = measure(f"serial=1 +r touch=9 join serial=1 {TOUCH}")
    assert faults(document) == {"r": 100} and regions(document) == {"r": (1, 1)}


def test_short_threads_and_children_keep_no_descriptors():
    steps = f"fds serial=500 +r touch=2 -r join fds {TOUCH} fork fds".split()
    done = perfrig("run", "-e", "page-faults,task-clock", "-o", "json:-", "--", MARKS, *steps)
    (first, second, third), rest = done.stderr.splitlines(), done.stdout
    assert first == second == third
    assert faults(json.loads(rest)) == {"r": 1100}
    assert regions(json.loads(rest)) == {"r": (501, 501)}


def test_closed_counters_cost_only_the_region_that_was_open():
    document = measure(f"{TOUCH} close {TOUCH} +open close -open {TOUCH}")
    assert faults(document) == {"r": 300, "open": None}
    assert "closed the region's counters" in count(document, "open")["reason"]


def test_a_program_short_of_descriptors_keeps_them():
    script = f"ulimit -n 8; exec {MARKS} {TOUCH}"
    events = "{page-faults,minor-faults,major-faults,task-clock}"
    document = results("run", "-e", events, "--", "sh", "-c", script)
    assert "ulimit -n" in count(document)["reason"] and regions(document) == {"r": (1, 1)}
    document = results("run", "-e", events, "--", "sh", "-c", script.replace("-n 8", "-n 300"))
    assert faults(document) == {"r": 100}


def test_too_many_names_give_no_regions():
    assert len(regions(measure("names=1024"))) == 1024
    document = measure("names=1025", status=3)
    assert not regions(document) and "more than 1024 names" in warnings(document)


def test_each_repeat_starts_afresh_with_an_environment_of_one_length():
    script = f"echo $PERFRIG_REGIONS >>seen; {MARKS} {TOUCH}"
    repeats = settings("run", repeat=3, warmup=2)
    document = results("run", "-e", "page-faults", *repeats, "--", "sh", "-c", script)
    runs = document["workloads"][0]["runs"]
    assert [value(run, "page-faults", "region:r") for run in runs] == [100] * 3
    seen = Path("seen").read_text().split()
    assert len(set(seen)) == 5 and len(set(map(len, seen))) == 1
    # What a straggler or a rank on another host has: nothing is measured, and nothing breaks.
    stale = ["env", f"PERFRIG_REGIONS={seen[0]}", MARKS, *TOUCH.split()]
    assert not regions(results("run", "-e", "page-faults", "--", *stale))


@pytest.mark.parametrize("setting", ["", "x", "0:0", "ffffffff:0"])
def test_without_perfrig_nothing_is_opened(setting):
    command = [MARKS, "fds", "+r", "fds", "-r"]
    before, within = subprocess.check_output(command, env={"PERFRIG_REGIONS": setting}).split()
    assert before == within


@pytest.mark.parametrize("limit, status", [(50, 0), (49, 1)])
def test_metrics_and_checks_name_a_region(limit, status):
    job = write_job(
        f"""
        [metric half]
        expr = page-faults / 2
        [check few]
        scope = region:r
        assert = half <= {limit} and wall_time > 0
        """
    )
    run = first_run(measure(TOUCH, job, status=status))
    assert named(run["metrics"], "half", "region:r")["value"] == 50


def test_a_sampled_group_is_counted_too():
    sampled = settings("group.hot", events="minor-faults", sampling="each")
    document = measure(TOUCH, *sampled, *settings("sampling.each", period=10))
    assert count(document, name="minor-faults")["value"] == 100


def test_what_a_thread_cannot_count_is_left_out_with_a_reason():
    document = measure(TOUCH, events="page-faults,pretend/clock/", env=PRETEND_PMU)
    polled = count(document, name="pretend/clock/")
    assert polled["status"] == "unsupported" and "polled" in polled["reason"]
    assert faults(document) == {"r": 100}
    document = measure(TOUCH, "-s", f"run.cpus={min(os.sched_getaffinity(0))}")
    assert "chosen CPUs" in count(document)["reason"] and regions(document) == {"r": (1, 1)}


@pytest.mark.parametrize("steps, runs", [(TOUCH, 2), ("touch=1", 1)])
def test_with_passes_regions_have_the_counters_to_themselves(steps, runs):
    job = ["-e", "page-faults,pretend/faults/", "-s", "run.multiplex=passes"]
    script = f"echo >>runs; {MARKS} {steps}"
    document = results("run", *job, "--", "sh", "-c", script, env=PRETEND_PMU)
    assert Path("runs").read_text() == "\n" * runs and not warnings(document)
    assert value(first_run(document), "pretend/faults/") > 0
    if runs > 1:
        assert count(document, name="pretend/faults/")["value"] == count(document)["value"] == 100
        assert regions(document) == {"r": (1, 1)}


@needs_root
def test_another_user_counts_what_that_user_may():
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if level != 2:
        pytest.skip("needs perf_event_paranoid = 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        command = f"{shutil.copy(program('marks-static'), folder)} {TOUCH}"
        workload = settings("workload.main", command=command, user="nobody")
        document = results("run", "-e", "page-faults,context-switches", *workload)
    assert (count(document)["event"], count(document)["value"]) == ("page-faults:u", 100)
    assert "kernel mode" in count(document, name="context-switches")["reason"]


def written(changes, *args, status=0):
    writer = [sys.executable, FIXTURES / "region_writer.py", *changes.split()]
    job = ["-e", "pretend/faults/", *args]
    return results("run", *job, "--", *writer, env=PRETEND_PMU, status=status)


@pytest.mark.parametrize(
    "changes, multiplex, status, number",
    [
        ("", "scale", "counted", 70),
        ("waited=750", "scale", "scaled", 280),
        ("waited=750", "forbid", "not_counted", None),
        ("waited=1000 value=0", "scale", "not_counted", None),
        (f"value={2**64 - 5}", "scale", "implausible", None),
        (f"error={2**32 - 1}", "scale", "not_counted", None),
    ],
)
def test_version_1_bytes_and_multiplexing(changes, multiplex, status, number):
    document = written(changes, "-s", f"run.multiplex={multiplex}")
    found = count(document, name="pretend/faults/")
    assert (found["status"], found["value"]) == (status, number)
    (region,) = first_run(document)["regions"]
    assert region == {"name": "r", "calls": 2, "threads": 1, "wall_ns": 5000}


@pytest.mark.parametrize(
    "changes",
    f"name=128 name=0 ready=9 token=1 taken={2**32 - 1} calls={2**63} troubles=2".split(),
)
def test_damaged_or_full_memory_gives_no_regions(changes):
    document = written(changes, status=3)
    assert not regions(document) and "no regions are reported" in warnings(document)
    assert value(first_run(document), "pretend/faults/") > 0


@pytest.mark.once
def test_the_library_needs_only_libc_and_links_from_cpp():
    library = BUILD / "sdk" / "region" / "libperfrig-region"
    lines = tool("readelf", "-d", f"{library}.so").splitlines()
    needed = [line.split("[")[1] for line in lines if "NEEDED" in line]
    assert all(name.startswith(("libc.", "libpthread.", "ld-")) for name in needed)
    Path("main.cpp").write_text(
        '#include <perfrig/region.h>\nint main() { perfrig_region_begin("r"); '
        'perfrig_region_end("r"); }\n'
    )
    tool("c++", "-static", "-pthread", f"-I{INCLUDE}", "main.cpp", f"{library}.a", "-o", "main")
    assert faults(results("run", "-e", "page-faults", "--", "./main")) == {"r": 0}


@needs_root
def test_a_machine_without_shared_memory_says_so():
    tiny = ["unshare", "-i", "sh", "-c", 'echo 1 > /proc/sys/kernel/shmmax && exec "$@"', "sh"]
    if subprocess.run([*tiny, "true"], capture_output=True).returncode:
        pytest.skip("the limit on shared memory cannot be lowered here")
    document = measure(TOUCH, prefix=tiny)
    assert "regions" not in first_run(document) and "shared memory" in document["warnings"][0]


def unshared(*kinds):
    prefix = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *kinds]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make namespaces")
    return " ".join(prefix)


@pytest.mark.parametrize("before", ["true", f"{MARKS} {TOUCH}"])
def test_regions_in_another_ipc_namespace_are_missed_aloud(before):
    script = f"{before}; {unshared('--ipc')} {MARKS} {TOUCH} 2>errors"
    document = results("run", "-e", "page-faults", "--", "sh", "-c", script)
    assert not regions(document) and "cannot reach" in warnings(document)
    assert not Path("errors").read_text()


def test_a_process_that_is_cut_off_altogether_warns_by_itself_once():
    script = f"{unshared('--ipc', '--net')} {MARKS} threads=4 {TOUCH} {TOUCH} 2>errors"
    results("run", "-e", "page-faults", "--", "sh", "-c", script)
    assert Path("errors").read_text().count("regions are not counted") == 1


def test_a_process_out_of_reach_that_marks_nothing_costs_nothing():
    script = f"{MARKS} {TOUCH}; {unshared('--ipc')} {MARKS} touch=1 2>errors"
    document = results("run", "-e", "page-faults", "--", "sh", "-c", script)
    assert faults(document) == {"r": 100} and not warnings(document) + Path("errors").read_text()
