"""perfrig report on each form of perf.data, in order, and when it is damaged."""

import json
import random
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from perf_file import DIR_FORMAT, ROUND, Event, Writer, of_type, report, saved, times
from rig import PERFRIG, TIMEOUT, first_run, needs_tool, perfrig, results

WRITER = Writer()
TIMES = list(range(1, 101))
SAMPLES = [WRITER.sample(time=time) for time in TIMES]
SIZE = len(SAMPLES[0])


@pytest.mark.parametrize("ratio, is_named", [(2, True), (10_000, False)])
def test_a_recording_is_too_large_for_a_profile_by_its_uncompressed_size(ratio, is_named):
    writer = Writer()
    writer.features[27] = writer.pack("5I", 0, 1, 1, ratio, 4096)
    path = saved(writer.file(writer.compressed([b"".join(SAMPLES)])))
    assert ("profile" in first_run(results("report", path))) == is_named


def pieces(data, size):
    return [data[at:][:size] for at in range(0, len(data), size)]


def directory(*parts):
    writer = Writer()
    writer.features[DIR_FORMAT] = writer.words([1])
    Path("threads").mkdir()
    saved(writer.file([writer.raw_record(82)]), "threads/data")
    for number, records in enumerate(parts):
        saved(b"".join(records), f"threads/data.{number}")
    return "threads"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_each_form_from_a_path_and_from_a_pipe(form, order):
    writer = Writer(Event("mine"), order=order)
    data = getattr(writer, form)([writer.sample(time=time) for time in (2, 1, 3)])
    for source in saved(data), data:
        lines, messages = report(source)
        found = [(sample["event"], sample["time_ns"]) for sample in of_type(lines, "sample")]
        assert found == [("mine", 1), ("mine", 2), ("mine", 3)]
        assert lines[0]["host"]["hostname"] == "elsewhere"
        assert lines[-1]["complete"] and not messages


@pytest.mark.parametrize("size", [64, 72, 136, 144, 512])
def test_attrs_of_any_size(size):
    writer = Writer(attr_size=size)
    assert times(saved(writer.file(SAMPLES))) == times(writer.pipe(SAMPLES)) == TIMES


@pytest.mark.parametrize("kind", [81, 83])
def test_records_may_span_compressed_ones(kind):
    records = WRITER.compressed(pieces(b"".join(SAMPLES[:-1]), 333), kind) + SAMPLES[-1:]
    assert times(saved(WRITER.file(records))) == times(WRITER.pipe(records)) == TIMES


def test_a_huge_expansion_is_refused():
    blocks = [struct.pack("<IHH", 50, 0, 65528), (b"\0", 65520)] * 20_000
    _, messages = report(saved(WRITER.file(WRITER.compressed(blocks))), status=2)
    assert "expand more than 1000 times" in messages


def test_aux_payloads_are_skipped():
    payload = SAMPLES[0] * 10_000
    trace = WRITER.raw_record(71, WRITER.words([len(payload), 0, 0, 0, 0])) + payload
    records = [*SAMPLES[:50], trace, *SAMPLES[50:]]
    assert times(saved(WRITER.file(records))) == times(WRITER.pipe(records)) == TIMES
    assert report(WRITER.pipe([trace] * 2))[1].count("skipped its hardware trace") == 1


def test_a_missing_part_of_a_directory_is_named():
    path = directory(SAMPLES[:30], SAMPLES[30:70], SAMPLES[70:])
    Path(path, "data.1").unlink()
    lines, messages = report(path, status=2)
    assert len(of_type(lines, "sample")) == 60 and not lines[-1]["complete"]
    assert "data.1 is missing" in messages


def test_the_parts_of_a_directory_are_merged():
    path = directory(SAMPLES[::2], [], WRITER.compressed([b"".join(SAMPLES[1::2])]))
    assert times(path) == times(path + "/data") == TIMES
    assert first_run(results("report", path))["samples"]["count"] == 100

    saved(Path(path, "data").read_bytes(), "alone.data")
    assert "only the head" in report("alone.data", status=2)[1]


def test_damage_in_one_part_spares_the_others():
    lines, messages = report(directory([SAMPLES[0], b"cut"], SAMPLES[1:]), status=2)
    assert len(of_type(lines, "sample")) == 100
    assert f"threads/data.0: at byte offset {SIZE}:" in messages


def test_rounds_order_a_pipe():
    chance, records = random.Random(1), []
    for start in range(0, 100, 10):
        records += [*chance.sample(SAMPLES[start:][:10], 10), WRITER.raw_record(ROUND)]
    records[9], records[11] = records[11], records[9]
    assert times(WRITER.pipe(records)) == TIMES


def two_long_rings():
    """More than can be held, with no rounds: every sample of one CPU, then of the other."""
    writer = Writer(Event(fields="time raw"))
    raw = writer.pack("I", 8004) + bytes(8004)
    order = [*range(1, 6001, 2), *range(2, 6001, 2)]
    return writer, [writer.sample(time=time, raw=raw) for time in order]


@pytest.mark.once
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_a_file_without_rounds_is_ordered_in_little_memory(form):
    writer, records = two_long_rings()
    path = saved(getattr(writer, form)(records))
    assert times(path, prefix=["prlimit", f"--data={16 << 20}"]) == list(range(1, 6001))
    Path(path).unlink()


@pytest.mark.once
def test_a_pipe_that_cannot_be_ordered_says_so():
    writer, records = two_long_rings()
    lines, messages = report(writer.pipe(records), prefix=["prlimit", f"--data={32 << 20}"])
    assert sorted(sample["time_ns"] for sample in of_type(lines, "sample")) == list(range(1, 6001))
    assert "out of time order" in messages and "20 MB" in lines[-1]["warnings"][0]


