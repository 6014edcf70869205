"""The perfdata sink on live runs, as perf and perfrig report read it."""

import json
import os
import pty
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from perf_file import ROUND, SAMPLE_ID_ALL, Event, Writer, of_type, report, samples, saved
from perf_script import assert_agree, perf, script
from rig import (
    PERFRIG,
    SOURCE,
    first_run,
    json_lines,
    needs_counting,
    needs_kernel_mode,
    needs_pmu,
    needs_root,
    needs_tool,
    perfrig,
    program,
    results,
    wait_until,
    write_job,
)

TOUCH = ("--", program("touch-pages"), 200)


def with_perf(test):
    return pytest.mark.once(needs_tool("perf")(needs_counting(test)))


def job(events="minor-faults", sampling="period = 1", run=""):
    group = f"[group g]\nevents = {events}\nsampling = s\n"
    return write_job(f"[run]\n{run}\n{group}[sampling s]\n{sampling}\n")


def record(*args, **options):
    """Records to perf.data, and returns the samples that jsonl got at the same time."""
    perfrig("run", "-o", "perfdata", "-o", "jsonl:live.jsonl", *args, **options)
    return of_type(json_lines(Path("live.jsonl").read_text()), "sample")


def functions(*options):
    return perf("report", "--stdio", "--no-children", "--sort", "sym", *options)


@with_perf
@needs_kernel_mode
def test_perf_script_agrees_with_the_live_samples():
    fields = "ip, tid, time, cpu, addr, callchain, phys_addr, data_page_size, weight, data_src"
    live = record(job(sampling=f"period = 1\nfields = {fields}"), *TOUCH, 2)
    assert len(live) >= 400 and samples("perf.data") == live
    assert assert_agree("perf.data", live) >= {
        *"event pid tid cpu time_ns period ip addr phys_addr data_page_size callchain".split()
    }
    assert "[.] touch_pages" in functions("-g", "none")


@with_perf
@needs_kernel_mode
def test_perf_names_kernel_functions():
    if Path("/proc/kallsyms").read_bytes()[:16].strip(b"0") == b"":
        pytest.skip("this user may not see the kernel's addresses")
    record(job("context-switches"), "--", "sleep", "0.001")
    assert re.search(r"\[k\] \w*(schedule|switch|sched_out)", functions())


@with_perf
def test_perf_names_the_functions_of_a_process_that_was_running():
    with subprocess.Popen([program("refault"), str(10**12)]) as child:
        try:
            attach = f"target = pid:{child.pid}\nduration = 100ms"
            assert record(job(sampling="period = 10", run=attach))
        finally:
            child.kill()
    assert "[.] touch" in functions() and "refault" in script("perf.data", "comm")[-1]


@with_perf
@needs_kernel_mode
@needs_pmu("msr")
@pytest.mark.parametrize("policy", ["mode = stream", "mode = overwrite\nbuffer = 4K"])
def test_leader_sampling(policy):
    path = job("minor-faults, msr/tsc/", f"period = 10\n{policy}")
    live = record(path, "--", program("touch-pages"), 1000, 3)
    assert sum("values" in sample for sample in live) >= 15
    assert [s.get("values") for s in samples("perf.data")] == [s.get("values") for s in live]

    attrs = perf("evlist", "-v").splitlines()
    assert len(attrs) >= 2 and all("sample_id_all: 1" in attr for attr in attrs)
    ours = [
        [str(delta), f"{name}:"]
        for sample in live
        for name, delta in sample.get("values", {"minor-faults": 10}).items()
    ]
    assert [line.split() for line in script("perf.data", "period,event")] == ours


@with_perf
def test_several_runs_are_one_event_to_perf():
    live = record(job(run="repeat = 3"), *TOUCH)
    assert len({sample["pid"] for sample in live}) == 3 and samples("perf.data") == live
    assert "time_ns" in assert_agree("perf.data", live)
    assert perf("evlist").count("minor-faults") == 1


@with_perf
def test_readers_that_sort_by_rounds_get_time_order():
    """Small rings on every CPU make many rounds, whose records interleave."""
    workload = "sh", "-c", " & ".join([f"{program('refault')} 5000"] * 4) + "; wait"
    path = job(sampling="period = 1\nbuffer = 64K\nmax_lost = 100%")
    arguments = "-o", "perfdata:-", "-o", "jsonl:live.jsonl", path, "--", *workload
    # Now and then a CPU stands still for two rounds, and no reader could keep the order.
    attempts = (perfrig("run", *arguments, text=False) for _ in range(8))
    done = next((done for done in attempts if b"written late" not in done.stderr), None)
    assert done, "records came late in every attempt"
    data, live = done.stdout, of_type(json_lines(Path("live.jsonl").read_text()), "sample")
    lines, messages = report(data)
    assert of_type(lines, "sample") == live and "order" not in messages
    with open(saved(data), "rb") as file:
        times = perf("script", "-i", "-", "--ns", "-F", "time", stdin=file).split()
    assert [int(re.sub(r"\D", "", time)) for time in times] == [s["time_ns"] for s in live]
    with open(saved(data), "rb") as file:
        stats = perf("report", "--stats", "-i", "-", stdin=file)
    assert int(re.search(r"FINISHED_ROUND events:\s+(\d+)", stats)[1]) > 1


