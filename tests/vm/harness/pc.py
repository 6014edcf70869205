"""The hardware that tests play in an x86 guest, and the tools that they look at it with."""

import csv
import re

import pytest

from .guest import Guest

PMUS = "/sys/bus/event_source/devices"
MIB_PER_LINE = 64 / 2**20

# Host bridges.
SKYLAKE, TIGER_LAKE_U, ALDER_LAKE = 0x191f, 0x9a14, 0x4660

# A machine-check bank's address register: in QEMU, 64 bits for each CPU that anyone may write.
SCRATCH_MSR = 0x402

AS_USER = "/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups"
WITH_CAP_PERFMON = "--inh-caps +cap_38 --ambient-caps +cap_38"

PERF_STAT = "perf stat -x ';' -o stat.csv"

KERNEL_COMPLAINT = re.compile(r"WARNING:|BUG:|Oops|Call Trace|unchecked MSR|sanity check|leak")


def play(steps, pause_ms, *registers, cpu=0):
    """The command that plays counters. On the reader's CPU, its pauses and the timers that fold
    wraps keep their order, however the host schedules the guest."""
    return f"taskset -c {cpu} play {steps} {pause_ms} {' '.join(registers)}"


def set_online(cpu, online):
    return f"echo {int(online)} > /sys/devices/system/cpu/cpu{cpu}/online"


def mmio(offset, width, step):
    return f"mmio:{offset:#x}:{width}:{step}"


def msr(width, step):
    return f"msr:{SCRATCH_MSR:#x}:{width}:{step}"


class Pc(Guest):
    def prepare(self):
        self.run("insmod /modules/msr.ko allow_writes=on; dmesg -c > /dev/null")
        bars = self.run("cat /sys/bus/pci/devices/0000:00:05.0/resource").splitlines()
        self.registers = int(bars[2].split()[0], 16)
        self.reset()

    def reset(self):
        """Undoes what any test may have done, and gives the kernel's log since the last call."""
        return self.run(f"""
            for cpu in /sys/devices/system/cpu/cpu*/online; do
                [ "$(cat $cpu)" = 1 ] || echo 1 > $cpu
            done
            for module in perfrig intel_uncore bridge_id migration_gap; do
                [ ! -d /sys/module/$module ] || rmmod $module
            done
            echo 2 > /proc/sys/kernel/perf_event_paranoid
            {self.set_mchbar(self.registers | 1)}
            rm -rf /tmp/*
            dmesg -c""")

    @staticmethod
    def set_mchbar(value):
        """The command that writes the host bridge's MCHBAR register."""
        octal = "".join(f"\\{byte:03o}" for byte in value.to_bytes(8, "little"))
        return (f"printf '{octal}' | dd of=/sys/bus/pci/devices/0000:00:00.0/config "
                "bs=8 seek=9 conv=notrunc 2> /dev/null")

    def load(self, parameters="", bridge=None, module="perfrig"):
        disguise = f"insmod /modules/bridge_id.ko id={bridge:#x}" if bridge else ""
        self.run(f"{disguise}\ninsmod /modules/{module}.ko {parameters}")

    def load_kernel_uncore(self):
        self.run(f"insmod /modules/bridge_id.ko id={SKYLAKE:#x}; insmod /modules/intel-uncore.ko")

    def require_unpluggable_cpu0(self):
        if self.attempt("test -e /sys/devices/system/cpu/cpu0/online").status:
            pytest.skip("this kernel cannot take CPU 0, the reader, offline")

    def load_with_rapl(self):
        """Loads the module on a made-up CPU whose energy counters are the scratch MSR."""
        for cpu in (0, 1):
            self.run(play(1, 0, msr(32, 1), cpu=cpu))
        self.load(module="perfrig-fake-cpu")

    def pmus(self, prefix):
        return [name for name in self.run(f"ls {PMUS}").split() if name.startswith(prefix)]

    def files(self, folder):
        """The one-line files of a folder, by name."""
        lines = self.run(f"cd {folder}; grep -H . *").splitlines()
        return dict(line.split(":", 1) for line in lines)

    def try_open(self, pmu, config, cpu=0, option="", runner=""):
        return self.run(f"{runner} try_open $(cat {PMUS}/{pmu}/type) {config:#x} {cpu} {option}")

    def perf_stat(self, events, command, options="-a"):
        """What `perf stat` counts, as a list of (value, unit) in the order of `events`."""
        specs = " ".join(f"-e '{event}'" for event in events)
        self.run(f"{PERF_STAT} {options} {specs} -- {command}")
        return self.last_perf_stat()

    def last_perf_stat(self):
        lines = self.run("cat stat.csv").splitlines()
        rows = [row for row in csv.reader(lines, delimiter=";") if len(row) > 2]
        return [(float(value) if "." in value else int(value), unit) for value, unit, *_ in rows]
