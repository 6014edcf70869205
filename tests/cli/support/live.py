"""Steers a run while it goes on, by what it has reported and never by guessed times."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from rig import PERFRIG, TIMEOUT, json_lines, named, program, wait_until

TOUCH = program("touch-pages")
PRETEND_PMU = {"PERFRIG_PLUGIN_PATH": program("pretend")}


def pretending(kernel):
    """The environment in which the kernel seems to be another."""
    return {**PRETEND_PMU, "LD_PRELOAD": program("pretend/pretend-kernel.so"), "PRETEND": kernel}


def settings(section, **keys):
    return [word for key, value in keys.items() for word in ("-s", f"{section}.{key}={value}")]


def value(run, name, scope="total"):
    return named(run["counts"], name, scope)["value"]


def lines_of(kind, path="lines.jsonl"):
    """The whole lines of that type that a jsonl sink has written so far."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [line for line in json_lines(text[: text.rfind("\n") + 1]) if line["type"] == kind]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def is_asleep(pid):
    try:
        return all(") S " in stat.read_text() for stat in Path(f"/proc/{pid}/task").glob("*/stat"))
    except OSError:  # a thread was just ending
        return False


def wait_for_number(path):
    """What a workload has written with `echo`."""
    wait_until(lambda: Path(path).exists() and Path(path).read_text().endswith("\n"))
    return int(Path(path).read_text())


class Cued:
    """The far end of an on-cue program's input and output."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def await_ready(self):
        assert self.process.stdout.readline() == "ready\n"

    def touch(self, pages):
        print(pages, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"


class Live(Cued):
    def await_intervals(self, count=2):
        """The second from now began after this call, so all that came before it is in effect."""
        seen = len(lines_of("interval"))
        wait_until(lambda: len(lines_of("interval")) >= seen + count or self.process.poll())
        assert self.process.poll() is None, self.errors

    @property
    def errors(self):
        return Path("errors.txt").read_text()

    def finish(self, signal=None, status=0):
        """Sends the signal, or else ends the input. Gives the results."""
        if signal:
            self.process.send_signal(signal)
        else:
            self.process.stdin.close()
        assert self.process.wait(TIMEOUT) == status, self.errors
        return json.loads(Path("results.json").read_text())


@contextlib.contextmanager
def started(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def cued(threads=1):
    """An on-cue program that is already running."""
    with started([program("on-cue"), threads]) as process:
        Cued(process).await_ready()
        yield Cued(process)


@contextlib.contextmanager
def live(*args, env=None, interval="10ms", prefix=()):
    """A run with intervals, which writes lines.jsonl and results.json."""
    outputs = ["-o", "jsonl:lines.jsonl", "-o", "json:results.json"]
    command = [*prefix, PERFRIG, "run", *outputs, *settings("run", interval=interval), *args]
    with open("errors.txt", "w") as errors:
        with started(command, stderr=errors, env={**os.environ, **(env or {})}) as process:
            yield Live(process)


@contextlib.contextmanager
def new_cgroup():
    """A folder in the hierarchy that serves perf events, or None if we cannot make one."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    first = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3]]
    roots = first + [m[1] for m in mounts if m[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        yield None
        return
    folder = Path(roots[0], f"perfrig-test-{os.getpid()}")
    folder.mkdir()
    try:
        yield folder
    finally:
        folder.rmdir()
