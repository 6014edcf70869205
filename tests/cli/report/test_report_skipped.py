"""perfrig report goes on past what it cannot use: odd records, and text that got into a pipe."""

import random
import subprocess
from pathlib import Path

import pytest

from perf_file import Event, Writer, of_type, report, samples, saved, times
from perf_script import script
from rig import first_run, needs_kernel_mode, needs_tool, perfrig, program, results

WRITER = Writer()
TIMES = list(range(1, 101))
SAMPLES = [WRITER.sample(time=time) for time in TIMES]
STATUS = (
    b"[ perf record: Woken up 1 times to write data ]\n"
    b"[ perf record: Captured and wrote 0.000 MB - ]\n"
)


def mmap2(writer, path, protection=b""):
    body = writer.pack("II3QII2Q", 7, 7, 0x1000, 0x1000, 0, 8, 1, 99, 0)
    return writer.record(10, body + protection + path.encode() + b"\0", time=1)


def library_of_a_sample(source):
    (sample,) = samples(source, "-s", "sink.jsonl.symbols=yes")
    return sample["dso"]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("path", ["/a", "[vdso]", "/bin/sh", "/usr/lib64/libc-2.17.so"])
def test_mappings_without_prot_and_flags(path, order):
    writer = Writer(order=order)
    data = writer.file([mmap2(writer, path), writer.sample(ip=0x1234, time=2)])
    assert library_of_a_sample(saved(data)) == path
    assert not results("report", "in.data")["warnings"]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("protection", [5, 7, 0o100444, 0o100755])
def test_no_protection_passes_for_a_path(protection, order):
    writer = Writer(order=order)
    mapping = mmap2(writer, "/tmp/jitted-7-1.so", writer.pack("II", protection, 1))
    data = writer.file([mapping, writer.sample(ip=0x1234, time=2)])
    assert library_of_a_sample(saved(data)) == "/tmp/jitted-7-1.so"


@needs_tool("perf")
def test_perf_reads_a_short_mapping_once_it_is_converted():
    data = WRITER.file([mmap2(WRITER, "/usr/lib64/old.so"), WRITER.sample(ip=0x1234, time=2)])
    perfrig("report", saved(data), "-o", "perfdata:new.data")
    assert [line.split() for line in script("new.data", "ip,dso")] == [
        ["1234", "(/usr/lib64/old.so)"]
    ]


@pytest.mark.parametrize("kind", [1, 3, 4, 10, 16, 17, 20, 22])
def test_side_records_that_cannot_be_parsed_are_skipped(kind):
    bad = WRITER.raw_record(kind, b"x" * 32)
    records = [bad, *SAMPLES[:60], bad, bad, *SAMPLES[60:]]
    compressed = WRITER.compressed([b"".join(records)])
    for source in saved(WRITER.file(records)), WRITER.pipe(records), WRITER.pipe(compressed):
        lines, messages = report(source)
        assert [sample["time_ns"] for sample in of_type(lines, "sample")] == TIMES
        assert of_type(lines, "end_run")[0]["samples"]["unknown_records"] == 3
        assert lines[-1]["complete"] and len(lines[-1]["warnings"]) == 1
        assert messages.count("skipped 3 records") == 1 and f"type {kind}" in messages
    totals = first_run(results("report", "in.data"))["samples"]
    assert (totals["count"], totals["unknown_records"]) == (100, 3)


@pytest.mark.parametrize(
    "bad",
    [
        WRITER.raw_record(67, bytes(8)),
        WRITER.raw_record(78, bytes(8)),
        WRITER.raw_record(80, WRITER.words([4, 999])),
    ],
    ids=["build id", "event update", "feature"],
)
def test_descriptions_that_cannot_be_parsed_are_skipped(bad):
    lines, messages = report(WRITER.pipe([bad, *SAMPLES]))
    assert len(of_type(lines, "sample")) == 100 and "skipped 1 record " in messages
    assert of_type(lines, "end_run")[0]["samples"]["unknown_records"] == 1


def test_reading_goes_on_past_samples_that_cannot_be_parsed():
    writer = Writer(Event("a", "time id", (1,)), Event("b", "time id", (2,), config=1))
    good = [writer.sample(time=time) for time in TIMES]
    records = [*good[:30], writer.raw_record(9), *good[30:60], writer.sample(id=77), *good[60:]]
    for source in saved(writer.file(records)), writer.pipe(records):
        lines, messages = report(source, status=2)
        assert [sample["time_ns"] for sample in of_type(lines, "sample")] == TIMES
        assert of_type(lines, "end_run")[0]["samples"]["unknown_records"] == 2
        assert messages.count("with 2 samples") == 1 and not lines[-1]["complete"]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("text", [STATUS, STATUS[:-1], STATUS + b"\n"], ids=range(3))
def test_a_pipe_that_ends_in_status_lines_is_whole(text, order):
    writer = Writer(order=order)
    data = writer.pipe([writer.sample(time=time) for time in TIMES]) + text
    for source in saved(data), data:
        lines, messages = report(source)
        assert len(of_type(lines, "sample")) == 100 and lines[-1]["complete"]
        assert messages.count("[ perf record: Woken up") == 1 and len(lines[-1]["warnings"]) == 1


@pytest.mark.parametrize("seed", range(6))
def test_lines_of_text_may_come_between_any_records(seed):
    chance = random.Random(seed)
    writer = Writer(order="<>"[seed % 2])
    texts = [b"\n", b"ok\n", STATUS, b"Warning:\n\nCheck IO/CPU overload!\n\n", "grün\r\n".encode()]
    records = [writer.sample(time=time) for time in range(1, 3001)] + [mmap2(writer, "/a")] * 50
    mixed = [chance.choice(texts) * (chance.random() < 0.1) + record for record in records]
    data = chance.choice(texts) + writer.pipe([STATUS * 900, *mixed])
    assert times(saved(data)) == times(data) == list(range(1, 3001))


@pytest.mark.parametrize("tail", [b"\n", b"\n\0\0", b"\xff" * 16, SAMPLES[0][:12] + b"[ perf\n"])
def test_other_tails_of_a_pipe_are_still_damage(tail):
    data = WRITER.pipe(SAMPLES)
    lines, messages = report(data + tail, status=2)
    assert len(of_type(lines, "sample")) == 100 and f"byte offset {len(data)}:" in messages


@needs_tool("perf")
@needs_kernel_mode
@pytest.mark.once
def test_a_pipe_from_perf_with_its_standard_error():
    command = "perf record --no-bpf-event -o - -e minor-faults -c 1 --".split()
    with open("mixed.data", "wb") as file:
        workload = [program("touch-pages"), "300"]
        subprocess.run([*command, *workload], stdout=file, stderr=file, check=True)
    data = Path("mixed.data").read_bytes()
    start, end = data.index(b"PERFILE2"), data.index(b"[ perf record: Woken")
    clean = saved(data[start:end], "clean.data")
    document = results("report", "mixed.data")
    assert first_run(document)["samples"]["count"] == len(script(clean, "tid")) >= 300
    assert document["complete"] and "skipped the text" in document["warnings"][0]
