"""Recordings written from the ABI, in which every address and time is the test's choice."""

import os
import re
import struct
import subprocess
from pathlib import Path

from rig import FIXTURES

IP, TID, TIME, ADDR, READ, CALLCHAIN, PERIOD = 1, 2, 4, 8, 16, 32, 256
BRANCH_STACK, DATA_SRC, IDENTIFIER = 1 << 11, 1 << 15, 1 << 16
PHYS_ADDR, DATA_PAGE_SIZE, WEIGHT_STRUCT = 1 << 19, 1 << 22, 1 << 24
USUAL = IDENTIFIER | IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
BASE = 0x550000000000


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    data = os.fsencode(text)
    return data + bytes(8 - len(data) % 8)


def counted(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def compile_program(path, *flags):
    """hot-paths, built with these flags."""
    source = FIXTURES / "programs" / "hot-paths.c"
    command = ["cc", "-D_GNU_SOURCE", "-O1", "-pthread", "-Wl,--build-id", *flags]
    subprocess.run([*command, source, "-o", path], check=True)
    return Path(path).resolve()


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Binary:
    """What binutils say of a file."""

    def __init__(self, path):
        self.path = str(path)
        headers = output_of("readelf", "-lnW", path)
        found = re.search(r"Build ID: (\w+)", headers)
        self.build_id = bytes.fromhex(found[1]) if found else None
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)
        self.offset, self.start, self.size = (int(number, 16) for number in code.groups())
        lines = (line.split() for line in output_of("nm", "--defined-only", path).splitlines())
        self.symbols = {name: int(address, 16) for address, _, name in lines}

    def at(self, name, base=BASE):
        """An address inside that function, past its first byte."""
        return base + self.symbols[name] + 1


class Recording:
    def __init__(self, events=("cycles",), fields=USUAL, grouped=False, host=None, branches=0):
        self.events, self.fields, self.grouped, self.branches = events, fields, grouped, branches
        self.host = host or os.uname().nodename
        self.records = []
        self.start = 1000
        self.max_stack = 0
        self.clock = None
        self.is_frequency = False
        self.build_ids = {}
        self.members_sample = False

    @property
    def time(self):
        return self.start + len(self.records)

    def add(self, kind, misc, body):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def note(self, kind, misc, pid, body):
        self.add(kind, misc, body + struct.pack("<iiQQ", pid, pid, self.time, 1))

    def comm(self, pid, name, tid=None, is_exec=False):
        self.note(3, is_exec << 13, pid, struct.pack("<ii", pid, tid or pid) + padded(name))

    def task(self, kind, pid, parent, tid=None):
        self.note(kind, 0, pid, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, self.time))

    def fork(self, pid, parent, tid=None):
        self.task(7, pid, parent, tid)

    def exit(self, pid):
        self.task(4, pid, 1)

    def lost(self, count):
        self.note(2, 0, 1, words(1, count))

    def throttle(self):
        self.note(5, 0, 1, words(self.time, 1, 1))

    def end_round(self):
        self.add(68, 0, b"")

    def map(self, pid, path, start, size, offset=0, build_id=None, status=None):
        misc = KERNEL if pid == -1 else USER
        if build_id:
            misc, identity = misc | 1 << 14, struct.pack("<B3x20s", len(build_id), build_id)
        else:
            device, inode = (status.st_dev, status.st_ino) if status else (0, 0)
            identity = struct.pack("<IIQQ", os.major(device), os.minor(device), inode, 0)
        body = struct.pack("<ii", pid, pid) + words(start, size, offset) + identity
        self.note(10, misc, pid, body + struct.pack("<II", 5, 2) + padded(path))

    def load(self, pid, binary, base=BASE, path=None, **identity):
        identity = identity or {"build_id": binary.build_id}
        place = base + binary.start, binary.size, binary.offset
        self.map(pid, path or binary.path, *place, **identity)

    def sample(self, pid, ip, *callers, event=0, period=1, tid=None, mode=USER, **more):
        mark = KERNEL_MARK if mode == KERNEL else USER_MARK
        totals, calls = more.get("totals", ()), more.get("calls", ())
        values = [word for index, total in enumerate(totals) for word in (total, index + 1)]
        parts = {
            IDENTIFIER: words(event + 1),
            IP: words(ip),
            TID: struct.pack("<ii", pid, tid or pid),
            TIME: words(self.time),
            ADDR: words(more.get("addr", 0)),
            PERIOD: words(period),
            READ: words(len(totals), *values),
            CALLCHAIN: words(2 + len(callers), mark, ip, *callers),
            BRANCH_STACK: words(len(calls)) + b"".join(words(*call, 0) for call in calls),
            WEIGHT_STRUCT: struct.pack("<IHH", *more.get("latencies", (0, 0, 0))),
            DATA_SRC: words(more.get("source", 0)),
            PHYS_ADDR: words(more.get("physical", 0)),
            DATA_PAGE_SIZE: words(more.get("page_size", 0)),
        }
        self.add(9, mode, b"".join(part for bit, part in parts.items() if self.fields & bit))

    def attr(self, index):
        period = 0 if self.grouped and index and not self.members_sample else 1
        flags = self.is_frequency << 10 | 1 << 18 | (self.clock is not None) << 25
        head = struct.pack("<II", 4, 128) + words(index, period, self.fields, 12, flags)
        tail = struct.pack("<QQIiQIH", self.branches, 0, 0, self.clock or 0, 0, 0, self.max_stack)
        return (head + bytes(24) + tail).ljust(128, b"\0")

    def features(self):
        count = len(self.events)
        names = (
            self.attr(index) + struct.pack("<I", 1) + counted(name) + words(index + 1)
            for index, name in enumerate(self.events)
        )
        features = {3: counted(self.host), 4: counted(os.uname().release), 6: counted("x86_64")}
        features[12] = struct.pack("<II", count, 128) + b"".join(names)
        if self.grouped:
            features[17] = struct.pack("<I", 1) + counted("group") + struct.pack("<II", 0, count)
        for path, build_id in self.build_ids.items():
            entry = struct.pack("<i24s", -1, build_id) + padded(path)
            header = struct.pack("<IHH", 0, USER, 8 + len(entry))
            features[2] = features.get(2, b"") + header + entry
        return dict(sorted(features.items()))

    def save(self, path="made-up.data"):
        count, data, features = len(self.events), b"".join(self.records), self.features()
        attrs_at = 104 + 8 * count
        data_at = attrs_at + 144 * count
        file = b"PERFILE2" + words(104, 144, attrs_at, 144 * count, data_at, len(data), 0, 0)
        file += words(sum(1 << bit for bit in features), 0, 0, 0) + words(*range(1, count + 1))
        file += b"".join(self.attr(index) + words(104 + 8 * index, 8) for index in range(count))
        file += data
        at = len(file) + 16 * len(features)
        for content in features.values():
            file += words(at, len(content))
            at += len(content)
        Path(path).write_bytes(file + b"".join(features.values()))
        return path
