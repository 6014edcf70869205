"""Whole CI jobs, live. Verdicts rest on page faults and printed figures, never on time."""

import json
import os
import re
import subprocess
import textwrap
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from rig import BUILD, SOURCE, first_run, named, needs_counting, needs_tool, perfrig
from rig import program, results, write_job
from terminal import at_terminal

pytestmark = needs_counting
STEPS = program("steps")
MANUAL = (SOURCE / "docs/reference/ci.md").read_text()


def faults_job(base, head, run="repeat = 8"):
    return write_job(
        f"""
        [run]
        {run}
        [workload base]
        command = {STEPS} {base}
        [workload head]
        command = {STEPS} {head}
        [group main]
        events = page-faults
        [check faults]
        compare = page-faults
        tolerance = 10%
        """
    )


def logging_job(run="", more=""):
    workloads = "".join(
        f"[workload {name}]\nshell = yes\ncommand = printf {name} >> log\n{more}\n"
        for name in "abc"
    )
    return write_job(f"[run]\n{run}\n{workloads}[group main]\nevents = page-faults\n")


def take_log():
    text = Path("log").read_text()
    os.remove("log")
    return text


def run_counts(document):
    return [len(workload["runs"]) for workload in document["workloads"]]


@pytest.mark.parametrize("head, verdict, status", [(200, "pass", 0), (400, "fail", 1)])
@pytest.mark.parametrize("repeat, runs", [("8", 8), ("auto", 10)])
def test_a_regression_fails_and_nothing_else_does(head, verdict, status, repeat, runs):
    document = results("run", faults_job(200, head, f"repeat = {repeat}"), status=status)
    (check,) = document["checks"]
    assert (check["verdict"], check["workload"], check["baseline"]) == (verdict, "head", "base")
    assert run_counts(document) == [runs, runs] and document["complete"]


def test_every_measure_is_summarised_and_set_against_the_first_workload():
    job = faults_job(200, 400)
    document = results("run", job, "-s", "metric.twice.expr=2 * page-faults", status=1)
    base, head = document["workloads"]
    names = ["page-faults", "twice", "wall_time", "user_time", "system_time", "max_rss"]
    assert [(each["name"], each["n"]) for each in head["summary"]] == [(n, 8) for n in names]
    old, new = (named(each["summary"], "page-faults") for each in (base, head))
    assert new["median"] - old["median"] == pytest.approx(200, abs=10)
    assert new["min"] <= new["ci_low"] <= new["median"] <= new["ci_high"] <= new["max"]
    assert new["baseline"] == "base" and "ratio" not in old
    assert new["ratio_low"] <= new["ratio"] <= new["ratio_high"]
    assert new["ratio"] == pytest.approx(new["median"] / old["median"], rel=0.03)


SWEEP = f"""
    [run]
    repeat = 7
    [workload s]
    command = {STEPS} ${{size}}${{tail}}
    vary = size: 2, 4
    vary = tail: 0, 000
    [check faults]
    compare = page-faults
    tolerance = 50%
    [group main]
    events = page-faults
"""


@pytest.mark.parametrize(
    "settings, pairs",
    [
        (["baseline=s[size=2]"], ["4,0 2,0", "4,000 2,000"]),
        (["baseline=s[tail=0]"], ["2,000 2,0", "4,000 4,0"]),
        (["baseline=s[tail=0, size=2]", "workload=s[tail=0]"], ["4,0 2,0"]),
        (["baseline=s[size=2]", 'workload="s[size=4,tail=0]"'], ["4,0 2,0"]),
    ],
)
def test_a_check_inside_one_sweep_pairs_the_values_left_open(settings, pairs):
    settings = [f"-scheck.faults.{each}" for each in settings]
    checks = results("run", write_job(SWEEP), *settings, status=None)["checks"]
    labels = [f"{each['workload']} {each['baseline']}" for each in checks]
    assert [re.sub(r"[^\d, ]", "", each) for each in labels] == pairs
    assert [each["verdict"] for each in checks] == ["fail" if "00" in p else "pass" for p in pairs]


