"""The Python binding, from the sources, on the build's libraries."""

import gc
import html
import importlib.util
import json
import mmap
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import rig
from made_up import USUAL, Binary, Recording
from python_manual import check_python_manual
from rig import BUILD, SOURCE, first_run, named, needs_counting, needs_tool, program, wait_until
from sdk_rig import INCLUDE, tool

BINDING = SOURCE / "bindings" / "python"
ABSENT = "software/config=999/"
TOUCH = program("touch-pages")
sys.path.insert(0, str(BINDING))
perfrig = pytest.importorskip("perfrig")

pytestmark = [
    needs_counting,
    pytest.mark.skipif(rig.SANITIZED, reason="Python cannot load a library with a sanitizer"),
]


@pytest.fixture(autouse=True)
def the_build(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(BINDING))


def count_pages(pages, barrier=None, **options):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    if barrier:
        barrier.wait()
    with perfrig.count("page-faults,task-clock", **options) as counts:
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1
    return counts


def test_fresh_pages_in_eight_threads():
    barrier = threading.Barrier(8)
    sizes = range(10_000, 10_800, 100)
    with ThreadPoolExecutor(8) as pool:
        for pages, counts in zip(sizes, pool.map(count_pages, sizes, [barrier] * 8)):
            assert 0 <= counts["page-faults"] - pages < 30


