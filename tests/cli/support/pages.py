"""HTML reports of made-up results and recordings. Each is left in page.html."""

import struct
from pathlib import Path

from documents import count, document, run, saved, workload
from made_up import CALLCHAIN, KERNEL, USUAL, Recording, padded, words
from rig import perfrig

MARKUP = "</script><img/src=x/onerror=alert(1)>"
NAMES = ["main", "parse", "operator<<", MARKUP, "descend", "solve", "solve.isra.0"]
KERNEL_START = 0xFFFFFFFF81000000
MILLISECOND = 10**6


def report(*args, **options):
    perfrig("report", *args, "-o", "html:page.html", **options)
    return Path("page.html").read_text()


def page_of(recording, *args):
    return report(recording.save(), *args)


class Stacks(Recording):
    """Its samples lie in the kernel, whose names are the ones that a test can choose."""

    def __init__(self, names=NAMES, comm="<b>app", **more):
        super().__init__(fields=USUAL | CALLCHAIN, **more)
        self.places = {name: KERNEL_START + 256 * (i + 1) for i, name in enumerate(names)}
        table = {"_text": KERNEL_START, **self.places}
        table["_etext"] = KERNEL_START + 256 * (len(names) + 1)
        Path("kallsyms").write_text("".join(f"{at:x} T {name}\n" for name, at in table.items()))
        self.runs = []
        self.name_things(comm)

    def name_things(self, comm):
        self.map(-1, "[kernel.kallsyms]_text", KERNEL_START, 1 << 24, KERNEL_START)
        self.comm(7, comm)

    def take(self, stack, ms=0, **more):
        """A stack is names from the root."""
        self.start = 10**9 + round(ms * MILLISECOND) - len(self.records)
        self.sample(7, *[self.places[name] + 8 for name in reversed(stack)], mode=KERNEL, **more)

    def begin_run(self, label, comm):
        self.runs.append((sum(map(len, self.records)) if self.runs else 0, label))
        self.start = 1000
        self.name_things(comm)

    def save(self, path="made-up.data"):
        """With perfrig's table of runs, which the header's last section points to."""
        file = Path(super().save(path)).read_bytes()
        table, labels = b"perfrig runs 1\0\0", [label for _, label in self.runs]
        for number, (offset, label) in enumerate(self.runs):
            start = struct.unpack_from("<Q", file, 40)[0] + offset
            repeat = labels[:number].count(label)
            table += words(start, 0, 0, repeat, len(padded(label))) + padded(label)
        if self.runs:
            Path(path).write_bytes(file[:56] + words(len(file), len(table)) + file[72:] + table)
        return path

    def page(self):
        return page_of(self, "-s", "sink.html.kallsyms=kallsyms")


def stacks(*weighted, names=NAMES):
    """Of (period, stack)."""
    recording = Stacks(names)
    for period, stack in weighted:
        recording.take(stack, period=period)
    return recording.page()


def varied(name, key, value, centre):
    runs = [run(count("faults", centre + step)) for step in range(11)]
    return {**workload(*runs, name=name), "label": f"{name}[{key}={value}]", "params": {key: value}}


def sweep(values, names=("a", "b")):
    cases = [
        varied(name, "n", value, 100 * (i + 1) * (k + 1))
        for i, value in enumerate(values)
        for k, name in enumerate(names)
    ]
    return report(saved(document(*cases)))


def gate(factor=1.2):
    """Of 30 cases, of which case17 fails."""
    cases = [
        varied(name, "input", f"case{i}", round(1e6 * (factor if (name, i) == ("new", 17) else 1)))
        for i in range(30)
        for name in ("old", "new")
    ]
    keys = ["compare=faults", "baseline=old", "tolerance=5%"]
    return report(saved(document(*cases)), *[f"-scheck.speed.{key}" for key in keys], status=1)
