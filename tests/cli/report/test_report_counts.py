"""perfrig report on files from `perf stat record`."""

import struct
import subprocess

import pytest

from perf_file import Event, Writer, of_type, report, saved
from rig import (
    first_run,
    named,
    needs_cpu_wide,
    needs_kernel_mode,
    needs_tool,
    perfrig,
    program,
    results,
)

STAT_FEATURE = 19
BY_CPU, GLOBAL, BY_THREAD = 0, 1, 5
INTERVAL, FINAL = 0, 1
WORKLOAD = ("--", program("touch-pages"), "300")


def counter(name, *ids, **fields):
    return Event(name, "", ids, period=0, flags=0, read_format=3, **{"config": 2, **fields})


class StatWriter(Writer):
    def __init__(self, *events, **options):
        super().__init__(*events, **options)
        self.features[STAT_FEATURE] = b""

    def cpu_list(self, *cpus):
        return self.pack(f"HH{len(cpus)}h", 0, len(cpus), *cpus)

    def head(self, mode=GLOBAL, cpus=None, threads=(7,), interval_ms=0):
        names = b"".join(self.pack("q16s", tid, b"task") for tid in threads)
        cpus = cpus or self.cpu_list(-1)
        return [
            self.raw_record(73, self.words([len(threads)]) + names),
            self.raw_record(74, cpus + bytes(-len(cpus) % 8)),
            self.raw_record(75, self.words([3, 0, mode, 1, interval_ms, 2, 1])),
        ]

    def count(self, id, value, enabled=1000, running=1000, cpu=-1, thread=0):
        return self.raw_record(76, self.pack("QiI3Q", id, cpu, thread, value, enabled, running))

    def round(self, time, kind=FINAL):
        return self.raw_record(77, self.words([kind, time]))


def by_scope(counts):
    return {count["scope"]: count["value"] for count in counts}


def stat_record(*args):
    subprocess.run(["perf", "stat", "record", "-o", "in.data", *args], check=True)
    return "in.data"


