"""Runs one command again and again, with one fault each time, and judges what it leaves behind."""

import collections
import errno
import functools
import gzip
import json
import os
import random
import re
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from rig import PERFRIG, SANITIZED, TIMEOUT, json_lines, program

TRACER = program("faults/fail-call")
SHIM = program("faults/fail-allocation.so")
IS_FULL = bool(os.environ.get("PERFRIG_EVERY_FAULT"))
OLD = b"the file from before\n"
ERRORS = (2, 3, 4, 5)
NO_REGIONS = re.compile(rb'"any regions [^"]*"')
# With the arguments that perfrig and the C library give them, the kernel never fails these.
INFALLIBLE = set(
    """arch_prctl brk clock_gettime exit exit_group futex getegid geteuid getgid getpid getppid
    gettid getuid madvise munmap prlimit64 rseq rt_sigaction rt_sigprocmask rt_sigreturn
    set_robust_list set_tid_address sysinfo uname wait4 waitid""".split()
)


@functools.cache
def call_names():
    macros = subprocess.check_output(["cc", "-E", "-dM", "-"], input=b"#include <sys/syscall.h>")
    return {int(n): name for name, n in re.findall(r"__NR_(\w+) (\d+)", macros.decode())}


@dataclass
class Outcome:
    status: int
    messages: str
    files: dict
    log: list
    live_blocks: int = 0
    descriptors: int = 0
    allocations: int = 0


def is_whole(name, data):
    try:
        if name.endswith(".json"):
            json.loads(data)
        elif name.endswith(".jsonl"):
            json_lines(data)
        elif name.endswith(".xml"):
            ElementTree.fromstring(data)
        elif name.endswith(".gz"):
            gzip.decompress(data)
    except (ValueError, ElementTree.ParseError, EOFError, gzip.BadGzipFile):
        return False
    return name.endswith((".json", ".data", ".gz")) or data.endswith(b"\n") or not data


