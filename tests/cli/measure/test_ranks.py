"""Live ranks: under MPICH's launcher, and under the variables of the others."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from live import PRETEND_PMU, cued, is_running, settings, started, value, wait_for_number
from rig import (BUILD, PERFRIG, SOURCE, TIMEOUT, first_run, named, needs_counting,
                 needs_cpu_wide, perfrig, program, results, wait_until)

HEAVY = program("mpi-heavy")
MPIEXEC = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]
LOOPBACK = {"UCX_TLS": "self,sm"}
FILES = [f"out.{rank}.json" for rank in range(4)]
BUMP = ["--", "sh", "-c", "echo 107 > new; mv new counter"]
needs_mpich = pytest.mark.skipif(not Path(HEAVY).exists(), reason="MPICH is not installed")

LAUNCHERS = {
    "Open MPI": "OMPI_COMM_WORLD_RANK={r} OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_RANK={r} "
    "SLURM_PROCID=0 SLURM_LOCALID=0",
    "MPICH": "PMI_RANK={r} PMI_SIZE=2 MPI_LOCALRANKID={r}",
    "Slurm": "SLURM_PROCID={r} SLURM_NTASKS=2 SLURM_LOCALID={r} SLURM_STEP_ID=0 SLURM_JOB_ID=9",
    "PMIx in Slurm": "PMIX_RANK={r} SLURM_PROCID={r} SLURM_NTASKS=2 SLURM_LOCALID={r} "
    "SLURM_STEP_ID=0",
}


def variables(text, rank):
    return dict(pair.split("=") for pair in text.format(r=rank).split()) | PRETEND_PMU


def launch(*args):
    return perfrig("run", "-o", "json:out.json", *args, prefix=[*MPIEXEC, "-n", 4], env=LOOPBACK)


def rank_run(rank):
    return first_run(json.loads(Path(FILES[rank]).read_text()))


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_first_local_rank_counts_the_machine(launcher):
    job = ["-e", "pretend/file/", *settings("pmu.pretend", width=32)]
    job += ["-s", 'metric.twice.expr=2 * "pretend/file/"', "-s", "check.c.assert=twice == 14"]
    for rank in range(2):
        Path("counter").write_text("100")
        perfrig("run", *job, "-o", "json:out.json", *BUMP, env=variables(LAUNCHERS[launcher], rank))
    assert "another rank" in rank_run(1)["counts"][0]["reason"]
    document = results("merge", *FILES[:2])
    run = document["workloads"][0]["merged"][0]
    assert (value(run, "pretend/file/"), run["metrics"][0]["value"]) == (7, 14)
    assert document["checks"][0]["verdict"] == "pass"


def test_without_a_local_rank_the_first_to_ask_counts():
    Path("counter").write_text("100")
    job = ["run", "-e", "pretend/file/", *settings("pmu.pretend", width=32), "-o", "json:out.json"]
    text = f"PMIX_RANK={{r}} PMIX_NAMESPACE=test{os.getpid()}"
    waiting = [PERFRIG, *job, "--", "sh", "-c", "echo ready; cat"]
    with started(waiting, env=os.environ | variables(text, 1)) as first:
        assert first.stdout.readline() == "ready\n"
        perfrig(*job, *BUMP, env=variables(text, 0))
        perfrig(*job, *BUMP, env=variables(text + "other", 2))
        first.stdin.close()
        assert first.wait(TIMEOUT) == 0
    assert [value(rank_run(rank), "pretend/file/") for rank in range(3)] == [None, 7, 0]


@needs_counting
def test_a_process_that_ranks_share_is_counted_once():
    def job(target):
        options = settings("run", target=f"pid:{target.pid}")
        return ["run", "-e", "page-faults", *options, "-o", "json:out.json", "--"]

    text = "PMI_RANK={r} PMI_SIZE=3 MPI_LOCALRANKID={r}"
    with cued() as shared, cued() as own:
        waiting = [PERFRIG, *job(shared), "sh", "-c", "echo ready; cat"]
        with started(waiting, env=os.environ | variables(text, 0)) as first:
            assert first.stdout.readline() == "ready\n"
            perfrig(*job(shared), "sh", "-c", ":", env=variables(text, 1))
            perfrig(*job(own), "sh", "-c", ":", env=variables(text, 2))
            shared.touch(1000)
            first.stdin.close()
            assert first.wait(TIMEOUT) == 0
    assert [value(rank_run(rank), "page-faults") is None for rank in range(3)] == [0, 1, 0]
    run = results("merge", *FILES[:3])["workloads"][0]["merged"][0]
    assert 1000 <= value(run, "page-faults") < 1100


@needs_cpu_wide
def test_the_system_is_counted_once():
    for rank in range(2):
        job = ["-e", "cpu-clock", *settings("run", target="system"), "-o", "json:out.json"]
        perfrig("run", *job, "--", "true", env=variables(LAUNCHERS["MPICH"], rank))
    run = results("merge", *FILES[:2])["workloads"][0]["merged"][0]
    assert value(rank_run(1), "cpu-clock") is None
    assert value(run, "cpu-clock") == value(rank_run(0), "cpu-clock") > 0


@needs_counting
@pytest.mark.parametrize(
    "path, own", [("log.txt", "log.1.txt"), ("r%r", "r1"), ("r${PMI_RANK}", "r1")])
def test_each_rank_has_its_own_output_and_fifo(path, own):
    job = [*settings("run", control="orders"), *settings("workload", stdout=path)]
    job += settings("workload", command="find . -type p")
    perfrig("run", "-e", "task-clock", *job, env=variables(LAUNCHERS["MPICH"], 1))
    assert Path(own).read_text() == "./orders.1\n"


@needs_mpich
@needs_counting
@pytest.mark.once
def test_a_real_job_with_a_heavy_rank():
    def faults(pages):
        launch("-e", "page-faults,task-clock", *settings("workload", stdout="log"),
               *settings("workload", command=f"{HEAVY} {pages} 2"))
        return value(results("merge", *FILES)["workloads"][0]["merged"][0], "page-faults")

    idle = faults(0)
    Path(FILES[3]).rename("stale.json")
    busy = faults(5000)
    assert busy == sum(value(rank_run(rank), "page-faults") for rank in range(4))
    assert busy - idle == pytest.approx(8 * 5000, rel=0.02)
    for rank in range(4):
        assert Path(f"log.{rank}").read_text() == f"rank {rank} of a job that touched 40000 pages\n"
    assert "heaviest: rank 2" in perfrig("merge", *FILES).stdout
    errors = perfrig("merge", *FILES[:3], "stale.json", status=2).stderr
    assert "stale.json: left out: it is from another launch" in errors and "3 is missing" in errors


@needs_mpich
@pytest.mark.once
def test_one_real_rank_counts_the_machine():
    Path("counter").write_text("100")
    launch("-e", "pretend/file/", *settings("pmu.pretend", width=32),
           *settings("run", plugin_path=program("pretend")), "--", "true")
    assert [value(rank_run(rank), "pretend/file/") for rank in range(4)] == [0, None, None, None]
    assert named(results("merge", *FILES)["workloads"][0]["summary"], "pretend/file/")["n"] == 1


@needs_mpich
@needs_counting
@pytest.mark.once
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_the_launchers_signals_reach_the_workloads(number):
    script = (f"trap 'touch got$PMI_RANK; exit' {number.name[3:]}; echo $$ > pid$PMI_RANK; "
              "while :; do sleep 0.05; done")
    command = [*MPIEXEC, "-disable-auto-cleanup", "-n", 2, PERFRIG, "run", "-e", "task-clock"]
    with started([*command, "-o", "json:out.json", "--", "sh", "-c", script]) as launcher:
        pids = [wait_for_number(f"pid{rank}") for rank in range(2)]
        try:
            launcher.send_signal(number)
            launcher.wait(TIMEOUT)
            wait_until(lambda: not any(map(is_running, pids)))
        finally:
            for pid in filter(is_running, pids):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    assert Path("got0").exists() and Path("got1").exists()
    assert all(value(rank_run(rank), "task-clock") for rank in range(2))


@needs_mpich
@needs_counting
@pytest.mark.once
def test_the_example_of_the_manual():
    page = (SOURCE / "docs/reference/clusters.md").read_text()
    script = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    script = script.replace("mpiexec", " ".join(MPIEXEC)).replace("./solver", f"{HEAVY} 1 0")
    environment = os.environ | LOOPBACK | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], env=environment, check=True, timeout=TIMEOUT)
    assert json.loads(Path("merged.json").read_text())["complete"]


@needs_counting
@pytest.mark.parametrize("repeat", [1, 2])
def test_a_rank_that_repeats_is_warned_about_mpi(repeat):
    options = ["-e", "page-faults", "-s", f"run.repeat={repeat}", "-o", "json:out.%r.json"]
    done = perfrig("run", *options, "--", "true", env=variables(LAUNCHERS["MPICH"], 1))
    assert ("MPI_Init" in done.stderr) == (repeat > 1)
