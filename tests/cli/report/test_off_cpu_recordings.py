"""The two forms of `perf record --off-cpu`, written from their format.

Debian builds perf without the BPF programs that would record them.
"""

import json
import re
import struct

import pytest
from made_up import CALLCHAIN, KERNEL, USER, USER_MARK, USUAL, Binary, Recording, words
from profiles import report, stacks_of
from rig import first_run, json_lines, perfrig, program, results

RAW = 1 << 10
# perf writes the sums for each stack when it ends, and dates them after anything else.
LAST = 2**64 - 2**32
MS = 10**6


def off_cpu(is_wrapped):
    """Thread 8 of process 7 waits for 700 ms in `inner`, and for 30 ms in `middle`."""
    app = Binary(program("hot-paths"))
    recording = Recording(("offcpu-time",), USUAL | (RAW if is_wrapped else CALLCHAIN))
    attr = recording.attr
    recording.attr = lambda index: struct.pack("<IIQ", 1, 128, 10) + attr(index)[16:]
    recording.comm(7, "app", is_exec=True)
    recording.load(7, app)
    recording.fork(7, 7, tid=8)

    def wait(ns, names, time, mode, ids):
        stack = words(1 + len(names), USER_MARK, *map(app.at, names))
        if not is_wrapped:
            return recording.add(9, USER, words(1, app.at(names[0])) + struct.pack("<ii", 7, 8)
                                 + words(time, ns) + stack)
        # Since Linux 6.16. Outside the raw data is whatever ran when the wait ended.
        raw = struct.pack("<ii", *ids) + words(ns) + stack + words(0) + bytes(4)
        return recording.add(9, mode, words(1, 0) + struct.pack("<ii", 99, 99) + words(time, 1)
                             + struct.pack("<I", len(raw)) + raw)

    # A long wait is written as it ends, and some releases then swap the process and the thread.
    wait(700 * MS, ["inner", "main"], 800 * MS if is_wrapped else LAST, KERNEL, (8, 7))
    recording.start = 900 * MS
    recording.task(4, 7, 7, tid=8)
    recording.exit(7)
    recording.end_round()
    wait(30 * MS, ["middle", "main"], LAST + 1, USER, (7, 8))
    return recording.save()


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_each_wait_has_its_thread_stack_and_length(is_wrapped):
    path = off_cpu(is_wrapped)
    assert stacks_of(path) == {"app;main;inner": 700 * MS, "app;main;middle": 30 * MS}
    lines = [line for line in json_lines(report("jsonl", path).stdout) if line["type"] == "sample"]
    assert [(line["pid"], line["tid"]) for line in lines] == [(7, 8)] * 2
    perfrig("report", path, "-o", "perfdata:again.data")
    assert stacks_of("again.data") == stacks_of(path)
    assert re.findall(r"(\S+ ms) +1 +blocked +app +(.*)", report("waits", path).stdout) == [
        ("700.0 ms", "inner < main"), ("30.00 ms", "middle < main")]
    assert "2 samples for 730.0 ms" in report("hotspots", path).stdout
    (event,) = first_run(results("report", path))["samples"]["events"]
    assert (event["count"], event["period"]) == (2, 730 * MS)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_date_of_the_sums_is_no_time(is_wrapped):
    path = off_cpu(is_wrapped)
    assert (first_run(results("report", path)).get("wall_ns") or 0) < 1000 * MS
    events = json.loads(report("trace", path).stdout)["traceEvents"]
    assert max(event.get("ts", 0) for event in events) < 10**6
    assert set(stacks_of(path, to="1s")) == ({"app;main;inner"} if is_wrapped else set())
    assert not stacks_of(path, **{"from": "1s"})
