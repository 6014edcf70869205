"""pmu-probe, on programs whose calls are known."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from faults import Trial
from rig import (
    PERFRIG,
    first_run,
    needs_tool,
    perfrig,
    program,
    results,
    wait_until,
    write_job,
)
from support.live import is_running, live, started
from support.probes import PROBED, TRACEFS, build, build_thrower, needs_probed, needs_probes

pytestmark = needs_probed


def values(document):
    return [count["value"] for count in first_run(document)["counts"]]


def counted(specs, *command):
    return values(results("run", "-e", ",".join(specs), "--", *command))


def defined(pid):
    return f"perfrig_probes_{pid}/" in (TRACEFS / "uprobe_events").read_text()


@needs_probes
@pytest.mark.parametrize("name", ["probed", "probed-fixed"])
def test_calls_are_counted_in_threads_children_and_libraries(name):
    path = program(name)
    specs = [
        f"uprobe:{path}:work",
        f"uretprobe:{path}:work",
        f"uprobe:{program('libprobed.so')}:library_work",
        f"usdt:{path}:demo:plain",
        f"usdt:{path}:demo:gated",
    ]
    script = f"{path} calls=7 threads=100; {path} forks=10; true"
    assert counted(specs, "sh", "-c", script) == [437, 437, 407, 407, 407]


@needs_probes
def test_a_probe_stays_in_a_process_whose_children_end():
    """On one CPU the kernel swaps the events of parent and child, if it is allowed to."""
    cpu = str(min(os.sched_getaffinity(0)))
    script = f"{PROBED} forks=100; {PROBED} forks=100; true"
    assert counted([f"uprobe:{PROBED}:work"], "taskset", "-c", cpu, "sh", "-c", script) == [600]


@needs_probes
def test_returns_are_counted_at_any_depth_and_after_a_tail_call():
    specs = [f"uretprobe:{PROBED}:descend", f"uretprobe:{PROBED}:hand_over"]
    assert counted(specs, PROBED, "recurse=200", "tail=3") == [200, 3]


@needs_probes
def test_a_pattern_is_one_event_and_a_path_may_hold_anything():
    shutil.copy(PROBED, "a b:c#d")
    specs = 'uprobe:"./a b:c#d":*a*_o*er,usdt:"./a b:c#d":demo:*n'
    library = {"LD_LIBRARY_PATH": str(Path(PROBED).parent)}
    command = ["./a b:c#d", "tail=3", "calls=5", "spans=2"]
    assert values(results("run", "-e", specs, "--", *command, env=library)) == [3, 7]


@needs_probes
@needs_tool("g++")
def test_demangled_names_and_exceptions():
    path = build_thrower()
    specs = [f"uprobe:{path}:shop::order", f'uprobe:{path}:"shop::order(char const*)"']
    assert counted([*specs, f"uretprobe:{path}:_ZN4shop5orderEi"], path) == [125, 25, 75]
    warnings = perfrig("plan", "-e", f"uretprobe:{path}:passes_on", "--", path).stderr
    assert "tail call" in warnings and "exception" in warnings


@needs_probes
def test_samples_name_the_function_and_can_be_stored():
    options = ["-e", f"uprobe:{PROBED}:work:S", "-s", "sampling.period=1", "-o", "perfdata:p.data"]
    perfrig("run", *options, "--", PROBED, "threads=50")
    assert first_run(results("report", "p.data"))["samples"]["count"] == 200
    assert " work" in perfrig("report", "-o", "hotspots", "p.data").stdout
    if shutil.which("perf"):
        lines = subprocess.check_output(["perf", "script", "-i", "p.data"], text=True)
        assert len(lines.splitlines()) == 200


@needs_probes
def test_a_running_process_is_probed_with_its_semaphores():
    with started([PROBED, "wait=0", "threads=25"]) as target:
        assert target.stdout.readline() == "ready\n"
        options = ["-e", f"usdt:/proc/{target.pid}/exe:gated", "-s", f"run.target=pid:{target.pid}"]
        with live(*options) as run:
            run.await_intervals()
            print(file=target.stdin, flush=True)
            assert values(run.finish()) == [100]


@needs_probes
@needs_tool("cc")
def test_a_program_that_is_built_again_is_probed_again():
    source = """volatile int sink;
        __attribute__((noipa)) void pad(void) { %s }
        __attribute__((noipa)) void f(void) { sink++; }
        int main(void) { for (int i = 0; i < %d; i++) f(); }"""
    build(source % ("", 3), "program")
    build(source % ("sink++;" * 20, 5), "next")
    job = write_job("[workload]\ncommand = ./program\nprepare = mv next program\n")
    assert values(results("run", job, "-e", "uprobe:./program:f")) == [5]


@needs_probes
@pytest.mark.parametrize("how", ["exit", "kill", "kill the cleaner too"])
def test_nothing_stays_in_the_kernel(how):
    command = [PERFRIG, "run", "-e", f"usdt:{PROBED}:demo:gated", "--", PROBED, "wait=0"]
    with started(command, stderr=subprocess.DEVNULL, start_new_session=True) as run:
        assert run.stdout.readline() == "ready\n" and defined(run.pid)
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        (cleaner,) = wait_until(lambda: [int(pid) for pid in children if is_cleaner(pid)])
        if how == "exit":
            print(file=run.stdin, flush=True)
        else:
            if how != "kill":
                os.kill(cleaner, signal.SIGKILL)
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    wait_until(lambda: not is_running(cleaner))
    if how == "kill the cleaner too":
        counted([f"uprobe:{PROBED}:work"], "true")
    assert not defined(run.pid)


def is_cleaner(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "probe-cleaner\n"


@pytest.mark.parametrize(
    "spec, status, words",
    [
        (f"uprobe:{PROBED}:wrok", 2, "did you mean work"),
        (f"uprobe:{PROBED}:only_inlined", 2, "was inlined"),
        (f"uprobe:{PROBED}:usleep", 2, "from a library"),
        (f"uprobe:{PROBED}:0x1000", 2, "not on an address"),
        (f"uprobe:{PROBED}", 2, "write uprobe:PATH:FUNCTION"),
        (f"usdt:{PROBED}:demo:plane", 2, "did you mean demo:plain"),
        (f"usdt:{program('libprobed.so')}:a:x", 2, "no USDT probes"),
        (f"uprobe:{__file__}:main", 2, "no ELF program"),
        ("uprobe:./absent:main", 3, "cannot open ./absent"),
    ],
)
def test_what_cannot_be_probed_is_explained(spec, status, words):
    assert words in perfrig("plan", "-e", spec, "--", "true", status=status).stderr


@needs_tool("cc")
def test_an_indirect_function_is_refused():
    source = """static void chosen(void) {}
        static void *choose(void) { return chosen; }
        void f(void) __attribute__((ifunc("choose")));
        int main(void) { f(); }"""
    spec = f"uprobe:{build(source, 'program')}:f"
    assert "indirect function" in perfrig("plan", "-e", spec, "--", "true", status=2).stderr


@needs_tool("cc")
@pytest.mark.parametrize("name, words", [("both", "also inlined"), ("spin", "first instruction")])
def test_a_count_that_is_not_of_calls_is_warned_of(name, words):
    source = """volatile int sink;
        void both(void) { sink++; }
        __attribute__((noipa)) void spin(volatile int *flag) { while (*flag); }
        int main(void) { both(); spin(&sink); }"""
    spec = f"uprobe:{build(source, 'program', '-fcf-protection=none')}:{name}"
    assert words in perfrig("plan", "-e", spec, "--", "true", status=None).stderr


@needs_tool("go")
def test_a_return_probe_on_go_is_refused():
    errors = perfrig("plan", "-e", "uretprobe:go:main.main", "--", "true", status=2).stderr
    assert "Go program" in errors and "crash" in errors


@pytest.mark.skipif(os.access(TRACEFS / "uprobe_events", os.W_OK), reason="this user may probe")
def test_a_user_who_may_not_probe_is_told_what_it_takes():
    errors = perfrig("run", "-e", f"uprobe:{PROBED}:work", "--", "true", status=3).stderr
    assert "sudo" in errors or "built without" in errors


@needs_probes
def test_any_allocation_may_fail():
    """With no debug information, which libdw cannot read as memory runs out."""
    bare = Path("bare").resolve()
    subprocess.run(["strip", "-g", "-o", bare, PROBED], check=True)
    os.symlink(program("libprobed.so"), "libprobed.so")
    specs = f"uprobe:{bare}:work,usdt:{bare}:demo:gated"
    trial = Trial(["run", "-e", specs, "--", bare, "calls=7"], {"json": "a.json"},
                  lambda name, data: values(json.loads(data)))
    assert trial.expected == {"a.json": [7, 7]}
    trial.fail_allocations(subset=20)
