"""What the perfdata sink makes of one event on the two PMUs of a hybrid CPU."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from perf_file import EVENT_DESC, Event, Writer, samples, saved
from perf_script import perf, script
from rig import first_run, needs_tool, perfrig, results

PMU_MAPPINGS, GROUP_DESC = 16, 17
CORE, ATOM = 4, 10
FIELDS = "identifier ip tid time period"


def converted(on_atom, on_core, names=("cycles", "cycles"), output="new.data"):
    """Each kind of core has a group of cycles and instructions, and the E-cores come first."""
    events = []
    for name, pmu in zip(names, (ATOM, CORE)):
        events.append(Event(name, FIELDS, (pmu,), type=0, config=pmu << 32))
        events.append(Event("work", FIELDS, (pmu + 1,), type=0, config=pmu << 32 | 1, period=0))
    writer = Writer(*events)
    pmus = writer.pack("II", 2, CORE) + writer.text("cpu_core")
    writer.features[PMU_MAPPINGS] = pmus + writer.pack("I", ATOM) + writer.text("cpu_atom")
    groups = [writer.text("{anon_group}") + writer.pack("II", leader, 2) for leader in (0, 2)]
    writer.features[GROUP_DESC] = writer.pack("I", 2) + b"".join(groups)
    kinds = [0] * on_atom + [2] * on_core
    records = [writer.sample(k, ip=4096, time=n * 10**6, period=9) for n, k in enumerate(kinds, 1)]
    path = saved(writer.file(records))
    return perfrig("report", path, "-o", f"perfdata:{output}", text=False).stdout or output


def section(path, feature):
    data = Path(path).read_bytes()
    start, size, _, _, bits = struct.unpack_from("<5Q", data, 40)
    before = bin(bits & (1 << feature) - 1).count("1")
    offset, length = struct.unpack_from("<2Q", data, start + size + 16 * before)
    assert bits >> feature & 1
    return data[offset:][:length]


def pmu_types_of_attrs(path):
    data = Path(path).read_bytes()
    entry_size, start, size = struct.unpack_from("<3Q", data, 16)
    configs = range(start + 8, start + size, entry_size)
    return [struct.unpack_from("<Q", data, at)[0] >> 32 for at in configs]


@pytest.mark.parametrize(
    "on_atom, on_core, first, second", [(2, 30, CORE, ATOM), (30, 2, ATOM, CORE)]
)
def test_the_busiest_part_comes_first_under_its_pmus_name(on_atom, on_core, first, second):
    path = converted(on_atom, on_core)
    pmus = {CORE: b"cpu_core", ATOM: b"cpu_atom"}
    assert pmu_types_of_attrs(path) == [first, first, second, second]
    assert re.findall(rb"(cpu_\w+)/(\w+)/\0", section(path, EVENT_DESC)) == [
        (pmus[pmu], name) for pmu in (first, second) for name in (b"cycles", b"work")
    ]
    mapped = re.findall(rb"(....)....(cpu_\w+)\0", section(path, PMU_MAPPINGS), re.S)
    assert {int.from_bytes(type, "little"): name for type, name in mapped} == pmus


def test_perfrig_reads_the_parts_as_one_event_again():
    path = converted(2, 30)
    assert samples(path) == samples(converted(2, 30, output="-")) == samples("in.data")
    (event,) = first_run(results("report", path))["samples"]["events"]
    assert (event["name"], event["count"]) == ("cycles", 32)


def test_the_names_that_perf_gave_stay_apart():
    path = converted(2, 30, names=("cpu_atom/cycles/", "cpu_core/cycles/"))
    events = first_run(results("report", path))["samples"]["events"]
    assert [(event["name"], event["count"]) for event in events] == [
        ("cpu_core/cycles/", 30),
        ("cpu_atom/cycles/", 2),
    ]


def test_different_events_keep_their_order():
    assert pmu_types_of_attrs(converted(2, 30, names=("a", "b"))) == [ATOM, ATOM, CORE, CORE]


@needs_tool("perf")
def test_perf_tells_the_parts_apart():
    path = converted(2, 30)
    names = [line.strip() for line in script(path, "event")]
    assert names == ["cpu_atom/cycles/:"] * 2 + ["cpu_core/cycles/:"] * 30
    header = perf("report", "--header-only", "-i", path)
    assert "cpu_core = 4, cpu_atom = 10" in header
    assert re.findall("group: (.*)", header) == [
        "{cpu_core/cycles/,cpu_core/work/}",
        "{cpu_atom/cycles/,cpu_atom/work/}",
    ]


@needs_tool("samply")
@pytest.mark.parametrize("on_atom, on_core", [(0, 30), (30, 0)])
def test_samply_shows_the_samples_of_either_kind_of_core(on_atom, on_core):
    path = converted(on_atom, on_core)
    subprocess.run(["samply", "import", "--save-only", "-o", "profile.json", path], check=True)
    threads = json.loads(Path("profile.json").read_text())["threads"]
    assert sum(thread["samples"]["length"] for thread in threads) == 30
