"""Every run of a job reads the same standard input."""

import hashlib
import os
import random
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from live import settings
from rig import needs_counting, needs_tool, perfrig, write_job

pytestmark = needs_counting
DATA = random.Random(1).randbytes(700_001)
RUN = ["run", "-e", "page-faults"]
SUM = ["--", "sh", "-c", "sha1sum >> sums"]


def sums():
    return [line.split()[0] for line in Path("sums").read_text().splitlines()]


def sum_of(data):
    return hashlib.sha1(data).hexdigest()


@pytest.mark.parametrize("size", [0, 5, 4096, len(DATA)])
def test_a_pipe(size):
    perfrig(*RUN, *settings("run", repeat=3, warmup=1), *SUM, input=DATA[:size], text=False)
    assert sums() == [sum_of(DATA[:size])] * 4


def test_a_file_from_where_it_stood():
    Path("data").write_bytes(DATA)
    with open("data", "rb", buffering=0) as file:
        file.seek(100)
        perfrig(*RUN, *settings("run", repeat=3), *SUM, stdin=file)
    assert sums() == [sum_of(DATA[100:])] * 3


def test_a_socket():
    ours, its = socket.socketpair()
    with ours, its:
        sender = threading.Thread(target=lambda: (ours.sendall(DATA), ours.close()))
        sender.start()
        perfrig(*RUN, *settings("run", repeat=3), *SUM, stdin=its)
        sender.join()
    assert sums() == [sum_of(DATA)] * 3


def test_workloads_that_read_different_amounts_after_a_prepare_that_reads_too():
    job = """
        [workload]
        shell = yes
        vary = size: 3, 5000, 200000, 900000
        prepare = head -c 10 > /dev/null
        command = head -c {size} | sha1sum >> sums
    """
    perfrig(*RUN, write_job(job.replace("{size}", "${size}")), input=DATA, text=False)
    assert sorted(sums()) == sorted(sum_of(DATA[:size]) for size in (3, 5000, 200000, 900000))


def test_a_run_that_leaves_a_child_behind_does_not_lose_what_was_kept():
    script = "sha1sum >> sums; sleep 1 >/dev/null 2>&1 &"
    perfrig(*RUN, *settings("run", repeat=2), "--", "sh", "-c", script, input=DATA, text=False)
    assert sums() == [sum_of(DATA)] * 2


@needs_tool("valgrind")
def test_a_pass_under_a_tool():
    Path("sum").write_text("#!/bin/sh\nread line; echo $line >> sums\n")
    Path("sum").chmod(0o755)
    perfrig("run", "-e", "page-faults,sim/instructions/", "--", "./sum", input="one\ntwo\n")
    assert sums() == ["one", "one"]


@pytest.mark.parametrize("waiting", [b"", b"for the next command\n"])
def test_a_pipe_that_never_ends_and_is_not_read_is_neither_waited_for_nor_emptied(waiting):
    reading, writing = os.pipe()
    os.write(writing, waiting)
    perfrig(*RUN, *settings("run", repeat=3), "--", "sleep", "0.02", stdin=reading)
    os.close(writing)
    with open(reading, "rb") as rest:
        assert rest.read() == waiting


def test_an_endless_pipe_of_which_each_run_reads_a_part():
    with subprocess.Popen(["seq", "1", "inf"], stdout=subprocess.PIPE) as source:
        script = "head -n 50000 | tail -n 1 >> sums"
        perfrig(*RUN, *settings("run", repeat=3), "--", "sh", "-c", script, stdin=source.stdout)
        source.kill()
    assert sums() == ["50000"] * 3


def test_a_pipe_that_is_too_long_to_keep_is_an_error_with_the_remedy():
    with subprocess.Popen(["head", "-c", "1100M", "/dev/zero"], stdout=subprocess.PIPE) as source:
        options = [*settings("run", repeat=2), "--", "wc", "-c"]
        done = perfrig(*RUN, *options, stdin=source.stdout, status=2)
        source.kill()
    assert "1 GiB" in done.stderr and "save the input to a file" in done.stderr


def test_a_pipe_that_the_job_names_is_refused_for_more_than_one_run():
    reading, writing = os.pipe()
    os.close(writing)
    options = [*RUN, write_job(f"[workload]\ncommand = cat\nstdin = /dev/fd/{reading}\n")]
    perfrig(*options, pass_fds=[reading])
    done = perfrig(*options, "-s", "run.repeat=2", pass_fds=[reading], status=2)
    os.close(reading)
    assert "only the first run" in done.stderr and "save the input to a file" in done.stderr


@pytest.mark.parametrize("word", ["/dev/fd/{}", "--input=/proc/self/fd/{}"])
def test_a_pipe_in_the_command_is_refused_unless_it_is_for_writing(word):
    reading, writing = os.pipe()
    options = [*RUN, "-s", "run.repeat=2", "--", "true"]
    perfrig(*options, word.format(writing), pass_fds=[writing])
    done = perfrig(*options, word.format(reading), pass_fds=[reading], status=2)
    os.close(reading)
    os.close(writing)
    assert "only the first run" in done.stderr


def test_a_fifo_that_nothing_in_the_job_feeds_is_mentioned():
    os.mkfifo("fifo")
    writer = os.open("fifo", os.O_RDWR)
    done = perfrig(*RUN, "-s", "run.repeat=2", "-s", "workload.stdin=fifo", "--", "true")
    os.close(writer)
    assert "each run waits for a new writer" in done.stderr