def perf_rows(path):
    """The fields of each line that `perf stat report` prints."""
    command = ["perf", "stat", "-x", ";", "report", "-i", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [[field.strip() for field in line.split(";")] for line in done.stderr.splitlines()]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_counts_of_each_status(form, order):
    names = "whole shared starved idle".split()
    events = [counter(name, id) for id, name in enumerate(names, 1)] + [counter("absent")]
    writer = StatWriter(*events, order=order)
    records = [writer.count(1, 2**63 - 1), writer.count(2, 500, running=250)]
    records += [writer.count(3, 0, running=0), writer.count(4, 0, 0, 0), writer.round(5000)]
    data = getattr(writer, form)(writer.head() + records)
    for source in saved(data), data:
        lines, messages = report(source)
        (run,) = of_type(lines, "end_run")
        assert [(c["name"], c["status"], c["value"]) for c in run["counts"]] == [
            ("whole", "counted", 2**63 - 1),
            ("shared", "scaled", 2000),
            ("starved", "not_counted", None),
            ("idle", "not_counted", None),
            ("absent", "unsupported", None),
        ]
        assert run["wall_ns"] == 5000 and "samples" not in run
        assert lines[-1]["complete"] and not messages and not of_type(lines, "interval")


@needs_tool("perf")
def test_perf_agrees_on_multiplexed_counts():
    writer = StatWriter(counter("shared", 1), counter("starved", 2, config=3))
    records = [writer.count(1, 500, running=200), writer.count(2, 0, running=0), writer.round(9)]
    path = saved(writer.file(writer.head() + records))
    assert [row[0] for row in perf_rows(path)] == ["2500", "<not counted>"]
    assert [c["value"] for c in first_run(results("report", path))["counts"]] == [2500, None]


def test_each_interval_is_scaled_by_itself():
    writer = StatWriter(counter("faults", 1))
    records = writer.head(interval_ms=1)
    for time, reading in enumerate([(10, 1000, 1000), (30, 2000, 1250), (30, 2000, 1250)], 1):
        records += [writer.count(1, *reading), writer.round(time * 1000, INTERVAL)]
    lines, _ = report(saved(writer.file(records)))
    found = [(i["time_ns"], i["counts"][0]["value"]) for i in of_type(lines, "interval")]
    assert found == [(1000, 10), (2000, 80), (3000, 0)]
    assert of_type(lines, "end_run")[0]["counts"][0]["value"] == 90


@pytest.mark.parametrize("written", [(1, 40), (0, 1)], ids=["numbers", "places"])
@pytest.mark.parametrize(
    "cpus",
    [
        struct.pack("<4H", 0, 2, 1, 40),
        struct.pack("<3H2I", 1, 2, 4, 1 << 1, 1 << 8),
        struct.pack("<3H4xQ", 1, 1, 8, 1 << 1 | 1 << 40),
    ],
    ids=["list", "mask of 32", "mask of 64"],
)
def test_cpus_by_their_numbers_or_their_places(cpus, written):
    writer = StatWriter(counter("faults", 1, 2))
    records = [writer.count(1, 5, cpu=written[0]), writer.count(2, 7, running=500, cpu=written[1])]
    data = writer.file([*writer.head(BY_CPU, cpus, (-1,)), *records, writer.round(9)])
    counts = first_run(results("report", saved(data)))["counts"]
    assert by_scope(counts) == {"total": 19, "cpu:1": 5, "cpu:40": 14}


def test_a_pmu_with_cpus_of_its_own():
    writer = StatWriter(counter("reads", 1, 2))
    own = writer.raw_record(78, writer.words([3, 1]) + writer.cpu_list(0, 18))
    head = writer.head(BY_CPU, writer.pack("4H", 2, 0, 0, 35), (-1,))
    records = [own, *head, writer.count(1, 5, cpu=0), writer.count(2, 7, cpu=1), writer.round(9)]
    counts = first_run(results("report", saved(writer.file(records))))["counts"]
    assert by_scope(counts) == {"total": 12, "cpu:0": 5, "cpu:18": 7}


@pytest.mark.parametrize("any_cpu", [-1, 0])
def test_threads(any_cpu):
    writer = StatWriter(counter("faults", 1, 2))
    records = [writer.count(id, id * 5, cpu=any_cpu, thread=id - 1) for id in (1, 2)]
    data = writer.file([*writer.head(BY_THREAD, threads=(70, 71)), *records, writer.round(9)])
    counts = first_run(results("report", saved(data)))["counts"]
    assert by_scope(counts) == {"total": 15, "thread:70": 5, "thread:71": 10}


def test_a_cpu_that_never_counted_leaves_no_total():
    writer = StatWriter(counter("faults", 1, 2))
    records = [writer.count(1, 5, cpu=0), writer.count(2, 0, running=0, cpu=1), writer.round(9)]
    data = writer.file(writer.head(BY_CPU, writer.cpu_list(0, 1), (-1,)) + records)
    counts = first_run(results("report", saved(data)))["counts"]
    assert by_scope(counts) == {"total": None, "cpu:0": 5, "cpu:1": None}


@pytest.mark.parametrize("zeros", [0, 1])
def test_a_counter_that_perf_failed_to_read_is_not_idle(zeros):
    writer = StatWriter(counter("kept", 1), counter("gone", 2))
    records = [writer.count(1, 5), writer.count(2, 7), writer.round(9, INTERVAL)]
    records += [writer.count(1, 8), *[writer.count(2, 0, 0, 0)] * zeros, writer.round(18, INTERVAL)]
    lines, _ = report(saved(writer.file(writer.head() + records)))
    found = [[count["value"] for count in line["counts"]] for line in lines if "counts" in line]
    assert found == [[5, 7], [3, None], [8, None]]


def test_one_name_adds_up_over_pmus_but_not_over_repeats():
    writer = StatWriter(*[counter("reads", id, type=20 + id % 2) for id in (1, 2, 3, 4)])
    records = [writer.count(id, 10**id) for id in (1, 2, 3, 4)]
    unit = writer.raw_record(78, writer.words([0, 1]) + b"MiB".ljust(8, b"\0"))
    scales = [writer.raw_record(78, writer.pack("QQd", 1, id, 0.25)) for id in (1, 2)]
    data = writer.file([unit, *scales, *writer.head(), *records, writer.round(9)])
    counts = first_run(results("report", saved(data)))["counts"]
    found = [(count["name"], count["value"], count["unit"]) for count in counts]
    assert found == [("reads", 27.5, "MiB"), ("reads#2", 11000, "")]


def test_a_cut_file_gives_its_whole_rounds_alone():
    writer = StatWriter(counter("faults", 1, 2))
    first = [writer.count(1, 5, cpu=0), writer.count(2, 7, cpu=1), writer.round(9, INTERVAL)]
    head = writer.head(cpus=writer.cpu_list(0, 1))
    data = writer.pipe([*head, *first, writer.count(1, 50, cpu=0), writer.count(2, 70, cpu=1)])
    document = results("report", saved(data[:-3]), status=2)
    assert by_scope(first_run(document)["counts"]) == {"total": 12} and not document["complete"]

    lines, messages = report(writer.pipe([*head, first[0]]), status=2)
    assert not of_type(lines, "end_run")[0]["counts"] and "ends before its counts" in messages


def test_counts_show_as_a_table_and_can_be_checked():
    writer = StatWriter(counter("faults", 1))
    path = saved(writer.file([*writer.head(), writer.count(1, 4321), writer.round(10**9)]))
    text = perfrig("report", path, "-s", "metric.rate.expr=faults / seconds / 2").stdout
    assert "4,321" in text and "2,16" in text and "samples" not in text
    perfrig("report", path, "-s", "check.few.assert=faults < 4321", status=1)
    perfrig("report", path, "-s", "check.few.assert=faults < 4322")


@needs_tool("perf")
@needs_kernel_mode
@pytest.mark.once
@pytest.mark.parametrize("is_piped", [False, True])
def test_a_command_counted_by_perf(is_piped):
    arguments = "-e", "task-clock,{minor-faults,context-switches}", *WORKLOAD
    if is_piped:
        saved(subprocess.check_output(["perf", "stat", "record", *arguments]))
    else:
        stat_record(*arguments)
    theirs = {row[2]: float(row[0]) for row in perf_rows("in.data")}
    counts = first_run(results("report", "in.data"))["counts"]
    assert named(counts, "minor-faults")["value"] == theirs["minor-faults"] >= 300
    assert named(counts, "context-switches")["value"] == theirs["context-switches"]
    clock = named(counts, "task-clock")
    assert clock["unit"] == "ns"
    assert clock["value"] / 1e6 == pytest.approx(theirs["task-clock"], abs=0.006)


@needs_tool("perf")
@needs_cpu_wide
@pytest.mark.once
def test_intervals_on_each_cpu_counted_by_perf():
    path = stat_record("-a", "-A", "-I", "50", "-e", "context-switches", "--", "sleep", "0.2")
    theirs = [(round(float(r[0]) * 1e9), f"cpu:{r[1][3:]}", int(r[2])) for r in perf_rows(path)]
    lines, _ = report(path)
    intervals = of_type(lines, "interval")
    ours = [(i["time_ns"], c["scope"], c["value"]) for i in intervals for c in i["counts"][1:]]
    assert ours == theirs and ours
    assert of_type(lines, "end_run")[0]["counts"][0]["value"] == sum(row[2] for row in theirs)


@needs_tool("perf")
@needs_kernel_mode
@pytest.mark.once
def test_a_thread_counted_by_perf():
    with subprocess.Popen(["sh", "-c", "while :; do sleep 0.01; done"]) as child:
        try:
            arguments = "--per-thread", "-p", str(child.pid), "-e", "minor-faults"
            path = stat_record(*arguments, "--", "sleep", "0.3")
        finally:
            child.kill()
    ((name, value, *_),) = perf_rows(path)
    counts = first_run(results("report", path))["counts"]
    assert name.endswith(f"-{child.pid}")
    expected = int(value) if value.isdigit() else None
    assert by_scope(counts) == {"total": expected, f"thread:{child.pid}": expected}
