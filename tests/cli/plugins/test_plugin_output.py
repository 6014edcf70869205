"""The host's handling of sinks' files."""

import fcntl
import json
import os
import re
import resource
import signal
import socket
import stat
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from rig import PERFRIG, TIMEOUT, needs_counting, needs_root, perfrig, program, wait_until

pytestmark = needs_counting
ENV = {"PERFRIG_PLUGIN_PATH": program("plugins")}
HEAD = "label=none mode=0 wait=0 room=0 loud=0 times=%d\n"
TEXT = HEAD % 0 + "end\n"
LINES = 20000
LONG_TEXT = HEAD % LINES + "".join(f"{i:099}\n" for i in range(LINES)) + "end\n"
LONG = ["-s", f"sink.faulty.times={LINES}"]
both_kinds = pytest.mark.parametrize("kind", ["document", "stream"])


def run(*args, kind="", command=("true",), env=None, **options):
    env = {**ENV, "FAULT": kind, **(env or {})}
    return perfrig("run", "-e", "page-faults", *args, "--", *command, env=env, **options)


def start(*args, **options):
    command = [PERFRIG, "run", "-e", "page-faults", *args, "--", "true"]
    return subprocess.Popen(command, env={**os.environ, **ENV}, stderr=subprocess.PIPE, **options)


@both_kinds
def test_folders_are_made_and_an_old_file_is_replaced(kind):
    run("-o", "faulty:a/b/out", *LONG, kind=kind)
    assert Path("a/b/out").read_text() == LONG_TEXT
    run("-o", "faulty:a/b/out", kind=kind)
    assert Path("a/b/out").read_text() == TEXT
    assert os.listdir("a/b") == ["out"]


def test_the_workload_sees_the_old_document_and_nothing_else():
    Path("out").write_text("old")
    assert run("-o", "faulty:out", command=["sh", "-c", "ls -A; cat out"]).stdout == "out\nold"


def test_a_document_survives_a_workload_that_removes_its_folder():
    run("-o", "faulty:results/out", command=["rm", "-r", "results"])
    assert Path("results/out").read_text() == TEXT


@both_kinds
def test_links_and_modes_are_kept(kind):
    os.mkdir("real")
    os.symlink("real/out", "link")
    run("-o", "faulty:link", kind=kind, umask=0o027)
    assert stat.S_IMODE(os.stat("real/out").st_mode) == 0o640
    os.chmod("real/out", 0o604)
    run("-o", "faulty:link", *LONG, kind=kind)
    assert os.readlink("link") == "real/out" and Path("real/out").read_text() == LONG_TEXT
    assert stat.S_IMODE(os.stat("real/out").st_mode) == 0o604


@needs_root
def test_root_keeps_the_owner():
    Path("out").touch()
    os.chown("out", 54321, 54322)
    run("-o", "faulty:out")
    assert (os.stat("out").st_uid, os.stat("out").st_gid) == (54321, 54322)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_the_files_own_permissions_decide():
    os.mkdir("closed")
    Path("closed/out").write_text("old" * 100)
    os.chmod("closed", 0o555)
    run("-o", "faulty:closed/out")
    os.chmod("closed", 0o755)
    os.chmod("closed/out", 0o444)
    assert "Permission denied" in run("-o", "faulty:closed/out", *LONG, status=5).stderr
    assert Path("closed/out").read_text() == TEXT


@needs_root
def test_a_mounted_file_is_written_in_place():
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace")
    Path("outside").write_text("old" * 100)
    Path("out").touch()
    mounted = ["unshare", "-m", "sh", "-c", 'mount --bind outside out && exec "$@"', "sh"]
    run("-o", "faulty:out", prefix=mounted)
    assert Path("outside").read_text() == TEXT


@both_kinds
def test_append_starts_on_a_fresh_line(kind):
    Path("out").write_text("no newline")
    for _ in range(2):
        run("-o", "faulty:out", "-s", "sink.faulty.append=yes", kind=kind)
    assert Path("out").read_text() == "no newline\n" + TEXT * 2


def test_a_failed_stream_keeps_what_it_flushed():
    run("-o", "faulty:out", *LONG, kind="stream-error", status=5)
    assert Path("out").read_text() + "end\n" == LONG_TEXT


