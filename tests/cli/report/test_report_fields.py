"""What jsonl makes of samples and records, from bytes that were written from the ABI."""

import random

import pytest

from perf_file import BITS, Event, Writer, of_type, report, samples, saved
from perf_script import assert_agree
from rig import first_run, needs_tool, perfrig, results

KERNEL, USER = 2**64 - 128, 2**64 - 512
EVERY_FIELD = " ".join(name for name in BITS if name != "weight")
READ_ID, READ_GROUP, READ_LOST = 4, 8, 16
both_orders = pytest.mark.parametrize("order", "<>", ids=["little", "big"])


def full_recording(order, fields=EVERY_FIELD, arch="x86_64"):
    event = Event(fields=fields, read_format=READ_ID, branches=1 << 17 | 8, registers=0x180)
    writer = Writer(event, order=order, arch=arch)
    flags = [(1, 1), (0, 1), (1, 1), (0, 1), (300, 16), (4, 4), (3, 2), (0, 4), (1, 3)]
    sample = writer.sample(
        **dict(ip=0x401000, pid=11, tid=12, time=5_000_000_123, addr=0x7F00, stream_id=13, cpu=1),
        period=14,
        read=[15, 1],
        callchain=[5, KERNEL, 0xFFFFFFFF81000000, USER, 0x401000, 0x402000],
        raw=writer.pack("I", 4) + b"\x01\x02\x03\x04",
        branch_stack=[1, 16, 0x10, 0x20, writer.bit_fields(flags)],
        regs_user=[2, 0x7FF0, 0x401000],
        stack_user=writer.words([16]) + b"abcdefghijklmnop" + writer.words([3]),
        weight_struct=19 << 48 | 18 << 32 | 17,
        data_src=0x10668100842,
        transaction=0xAB00000012,
        regs_intr=[1, 0x30, 0x40],
        **dict(phys_addr=0x1234000, cgroup=20, data_page_size=2 << 20, code_page_size=4096),
        aux=writer.words([8]) + b"\xff" * 8,
    )
    return writer.file([sample])


FULL_SAMPLE = {
    **dict(type="sample", event="cpu-clock", pid=11, tid=12, cpu=1, time_ns=5_000_000_123),
    **dict(period=14, id=1, stream_id=13, cgroup=20, mode="user", ip="0x401000", addr="0x7f00"),
    **dict(phys_addr="0x1234000", data_page_size=2 << 20, code_page_size=4096),
    **dict(weight=17, ins_lat=18, retire_lat=19, transaction="0xab00000012", branch_hw_index=16),
    "data_src": {
        **dict(raw="0x10668100842", operation="load", level="L3", result="hit", snoop="none"),
        "tlb": "L1|L2 hit",
    },
    "values": {"cpu-clock": 15},
    "callchain": ["0xffffffff81000000", "0x401000", "0x402000"],
    "branches": [
        {
            **{"from": "0x10", "to": "0x20", "mispredicted": True, "in_transaction": True},
            **dict(cycles=300, type="call", speculation="correct_path", privilege="user"),
        }
    ],
    "regs_user": {"abi": 64, "sp": "0x7ff0", "ip": "0x401000"},
    "regs_intr": {"abi": 32, "sp": "0x30", "ip": "0x40"},
}
PAYLOADS = {"raw": "01020304", "stack_user": "616263", "aux": "ff" * 8}
WITH_PAYLOADS = ("-s", "sink.jsonl.payloads=yes")


@both_orders
def test_every_field(order):
    path = saved(full_recording(order))
    assert samples(path) == [FULL_SAMPLE]
    assert samples(path, *WITH_PAYLOADS) == [FULL_SAMPLE | PAYLOADS]


@both_orders
def test_perfdata_keeps_every_field(order):
    perfrig("report", saved(full_recording(order)), "-o", "perfdata:copy.data")
    assert samples("copy.data", *WITH_PAYLOADS) == [FULL_SAMPLE | PAYLOADS]


@pytest.mark.once
@needs_tool("perf")
@both_orders
def test_perf_reads_the_fixture_as_we_do(order):
    # perf 6.1 does not swap sample_regs_intr, and unwinds any stack that it is given.
    left_out = {"read", "stack_user", "regs_intr", "aux"}
    path = saved(full_recording(order, " ".join(set(EVERY_FIELD.split()) - left_out)))
    compared = assert_agree(path, samples(path))
    assert {"ins_lat", "phys_addr", "code_page_size", "branches", "callchain"} <= compared


