"""Guests that play the machines. Each boots once and runs every script that the tests ask for."""

import contextlib
import tempfile
from types import SimpleNamespace

import pytest

from .description import describe
from .guest import Guest
from .machines import MACHINES

# The guest's clock counts its instructions, 2 ns each, and jumps while it is idle. So the host's
# load changes nothing, and sleeping costs next to nothing.
ICOUNT = "-icount shift=1,sleep=off"

ARGUMENTS = ("console=ttyS0 no_timer_check tsc=reliable tsc_early_khz=1000000 pty.legacy_count=0 "
             "nmi_watchdog=1")


def qemu(machine):
    """Without ERMS, memory is not copied a byte at a time. With the hypervisor flag, the uncore
    driver would not start."""
    if machine.amd:
        cpu = "EPYC,xlevel=0x80000022"
    else:
        cpu = "Skylake-Client,level=0x1a,stepping=4"
    cores = 1 if machine.sockets == 2 else 2
    threads = 1 + machine.smt
    return (f"qemu-system-x86_64 -M q35,sata=off,smbus=off -bios qboot.rom {ICOUNT} "
            f"-cpu '{cpu},family={machine.family},model={machine.model},-erms,-hypervisor,"
            f"check=off,model-id=Played {machine.title} @ 1.00GHz' "
            f"-smp {len(machine.cpus)},maxcpus={2 * threads},sockets={machine.sockets},"
            f"cores={cores},threads={threads}")


def boot(machine, kernel, initramfs):
    with tempfile.NamedTemporaryFile("w") as description:
        description.write(describe(machine))
        description.flush()
        command = f"{qemu(machine)} -fw_cfg name=opt/played,file={description.name}"
        return Guest((command, ARGUMENTS), kernel, initramfs)


def run_all(machine, scripts, image):
    """Each script's result, by its text. The kernel's log comes last, under "dmesg"."""
    with contextlib.closing(boot(machine, *image)) as guest:
        results = {script: guest.attempt(f"rm -rf /tmp/*\n{script}") for script in scripts}
        return results | {"dmesg": guest.attempt("dmesg")}


def without_smt(machine):
    """For what a second thread cannot change, and takes long."""
    return not machine.smt


def on_machines(where=lambda machine: True, each_kind=False, **scripts):
    """Runs a test for each machine, or each kind of core, that `where` picks.

    The test's `out` has the result of each script under its keyword. A script is text, or a
    function that makes it from the machine. Tests that name the same text share one run of it.
    """
    machines = [kind for machine in MACHINES.values()
                for kind in (machine.kinds if each_kind else [machine]) if where(kind)]
    names = [machine.name + "-atom" * (machine.unit == "atom") for machine in machines]

    def decorate(test):
        test.scripts = scripts
        return pytest.mark.parametrize("machine", machines, ids=names)(test)

    return decorate


def scripts_of(item):
    """A test's machine, and its scripts by keyword."""
    machine = item.callspec.params["machine"]
    return machine, {name: script(machine) if callable(script) else script
                     for name, script in item.function.scripts.items()}


def outputs_of(item, results):
    return SimpleNamespace(**{name: results[text] for name, text in scripts_of(item)[1].items()})
