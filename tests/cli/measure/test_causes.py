"""The causes of a failed check, from real runs of a program of 50 functions."""

import json
import re
import shutil
from pathlib import Path

import pytest
from rig import (SOURCE, named, needs_counting, needs_tool, paranoid_level, perfrig, program,
                 results, write_job)

pytestmark = needs_counting

FIFTY = program("fifty")


def job(base="100000", head="100000 17 20000000", check="profile = cpu-clock", run="repeat = 4",
        ending="", verdict=2):
    """The check is on a number that the workloads print, so that the clock has no say in it."""
    return write_job(f"""
[run]
{run}
[workload base]
shell = yes
command = echo base >> log; {FIFTY} {base} > /dev/null; echo cost=1
[workload head]
shell = yes
command = echo head >> log; {FIFTY} {head} > /dev/null; echo cost={verdict}; {ending}
[metric cost]
extract = cost=([0-9]+)
[group main]
events = task-clock
[check gate]
compare = cost
{check}
""")


def starts():
    return len(Path("log").read_text().split())


def test_rounds_after_the_verdict_name_the_function_and_leave_the_figures():
    found = results("run", job(), status=1)
    (check,) = found["checks"]
    cause = check["causes"][0]
    assert (cause["symbol"], cause["library"], cause["unit"]) == ("work_17", "fifty", "ns")
    assert 0 < cause["ci_low"] < cause["delta"] < cause["ci_high"]
    assert check["causes_event"] == "cpu-clock" and "after the verdict" in check["causes_note"]
    base, head = [named(each["summary"], "task-clock")["mean"] for each in found["workloads"]]
    assert 0.3 < cause["delta"] / (head - base) < 3
    assert starts() >= 8 + 10
    for each in found["workloads"]:
        assert len(each["runs"]) == 4
        assert not any("samples" in run or "profile" in run for run in each["runs"])


def test_a_new_sleep_is_found_and_the_waiting_shell_is_not():
    path = job(head="100000 0 0 60", check="profile = wall-clock:S")
    (check,) = results("run", path, status=1)["checks"]
    cause = check["causes"][0]
    assert cause["ci_high"] > 60e6 and cause["delta"] > 30e6
    if paranoid_level() > 1:
        pytest.skip("perf_event_paranoid leaves this user's waits without stacks")
    assert (cause["symbol"], cause["library"], cause["new"]) == ("doze", "fifty", True)
    assert "nanosleep" in cause["callee"]
    assert {each["library"] for each in check["causes"]} == {"fifty"}


@pytest.mark.parametrize(
    "options, status", [({"verdict": 1}, 0), ({"check": ""}, 1), ({"check": "profile = no"}, 1)]
)
def test_nothing_is_run_again_unless_it_fails_and_is_asked_for(options, status):
    (check,) = results("run", job(head="1", **options), status=status)["checks"]
    assert starts() == 8 and not any(key.startswith("causes") for key in check)


def test_a_job_that_samples_uses_its_own_runs():
    sampling = ["-e", "cpu-clock:S", "-o", "diff:diff.txt"]
    found = results("run", job(check="", run="repeat = 8"), *sampling, status=1)
    assert found["checks"][0]["causes"][0]["symbol"] == "work_17" and starts() == 16
    assert re.search(r"self .*\n.* work_17 ", Path("diff.txt").read_text())
    for run in found["workloads"][1]["runs"]:
        (profile,) = run["profile"]
        assert profile["period"] == run["samples"]["events"][0]["period"]
        assert profile["period"] == sum(each["period"] for each in profile["functions"])


def test_a_recording_keeps_its_repeats_and_workloads_apart():
    options = ["-e", "cpu-clock:S", "-o", "perfdata:a.data"]
    perfrig("run", job(check="", run="repeat = 8\nseed = 2"), *options, status=1)
    assert Path("log").read_text().startswith("head"), "the baseline must not be the first to run"
    text = perfrig("report", "a.data", "-o", "diff").stdout
    assert "head against base" in text and "8 runs a side" in text and "work_17" in text
    assert "profile" not in results("report", "a.data")["workloads"][0]["runs"][0]
    shutil.copy("a.data", "b.data")
    text = perfrig("compare", "a.data", "b.data").stdout
    assert re.findall(r"^(\S+) against (\S+),", text, re.M) == [
        ("b.data:base", "a.data:base"), ("b.data:head", "a.data:head")]
    assert text.count("no function's") == 2
    folded = perfrig("report", "a.data", "-o", "folded", "-s", "sink.folded.diff=yes").stdout
    old, new = re.search(r"^all;work_17 (\d+) (\d+)$", folded, re.M).groups()
    assert int(new) > 3 * int(old)


def test_the_budget_holds():
    path = job(head="1", run="repeat = 4\nbudget = 2s",
               ending="test $(grep -c head log) != 4 || sleep 2")
    (check,) = results("run", path, status=1)["checks"]
    assert starts() == 8 and "the budget left no time" in check["causes_note"]


@pytest.mark.parametrize(
    "options, words",
    [
        ({"check": "profile = no-such-event"}, "no-such-event"),
        ({"ending": "test $(wc -l < log) -le 8"}, "head"),
    ],
)
def test_a_fault_in_those_rounds_leaves_the_verdict(options, words):
    found = results("run", job(head="1", **options), status=1)
    (check,) = found["checks"]
    assert found["complete"] and check["verdict"] == "fail" and "causes" not in check
    assert "profiling rounds failed" in check["causes_note"] and words in check["causes_note"]


def test_the_key_names_an_event():
    assert "names the event" in perfrig("run", job(check="profile = yes"), status=2).stderr


@needs_tool("valgrind")
@pytest.mark.once
@pytest.mark.parametrize("start", ["", "(true); "], ids=["cachegrind", "callgrind"])
def test_simulated_causes_are_exact(start):
    path = write_job(f"""
[workload base]
shell = {"yes" if start else "no"}
command = {start}{FIFTY} 1000 17 100000
[workload head]
shell = {"yes" if start else "no"}
command = {start}{FIFTY} 1000 17 300000
[group main]
events = sim/instructions/
[check gate]
compare = sim/instructions/
""")
    found = results("run", path, status=1)
    (cause,) = found["checks"][0]["causes"]
    assert cause["symbol"] == "work_17" and cause["ci_low"] == cause["delta"] == cause["ci_high"]
    per_step = cause["delta"] / 200000
    assert per_step == int(per_step) and per_step == cause["before"] // 101000
    for each in found["workloads"]:
        (run,) = each["runs"]
        whole = sum(each["period"] for each in run["profile"][0]["functions"])
        assert abs(whole - run["counts"][0]["value"]) <= (100 if start else 0)


@pytest.mark.once
def test_the_manuals_job():
    page = (SOURCE / "docs/reference/causes.md").read_text()
    (text,) = re.findall(r"```ini\n(.*?)```", page, re.S)
    for name in "base", "head":
        Path(name).mkdir()
        Path(name, "benchmark").symlink_to(FIFTY)
    plan = json.loads(perfrig("plan", write_job(text), "--json").stdout)
    assert not any(event["attr"].get("sample_freq") for event in plan["events"])