def test_powerpc_has_its_own_third_weight():
    (sample,) = samples(saved(full_recording(">", arch="ppc64")))
    assert (sample["weight"], sample["ins_lat"], sample["p_stage_cyc"]) == (17, 18, 19)
    assert "retire_lat" not in sample


def test_numbers_of_every_length():
    chance = random.Random(1)
    numbers = [base**power + step for base in (10, 16) for power in range(20) for step in (-1, 0)]
    numbers += [chance.getrandbits(bits) for bits in range(65) for _ in range(20)]
    numbers = [min(number, 2**64 - 1) for number in numbers]
    writer = Writer(Event(fields="addr weight"))
    found = samples(saved(writer.file([writer.sample(addr=n, weight=n) for n in numbers])))
    assert [(s["addr"], s["weight"]) for s in found] == [(hex(n), n) for n in numbers]


def test_a_frequency_is_not_taken_for_a_period():
    writer = Writer(Event(fields="ip", period=999, flags=1 << 10))
    path = saved(writer.file([writer.sample(ip=1)] * 3))
    assert ["period" in sample for sample in samples(path)] == [False] * 3
    assert first_run(results("report", path))["samples"]["events"][0]["period"] == 3


def test_events_with_different_fields_are_told_apart():
    writer = Writer(
        Event("a", "identifier ip time", (1, 2)), Event("b", "identifier tid time period", (3,))
    )
    records = [writer.sample(1, time=1, period=5), writer.sample(0, id=2, time=2, ip=9)]
    found = samples(saved(writer.file(records)))
    assert [(s["event"], s["period"], s.get("ip")) for s in found] == [
        ("b", 5, None),
        ("a", 1000, "0x9"),
    ]


def test_events_that_cannot_be_told_apart_are_refused():
    writer = Writer(Event("a"), Event("b", ids=(2,)))
    assert "cannot be told apart" in report(saved(writer.file([writer.sample()])), status=2)[1]


def test_an_unknown_sample_field_is_refused():
    writer = Writer()
    data = bytearray(writer.file([writer.sample()]))
    data[104 + 8 + 24 + 4] = 1
    assert "sample_type bits 0x100000000" in report(saved(data), status=2)[1]


@pytest.mark.parametrize(
    "event, name",
    [
        (Event(config=2), "page-faults"),
        (Event(type=0, config=1, flags=1 << 5), "instructions:u"),
        (Event(type=77, config=0x3C), "type77/config=0x3c/"),
    ],
)
def test_events_without_a_name_get_one(event, name):
    writer = Writer(event, named=False)
    assert samples(saved(writer.file([writer.sample()])))[0]["event"] == name


def test_names_stay_text():
    writer = Writer(Event('a"\\\n\x1b\udcff'))
    assert samples(saved(writer.file([writer.sample()])))[0]["event"] == 'a"\\\n\x1b\ufffd'


def test_losses_throttling_and_unknown_records():
    writer = Writer(Event(fields="tid time cpu"))
    records = [
        writer.record(2, writer.words([1, 40]), time=2, cpu=3),
        writer.record(13, writer.words([2]), time=3),
        writer.record(5, writer.words([4, 1, 1]), time=4),
        writer.record(6, writer.words([5, 1, 1]), time=5),
        writer.raw_record(50, bytes(24)),
        writer.raw_record(200),
        writer.sample(time=6),
    ]
    lines, _ = report(saved(writer.file(records)))
    assert [line["type"] for line in lines[2:7]] == "lost lost throttle unthrottle sample".split()
    assert lines[2] == dict(type="lost", count=40, time_ns=2, event="cpu-clock", cpu=3)
    totals = of_type(lines, "end_run")[0]["samples"]
    assert totals == first_run(results("report", "in.data", "-s", "sink.profile=no"))["samples"]
    assert (totals["count"], totals["lost"]) == (1, 42)
    assert (totals["throttled"], totals["unknown_records"]) == (1, 2)


def test_what_a_recording_does_not_say_is_not_zero():
    writer = Writer()
    document = results("report", saved(writer.file([writer.sample()])))
    run = first_run(document)
    unknown = document["start_unix_ns"], document["host"]["cpu_count"], run["measured_ns"]
    assert unknown == (None, None, None) and "seed" not in document


def test_losses_that_perf_restates_at_the_end_count_once():
    writer = Writer(Event(read_format=READ_ID | READ_LOST))
    records = [
        writer.record(2, writer.words([1, 40]), time=2),
        writer.record(13, writer.words([45]), time=0),
    ]
    lines, _ = report(saved(writer.file(records)), "-o", "perfdata:copy.data")
    assert [line["count"] for line in of_type(lines, "lost")] == [40, 5]
    for path in "in.data", "copy.data":
        assert first_run(results("report", path))["samples"]["lost"] == 45