@with_perf
@pytest.mark.parametrize("attaches", [False, True])
def test_perf_unwinds_copied_stacks(attaches):
    policy = "period = 500\ncallchain = dwarf"
    if attaches:
        with subprocess.Popen([program("refault"), str(10**12)]) as child:
            try:
                wait_until(lambda: "libc" in Path(f"/proc/{child.pid}/maps").read_text())
                attach = f"target = pid:{child.pid}\nduration = 200ms"
                record(job(sampling=policy, run=attach))
            finally:
                child.kill()
    else:
        record(job(sampling=policy), "--", program("refault"), 5000)
    stacks = perf("script", "--no-inline", "-F", "ip,sym").split("\n\n")
    assert any(re.search(r" touch\n.* main\n.* __libc_start", stack, re.S) for stack in stacks)


def lose_samples(events, *options):
    """The workload overfills the ring while it keeps perfrig stopped."""
    flood = f"kill -STOP $(cat pid); {program('refault')} 3000; kill -CONT $(cat pid)"
    path = job(events, "period = 1\nbuffer = 4K\nfields = ip, cpu")
    prefix = "sh", "-c", 'echo $$ > pid; exec "$@"', "sh"
    outputs = "-o", "perfdata", "-o", "jsonl:live.jsonl"
    done = perfrig("run", path, *outputs, *options, "--", "sh", "-c", flood, prefix=prefix)
    return json_lines(Path("live.jsonl").read_text()), done.stderr


@with_perf
@pytest.mark.parametrize("events", ["minor-faults", "minor-faults, page-faults"])
def test_perf_totals_the_same_losses(events):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        pytest.skip("the kernel counts an event's losses from 6.0 on")
    cpu = max(os.sched_getaffinity(0))
    lines, messages = lose_samples(events, "-s", f"workload.pin={cpu}")
    lost = of_type(lines, "end_run")[0]["samples"]["lost"]
    assert lost > 2000 and "of the samples were lost" in messages
    assert {line.get("cpu", cpu) for line in of_type(lines, "lost")} == {cpu}
    assert first_run(results("report", "perf.data"))["samples"]["lost"] == lost
    assert f"Total Lost Samples: {lost}\n" in functions()


@with_perf
def test_dumps_beside_a_stream_leave_perf_able_to_sort():
    dumped = (
        "[group d]\nevents = page-faults\nsampling = d\n[sampling d]\nperiod = 7\nmode = overwrite"
    )
    record(job(sampling=f"period = 1\n{dumped}"), "--", program("refault"), 30000)
    times = [int(re.sub(r"\D", "", t)) for t in perf("script", "--ns", "-F", "time").split()]
    assert len(times) > 4000 and times == sorted(times)


@needs_counting
def test_a_pipe_that_ends_early_is_unfinished():
    data = perfrig("run", job(), "-o", "perfdata:-", *TOUCH, text=False).stdout
    assert report(data)[0][-1]["complete"]
    for source in (data[:-88], saved(data[:-88])):
        lines, messages = report(source, status=2)
        assert "unfinished" in messages and of_type(lines, "sample") == samples(data)


@with_perf
def test_a_pipe_gets_the_pipe_form():
    arguments = "-o", "perfdata:-", "-o", "jsonl:live.jsonl", job(run="repeat = 2"), *TOUCH
    data = perfrig("run", *arguments, text=False).stdout
    live = of_type(json_lines(Path("live.jsonl").read_text()), "sample")
    assert struct.unpack_from("Q", data, 8) == (16,) and samples(data) == live
    with open(saved(data), "rb") as file:
        lines = perf("script", "-i", "-", "-F", "event,ip,sym", stdin=file).splitlines()
    assert len(lines) == len(live) and all("minor-faults" in line for line in lines)
    assert sum("touch_pages" in line for line in lines) >= 400


@needs_counting
def test_what_was_flushed_survives_kill_9():
    def count():
        done = perfrig("report", "perf.data", "-o", "json:-", status=2)
        return done.stdout and first_run(json.loads(done.stdout))["samples"]["count"]

    workload = "sh", "-c", f"{program('touch-pages')} 500; exec cat"
    command = [PERFRIG, "run", job(), "-o", "perfdata", "--", *workload]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        try:
            wait_until(lambda: (count() or 0) >= 500)
        finally:
            child.send_signal(signal.SIGKILL)
    lines, messages = report("perf.data", "-s", "sink.jsonl.symbols=yes", status=2)
    assert sum(sample["sym"] == "touch_pages" for sample in of_type(lines, "sample")) >= 500
    assert "unfinished" in messages and not lines[-1]["complete"]


