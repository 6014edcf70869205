"""Input past a stated limit is refused within a little memory and CPU time."""

import os
import re
from pathlib import Path

import pytest
from made_up import Recording
from perf_file import EVENT_DESC, Event, Writer, saved
from rig import FIXTURES, perfrig, write_job

pytestmark = pytest.mark.once

CAPS = ["prlimit", f"--data={96 << 20}", "--cpu=10"]
GROUP = "[group]\nevents = page-faults\n"


def refusal(*args, **options):
    return perfrig(*args, prefix=CAPS, status=2, **options).stderr


def numbered(form, count):
    return "".join(form.format(n, n + 1) for n in range(count))


JOBS = {
    "1 MiB": "#\n" * 600_000,
    "64 KiB": "[run]\ninclude = " + "x" * 70_000,
    "255": f"[group {'x' * 256}]\nevents = page-faults",
    "4096 sections": numbered("[pmu p{}]\n", 50_000),
    "4096 events": "[group]\nevents = a" + numbered(",e{}", 9000),
    "1024 workloads": "[workload]\ncommand = true\n" + numbered("vary = n{}: 1,2,3,4,5,6\n", 16),
    "64": GROUP + "[metric m]\nexpr = " + "(" * 30_000,
    "8 deep": "[workload]\ncwd = " + "${UNSET:-" * 5000 + "}" * 5000 + "\ncommand = true",
    "16 MiB": "[workload]\ncommand = true\n" + numbered("env = K{}=${{BIG}}\n", 4000),
    "pattern": GROUP + "[metric m]\nextract = (((a{255}){255}){255}){255}",
}


@pytest.mark.parametrize("limit", JOBS)
def test_a_job(limit):
    assert limit in refusal("plan", write_job(JOBS[limit]), env={"BIG": "x" * 60_000})


@pytest.mark.parametrize("command", ["run", "report", "merge", "compare /dev/zero"])
def test_an_endless_file(command):
    message = refusal(*command.split(), "/dev/zero")
    assert "/dev/zero" in message and "memory" not in message


def test_an_endless_list_of_kernel_symbols():
    recording = next(FIXTURES.glob("released/*/recording.data"))
    perfrig(
        "report", recording, "-o", "folded", "-s", "sink.folded.kallsyms=/dev/zero", prefix=CAPS
    )


def test_a_jit_map():
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-7.map").touch()
    os.truncate("root/tmp/perf-7.map", (1 << 30) + 1)
    recording = Recording(host="elsewhere")
    recording.map(7, "//anon", 0x1000, 0x1000)
    recording.sample(7, 0x1000)
    options = "-o", "folded", "-s", "sink.folded.symfs=root"
    assert "over 1 GiB" in perfrig("report", recording.save(), *options, prefix=CAPS).stderr


def test_a_results_file():
    Path("big.json").write_text('{"format": "perfrig-results"')
    os.truncate("big.json", 600 << 20)
    assert "512" in refusal("report", "big.json") and "512" in refusal("merge", "big.json")


def test_a_recordings_events():
    events = [Event(config=n, ids=(n + 1,), fields="identifier") for n in range(16385)]
    path = saved(Writer(*events, named=False).pipe([]))
    assert "16384 events" in refusal("report", path, "-o", "json:/dev/null")


def test_a_recordings_ids():
    writer = Writer(Event(ids=range(1, (4 << 20) + 2), fields="identifier"), named=False)
    assert "4194304" in refusal("report", saved(writer.file([writer.sample()])), "-o", "json")


def test_a_compressed_recordings_window():
    writer = Writer()
    data = writer.file(writer.compressed([writer.sample()]))
    frame = b"\x28\xb5\x2f\xfd\x00"
    assert data.count(frame) == 1
    wide = data.replace(frame + b"\x38", frame + bytes([(28 - 10) << 3]))
    assert "too much memory" in refusal("report", saved(wide), "-o", "json")


def test_as_many_events_as_allowed_each_get_a_table():
    fields = "identifier ip tid time"
    writer = Writer(*(Event(f"event-{n // 2}", fields, (n + 1,), config=n) for n in range(16384)))
    path = saved(writer.file([writer.sample(n, time=n + 1) for n in range(16384) if n != 9]))
    text = perfrig("report", path, "-o", "hotspots").stdout
    titles = [f"event-{n // 2} (no. {n % 2 + 1})" for n in range(16384) if n != 9]
    assert re.findall(r"event-\d+ \(no. \d\)", text) == titles


def test_a_recordings_feature_section():
    writer = Writer()
    data = writer.file([writer.sample()])
    size = writer.words([len(writer.features[EVENT_DESC])])
    assert data.count(size) == 1
    os.truncate(saved(data.replace(size, writer.words([1 << 30]))), 2 << 30)
    assert "64 MB" in refusal("report", "in.data", "-o", "json")


@pytest.mark.parametrize("sink", ["json", "hotspots", "perfdata:/dev/null"])
def test_a_recording_that_expands_to_gigabytes(sink):
    writer = Writer()
    blocks = [writer.pack("IHH", 50, 0, 65528), (b"\0", 65520)] * 50_000
    path = saved(writer.file(writer.compressed(blocks)))
    assert "expand" in refusal("report", path, "-o", sink)
