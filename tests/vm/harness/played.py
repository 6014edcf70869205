"""A guest that plays one of the machines."""

import tempfile

from .description import describe
from .guest import Guest

# The guest's clock counts its instructions, 2 ns each, and jumps while it is idle. So the host's
# load changes nothing, and sleeping costs next to nothing.
ICOUNT = "-icount shift=1,sleep=off"

ARGUMENTS = "console=ttyS0 no_timer_check tsc=reliable tsc_early_khz=1000000 nmi_watchdog=1"


def qemu(machine):
    if machine.amd:
        cpu = "EPYC,xlevel=0x80000022"
    else:
        cpu = "Skylake-Client,level=0x1a,stepping=4"
    cores = 1 if machine.sockets == 2 else 2
    threads = 1 + machine.smt
    return (f"qemu-system-x86_64 -M q35 {ICOUNT} "
            f"-cpu '{cpu},family={machine.family},model={machine.model},-hypervisor,check=off,"
            f"model-id=Played {machine.title} @ 1.00GHz' "
            f"-smp {len(machine.cpus)},maxcpus={2 * threads},sockets={machine.sockets},"
            f"cores={cores},threads={threads}")


def boot(machine, kernel, initramfs):
    with tempfile.NamedTemporaryFile("w") as description:
        description.write(describe(machine))
        description.flush()
        command = f"{qemu(machine)} -fw_cfg name=opt/played,file={description.name}"
        return Guest((command, ARGUMENTS), kernel, initramfs)
