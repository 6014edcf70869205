"""Reports on each shape of recording, against the fastest peer.

The peers are perf, on x86-64 also that of Debian unstable, and samply if it is in PATH.
"""

import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

from bench.harness import Row, cost, interleaved, peak_memory, require
from rig import PERFRIG, program
from vm.harness.perf import newer_perf

FILE = "shape.data"
FAULTS = ["-c", "1", "--", program("refault"), 1_000_000]
CPP = """
#include <regex>
int main() {
    for (int i = 0; i < 9000; i++)
        std::regex_search(std::string(60, 'a'), std::regex("(a|b)+[c-x]{2,5}y"));
}
"""
SHAPES = {
    "callchains and addresses": ["-e", "page-faults", "-g", "-d", *FAULTS],
    "a group's readings": ["-e", "{page-faults,task-clock}:S", "-g", *FAULTS],
    "zstd": ["-e", "page-faults", "-g", "-z", *FAULTS],
    "3,000 processes": ["-a", "-e", "page-faults", "-g", "-c", "1", "--", "sh", "-c",
                        "for i in $(seq 3000); do /bin/true; done"],
    "DWARF on C++": ["-e", "cpu-clock", "-F", "8000", "--call-graph", "dwarf", "--", "./regex"],
}


def reads(command):
    return not subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              check=False).returncode


def samply_has_samples():
    """Where it cannot read a recording's samples, it still succeeds, and quickly."""
    return any(thread["samples"]["length"]
               for thread in json.loads(Path("out.json").read_text())["threads"])


def compare(name, sink, peers, times):
    peers = {label: command for label, command in peers.items() if reads(command)}
    ours = [PERFRIG, "report", FILE, "-o", sink]
    both, one = interleaved(ours, ["taskset", "-c", min(os.sched_getaffinity(0)), *ours], rounds=5)
    theirs = interleaved(*peers.values(), rounds=1, warmup=0)
    wall, label = min(zip((each.wall for each in theirs), peers))
    yield Row(f"{name}: {sink}", both.wall, "s", wall, label, at_most=1 / times)
    yield Row("  on one core", one.wall, "s", wall, label)


def shape_rows(name):
    perfs = {"perf": ["perf"]}
    if platform.machine() == "x86_64":
        perfs["newest perf"] = newer_perf("amd64", "unstable")

    def each(*words):
        return {label: [*perf, *words, "-i", FILE] for label, perf in perfs.items()}

    yield from compare(name, "json", each("report", "--stats"), 4)
    table = each("report", "--stdio", "--no-children", "-g", "none")
    yield from compare(name, "hotspots", table, 5)
    yield from compare(name, "folded", each("script"), 15)
    if shutil.which("samply"):
        samply = ["samply", "import", "--save-only", "--unstable-presymbolicate", "-o", "out.json"]
        if reads([*samply, FILE]) and samply_has_samples():
            yield from compare(name, "folded", {"samply": [*samply, FILE]}, 3)
    plain = [PERFRIG, "report", FILE, "-o", "folded", "-s", "sink.inline=no"]
    yield Row(f"{name}: peak memory, no inlining", peak_memory(plain), "MB", at_most=40)


def rows():
    require("perf", "g++", "taskset")
    Path("regex.cc").write_text(CPP)
    cost(["g++", "-O2", "-g", "regex.cc", "-o", "regex"])
    for name, how in SHAPES.items():
        if "-a" not in how or os.geteuid() == 0:
            cost(["perf", "record", "-q", "-N", "--no-bpf-event", "-m", "16M", "-o", FILE, *how])
            yield from shape_rows(name)
            Path(FILE).unlink()