@needs_counting
def test_a_finished_file_that_is_cut_short_gives_its_whole_records():
    path = job("minor-faults, page-faults", "period = 5\nby = each", run="repeat = 2")
    live = record(path, *TOUCH)
    data = Path("perf.data").read_bytes()
    start, size = struct.unpack_from("2Q", data, 40)

    def salvage(length):
        lines, messages = report(saved(data[:length]), status=2)
        assert "byte offset" in messages and not lines[-1]["complete"]
        return of_type(lines, "sample")

    assert salvage(len(data) - 1) == salvage(start + size) == live
    most = salvage(start + size * 9 // 10)
    assert len(live) / 2 < len(most) < len(live)
    assert most == [sample for sample in live if sample in most]


@with_perf
@needs_root
@pytest.mark.parametrize("output", ["perfdata:perf.data", "perfdata:- | cat >perf.data"])
def test_tracepoints_bring_their_formats(output):
    mounting = "mount -t tracefs nodev /sys/kernel/tracing || ls /sys/kernel/tracing/events"
    wanted = f"{mounting}; test -d /sys/kernel/tracing/events/sched/sched_process_exec"
    if subprocess.run(["unshare", "-m", "sh", "-c", wanted], capture_output=True).returncode:
        pytest.skip("tracefs cannot be mounted here")
    path = job("sched:sched_process_exec", "period = 1\nfields = tid, time, cpu, raw")
    run = f"'{PERFRIG}' run {path} -s workload.command='env /bin/true' -o {output}"
    subprocess.run(["unshare", "-m", "sh", "-c", f"{mounting}; {run}"], check=True)
    assert samples("perf.data")[-1]["tracepoint"]["filename"] == "/bin/true"
    assert "filename=/bin/true" in script("perf.data", "trace")[-1]


@with_perf
def test_build_ids_are_kept():
    record(job(), *TOUCH)
    build_id = perf("buildid-list", "-i", program("touch-pages")).strip()
    assert len(build_id) == 40 and build_id in perf("script", "--show-mmap-events")


@pytest.mark.parametrize("second_period, warns", [(0, False), (10, True)])
def test_readings_that_perf_would_misread_draw_a_warning(second_period, warns):
    common = dict(fields="identifier tid time read", read_format=12, flags=SAMPLE_ID_ALL | 2)
    writer = Writer(Event("a", **common), Event("b", ids=(2,), period=second_period, **common))
    writer.features[17] = writer.pack("I", 1) + writer.text("g") + writer.pack("II", 0, 2)
    done = perfrig("report", saved(writer.file([writer.raw_record(ROUND)])), "-o", "perfdata")
    assert ("each thread's own readings" in done.stderr) == warns


def test_more_ids_than_a_record_holds():
    writer = Writer(Event("a", "time id", range(1, 20001)), Event("b", "time id", (30000,), 1, 1))
    path = saved(writer.file([writer.sample(id=20000, time=1), writer.sample(1, time=2)]))
    piped = perfrig("report", path, "-o", "perfdata:-", text=False).stdout
    perfrig("report", path, "-o", "perfdata")
    assert samples(piped) == samples("perf.data") == samples(path)


@needs_counting
def test_counts_alone_are_refused():
    done = perfrig("run", "-e", "task-clock", "-o", "perfdata", "--", "true", status=2)
    assert "sampl" in done.stderr


def test_a_terminal_is_refused():
    writer = Writer()
    ends = pty.openpty()
    path = saved(writer.file([writer.sample()]))
    done = perfrig("report", path, "-o", "perfdata:-", stdout=ends[1], status=2)
    for end in ends:
        os.close(end)
    assert "terminal" in done.stderr


@needs_counting
def test_jsonl_is_useful_without_samples():
    text = "[run]\nrepeat = 2\n[group g]\nevents = page-faults\n"
    text += "[check c]\nassert = page-faults > 199"
    document = results("run", write_job(text), "-o", "jsonl:out.jsonl", *TOUCH)
    lines = json_lines(Path("out.jsonl").read_text())
    runs = document["workloads"][0]["runs"]
    assert [line["counts"] for line in of_type(lines, "end_run")] == [run["counts"] for run in runs]
    assert "page-faults" in [line["name"] for line in of_type(lines, "summary")]
    assert of_type(lines, "check")[0]["verdict"] == "pass"
    assert (lines[0]["type"], lines[-1]["type"], lines[-1]["complete"]) == ("begin", "end", True)


@needs_counting
@pytest.mark.once
@needs_tool("perf")
def test_the_manual_example():
    manual = (SOURCE / "docs/reference/recordings.md").read_text()
    example = "".join(re.findall(r"```sh\n(.*?)```", manual, re.S))
    environment = {**os.environ, "PATH": f"{PERFRIG.parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", example], env=environment, check=True)
    lines = json_lines(Path("samples.jsonl").read_text())
    totals = first_run(json.loads(Path("totals.json").read_text()))["samples"]
    assert len(of_type(lines, "sample")) == totals["count"]
