"""Profiles of runs that perfrig samples itself."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from made_up import compile_program
from profiles import parse_stacks, rows_of, stacks_of
from rig import needs_counting, needs_root, needs_tool, perfrig, program, wait_until, write_job

pytestmark = needs_counting
JOB = """
[group hot]
events = cpu-clock
sampling = profile

[sampling profile]
frequency = 2000
callchain = {}
"""


def run(method, *words):
    done = perfrig("run", write_job(JOB.format(method)), "-o", "folded:stacks", *words)
    return parse_stacks(Path("stacks").read_text()), done


@pytest.mark.parametrize("method, binary", [("fp", "hot-paths"), ("dwarf", "hot-paths-bare")])
def test_a_live_run_and_its_recording_give_the_same_stacks(method, binary):
    stacks, _ = run(method, "-o", "perfdata:run.data", "--", program(binary), 20)
    assert any(re.search(r"^worker;.*in_thread;repeat;outer;.*inner$", stack) for stack in stacks)
    assert any(stack.endswith(";__vdso_clock_gettime") or "[vdso]" in stack for stack in stacks)
    assert stacks == stacks_of("run.data")


def test_each_workload_has_a_table_of_its_own():
    job = JOB.format("fp") + "[run]\nrepeat = 2\n"
    for path in "outer", "time":
        job += f"[workload {path}]\ncommand = {program('hot-paths')} 20 {path}\n"
    first, second, _ = perfrig("run", write_job(job), "-o", "hotspots:-").stdout.split("\n\n")
    tables = {text.split(",")[0]: [row[-1] for row in rows_of(text)] for text in (first, second)}
    assert tables["outer"][0] == "inner" and "inner" not in tables["time"]


@pytest.mark.parametrize("sink", ["hotspots", "top"])
def test_a_job_that_samples_nothing_is_told_how_to(sink):
    timing = "-s", "run.interval=10ms", "-s", "run.duration=50ms"
    done = perfrig("run", "-e", "cpu-clock", *timing, "-o", f"{sink}:page", "--", "sleep", "99")
    assert "add -e '{cpu-clock}:S'" in Path("page").read_text(), done.stderr


@pytest.mark.parametrize("sinks", [(), ("-o", "table")])
def test_a_table_alone_does_not_throw_the_samples_away(sinks):
    done = perfrig("run", "-e", "cpu-clock:S", *sinks, "--", program("hot-paths"), 20, "outer")
    table, _, hot_spots = done.stderr.partition("\ncpu-clock:S: ")
    assert "coverage" in table
    assert rows_of(hot_spots)[0][-2:] == ["hot-paths", "inner"]


@pytest.mark.parametrize("words", [("-e", "cpu-clock"), ("-e", "cpu-clock:S", "-o", "json:file")])
def test_other_jobs_do_not_load_the_hot_spots(words):
    loaded = perfrig("run", *words, "--", "true", env={"LD_DEBUG": "files"}).stderr
    assert "/sink-" in loaded and "sink-hotspots" not in loaded


def test_page_faults_are_shown_by_page():
    job = "[group g]\nevents = minor-faults\nsampling = s\n[sampling s]\nperiod = 1\n"
    job += "fields = ip, tid, time, addr, data_page_size\n"
    only = "-s", "sink.memory.symbol=touch_pages", "-s", "sink.memory.limit=0"
    done = perfrig("run", write_job(job), "-o", "memory", *only, "--", program("touch-pages"), 50)
    pages = sorted(int(row[-1], 16) for row in rows_of(done.stderr.split("By data page")[1]))
    assert pages == list(range(pages[0], pages[0] + 50 * 4096, 4096))


def test_generated_code_is_named_as_it_runs():
    stacks, done = run("dwarf", "--", program("hot-paths"), 40, "jit")
    os.remove(done.stdout.strip())
    assert stacks.most_common(1)[0][0].endswith(";Ljava/util/List: add")


REPLACE = "./app {} outer; cp -p new app; sleep 0.05; ./app 50 recurse"


def build_twice():
    compile_program("app", "-Wl,--build-id=none", "-O0")
    compile_program("new", "-Wl,--build-id=none", "-Dinner=renamed", "-O0")


def assert_no_name_is_lent(stacks):
    assert any(stack.endswith("descend;renamed") for stack in stacks)
    assert not any(re.search("descend;inner|middle;renamed", stack) for stack in stacks)


@pytest.mark.once
@pytest.mark.parametrize("milliseconds", [30, 300])
def test_a_binary_with_no_build_id_may_be_copied_over(milliseconds):
    """The shorter run is over before its first sample is read."""
    build_twice()
    stacks, _ = run("fp", "-o", "perfdata:run.data", "--", "sh", "-c", REPLACE.format(milliseconds))
    assert_no_name_is_lent(stacks)
    assert_no_name_is_lent(stacks_of("run.data"))


@pytest.mark.once
@needs_tool("perf")
@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_a_binary_may_be_copied_over_while_perf_records(output):
    build_twice()
    record = f"perf record -q -N --no-bpf-event -e cpu-clock:u -g -k mono -o {output}".split()
    piped = subprocess.check_output([*record, "sh", "-c", REPLACE.format(30)])
    done = perfrig("report", output, "-o", "folded", input=piped, text=False)
    assert_no_name_is_lent(parse_stacks(done.stdout.decode()))


def profile_of_running(command, is_ready, find_pid=lambda child: child.pid):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            wait_until(lambda: child.poll() is not None or is_ready(child))
            if child.poll() is not None:
                pytest.skip(f"the process cannot be set up: {child.stderr.read().decode()}")
            target = "-s", f"run.target=pid:{find_pid(child)}", "-s", "run.duration=200ms"
            return run("fp", *target)[0]
        finally:
            child.kill()


@needs_root
@pytest.mark.once
@pytest.mark.parametrize("path, name", [("outer", "inner"), ("jit", "Ljava/util/List: add")])
def test_a_process_in_a_container_is_named_from_its_own_files(path, name):
    inside = f"exec 3<{program('hot-paths')}; mount -t tmpfs none /tmp; cat <&3 >/tmp/boxed"
    inside += f"; chmod +x /tmp/boxed; exec /tmp/boxed 99000 {path}"

    def boxed(child):
        pids = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
        return pids and Path(f"/proc/{pids[0]}/comm").read_text() == "boxed\n" and pids[0]

    command = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", inside]
    assert any(stack.endswith(f";{name}") for stack in profile_of_running(command, boxed, boxed))


@needs_root
def test_a_deleted_binary_is_named_while_it_runs():
    def delete(child):
        is_running = "r-xp" in Path(f"/proc/{child.pid}/maps").read_text()
        if is_running:
            os.remove("app")
        return is_running

    shutil.copy(program("hot-paths"), "app")
    stacks = profile_of_running(["./app", "99000", "outer"], delete)
    assert any(stack.endswith(";inner") for stack in stacks)