@pytest.mark.parametrize("append", ["no", "yes"])
def test_a_document_that_does_not_fit_leaves_the_old_one(append):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500000, 500000))

    Path("out").write_text("old\n")
    outputs = ["-o", "faulty:out", *LONG, "-s", f"sink.faulty.append={append}"]
    assert "File too large" in run(*outputs, preexec_fn=limit_files, status=5).stderr
    assert Path("out").read_text() == "old\n" and os.listdir() == ["out"]


def test_a_full_device_is_exit_5_and_other_sinks_finish():
    done = run("-o", "faulty:/dev/full", "-o", "json:good.json", status=5)
    assert "cannot write /dev/full: No space left" in done.stderr
    assert json.loads(Path("good.json").read_text())["complete"]
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)


@pytest.mark.parametrize("path", ["folder", "new/", "file/out", "loop"])
def test_an_impossible_path_stops_the_job_before_it_runs(path):
    os.mkdir("folder")
    os.symlink("loop", "loop")
    Path("file").write_text("old")
    outputs = ["-o", "csv:file", "-o", f"faulty:{path}"]
    assert f"cannot write {path}" in run(*outputs, command=["touch", "ran"], status=5).stderr
    assert sorted(os.listdir()) == ["file", "folder", "loop"] and Path("file").read_text() == "old"


@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_is_written_in_place(path):
    os.symlink("/dev/stdout", "link")
    with open("log", "w") as log:
        print("before", file=log, flush=True)
        run("-o", f"faulty:{path}", stdout=log)
        print("after", file=log)
    assert Path("log").read_text() == f"before\n{TEXT}after\n"


def test_a_fifo_waits_for_its_reader():
    os.mkfifo("fifo")
    with start("-o", "faulty:fifo", *LONG) as process:
        assert Path("fifo").read_text() == LONG_TEXT
        assert process.wait(TIMEOUT) == 0
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)


@pytest.mark.once
def test_waiting_for_a_reader_is_told_and_can_be_stopped():
    os.mkfifo("fifo")
    with start("-o", "faulty:fifo") as process:
        assert b"waiting for a reader of fifo" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT) != 0


def test_a_pipe_without_a_reader_is_exit_5():
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in run("-o", "faulty", stdout=writer, status=5).stderr
    os.close(writer)


def test_a_full_pipe_that_does_not_block_loses_nothing():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    room = fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)
    with start("-o", "faulty", *LONG, stdout=writer) as process, open(reader) as pipe:
        os.close(writer)
        assert room < len(LONG_TEXT)
        wait_until(lambda: process.poll() is not None or bytes_waiting(reader) == room)
        assert pipe.read() == LONG_TEXT
        assert process.wait(TIMEOUT) == 0


def bytes_waiting(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_path_codes():
    run("-o", "faulty:%h/%r-%t-100%%")
    (name,) = os.listdir(socket.gethostname())
    assert re.fullmatch(r"0-20\d{6}T\d{6}Z-100%", name)


@pytest.mark.parametrize(
    "path, written, has_notice",
    [("a.b/out.txt", "a.b/out.3.txt", True), ("a.b/out", "a.b/out.3", True), ("r%r", "r3", False)],
)
def test_ranks_never_share_a_file(path, written, has_notice):
    launcher = {"PMI_RANK": "3", "PMI_SIZE": "4"}
    done = run("-o", f"faulty:{path}", "-o", "csv:/dev/null", env=launcher)
    assert Path(written).read_text() == TEXT
    assert ("ranks would overwrite" in done.stderr) == has_notice


@pytest.mark.parametrize(
    "first, second",
    [("out", "./out"), ("out", "link"), ("out", "hard"), ("a/b", "a/../a//b"), ("-", "/dev/fd/1")],
)
def test_two_sinks_on_one_file_are_refused(first, second):
    Path("out").write_text("old")
    os.symlink("out", "link")
    os.link("out", "hard")
    assert "both write to" in run("-o", f"csv:{first}", "-o", f"faulty:{second}", status=2).stderr
    assert Path("out").read_text() == "old" and not os.path.exists("a")
