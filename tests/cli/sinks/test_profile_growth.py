"""Four times the mappings or events cost the profile sinks about four times the instructions."""

import re
from pathlib import Path

import pytest
from made_up import ADDR, CALLCHAIN, READ, USUAL, Recording
from rig import SANITIZED, needs_tool, perfrig

pytestmark = [
    pytest.mark.once,
    needs_tool("valgrind"),
    pytest.mark.skipif(SANITIZED, reason="valgrind cannot run a sanitized program"),
]
COUNT = "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"
TOP = 0x7F0000000000


def instructions(sink, recording):
    Path("kallsyms").touch()
    options = "-s", f"sink.{sink}.kallsyms=kallsyms", "-s", f"sink.{sink}.symfs=."
    perfrig("report", recording.save(), "-o", f"{sink}:out", *options, prefix=COUNT)
    assert Path("out").stat().st_size
    return int(re.search(r"^summary: (\d+)", Path("counts").read_text(), re.M)[1])


def falling_mappings(count):
    """As mmap gives them."""
    recording = Recording(host="elsewhere")
    for index in range(count):
        recording.map(7, "/absent/lib.so", TOP - 0x2000 * index, 0x1000)
    recording.sample(7, TOP)
    return recording


def children_of_a_large_process(count):
    recording = falling_mappings(count)
    for pid in range(100, 100 + count // 4):
        recording.fork(pid, 7)
        recording.sample(pid, TOP)
    return recording


def events_with_functions(count, fields=0, **more):
    names = [f"e{index}" for index in range(count)]
    recording = Recording(names, USUAL | CALLCHAIN | ADDR | fields, **more)
    recording.map(7, "//anon", TOP, 1 << 20)
    Path("tmp").mkdir(exist_ok=True)
    lines = (f"{TOP + 16 * index:x} 10 f{index}\n" for index in range(count))
    Path("tmp/perf-7.map").write_text("".join(lines))
    return recording


def a_function_for_each_event(count):
    recording = events_with_functions(count)
    for index in range(count):
        recording.sample(7, TOP + 16 * index, event=index)
    return recording


def a_group_whose_members_all_sample(count):
    recording = events_with_functions(count, READ, grouped=True)
    recording.members_sample = True
    for total in 1, 2:
        recording.sample(7, TOP, totals=[total] * count)
    return recording


@pytest.mark.parametrize(
    "sink, make, count",
    [
        ("hotspots", falling_mappings, 2000),
        ("hotspots", children_of_a_large_process, 1000),
        ("hotspots", a_function_for_each_event, 1000),
        *[
            (sink, a_group_whose_members_all_sample, 150)
            for sink in ("hotspots", "folded", "memory", "top", "html")
        ],
    ],
)
def test_the_cost_grows_with_the_recording(sink, make, count):
    assert instructions(sink, make(4 * count)) < 5 * instructions(sink, make(count))