@pytest.mark.parametrize(
    "setting", ["tolerance=1%", "baseline=s", "baseline=s[size=2.5]", "baseline=s[size=2"]
)
def test_a_sweep_without_a_usable_baseline_shows_one(setting):
    done = perfrig("run", write_job(SWEEP), f"-scheck.faults.{setting}", status=2)
    assert "s[size=2,tail=0]" in done.stderr


def test_an_undecided_job_ends_with_its_budget():
    # At most 10 rounds fit, and nothing can be said with such confidence from so few.
    job = faults_job(1, 1, "repeat = auto\nbudget = 200ms")
    settings = [f"workload.{name}.command=sleep 0.01" for name in ("base", "head")]
    settings += ["check.faults.confidence=99.999%", "check.faults.inconclusive=fail"]
    document = results("run", job, *[f"-s{each}" for each in settings], status=1)
    assert document["checks"][0]["verdict"] == "inconclusive"
    assert len(set(run_counts(document))) == 1


@needs_tool("strace")
@pytest.mark.once
def test_times_and_memory_need_no_counters():
    forbid = ["strace", "-o", "/dev/null", "-e", "inject=perf_event_open:error=EACCES"]
    job = f"""
        [run]
        repeat = 6
        [workload base]
        command = {STEPS} 1
        [workload head]
        command = {STEPS} 2000
        [check memory]
        compare = max_rss
    """
    document = results("run", write_job(job), prefix=forbid, status=1)
    for name in ("wall_time", "user_time", "system_time", "max_rss"):
        assert named(document["workloads"][1]["summary"], name)["n"] == 6


def test_rounds_are_in_seeded_random_order():
    job = logging_job("repeat = 12")
    seed = results("run", job)["seed"]
    order = take_log()
    rounds = textwrap.wrap(order, 3)
    assert [sorted(each) for each in rounds] == [list("abc")] * 12 and len(set(rounds)) > 1
    perfrig("run", job, "-s", f"run.seed={seed}")
    assert take_log() == order
    perfrig("run", job, "-s", f"run.seed={seed ^ 1}")
    assert take_log() != order


def test_warmup_and_prepare_run_but_are_not_counted():
    job = logging_job("repeat = 2\nwarmup = 1", f"prepare = {STEPS} 2000; printf - >> log")
    document = results("run", job)
    assert re.fullmatch("(-[abc]){9}", take_log()) and run_counts(document) == [2, 2, 2]
    assert named(document["workloads"][0]["summary"], "page-faults")["max"] < 1000


def test_pin():
    cpu = max(os.sched_getaffinity(0))
    command = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    assert perfrig("run", "-s", f"workload.pin={cpu}", "--", *command).stdout.split()[1] == str(cpu)


def test_a_timeout_is_a_failure_and_no_pass():
    settings = ["-s", "workload.timeout=50ms", "-s", "check.time.assert=wall_time > 0"]
    document = results("run", *settings, "--", "sleep", 100, status=4)
    assert first_run(document)["timed_out"] and document["checks"][0]["verdict"] == "error"


def test_a_helper_is_ready_first_is_not_counted_and_is_stopped():
    job = f"""
        [helper server]
        shell = yes
        command = {STEPS} 3000; echo $$ > next; mv next pid; exec sleep 100
        ready = test -e pid
        [workload]
        command = cat pid
        [group main]
        events = page-faults
    """
    assert named(first_run(results("run", write_job(job)))["counts"], "page-faults")["value"] < 1000
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_a_printed_figure_is_checked_in_its_direction():
    job = """
        [run]
        repeat = 6
        [workload base]
        command = echo "served 1200.5 requests/s"
        [workload head]
        command = echo "served ${RATE} requests/s"
        [metric rate]
        extract = served ([0-9.]+) requests
        better = higher
        [check rate]
        compare = rate
    """
    for rate, verdict, status in [("1500", "pass", 0), ("1000", "fail", 1), ("no", "error", 3)]:
        document = results("run", write_job(job), env={"RATE": rate}, status=status)
        assert document["checks"][0]["verdict"] == verdict
        assert named(document["workloads"][0]["summary"], "rate")["median"] == 1200.5


