"""What goes wrong reaches the exit status, with its cause, and leaves nothing behind."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from live import TOUCH, cued, is_running, live, settings, started, value, wait_for_number
from rig import (
    PERFRIG,
    first_run,
    named,
    needs_counting,
    needs_root,
    paranoid_level,
    perfrig,
    program,
    results,
    wait_until,
    write_job,
)

pytestmark = needs_counting
# A child in a session of its own, which no signal to a process group would reach.
FAMILY = "setsid sleep 600 & echo $! > child; echo $$ > parent; wait"


def test_an_absent_pmu_is_exit_3_with_every_event_named_and_nothing_run():
    done = perfrig("run", "-e", "nosuch/a/,task-clock,nosuch/b/", "--", "touch", "ran", status=3)
    assert "nosuch/a/" in done.stderr and "nosuch/b/" in done.stderr and "absent" in done.stderr
    assert not Path("ran").exists()


def test_a_refused_job_leaves_earlier_results_alone():
    Path("out.csv").write_text("earlier")
    perfrig(
        "run",
        "-e",
        "task-clock",
        "-o",
        "csv:out.csv",
        "--",
        "true",
        prefix=[program("without-perf")],
        status=3,
    )
    assert Path("out.csv").read_text() == "earlier"


def test_a_mistyped_event_is_exit_2_with_the_nearest():
    done = perfrig("run", write_job("[group g]\nevents = page-fualts\n"), "--", "true", status=2)
    assert "job.ini:2" in done.stderr and "did you mean page-faults?" in done.stderr


def test_an_optional_group_keeps_the_events_that_work():
    job = write_job(
        "[group g]\nevents = software/config=999/, task-clock, nosuch/a/\nrequired = no\n"
    )
    counts = first_run(results("run", job, "--", "true"))["counts"]
    assert [count["status"] for count in counts] == ["unsupported", "counted", "unsupported"]
    assert counts[0]["value"] is None and counts[0]["reason"]


def test_seccomp_is_named_and_times_still_work():
    filtered = {"prefix": [program("without-perf")]}
    assert (
        "seccomp" in perfrig("run", "-e", "task-clock", "--", "true", status=3, **filtered).stderr
    )
    done = perfrig("run", "-o", "json:-", "--", TOUCH, 1000, **filtered)
    assert "no event can be counted" in done.stderr and "seccomp" in done.stderr
    assert first_run(json.loads(done.stdout))["max_rss_bytes"] > 4e6


@pytest.mark.skipif(paranoid_level() < 1, reason="needs a user who may not count whole CPUs")
def test_the_paranoid_level_is_named_with_its_remedy():
    done = perfrig("run", "-e", "cpu-clock", "-s", "run.duration=1ms", status=3)
    assert "sysctl" in done.stderr and "kernel.perf_event_paranoid=0" in done.stderr


@pytest.mark.parametrize("script, exit_status", [("kill -SEGV $$", 139), ("exit 7", 7)])
@pytest.mark.parametrize("options", [[], ["-s", "run.interval=5ms"]])
def test_a_failed_workload_is_exit_4_with_its_counts(script, exit_status, options):
    run = first_run(
        results("run", "-e", "page-faults", *options, "--", "sh", "-c", script, status=4)
    )
    assert run["exit_status"] == exit_status and value(run, "page-faults") > 0


def test_a_failure_in_the_first_of_three_repeats():
    script = "test -e again || { touch again; exit 1; }"
    document = results(
        "run", "-e", "page-faults", "-s", "run.repeat=3", "--", "sh", "-c", script, status=4
    )
    assert [run["exit_status"] for run in document["workloads"][0]["runs"]] == [1, 0, 0]
    assert named(document["workloads"][0]["summary"], "page-faults")["n"] == 2


@pytest.mark.parametrize(
    "key, words",
    [
        ("command = no-such-program", "not in PATH"),
        ("command = true\ncwd = nowhere", "cannot enter nowhere"),
        ("command = true\nstdin = nothing", "cannot read nothing"),
        ("command = true\npin = 8000", "`pin`"),
    ],
)
def test_a_workload_that_cannot_start_has_no_numbers(key, words):
    job = write_job(f"[workload]\n{key}\n[run]\nrepeat = 5\n")
    done = perfrig("run", job, "-e", "page-faults", "-o", "json:-", "-o", "table", status=4)
    assert words in done.stderr and "job.ini:1" in done.stderr
    assert "could not be started" in done.stderr and "exited with" not in done.stderr
    (run,) = json.loads(done.stdout)["workloads"][0]["runs"]
    assert value(run, "page-faults") is None and run["wall_ns"] is None


@pytest.mark.parametrize(
    "keys",
    [
        "command = no-such-program",
        "command = ./job.ini",
        "command = ./no-interpreter",
        "command = no-such-program\nshell = yes",
        "command = true\ncwd = nowhere",
        "command = no-such-program\n[run]\nwarmup = 1",
        "command = true\n[helper]\ncommand = no-such-program",
    ],
)
def test_a_command_that_cannot_start_leaves_earlier_results_alone(keys):
    Path("no-interpreter").write_text("#!/bin/no-such-shell\n")
    Path("no-interpreter").chmod(0o755)
    sinks = ["json", "csv", "jsonl", "junit"]
    for sink in sinks:
        Path(sink).write_text("yesterday's\n")
    outputs = [word for sink in sinks for word in ("-o", f"{sink}:{sink}")]
    perfrig("run", write_job(f"[workload]\n{keys}\n"), "-e", "page-faults", *outputs, status=4)
    assert [Path(sink).read_text() for sink in sinks] == ["yesterday's\n"] * len(sinks)


@pytest.mark.parametrize(
    "command, args, status",
    [("typo", [], 4), ("true", ["-e", "no-such-pmu/event=1/"], 3), ("true", ["-o", "json:."], 5)],
)
def test_a_workload_that_is_never_run_leaves_its_output_files_alone(command, args, status):
    job = write_job(f"[workload]\ncommand = {command}\nstdout = out\nstderr = err\n")
    for name in ["out", "err"]:
        Path(name).write_text("yesterday's\n")
    perfrig("run", job, *args, status=status)
    assert Path("out").read_text() == Path("err").read_text() == "yesterday's\n"
    perfrig("run", job, "-s", "workload.command=echo new")
    assert (Path("out").read_text(), Path("err").read_text()) == ("new\n", "")


@pytest.mark.parametrize(
    "keys, words",
    [
        ("stdout = job.ini", "a job file"),
        ("stdout = data\n[workload b]\ncommand = cat\nstdin = data", "standard input"),
        ("stdout = data\n[check]\ncompare = wall_time\nbaseline = ./data", "a baseline"),
        ("[helper]\ncommand = true\nstderr = ./job.ini", "a job file"),
    ],
)
def test_a_commands_output_does_not_replace_an_input(keys, words):
    text = f"[workload]\ncommand = true\n{keys}\n"
    Path("data").write_text("precious\n")
    assert words in perfrig("run", write_job(text), status=2).stderr
    assert (Path("job.ini").read_text(), Path("data").read_text()) == (text, "precious\n")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may search any folder")
def test_a_closed_folder_in_the_path_does_not_hide_that_a_command_is_mistyped():
    Path("closed").mkdir(mode=0o600)
    path = {"PATH": f"{Path('closed').resolve()}:{os.environ['PATH']}"}
    assert "not in PATH" in perfrig("run", "--", "no-such-program", env=path, status=4).stderr


def test_a_mistyped_command_leaves_an_earlier_recording_alone():
    Path("perf.data").write_text("yesterday's\n")
    done = perfrig("run", "-e", "cpu-clock:S", "-o", "perfdata:perf.data", "--", "typo", status=4)
    assert Path("perf.data").read_text() == "yesterday's\n" and "perf.data" in done.stderr


def test_one_mistyped_workload_among_others_leaves_earlier_results_alone():
    job = write_job("[workload]\nvary = name: true, typo, echo\ncommand = ${name}\n")
    for seed in range(4):
        Path("old.json").write_text("yesterday's\n")
        perfrig("run", job, "-s", f"run.seed={seed}", "-o", "json:old.json", status=4)
        assert Path("old.json").read_text() == "yesterday's\n"


def test_runs_that_were_measured_are_written_though_a_later_one_cannot_start():
    Path("results.json").write_text("yesterday's\n")
    Path("once").write_text("#!/bin/sh\nrm once\n")
    Path("once").chmod(0o755)
    document = results("run", "-e", "page-faults", "-s", "run.repeat=3", "--", "./once", status=4)
    assert [run["wall_ns"] is None for run in document["workloads"][0]["runs"]] == [False, True]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.threads
def test_a_signal_writes_what_there_is_and_leaves_no_child(number):
    with live("-e", "page-faults", "--", "sh", "-c", FAMILY) as running:
        pids = [wait_for_number("parent"), wait_for_number("child")]
        document = running.finish(number, status=128 + number)
    assert not document["complete"] and value(first_run(document), "page-faults") > 0
    assert not any(map(is_running, pids))


def test_even_sigkill_leaves_no_child():
    with started([PERFRIG, "run", "--", "sh", "-c", FAMILY]) as process:
        pids = [wait_for_number("parent"), wait_for_number("child")]
        process.kill()
    wait_until(lambda: not any(map(is_running, pids)))
    assert not Path("results.json").exists()


def test_ctrl_c_to_the_whole_group_is_no_failure_of_the_workload():
    command = [PERFRIG, "run", "--", "sh", "-c", "echo $$ > parent; exec sleep 600"]
    with started(command, start_new_session=True, stderr=subprocess.PIPE) as process:
        wait_for_number("parent")
        os.killpg(process.pid, signal.SIGINT)
        assert "killed" not in process.stderr.read() and process.wait() == 130


def test_a_users_signal_reaches_the_workload():
    script = "trap 'kill $!; exit 9' USR1; sleep 600 & echo $$ > parent; wait"
    with live("-e", "page-faults", "--", "sh", "-c", script) as running:
        wait_for_number("parent")
        assert first_run(running.finish(signal.SIGUSR1, status=4))["exit_status"] == 9


def test_children_that_outlive_the_command_are_mentioned_and_only_in_their_own_run():
    script = "test -e child || { sleep 600 >/dev/null 2>&1 & echo $! > child; }"
    document = results("run", "-e", "page-faults", "-s", "run.repeat=2", "--", "sh", "-c", script)
    os.kill(wait_for_number("child"), signal.SIGKILL)
    assert [run.get("children_running") for run in document["workloads"][0]["runs"]] == [True, None]
    assert "still running" in document["warnings"][0]


@pytest.mark.parametrize("hard, status", [(1024, 0), (32, 3)])
def test_the_descriptor_limit_is_raised_or_else_named(hard, status):
    with cued(40) as target:
        done = perfrig(
            "run",
            "-e",
            "page-faults",
            *settings("run", target=f"pid:{target.pid}", duration="1ms"),
            status=status,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard)),
        )
    assert ("limit of 32 open files" in done.stderr) == (status == 3)


def test_a_process_that_does_not_exist():
    assert "No such process" in perfrig("run", "-s", "run.target=pid:4194303", status=3).stderr


@needs_root
@pytest.mark.parametrize("script", ["exec ./setuid 1", "./setuid 900; true"])
def test_a_setuid_workload_is_not_counted_as_zero(script):
    shutil.copy(program("spin"), "setuid")
    shutil.chown("setuid", "nobody")
    os.chmod("setuid", 0o4755)
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    (count,) = first_run(results("run", "-e", "page-faults", "--", "sh", "-c", script, status=3))[
        "counts"
    ]
    assert count["value"] is None and "setuid" in count["reason"]


@needs_root
def test_a_workload_as_another_user_is_still_counted():
    job = write_job("[workload]\ncommand = id -un\nuser = nobody\nstdout = who\n")
    assert value(first_run(results("run", job, "-e", "page-faults")), "page-faults") > 0
    assert Path("who").read_text() == "nobody\n"


@pytest.mark.parametrize(
    "args, words",
    [
        (["rnu"], "did you mean `perfrig run`?"),
        (["run", "--evnt", "x"], "did you mean --event?"),
        (["plan", "--jso"], "did you mean --json?"),
        (["plan", "--even=x"], "has no option --even"),
        (["record", "ls"], "-o perfdata"),
        (["run", "-p", "1"], "-s run.target=pid:N"),
        (["run", "--repeat=3"], "-s run.repeat=N"),
        (["run", "ls", "-l"], "put -- before it"),
        (["run", "sleep", "1"], "put -- before it"),
        (["run", "-e", "mem:0x1000", "--", "true"], "breakpoints"),
        (["run", "-e"], "needs a value"),
        (["run", "a.ini", "b.ini"], "unexpected argument 'b.ini'"),
        (["run", "\033[2J"], "\\x1b[2J"),
        ([], "usage: perfrig"),
    ],
)
def test_wrong_usage_is_exit_2(args, words):
    assert words in perfrig(*args, status=2).stderr


def test_help_and_version_and_their_failure_to_be_written():
    assert perfrig("--version").stdout.startswith("perfrig 1.")
    assert "--event" in perfrig("run", "--help").stdout
    with open("/dev/full", "w") as full:
        perfrig("--help", stdout=full, status=5)


def test_a_command_from_the_command_line_has_no_place_to_name():
    done = perfrig("run", "-e", "page-faults", "--", "false", status=None)
    assert "perfrig: workload main exited with status 1" in done.stderr