def test_values_have_their_status():
    settings = {"metric.twice.expr": "2 * page-faults", "metric.none.expr": "1 / (0 * page-faults)"}
    counts = count_pages(100, optional=ABSENT, settings=settings)
    assert list(counts) == ["page-faults", "task-clock", ABSENT, "twice", "none"]
    assert counts["twice"] == 2 * counts["page-faults"] and type(counts["page-faults"]) is int
    assert counts[ABSENT] is None and counts.details(ABSENT).status == "unsupported"
    assert counts["none"] is None and counts.details("none").status == "not_counted"
    assert "cycles" not in counts and "(unsupported)" in repr(counts)
    with perfrig.count("task-clock") as live:
        earlier, later = live["task-clock"], live["task-clock"]
    assert earlier < later < live["task-clock"] == live["task-clock"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its mapfile is for x86")
def test_a_vendors_metric_brings_its_events():
    Path("tables/x86/any").mkdir(parents=True)
    Path("tables/x86/mapfile.csv").write_text("Family-model\n.*,v1,any,core\n")
    metric = {"MetricName": "thrice", "MetricExpr": "3 * minor\\-faults", "MetricGroup": ""}
    Path("tables/x86/any/metrics.json").write_text(json.dumps([metric]))
    counts = count_pages(1000, metrics="thrice", settings={"pmu.core.tables": "tables"})
    assert 3000 <= counts["thrice"] < 3100


@pytest.mark.skipif(not os.access("/sys/kernel/tracing/events/syscalls", os.R_OK),
                    reason="the tracepoints of system calls cannot be read")
@rig.needs_kernel_mode
def test_a_wildcard_gives_each_tracepoint():
    with perfrig.count("syscalls:sys_*_getppid") as counts:
        for _ in range(7):
            os.getppid()
    assert dict(counts) == {"syscalls:sys_enter_getppid": 7, "syscalls:sys_exit_getppid": 7}


def test_errors_have_a_place_a_cause_and_a_remedy():
    with pytest.raises(perfrig.BadInput) as caught:
        perfrig.run(job=rig.write_job("[run]\nrepaet = 3\n"))
    error = caught.value
    assert (error.place, error.results) == ("job.ini:2", None)
    assert "repaet" in error.cause and "repeat" in error.remedy and error.remedy in str(error)
    for event in (ABSENT, "offcpu-time"):
        with pytest.raises(perfrig.Unavailable), perfrig.count(event):
            pass
    for wrong in (lambda: perfrig.run("ls -l"), lambda: perfrig.run(["ls\0"]), perfrig.run,
                  lambda: perfrig.load("absent.json"), lambda: perfrig.samples("job.ini"),
                  lambda: perfrig.count("page-faults")["page-faults"]):
        with pytest.raises(perfrig.BadInput):
            wrong()


def test_errors_name_the_callers_arguments():
    results = perfrig.run(["true"], events="page-faults")
    for place, wrong in {
        "events": perfrig.count("nonsense").__enter__,
        "optional": perfrig.count("page-faults", optional="nonsense").__enter__,
        "metrics": perfrig.count(metrics="nonsense").__enter__,
        'settings["metric.m.expr"]': perfrig.count(settings={"metric.m.expr": "1 +"}).__enter__,
        "repeat": lambda: perfrig.run(["true"], repeat=-1),
        "": lambda: results.render("nonsense"),
    }.items():
        with pytest.raises(perfrig.Error) as caught:
            wrong()
        assert caught.value.place == place
        assert not re.search("optional-|python-", str(caught.value))
    with pytest.raises(perfrig.Error, match="^sink 'perfdata'"):
        results.render("perfdata")


@rig.needs_kernel_mode
def test_the_commands_warnings_reach_a_block():
    events = "task-clock:u,task-clock:k"
    with pytest.warns(perfrig.CountWarning, match="all modes"), perfrig.count(events) as counts:
        pass
    assert counts.warnings == rig.results("run", "-e", events, "--", "true")["warnings"]
    assert not count_pages(1).warnings


def test_one_thread_never_uses_more_than_one_cpu():
    for _ in range(50):
        with perfrig.count() as counts:
            pass
        found = counts.details("cpus_used")
        assert "so short a time" in found.reason if found.value is None else found.value < 1.01


def test_a_recording_is_rendered_with_its_samples():
    app, recording = Binary(program("hot-paths")), Recording(fields=USUAL)
    recording.load(7, app)
    for _ in range(500):
        recording.sample(7, app.at("inner"))
    path = Path(recording.save())
    results = perfrig.load(path)
    assert results.render("folded") == rig.perfrig("report", path, "-o", "folded:-").stdout
    assert "inner" in results.render("hotspots")
    results.save("results.json")
    with pytest.warns(RuntimeWarning, match="no samples"):
        assert not perfrig.load("results.json").render("folded")

    path.write_bytes(path.read_bytes()[:path.stat().st_size // 2])
    with pytest.warns(RuntimeWarning, match="has changed"):
        assert "inner" not in results.render("hotspots")
    with pytest.raises(perfrig.BadInput) as caught:
        perfrig.load(path)
    assert not caught.value.results.complete and "inner" in caught.value.results.render("folded")
    with pytest.raises(perfrig.BadInput, match="-o perfdata:NEW` keeps every whole record"):
        perfrig.samples(path)
    rig.perfrig("report", path, "-o", "perfdata:whole.data", status=2)
    assert 0 < perfrig.samples("whole.data").count < 500


def test_a_region_refuses_a_function_whose_body_runs_later():
    def generator():
        yield

    async def coroutine():
        pass

    async def both():
        yield

    class Callable:
        __call__ = coroutine

    for function in generator, coroutine, both, Callable():
        with pytest.raises(perfrig.BadInput, match="runs only after the call"):
            perfrig.region("later")(function)


def test_failures_keep_their_results():
    never = {"check.never.assert": "page-faults < 1"}
    with pytest.raises(perfrig.CheckFailed) as caught:
        perfrig.run(["true"], events="page-faults", settings=never)
    caught.value.results.save("failed.json")
    assert perfrig.load("failed.json").checks[0]["verdict"] == "fail"
    with pytest.raises(perfrig.WorkloadFailed):
        perfrig.run(["false"])
    assert {row["failed"] for row in perfrig.run(["false"], check=False).rows()} == {True}


def test_a_workload_inherits_neither_memory_nor_ignored_signals():
    ballast = b"x" * 100_000_000
    results = perfrig.run(["sh", "-c", "grep SigIgn /proc/self/status > ignored"])
    assert first_run(results.document)["max_rss_bytes"] < len(ballast) / 10
    assert not int(Path("ignored").read_text().split()[1], 16) & 1 << signal.SIGPIPE - 1


def test_tidy_rows():
    pytest.importorskip("pandas")
    job = f"[workload touch]\ncommand = {TOUCH} ${{pages}}\nvary = pages: 1000, 3000\n"
    job += f"[group absent]\nevents = {ABSENT}\nrequired = no\n"
    tags = {"commit": "$HOME <b>", "name": "taken"}
    perfrig.run(job=rig.write_job(job), events=["page-faults"], repeat=2, tags=tags,
                settings={"sink.json.path": "own.json", "run.interval": "1h"})
    results = perfrig.load("own.json")
    assert results.document == json.loads(Path("own.json").read_text())

    frame = results.to_pandas()
    faults, absent = frame[frame.name == "page-faults"], frame[frame.name == ABSENT]
    assert sorted(zip(faults.pages, faults["repeat"], faults.value // 1000)) == [
        ("1000", 0, 1), ("1000", 1, 1), ("3000", 0, 3), ("3000", 1, 3)]
    assert len(absent) == 4 and absent.value.isna().all() and set(absent.status) == {"unsupported"}
    assert set(frame.commit) == {"$HOME <b>"} and set(frame["tag.name"]) == {"taken"}

    keys = ["label", "name", "unit"]
    medians = results.to_pandas("summary").set_index(keys)["median"].dropna()
    assert frame.groupby(keys).value.median().dropna().to_dict() == medians.to_dict()
    intervals = results.to_pandas("intervals")
    assert intervals[intervals.name == "page-faults"].value.sum() == faults.value.sum()

    page = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<]*)"></iframe>', results._repr_html_())[1]
    assert html.unescape(page) == rig.perfrig("report", "own.json", "-o", "html:-").stdout


def test_ctrl_c_ends_the_workload_while_other_threads_run():
    script = """
import os, signal, threading, time, perfrig
def interrupt():
    while not os.path.exists("pid"):
        time.sleep(0.01)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    perfrig.run(["sh", "-c", "echo $$ > new; mv new pid; exec sleep 600"],
                settings={"sink.json.path": "cut.json"})
except KeyboardInterrupt:
    print("interrupted", os.path.exists("/proc/" + open("pid").read().strip()))
"""
    assert tool(sys.executable, "-c", script) == "interrupted False\n"
    assert json.loads(Path("cut.json").read_text())["complete"] is False


def test_a_job_does_not_outlive_its_program():
    script = "import perfrig; perfrig.run(['sh', '-c', 'echo $$ > a; mv a pid; exec sleep 600'])"
    env = os.environ | {"TMPDIR": "."}
    with subprocess.Popen([sys.executable, "-c", script], env=env) as child:
        wait_until(Path("pid").exists)
        child.kill()
    wait_until(lambda: not Path("/proc", Path("pid").read_text().strip()).exists())


def test_regions():
    script = """
import mmap, perfrig
@perfrig.region("fill")
def fill(memory):
    for offset in range(0, len(memory), mmap.PAGESIZE):
        memory[offset] = 1
for _ in range(3):
    fill(mmap.mmap(-1, 1000 * mmap.PAGESIZE))
"""
    results = perfrig.run([sys.executable, "-c", script], events="page-faults")
    assert 3000 <= named(results.rows(), "page-faults", "region:fill")["value"] < 3100
    assert named(results.rows(), "calls", "region:fill")["value"] == 3


@needs_tool("perf")
def test_samples_agree_with_perf():
    pytest.importorskip("pandas")
    tool("perf", "record", "-Nd", "-o", "perf.data", "-e", "page-faults:u", "-c1", TOUCH, 700)
    listing = tool("perf", "script", "-i", "perf.data", "--ns", "-F", "comm,tid,time,addr,ip")
    theirs = [(comm, int(tid), int(re.sub(r"\D", "", time)), int(addr, 16), int(ip, 16))
              for comm, tid, time, addr, ip in map(str.split, listing.splitlines())]
    names = ["comm", "tid", "time_ns", "addr", "ip"]
    samples = perfrig.samples("perf.data")
    columns, arrays = [samples[name] for name in names], samples.to_numpy()
    frame = samples.to_pandas()
    assert (samples.count, samples.lost, "weight" in samples) == (len(theirs), 0, False)

    del samples
    gc.collect()
    reusing_freed_memory = [b"x" * 16384 for _ in range(100)]
    assert list(zip(*columns)) == theirs == list(zip(*(arrays[name] for name in names)))
    assert list(frame[names].itertuples(index=False, name=None)) == theirs
    assert frame.symbol.value_counts().iloc[0] >= 700
    del reusing_freed_memory


def test_unknown_names_stay_missing():
    pytest.importorskip("pandas")
    app, recording = Binary(program("hot-paths")), Recording(fields=USUAL)
    recording.load(7, app)
    for address in [8, *[app.at("inner")] * 5000, 8, app.at("main")]:
        recording.sample(7, address)
    samples = perfrig.samples(recording.save())
    assert samples["symbol"] == [None, *["inner"] * 5000, None, "main"]
    assert list(samples.to_pandas().symbol.isna()) == [True, *[False] * 5000, True, False]


def test_a_field_that_one_event_lacks_stays_missing():
    pytest.importorskip("pandas")
    job = "[group a]\nevents = minor-faults:u\nsampling = a\n[sampling a]\nperiod = 1\n"
    job += "fields = ip, tid, time, addr\n[group b]\nevents = page-faults:u\nsampling = b\n"
    job += "[sampling b]\nperiod = 1\nfields = ip, tid, time\n[sink perfdata]\npath = perf.data\n"
    perfrig.run([TOUCH, "100"], job=rig.write_job(job))
    samples = perfrig.samples("perf.data")
    lacks = [event == "page-faults:u" for event in samples["event"]]
    assert set(lacks) == {True, False} and [each is None for each in samples["addr"]] == lacks
    assert list(samples.to_numpy()["addr"].mask) == lacks == list(samples.to_pandas().addr.isna())


def test_the_fixture_passes_fails_and_skips():
    Path("test_it.py").write_text(f"""
import pytest
@pytest.mark.parametrize("events, name", [
    ("task-clock", "task-clock"), ("major-faults", "major-faults"), ("{ABSENT}", ""),
    ("task-clock", "{ABSENT}")])
def test_it(perfrig_count, events, name):
    with perfrig_count(events, optional=["{ABSENT}"] if name else []) as counts:
        pass
    assert counts[name] > 10
""")
    printed = tool(sys.executable, "-m", "pytest", "-p", "perfrig.pytest_plugin", "-rs", status=1,
                   env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert "1 failed, 1 passed, 2 skipped" in printed
    assert len(re.findall(rf"^SKIPPED .*test_it.py.* perfrig: .*{ABSENT}", printed, re.M)) == 2


@pytest.mark.once
def test_the_declarations_match_the_headers():
    from perfrig._native import ffi

    text = (BINDING / "perfrig/_declarations.h").read_text()
    lines = ["#include <perfrig/perfrig.h>", "#include <perfrig/region.h>"]
    lines += re.findall(r"^\w[^;{}]*\bperfrig_\w+\([^;]*;", text, re.M)
    for name in re.findall(r"^(struct \w+) {", text, re.M):
        for member, field in ffi.typeof(name).fields:
            lines.append(f"_Static_assert(offsetof({name}, {member}) == {field.offset} && "
                         f'sizeof((({name} *)0)->{member}) == {ffi.sizeof(field.type)}, "");')
    assert len(lines) > 50
    tool("cc", "-fsyntax-only", "-Werror", f"-I{INCLUDE}", "-xc", "-", input="\n".join(lines))
    version = rig.perfrig("--version").stdout.split()[1]
    assert f'version = "{version}"' in (BINDING / "pyproject.toml").read_text()


@pytest.mark.once
@needs_tool("git")
def test_the_manual_from_a_git_url_in_a_fresh_environment(tmp_path):
    for module in "pandas", "pip", "setuptools", "wheel":
        if not importlib.util.find_spec(module):
            pytest.skip(f"{module} is not installed")
    shutil.copytree(BINDING, "origin/bindings/python")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init", "-q"], ["add", "-A"], ["commit", "-qm", "snapshot", "--no-gpg-sign"]:
        tool(*git, *step)
    # The system's packages stand in for those that pip would download.
    tool(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    tool(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir",
         f"git+{tmp_path.as_uri()}/origin#subdirectory=bindings/python", env={"PYTHONPATH": ""})
    shutil.rmtree("origin")
    assert list(Path("env").glob("lib/*/site-packages/perfrig/py.typed"))
    check_python_manual(python, {})