class Trial:
    """`essence` gives that part of an output file which is the same in every good run."""

    def __init__(self, args, outputs, essence=lambda name, data: data):
        self.args = [args[0], *(f"-o{sink}:{name}" for sink, name in outputs.items()), *args[1:]]
        self.names, self.essence = list(outputs.values()), essence
        self.clean = self.run()
        assert self.clean.status == 0 and OLD not in self.clean.files.values(), self.clean
        self.expected = {name: essence(name, self.clean.files[name]) for name in self.names}

    def run(self, allocation=0, call=None):
        with tempfile.TemporaryDirectory(dir=Path.cwd()) as top:
            return self.run_in(Path(top), allocation, call)

    def run_in(self, top, allocation, call):
        folder, log, report = top / "out", top / "log", top / "report"
        folder.mkdir()
        for name in self.names:
            (folder / name).write_bytes(OLD)
        log.write_text("")
        report.write_text("")
        shim = [f"LD_PRELOAD={SHIM}", f"FAIL_ALLOCATION={allocation}", f"FAIL_REPORT={report}"]
        command = [*map(str, (PERFRIG, *self.args))]
        if call is None:
            command = ["env", *shim, *command]
        if not SANITIZED and os.path.exists(TRACER):
            command = [TRACER, log, *map(str, call or (0, 0, 0, 0)), *command]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, timeout=TIMEOUT // 2, errors="replace"
            )
        except subprocess.TimeoutExpired:
            return Outcome(-1, "it hangs", {}, [])
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        outcome = Outcome(done.returncode, done.stderr, files, log.read_text().splitlines())
        if figures := report.read_text().split():
            outcome.allocations, outcome.live_blocks, outcome.descriptors = map(int, figures)
        return outcome

    def calls(self):
        """(task, call, nth) for each system call of a good run, from the start of main."""
        seen, is_in_main = collections.Counter(), False
        for line in self.run(call=(-1, -1, -1, 0)).log:
            seen[line] += 1
            task, call = map(int, line.split())
            is_in_main |= call_names()[call] == "rt_sigaction"
            if is_in_main:
                yield task, call, seen[line]

    def difference(self, outcome):
        for name, data in outcome.files.items():
            if data == OLD:
                return f"{name} was not written"
            if (found := self.essence(name, data)) != self.expected[name]:
                found, expected = repr(found), repr(self.expected[name])
                at = max(len(os.path.commonprefix([found, expected])) - 30, 0)
                return f"{name} has <{found[at:][:100]}> for <{expected[at:][:60]}>"
        return None

    def flaw(self, outcome, statuses):
        """What is wrong with an outcome, if anything."""
        if outcome.status not in (0, *statuses):
            return f"exit {outcome.status}"
        if "orphan" in outcome.log:
            return "a process outlived it"
        if sorted(outcome.files) != sorted(self.names):
            return f"it left {sorted(outcome.files)}"
        for name, data in outcome.files.items():
            if data != OLD and not is_whole(name, data):
                return f"{name} is cut short"
        if not SANITIZED and outcome.live_blocks > self.clean.live_blocks:
            return f"{outcome.live_blocks - self.clean.live_blocks} blocks leak"
        if outcome.descriptors > self.clean.descriptors:
            return "a descriptor leaks"
        if outcome.status == 0 and (difference := self.difference(outcome)):
            return f"exit 0, but {difference}"
        if 0 < outcome.status < 128 and not outcome.messages:
            return "it fails in silence"
        return None

    def sweep(self, faults, subset, judge):
        """Every fault, or else a seeded choice of so many."""
        chosen = faults if IS_FULL else random.Random(9).sample(faults, min(subset, len(faults)))
        flaws = []
        for label, outcome, flaw in ThreadPoolExecutor(4 if IS_FULL else 1).map(judge, chosen):
            if flaw:
                flaws.append(f"{label}: {flaw}: {outcome.messages.strip()[:300]!r}")
        assert chosen and not flaws, f"{len(flaws)} of {len(chosen)}:\n" + "\n".join(flaws)

    def fail_allocations(self, subset):
        def judge(number):
            outcome = self.run(allocation=number)
            # glibc cannot report this failure to a library that it has loaded, and exits.
            is_fatal = "memory for thread-local data" in outcome.messages
            if is_fatal:  # as after kill -9, the supervisor then stays to end the workload
                outcome.log = [line for line in outcome.log if line != "orphan"]
            flaw = self.flaw(outcome, [127] if is_fatal else ERRORS)
            return f"allocation {number}", outcome, flaw

        self.sweep(range(1, self.clean.allocations + 1), subset, judge)

    def fail_calls(self, subset):
        def judge(call):
            name = call_names()[call[1]]
            outcome = self.run(call=(*call, -(errno.ENOMEM if name == "mmap" else errno.EIO)))
            if name == "unlink":
                outcome.files = {name: outcome.files[name] for name in self.names}
            label = f"{name} {call[2]} of task {call[0]}"
            # These cost only regions, which the workloads lack: all is as usual, with one warning.
            if name in ("shmget", "shmat"):
                outcome.files["a.json"], found = NO_REGIONS.subn(b"", outcome.files["a.json"])
                if found != 1:
                    return label, outcome, "no warning"
            return label, outcome, self.flaw(outcome, ERRORS)

        calls = [call for call in self.calls() if call_names()[call[1]] not in INFALLIBLE]
        self.sweep(calls, subset, judge)

    def interrupt(self, subset, last_heeded):
        """A signal that comes by the first call of that name must end the command."""
        calls = list(self.calls())
        names = [call_names()[call[1]] for call in calls]

        def judge(index):
            number = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)[index % 3]
            outcome = self.run(call=(*calls[index], int(number)))
            flaw = self.flaw(outcome, (128 + number,))
            if index <= names.index(last_heeded) and "fault" in outcome.log and not outcome.status:
                flaw = "the signal was lost"
            return f"{number.name} at {names[index]} {calls[index]}", outcome, flaw

        self.sweep(range(len(calls)), subset, judge)