def test_a_file_as_baseline_gives_the_verdict_that_compare_gives():
    common = ["run", "-e", "page-faults", "-s", "run.repeat=6"]
    check = ["-s", "check.faults.compare=page-faults", "-s", "check.faults.baseline=old.json"]
    assert "old.json" in perfrig(*common, *check, "--", "touch", "ran", status=2).stderr
    assert not Path("ran").exists()
    perfrig(*common, "-o", "json:old.json", "--", STEPS, 200)
    perfrig(*common, *check, "-o", "json:new.json", "--", STEPS, 400, status=1)
    live = json.loads(Path("new.json").read_text())["checks"]
    assert results("compare", "old.json", "new.json", status=1)["checks"] == live

    before = Path("old.json").read_text()
    done = perfrig(*common, *check, "-o", "json:./old.json", "--", STEPS, 400, status=2)
    assert "would overwrite" in done.stderr and Path("old.json").read_text() == before


def test_a_report_repeats_the_job_in_every_format():
    sinks = ["json", "csv", "junit", "markdown", "bencher", "github-benchmark"]

    def outputs(prefix):
        return [word for sink in sinks for word in ("-o", f"{sink}:{prefix}.{sink}")]

    perfrig("run", faults_job(200, 400), *outputs("live"), status=1)
    perfrig("report", "live.json", *outputs("again"), status=1)
    for sink in sinks:
        live, again = (Path(f"{each}.{sink}").read_text() for each in ("live", "again"))
        again = again.replace(f", on {os.uname().nodename}", "")
        assert sorted(live.splitlines()) == sorted(again.splitlines()), sink
    assert len(xml.parse("live.junit").findall(".//failure")) == 1


@pytest.mark.parametrize("more", [[], ["-e", "cpu-clock:S", "-o", "top:page"]])
def test_progress_is_shown_on_a_terminal_only_and_not_over_a_live_view(more):
    job = write_job("[run]\nrepeat = 4\n[workload]\ncommand = sleep 0.1\n[sink json]\npath = out")
    assert perfrig("run", job, "-e", "page-faults").stderr.count("\r") == 0
    shown = at_terminal("run", job, "-e", "page-faults", *more, streams=["stderr"])
    assert ("left" in shown) == (not more)


@pytest.fixture
def two_builds():
    """The folders that the manual speaks of. Head does twice the work, except in case 1."""
    for name, steps in [("base", "100"), ("head", '$((${1:-0} == 1 ? 100 : 200))')]:
        script = Path(name, "build", "benchmark")
        script.parent.mkdir(parents=True)
        script.write_text(f"#!/bin/sh\nexec {STEPS} {steps}\n")
        script.chmod(0o755)


@pytest.mark.once
def test_the_manuals_30_benchmarks(two_builds):
    (job,) = re.findall(r"```ini\n(.*?)```", MANUAL, re.S)
    assert len([line for line in job.splitlines() if line]) < 20
    settings = ["-e", "page-faults", "-s", "check.time.compare=page-faults", "-s", "run.repeat=7"]
    checks = results("run", write_job(job), *settings, status=1)["checks"]
    assert [each["baseline"] for each in checks] == [f"base[case={i}]" for i in range(1, 31)]
    assert checks[0]["verdict"] != "fail" and {each["verdict"] for each in checks[1:]} == {"fail"}


def test_the_manuals_saved_results(two_builds):
    script = re.findall(r"```sh\n(.*?)```", MANUAL, re.S)[1]
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    ends = [subprocess.run(line, shell=True, env=env) for line in script.splitlines()]
    assert [each.returncode for each in ends] == [0, 0, 1, 0]


@needs_tool("valgrind")
@pytest.mark.once
def test_the_ready_job(two_builds):
    assert MANUAL.count("perfrig run ci-regression") == 3
    plan = json.loads(perfrig("plan", "ci-regression", "--json").stdout)
    repeat = 6 if any(event.get("attr") for event in plan["events"]) else 1
    perfrig("run", "ci-regression", "-s", f"run.repeat={repeat}", "-s", "run.warmup=0", status=1)
    checks = json.loads(Path("perfrig.json").read_text())["checks"]
    assert (checks[0]["name"], checks[0]["verdict"]) == ("instructions", "fail")
    assert "instructions" in Path("perfrig.md").read_text()
    assert xml.parse("perfrig.xml").findall(".//failure")
