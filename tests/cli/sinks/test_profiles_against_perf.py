"""perf records, and perfrig must read from its file what perf script does."""

import collections
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from made_up import compile_program, output_of
from profiles import number, report, rows_of, stacks_of
from rig import needs_counting, needs_tool, paranoid_level, program

pytestmark = needs_tool("perf")
PATHS = [
    "main;repeat;outer;middle;inner",
    "main;repeat;recurse;" + "descend;" * 6 + "inner",
    "main;repeat;through_libc;.*;compare;inner",
    "main;repeat;interrupted;.*;on_signal;inner",
    "main;start_tasks;in_child;repeat;outer;middle;inner",
    "in_thread;repeat;outer;middle;inner",
]


def record(*words):
    """What the workload printed. -N keeps perf from copying binaries into the home folder."""
    perf = "perf", "record", "-q", "-N", "--no-bpf-event", "-o", "perf.data"
    permitted = ["--all-user", "--user-callchains"] if paranoid_level() > 1 else []
    return output_of(*perf, *permitted, "-e", "cpu-clock", "-F", "2000", *words)


def script(*words):
    return output_of("perf", "script", "--no-inline", "-i", *words)


@needs_counting
@pytest.mark.parametrize("method, binary", [("fp", "hot-paths"), ("dwarf", "hot-paths-bare")])
def test_samples_per_symbol_equal_perf_scripts(method, binary):
    record("--call-graph", method, program(binary), "30")
    ours = collections.Counter()
    table = report("hotspots", "perf.data", limit=0, inline="no").stdout
    for _, _, samples, library, name in rows_of(table):
        ours[library, "[unknown]" if name.startswith("0x") else name] += number(samples)
    theirs = collections.Counter()
    for line in script("perf.data", "-G", "-F", "ip,sym,dso").splitlines():
        name, path = re.fullmatch(r" *\w+ (.*) \((.*)\)", line).groups()
        theirs[os.path.basename(path), name] += 1

    def comparable(counts):
        """perf does not name the vdso's functions without its cache, nor all of the PLT's."""
        kept = collections.Counter()
        for (library, name), count in counts.items():
            is_vague = library == "[vdso]" or re.search(r"@plt$|^_init$|^\[unknown", name)
            kept[library, "" if is_vague else name] += count
        return +kept

    assert comparable(ours) == comparable(theirs)
    assert ours[binary, "inner"] > 100


def assert_paths_are_whole():
    stacks = [stack for stack in stacks_of("perf.data") if stack.endswith(";inner")]
    for path in PATHS:
        assert any(re.search(f";{path}$", stack) for stack in stacks), path
    for stack in stacks:
        assert any(re.search(f";{path}$", stack) for path in PATHS), stack
        assert "[truncated]" not in stack


@needs_counting
def test_dwarf_unwinds_through_libraries_signals_and_threads():
    record("--call-graph", "dwarf,16384", program("hot-paths-bare"), "20")
    assert_paths_are_whole()


@needs_counting
@pytest.mark.once
@pytest.mark.parametrize("flags", ["-static", "-g -fno-asynchronous-unwind-tables", "-O2 -no-pie"])
def test_dwarf_unwinds_other_builds(flags):
    binary = compile_program("app", "-fomit-frame-pointer", *flags.split())
    record("--call-graph", "dwarf,16384", binary, "20")
    assert_paths_are_whole()


@needs_counting
def test_a_damaged_binary_does_no_harm():
    binary = shutil.copy(program("hot-paths-bare"), Path("app").resolve())
    record("--call-graph", "dwarf,512", binary, "2")
    whole, chance = Path(binary).read_bytes(), random.Random(1)
    count = sum(stacks_of("perf.data").values())
    for _ in range(10):
        damaged = bytearray(whole)
        for _ in range(150):
            damaged[chance.randrange(1024, len(whole))] = chance.randrange(256)
        Path(binary).write_bytes(damaged)
        done = report("hotspots", "perf.data", by="line", library="app")
        assert f"{count} samples, none lost" in done.stdout


@needs_counting
def test_a_binary_replaced_during_the_recording_is_not_used():
    shutil.copy(program("hot-paths"), "app")
    shutil.copy(program("hot-paths-bare"), "new")
    record("sh", "-c", "./app 20 outer; mv new app; sleep 0.02")
    done = report("folded", "perf.data", library="/app$")
    assert done.stdout and all(";app+0x" in line for line in done.stdout.splitlines())
    assert re.search("replaced|build id differs", done.stderr)


@needs_counting
def test_generated_code_is_named_from_its_map():
    map_file = record(program("hot-paths"), "30", "jit").strip()
    try:
        hottest = rows_of(report("hotspots", "perf.data").stdout)[0]
        count = script("perf.data", "-F", "ip,sym").count("Ljava/util/List; add")
    finally:
        os.remove(map_file)
    assert hottest[-3:] == [str(count), "[jit]", "Ljava/util/List; add"]


def test_memory_agrees_on_a_recording_from_real_hardware():
    path = Path(os.environ.get("PERFRIG_CORPUS", "absent"), "mem-weight-struct-5.17.data")
    if not path.exists():
        pytest.skip("PERFRIG_CORPUS does not name a folder with the recording")
    by_level, by_page = collections.defaultdict(list), {}
    printed = subprocess.run(
        ["perf", "script", "-f", "-i", path, "-F", "addr,data_src,weight"],
        capture_output=True,
        text=True,
        check=True,
    )
    for line in printed.stdout.splitlines():
        level = re.search(r"\|LVL (L\w+).* hit\|SNP", line)[1] + " hit"
        by_level[level].append(int(line.split()[-1]))
        by_page[hex(int(line.split()[0], 16) & ~0xFFF)] = line.split()[-1], level
    tables = report("memory", path).stdout.split("\nBy ")
    assert len(by_page) == 14
    assert {row[-1]: (row[2], row[4]) for row in rows_of(tables[4])} == by_page
    assert {row[-1]: list(map(number, row[1:4])) for row in rows_of(tables[1])} == {
        level: [len(weights), sorted(weights)[(len(weights) - 1) // 2], max(weights)]
        for level, weights in by_level.items()
    }


@needs_counting
def test_debug_strings_without_an_end_give_no_lines():
    binary = Path(shutil.copy(program("hot-paths-bare"), "app")).resolve()
    record(binary, "20", "outer")
    assert "hot-paths.c:" in report("hotspots", "perf.data", by="line").stdout
    sections = subprocess.check_output(["readelf", "-SW", binary], text=True)
    place = re.search(r"\.debug_str +\S+ +\S+ (\S+) (\S+)", sections)
    damaged = bytearray(binary.read_bytes())
    damaged[int(place[1], 16) + int(place[2], 16) - 1] = ord("x")
    binary.write_bytes(damaged)
    assert "hot-paths.c:" not in report("hotspots", "perf.data", by="line").stdout
