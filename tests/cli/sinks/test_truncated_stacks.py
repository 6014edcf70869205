"""A stack that was cut short is counted, marked at its root, and explained."""

import json
import subprocess
from pathlib import Path

import pytest
from live import settings
from made_up import BRANCH_STACK, CALLCHAIN, KERNEL, USER_MARK, USUAL, Binary, Recording
from profiles import parse_stacks, report, rows_of, stacks_of
from rig import FIXTURES, first_run, needs_counting, needs_tool, perfrig, program, results

MARK = "[truncated]"
LIMIT = Path("/proc/sys/kernel/perf_event_max_stack")


def counted(path="results.json"):
    return first_run(json.loads(Path(path).read_text()))["samples"]["truncated_stacks"]


def sample(depth, *sinks, binary=program("deep"), **policy):
    """The stacks, and the messages."""
    sinks = "-o", "folded:stacks", "-o", "json:results.json", *sinks
    keys = settings("sampling", frequency=300, **policy)
    done = perfrig("run", "-e", "cpu-clock:u", *keys, *sinks, "--", binary, depth)
    return parse_stacks(Path("stacks").read_text()), done.stderr


def roots(stacks, leaf):
    """Of the stacks that end there: the mark, or main."""
    lists = [stack.split(";") for stack in stacks if stack.endswith(f";{leaf}")]
    return {MARK if frames[1] == MARK else "main" if "main" in frames else "" for frames in lists}


def marked(stacks):
    return sum(count for stack, count in stacks.items() if MARK in stack)


@needs_counting
def test_a_stack_beyond_the_copy_is_whole_once_the_advice_is_taken():
    stacks, said = sample(200, "-o", "perfdata:run.data", callchain="dwarf")
    assert (roots(stacks, "near"), roots(stacks, "far")) == ({"main"}, {MARK})
    assert counted() == marked(stacks)
    assert "only 8192 bytes" in said and "[sampling] stack = 32K" in said

    again = report("folded", "run.data", "-o", "json:again.json", "-o", "hotspots:table")
    assert parse_stacks(again.stdout) == stacks and counted("again.json") == marked(stacks)
    assert "stack = 32K" in again.stderr

    stacks, said = sample(200, callchain="dwarf", stack="32K")
    assert (roots(stacks, "near"), roots(stacks, "far")) == ({"main"}, {"main"})
    assert MARK not in said


@needs_counting
def test_the_largest_copy_is_unwound_to_its_end():
    stacks, said = sample(2000, callchain="dwarf", stack="64K")
    assert roots(stacks, "far") == {MARK} and "callchain = fp" in said


@needs_counting
def test_a_stack_beyond_the_kernels_depth_is_marked():
    limit = int(LIMIT.read_text())
    stacks, said = sample(limit + 10, callchain="fp")
    assert (roots(stacks, "near"), roots(stacks, "far")) == ({"main"}, {MARK})
    assert counted() == marked(stacks)
    assert f"stopped at {limit} frames" in said and "kernel.perf_event_max_stack=" in said
    stacks, said = sample(limit - 10, callchain="fp")
    assert roots(stacks, "far") == {"main"}


@needs_counting
def test_code_with_no_unwind_rules_is_marked():
    flags = "-O1", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    subprocess.run(["cc", *flags, FIXTURES / "programs" / "deep.c", "-o", "bare"], check=True)
    stacks, said = sample(3, binary="./bare", callchain="dwarf")
    assert roots(stacks, "far") == {MARK} and "-fasynchronous-unwind-tables" in said


@needs_counting
def test_they_are_counted_with_no_sink_to_show_them_and_told_once():
    keys = *settings("sampling", callchain="dwarf"), "-s", "run.repeat=2"
    document = results("run", "-e", "cpu-clock:u", *keys, "--", program("deep"), 200)
    for run in document["workloads"][0]["runs"]:
        assert 0 < run["samples"]["truncated_stacks"] < run["samples"]["count"]
    assert sum("stack = 32K" in warning for warning in document["warnings"]) == 1


@needs_counting
@needs_tool("perf")
@pytest.mark.parametrize("how", ["dwarf", "fp"])
def test_those_that_perf_recorded_are_marked(how):
    record = "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "300"
    depth = str(max(200, int(LIMIT.read_text()) + 10))
    subprocess.run([*record, "--all-user", "--user-callchains", "--call-graph", how,
                    program("deep"), depth], check=True)
    stacks = stacks_of("perf.data")
    assert (roots(stacks, "near"), roots(stacks, "far")) == ({"main"}, {MARK})


def chains(depths, max_stack=0):
    app = Binary(program("hot-paths"))
    recording = Recording(fields=USUAL | CALLCHAIN, host="elsewhere")
    recording.max_stack = max_stack
    recording.load(7, app)
    for depth in depths:
        recording.sample(7, app.at("inner"), *[app.at("descend")] * (depth - 2), app.at("main"))
    return recording


@pytest.mark.parametrize("max_stack, limit", [(0, 127), (5, 5), (300, 300)])
def test_only_a_callchain_as_long_as_its_limit_is_cut(max_stack, limit):
    recording = chains([limit - 1, limit, limit] + [127] * (limit > 127), max_stack)
    # The kernel's frames count towards the limit, and its markers do not.
    recording.sample(7, 1 << 63, USER_MARK, *[9] * (limit - 1), mode=KERNEL)
    recording.sample(7, 1 << 63, USER_MARK, *[9] * (limit - 2), mode=KERNEL)
    stacks = parse_stacks(report("folded", recording.save(), "-o", "json:results.json").stdout)
    assert {stack.count(";") for stack in stacks if MARK in stack} == {limit + 1}
    assert counted() == marked(stacks) == 3


def test_a_full_call_stack_of_the_cpu_is_cut():
    recording = Recording(fields=USUAL | CALLCHAIN | BRANCH_STACK, branches=1 << 11)
    for calls in 31, 32:
        recording.sample(7, 5, calls=[(6, 7)] * calls)
    done = report("folded", recording.save())
    assert [stack.count(";") for stack in parse_stacks(done.stdout) if MARK in stack] == [34]
    assert "the CPU keeps no more" in done.stderr


def test_every_profile_sink_shows_the_mark():
    path = chains([3, 127, 127, 127]).save()
    for sink in "hotspots", "top":
        text = report(sink, path).stdout
        assert ["0%", "75.0%", "0", MARK, MARK] in rows_of(text)
        assert "75.0% is under [truncated]" in text
    assert "3 with a truncated stack" in report("memory", path).stdout
    page = report("html", path).stdout
    assert MARK in page.split('class="place-data"')[1].split("</div>")[0]
    assert "75.0% is under [truncated]" in page


def test_the_count_is_not_that_of_one_sinks_filter():
    recording = chains([127])
    recording.events = "cycles", "other"
    recording.sample(7, 5, event=1)
    report("folded", recording.save(), "-o", "json:results.json", event="other")
    assert counted() == 1


def test_the_count_is_unknown_where_no_stack_was_walked():
    found = results("report", chains([127]).save(), "-s", "sink.json.profile=no")
    assert first_run(found)["samples"]["truncated_stacks"] is None
