"""A running guest, driven through its serial console."""

import base64
import json
import os
import select
import shlex
import subprocess
import time
from dataclasses import dataclass

from pytest import approx

from rig import first_run, json_lines, named

# Only a hung guest should ever get here, however loaded the host is.
TIMEOUT_SECONDS = 600

COMMON = ("-accel tcg -m 768 -nic none -nodefaults -display none -no-reboot "
          "-chardev stdio,id=console,signal=off -serial chardev:console")
KERNEL_ARGUMENTS = ("loglevel=1 panic=-1 oops=panic mitigations=off cryptomgr.notests "
                    "rcupdate.rcu_expedited=1 rcupdate.rcu_cpu_stall_suppress=1")

# Without the hypervisor flag, the kernel's uncore driver loads. The memory of the ivshmem device
# stands in for the memory controller's registers.
X86 = ("qemu-system-x86_64 -M q35 -cpu Skylake-Client,-hypervisor -smp 2 "
       "-object memory-backend-ram,id=registers,size=1M "
       "-device ivshmem-plain,memdev=registers,addr=5",
       "console=ttyS0 nowatchdog no_timer_check tsc=reliable cpu0_hotplug")

# icount makes the emulated PMU count instructions, exactly so on a single CPU.
ARM64 = ("qemu-system-aarch64 -M virt -cpu cortex-a57 -smp 1 -icount shift=0,sleep=off",
         "console=ttyAMA0 nowatchdog")


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str

    def as_run(self, status=0):
        """Of a `perfrig_script`, which must have exited with `status`."""
        assert self.status == status, self.err
        return Run(json.loads(self.out) if self.out else None, self.err)


@dataclass(frozen=True)
class Run:
    document: dict
    messages: str

    def count(self, name, scope="total"):
        return named(first_run(self.document)["counts"], name, scope)

    def of_group(self, group):
        """The first run, with only that group's counts."""
        run = first_run(self.document)
        counts = [count for count in run["counts"] if count["group"] == group]
        return Run({"workloads": [{"runs": [{**run, "counts": counts}]}]}, self.messages)

    def metric(self, name, scope="total"):
        return named(first_run(self.document)["metrics"], name, scope)["value"]

    def value(self, name, scope="total"):
        """The value of an event that was counted in full."""
        count = self.count(name, scope)
        assert count["status"] == "counted", count
        return count["value"]

    def expect_per_second(self, metric, event, amount):
        """These guests can take so long to start a counter that there is rightly no rate."""
        seconds = first_run(self.document)["measured_ns"] / 1e9
        is_untimed = self.count(event).get("untimed")
        assert self.metric(metric) == (None if is_untimed else approx(amount / seconds))

    def rate(self, name, scope="total"):
        """An event's value for each second that it was enabled."""
        count = self.count(name, scope)
        assert count["value"] is not None, count
        return count["value"] / count["enabled_ns"] * 1e9


def perfrig_script(arguments, job="", runner=""):
    """`perfrig run`, with its results on standard output and all else on standard error."""
    return f"""
        rm -f results.json; printf %s {shlex.quote(job)} > job.ini
        status=0
        {runner} perfrig run {"job.ini" if job else ""} -o json:results.json -o table \\
            {arguments} >&2 || status=$?
        [ ! -e results.json ] || cat results.json
        exit $status"""


class Guest:
    def __init__(self, machine, kernel, initramfs):
        qemu, arguments = machine
        self.kernel = kernel
        self._console = []
        self._unread = b""
        self._qemu = subprocess.Popen(
            [*shlex.split(qemu), *COMMON.split(), "-kernel", kernel.image, "-initrd", initramfs,
             "-append", f"{arguments} {KERNEL_ARGUMENTS}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            self._answer("@ready")
        except BaseException:
            self.close()
            raise

    def close(self):
        self._qemu.kill()
        self._qemu.wait()

    def _fail(self, cause):
        self.close()
        raise RuntimeError("\n".join([f"the guest {cause}; its console:", *self._console[-80:]]))

    def _line(self, deadline):
        console = self._qemu.stdout.fileno()
        while b"\n" not in self._unread:
            if not select.select([console], [], [], max(0, deadline - time.monotonic()))[0]:
                self._fail(f"did not answer in {TIMEOUT_SECONDS} s")
            data = os.read(console, 65536)
            if not data:
                self._fail("stopped")
            self._unread += data
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode(errors="replace").strip()

    def _answer(self, last_tag):
        """The text of the tagged lines up to `last_tag`, by tag."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        answer = {}
        while last_tag not in answer:
            line = self._line(deadline)
            if line.startswith("@"):
                tag, _, text = line.partition(" ")
                answer.setdefault(tag, []).append(text)
            else:
                self._console.append(line)
        return {tag: "".join(parts) for tag, parts in answer.items()}

    def attempt(self, script):
        """Runs a script with `sh -e`, as root and in /tmp."""
        if self._qemu.poll() is not None:
            self._fail("stopped earlier")
        self._qemu.stdin.write(base64.encodebytes(script.encode()) + b".\n")
        self._qemu.stdin.flush()
        answer = self._answer("@status")
        out, err = (base64.b64decode(answer.get(tag, "")).decode(errors="replace")
                    for tag in ("@out", "@err"))
        return Result(int(answer["@status"]), out, err)

    def run(self, script):
        """The standard output of a script that must succeed."""
        result = self.attempt(script)
        assert result.status == 0, f"{script}\nexited {result.status}:\n{result.out}{result.err}"
        return result.out.strip()

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} > {path}")

    def perfrig(self, arguments, job="", status=0, runner=""):
        """`perfrig run`, which must exit with `status`. `job` is a job file's text."""
        return self.attempt(perfrig_script(arguments, job, runner)).as_run(status)

    def results(self, path):
        return Run(json.loads(self.run(f"cat {path}")), "")

    def plan(self, arguments):
        """The events that `perfrig run` would open."""
        return json.loads(self.run(f"perfrig plan --json {arguments}"))["events"]

    def records(self, path, kind):
        """The lines of one type from a file of the jsonl sink."""
        return [line for line in json_lines(self.run(f"cat {path}")) if line["type"] == kind]