@pytest.mark.parametrize("backward", [False, True])
def test_deltas_are_left_out_where_the_sample_before_is_missing(backward):
    shared = dict(fields="tid time id read", read_format=READ_ID | READ_GROUP)
    leader = Event("leader", flags=1 << 18 | backward << 27, **shared)
    writer = Writer(leader, Event("member", ids=(2,), period=0, **shared))
    records = [writer.sample(time=n, read=[2, 10 * n, 1, n * n, 2]) for n in (1, 2, 4, 5)]
    records.insert(2, writer.record(2, writer.words([1, 1]), time=3))
    wanted = [
        None if backward else {"leader": 10, "member": 1},
        {"leader": 10, "member": 3},
        None,
        {"leader": 10, "member": 9},
    ]
    path = saved(writer.file(records[::-1] if backward else records))
    assert [s.get("values") for s in samples(path, "-o", "perfdata:copy.data")] == wanted
    assert [s.get("values") for s in samples("copy.data")] == wanted
    assert len(of_type(report("copy.data")[0], "lost")) == 1


def test_deferred_callchains_are_joined():
    writer = Writer(Event(fields="tid time callchain", flags=1 << 18 | 3 << 38))
    records = [
        writer.sample(time=1, callchain=[4, KERNEL, 0xF1, 2**64 - 640, 0xC00C1E]),
        writer.record(22, writer.words([0xC00C1E, 2, 0xA, 0xB]), time=2),
    ]
    (sample,) = samples(saved(writer.file(records)), "-o", "perfdata:copy.data")
    assert sample["callchain"] == ["0xf1", "0xa", "0xb"]
    assert samples("copy.data") == [sample]


FORMAT = b"""name: probe
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:char comm[4];\toffset:2;\tsize:4;\tsigned:1;
\tfield:short change;\toffset:6;\tsize:2;\tsigned:1;
\tfield:void * where;\toffset:8;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:1;
\tfield:u8 address[4];\toffset:20;\tsize:4;\tsigned:0;
\tfield:int beyond;\toffset:400;\tsize:4;\tsigned:1;

print fmt: "%s", REC->comm
"""


@both_orders
def test_tracepoint_fields(order):
    writer = Writer(Event("test:probe", "time raw", type=2, config=77), order=order)
    raw = writer.pack("H4shQI4B4s", 77, b"full", -2, 0xF00, 4 << 16 | 24, 127, 0, 0, 1, b"/x")
    records = [writer.sample(raw=writer.pack("I", len(raw)) + raw)]
    assert "lacks its format" in report(saved(writer.file(records)))[1]

    writer.features[1] = b"".join(
        [b"\x17\x08Dtracing0.6\0", writer.pack("BBI", order == ">", 8, 4096)]
        + [b"header_page\0", bytes(8), b"header_event\0", bytes(8), writer.pack("II", 0, 1)]
        + [b"test\0", writer.pack("IQ", 1, len(FORMAT)), FORMAT, bytes(16)]
    )
    assert samples(saved(writer.file(records)))[0]["tracepoint"] == dict(
        comm="full", change=-2, where="0xf00", path="/x", address=[127, 0, 0, 1], beyond=None
    )

    writer.features[1] = writer.features[1].replace(b"name: ", b"na\0e; ")
    assert "lacks its format" in report(saved(writer.file(records)))[1]


def test_a_members_unit_and_scale_hold_in_each_form_and_in_a_copy():
    fields = "identifier ip tid time period read"
    leader = Event("clock", fields, (1,), read_format=12)
    writer = Writer(leader, Event("energy", fields, (2,), type=9, period=0, read_format=12))
    writer.features[17] = writer.pack("I", 1) + writer.text("group") + writer.pack("II", 0, 2)
    updates = [writer.words([0, 2]) + b"Joules\0\0", writer.pack("QQd", 1, 2, 2.0**-32)]
    records = [writer.raw_record(78, update) for update in updates]
    records.append(writer.sample(ip=1, time=1, period=5, read=[2, 5, 1, 75 << 32, 2]))
    perfrig("report", saved(writer.pipe(records), "pipe.data"), "-o", "perfdata:copy.data")
    for path in "pipe.data", saved(writer.file(records)), "copy.data":
        _, heading, row, *_ = perfrig("report", path).stdout.splitlines()
        assert "energy (Joules)" in heading and row.split()[3] == "75", path
