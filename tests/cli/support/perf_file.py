"""Writes perf.data from the ABI, in either byte order, sharing no code with perfrig."""

import struct
from dataclasses import dataclass
from pathlib import Path

from rig import json_lines, perfrig

BITS = (
    "ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user "
    "stack_user weight data_src identifier transaction regs_intr phys_addr aux cgroup "
    "data_page_size code_page_size weight_struct"
).split()
WIRE_ORDER = (
    "identifier ip tid time addr id stream_id cpu period read callchain raw branch_stack "
    "regs_user stack_user weight weight_struct data_src transaction regs_intr phys_addr cgroup "
    "data_page_size code_page_size aux"
).split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
SAMPLE_ID_ALL = 1 << 18
ROUND = 68
HOSTNAME, ARCH, EVENT_DESC, DIR_FORMAT = 3, 6, 12, 24


@dataclass
class Event:
    name: str = "cpu-clock"
    fields: str = "ip tid time"
    ids: tuple = (1,)
    type: int = 1
    config: int = 0
    period: int = 1000
    flags: int = SAMPLE_ID_ALL
    read_format: int = 0
    branches: int = 0
    registers: int = 0


def padded(data):
    return data + bytes(-len(data) % 8)


class Writer:
    def __init__(self, *events, order="<", arch="x86_64", attr_size=128, named=True):
        self.events = events or (Event(),)
        self.order, self.attr_size = order, attr_size
        self.features = {HOSTNAME: self.text("elsewhere"), ARCH: self.text(arch)}
        if named:
            self.features[EVENT_DESC] = self.pack("II", len(self.events), attr_size) + b"".join(
                self.attr(e) + self.pack("I", len(e.ids)) + self.text(e.name) + self.words(e.ids)
                for e in self.events
            )

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def text(self, text):
        data = padded(text.encode(errors="surrogateescape") + b"\0")
        return self.pack("I", len(data)) + data

    def bit_fields(self, fields):
        """(value, width) pairs, which a big-endian compiler packs from the top down."""
        word = used = 0
        for value, width in fields:
            word |= value << (used if self.order == "<" else 64 - used - width)
            used += width
        return word

    def attr(self, event):
        bits = sum(1 << BITS.index(name) for name in event.fields.split())
        flags = self.bit_fields((event.flags >> bit & 1, 1) for bit in range(64))
        data = self.pack("II", event.type, self.attr_size)
        data += self.words([event.config, event.period, bits, event.read_format, flags, 0, 0, 0])
        data += self.pack("QQIIQ", event.branches, event.registers, 64, 0, event.registers)
        return data.ljust(self.attr_size, b"\0")[: self.attr_size]

    def raw_record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def field(self, name, values):
        """A number is a word, a list is words, and bytes are themselves."""
        if name == "tid":
            return self.pack("II", values.get("pid", 7), values.get("tid", 7))
        if name == "cpu":
            return self.pack("II", values.get("cpu", 0), 0)
        value = values["id"] if name == "identifier" else values.get(name, 0)
        if isinstance(value, bytes):
            return value
        return self.words(value if isinstance(value, list) else [value])

    def fields(self, order, event, values):
        event = self.events[event]
        values = {"id": event.ids[0], **values}
        return b"".join(self.field(n, values) for n in order if n in event.fields.split())

    def sample(self, event=0, **values):
        return self.raw_record(9, self.fields(WIRE_ORDER, event, values), misc=2)

    def record(self, kind, body, **trailer):
        return self.raw_record(kind, padded(body) + self.fields(TRAILER_ORDER, 0, trailer))

    def compressed(self, blocks, kind=81):
        """One zstd stream of stored blocks, a record each. (byte, count) is a run of that byte."""
        records, data = [], b"\x28\xb5\x2f\xfd\x00\x38"
        for block in blocks:
            if isinstance(block, tuple):
                data += (block[1] << 3 | 2).to_bytes(3, "little") + block[0]
            else:
                data += (len(block) << 3).to_bytes(3, "little") + block
            body = data if kind == 81 else self.words([len(data)]) + padded(data)
            records.append(self.raw_record(kind, body))
            data = b""
        return records

    def magic(self):
        return self.words([0x32454C4946524550])

    def data_start(self):
        return 104 + sum(self.attr_size + 16 + 8 * len(event.ids) for event in self.events)

    def file(self, records, finished=True):
        data, ids, entries = b"".join(records), b"", b""
        for event in self.events:
            entries += self.attr(event) + self.words([104 + len(ids), 8 * len(event.ids)])
            ids += self.words(event.ids)
        head = self.magic() + self.words([104, self.attr_size + 16, 104 + len(ids), len(entries)])
        head += self.words([self.data_start(), len(data) if finished else 0, 0, 0])
        head += self.words([sum(1 << bit for bit in self.features), 0, 0, 0]) + ids + entries
        if not finished:
            return head + data
        table, sections = b"", b""
        for _, content in sorted(self.features.items()):
            offset = len(head) + len(data) + 16 * len(self.features) + len(sections)
            table += self.words([offset, len(content)])
            sections += content
        return head + data + table + sections

    def attr_record(self, event):
        return self.raw_record(64, self.attr(event) + self.words(event.ids))

    def pipe(self, records):
        features = [
            self.raw_record(80, self.words([bit]) + padded(content))
            for bit, content in self.features.items()
        ]
        attrs = map(self.attr_record, self.events)
        return b"".join([self.magic(), self.words([16]), *attrs, *features, *records])


def saved(data, name="in.data"):
    Path(name).write_bytes(data)
    return name


def report(source, *args, **options):
    """jsonl's lines and the messages, for a path or for bytes through a pipe."""
    if isinstance(source, bytes):
        source, options = "-", {"input": source, **options}
    done = perfrig("report", source, "-o", "jsonl:-", *args, text=False, **options)
    return json_lines(done.stdout), done.stderr.decode()


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def samples(source, *args, **options):
    return of_type(report(source, *args, **options)[0], "sample")


def times(source, **options):
    return [sample["time_ns"] for sample in samples(source, **options)]