@pytest.mark.once
@needs_tool("time")
def test_a_million_samples_take_under_40_mb():
    writer = Writer(Event(fields="ip tid time callchain"))
    head, tail = writer.sample(time=b"the time", callchain=[6, *range(6)]).split(b"the time")
    order = [*range(2, 10**6 + 1, 2), *range(1, 10**6, 2)]
    body = (tail + head).join(time.to_bytes(8, "little") for time in order)
    path = saved(writer.file([head, body, tail]))
    sinks = "-o", "jsonl:/dev/null", "-o", "perfdata:/dev/null", "-s", "sink.jsonl.symbols=yes"
    document = results("report", path, *sinks, prefix=["time", "--format=%M", "--output=peak"])
    Path(path).unlink()
    assert first_run(document)["samples"]["count"] == 10**6 and not document["warnings"]
    assert int(Path("peak").read_text()) * 1024 < 40e6


def test_later_runs_of_a_pipe_bring_new_ids():
    first, second = Event("a", "time id", (1,)), Event("b", "time id", (2,), config=1)
    writer = Writer(first, second)
    records = [writer.sample(time=1), writer.attr_record(Event("b", "time id", (9,), config=1))]
    records += [writer.sample(time=2, id=9), writer.attr_record(Event(config=5))]
    for source in saved(writer.pipe(records)), writer.pipe(records):
        lines, messages = report(source, status=2)
        assert [sample["event"] for sample in of_type(lines, "sample")] == ["a", "b"]
        assert "a new event is declared" in messages


def assert_damaged(source, count, offset, words):
    lines, messages = report(source, status=2)
    assert [sample["time_ns"] for sample in of_type(lines, "sample")] == TIMES[:count]
    assert f"byte offset {offset}:" in messages and words in messages
    assert not lines[-1]["complete"]


@pytest.mark.parametrize("extra, words", [(0, "should go on"), (3, "inside"), (SIZE - 1, "inside")])
def test_a_truncated_file(extra, words):
    offset = WRITER.data_start() + 60 * SIZE
    data = WRITER.file(SAMPLES)[: offset + extra]
    for source in saved(data), data:
        assert_damaged(source, 60, offset, words)
    document = results("report", "in.data", status=2)
    assert first_run(document)["samples"]["count"] == 60 and not document["complete"]


@pytest.mark.parametrize(
    "bad, words",
    [
        (bytes(SIZE), "impossible size 0"),
        (struct.pack("<IHH", 9, 0, 65528) + bytes(24), "impossible size 65528"),
        (WRITER.raw_record(0xDEADBEEF, bytes(24)), "impossible type"),
        (WRITER.raw_record(71, WRITER.words([2**63])), "impossible size"),
        (WRITER.raw_record(81, b"this is not zstd"), "compressed"),
        (WRITER.compressed([SAMPLES[0][:20]])[0], "end inside a record"),
    ],
    ids=range(6),
)
def test_a_damaged_record(bad, words):
    after = [] if "inside" in words else SAMPLES[60:]
    path = saved(WRITER.file([*SAMPLES[:60], bad, *after]))
    assert_damaged(path, 60, WRITER.data_start() + 60 * SIZE, words)
    assert first_run(results("report", path, status=2))["samples"]["count"] == 60


def test_an_unfinished_file():
    data = WRITER.file(SAMPLES, finished=False)
    assert_damaged(saved(data), 100, len(data), "unfinished")


def test_a_file_cut_in_its_features():
    data = WRITER.file(SAMPLES)[:-5]
    assert_damaged(saved(data), 100, len(data), "feature sections")


@pytest.mark.parametrize("length", [0, 8, 12, 50, 108, 200])
def test_a_file_cut_in_its_header(length):
    lines, messages = report(saved(WRITER.file(SAMPLES)[:length]), status=2)
    assert not lines and f"byte offset {length}" in messages


@pytest.mark.parametrize(
    "data, words", [(b"\x7fELF\2\1\1\0", "neither perf.data nor"), (b"PERFFILE" * 9, "version 1")]
)
def test_other_files_are_named_for_what_they_are(data, words):
    assert words in report(saved(data), status=2)[1]


def test_missing_input():
    assert "cannot read absent" in report("absent", status=2)[1]
    assert "has a file named data" in report(".", status=2)[1]


def test_the_input_is_never_overwritten():
    data = WRITER.file(SAMPLES)
    perfrig("report", saved(data, "perf.data"), "-o", "perfdata", status=2)
    assert Path("perf.data").read_bytes() == data


def test_default_sinks_write_to_standard_output():
    assert "100 samples" in perfrig("report", saved(WRITER.file(SAMPLES))).stdout
    stored = results("report", "in.data")
    assert "100 samples" in perfrig("report", "results.json").stdout
    again = perfrig("report", "-", "-o", "json:-", input=json.dumps(stored)).stdout
    assert first_run(json.loads(again)) == first_run(stored)


def test_a_pipe_is_followed_until_a_signal():
    command = [PERFRIG, "report", "-", "-o", "jsonl:-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(WRITER.pipe([*SAMPLES[:3], *[WRITER.raw_record(ROUND)] * 2]))
        child.stdin.flush()
        assert [json.loads(child.stdout.readline()) for _ in range(5)][-1]["time_ns"] == 3
        child.send_signal(signal.SIGTERM)
        assert child.wait(TIMEOUT) == 128 + signal.SIGTERM
        run, end = map(json.loads, child.stdout)
    assert run["samples"]["count"] == 3 and not end["complete"]
