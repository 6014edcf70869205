"""Helpers as clients, as servers and as the target."""

import os
from pathlib import Path

import pytest
from live import settings, value
from rig import needs_counting, perfrig, program, results, write_job

pytestmark = needs_counting
PAGE = os.sysconf("SC_PAGESIZE")
# The server holds a FIFO open. It ends only when the client has, so that the order is certain.
SERVER_AND_CLIENT = """
    [workload server]
    command = sh server
    [helper client]
    command = sh client
    [group main]
    events = page-faults
"""
SERVER = """
    exec 3> line
    trap 'exec 3>&-; until grep -q zombie /proc/$(cat client.pid)/status; do :; done; exit' TERM
    while :; do sleep 0.01 3>&-; done
"""


@pytest.mark.parametrize("client_status", [0, 1])
def test_a_client_that_sees_its_server_go_is_no_failure_and_every_run_has_one(client_status):
    os.mkfifo("line")
    Path("server").write_text(SERVER)
    Path("client").write_text(
        f"echo $$ > client.pid; read word < line; echo >> served; exit {client_status}"
    )
    options = settings("run", duration="700ms", repeat=2)
    document = results("run", write_job(SERVER_AND_CLIENT), *options)
    assert document["complete"] and not document["warnings"]
    assert Path("served").read_text() == "\n" * 2


def ending_helper(status):
    """A job whose helper ends in the first run, which lasts until perfrig has heard of that."""
    os.mkfifo("cue")
    Path("helper").write_text(f"echo $$ > pid; read word < cue; exit {status}")
    Path("workload").write_text(
        "test -p cue || exit 0; echo > cue; rm cue\n"
        "until grep -q zombie /proc/$(cat pid)/status; do :; done\n"
        "until grep -q sleeping /proc/$(cut -d' ' -f4 /proc/$(cat pid)/stat)/status; do :; done\n"
    )
    return write_job("[helper]\ncommand = sh helper\n[workload]\ncommand = sh workload\n")


def test_a_run_in_which_a_helper_failed_is_no_good_run():
    document = results("run", ending_helper(7), "-e", "page-faults", "-s", "run.repeat=3", status=4)
    (run,) = document["workloads"][0]["runs"]
    assert run["failed"] and not document["complete"]


def test_a_helper_that_only_some_runs_had_is_mentioned():
    document = results("run", ending_helper(0), "-e", "page-faults", "-s", "run.repeat=2")
    assert document["warnings"] == ["helper main has ended, so only the earlier runs had it"]


def served_job(start):
    os.mkfifo("asked")
    os.mkfifo("answered")
    Path("serve").write_text(f"exec {program('on-cue')} 2 <> asked 1<> answered")
    Path("ask").write_text(f"{program('spin')} 100; echo $1 > asked; read word < answered")
    return write_job(
        f"""
        [run]
        target = helper:server
        repeat = 2
        [helper server]
        command = {start}
        ready = sh -c "read word < answered"
        [workload]
        vary = pages: 2000, 8000
        command = sh ask ${{pages}}
        [group main]
        events = page-faults, task-clock
        """
    )


def stolen_ns():
    """What a hypervisor took: task-clock includes it, and user and system time do not."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("start", ["sh serve", "sh -c 'sh serve; true'", "sh -c 'sh serve &'"])
def test_a_helper_as_the_target_with_its_children_and_daemons(start):
    before = stolen_ns()
    workloads = results("run", served_job(start))["workloads"]
    stolen = stolen_ns() - before
    for pages, workload in zip([2000, 8000], workloads, strict=True):
        assert len(workload["runs"]) == 2
        for run in workload["runs"]:
            assert 2 * pages <= value(run, "page-faults") < 2 * pages + 50
            assert (pages - 300) * PAGE <= run["max_rss_bytes"] < (2 * pages + 1500) * PAGE
            used, clock = run["user_ns"] + run["system_ns"], value(run, "task-clock")
            slack = max(0.3 * clock, 10e6)
            assert clock - stolen - slack <= used <= clock + slack


def test_a_helper_is_sampled_with_its_symbols():
    job = served_job("sh -c 'sh serve; true'")
    options = ["-e", "page-faults:S", *settings("sampling", period=100), "-o", "hotspots:-"]
    assert "touch_pages" in perfrig("run", job, *options).stdout


def test_a_target_that_is_no_helper_is_refused():
    job = write_job("[run]\ntarget = helper:sever\n[helper server]\ncommand = true\n")
    errors = perfrig("run", job, status=2).stderr
    assert "job.ini:2" in errors and "no [helper sever]" in errors and "'server'" in errors


def test_a_target_that_has_ended_is_not_counted_as_zero():
    Path("ended").write_text("grep -q zombie /proc/$(cat pid)/status")
    job = "[helper]\nshell = yes\ncommand = echo $$ > pid\nready = sh ended\n"
    options = [write_job(job), "-s", "run.target=helper:main", "--", "true"]
    assert "ended before it could be measured" in perfrig("run", *options, status=4).stderr


def test_our_own_signal_is_not_named_as_the_cause_of_a_helpers_failure():
    job = ending_helper(7)
    Path("workload").write_text(f"{Path('workload').read_text()}kill -TERM $$")
    done = perfrig("run", job, "-e", "page-faults", "-s", "workload.expect_status=143", status=4)
    assert "exited with status 7" in done.stderr and "signal 15" not in done.stderr


@pytest.mark.parametrize("command, timeout", [("false", "60s"), ("sleep 60", "100ms")])
def test_a_helper_that_fails_names_its_log(command, timeout):
    write_job(f"[helper server]\ncommand = {command}\nready = false\nstderr = server.log\n"
              f"timeout = {timeout}\n"
              "[workload]\ncommand = true\n[group main]\nevents = page-faults\n")
    assert "its standard error goes to server.log" in perfrig("run", "job.ini", status=4).stderr
