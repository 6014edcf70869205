"""pmu-msr: which way it takes, and the device's path against files that play registers."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

import sysroots as roots
from rig import first_run, named, needs_kernel_mode, needs_pmu, perfrig, results
from sysroots import AMD, INTEL, Machine, counters


def test_the_kernels_pmus_come_first():
    machine = roots.skylake_sp().module_msr()
    specs = "msr/tsc/,msr/aperf/,msr/MPERF/,msr/smi/,msr/event=0x1/,msr/addr=0xe7/,mperf"
    assert [roots.config(entry) for entry in machine.plan("-e", specs)] == [0, 1, 2, 4, 1, 2, 2]
    (entry,) = machine.plan("-e", "msr/energy-ram/")
    assert counters([entry]) == [("power", 3)]
    assert (entry["cpus"], entry["scale"], entry["unit"]) == ([0, 4], 2**-32, "Joules")


@pytest.mark.parametrize("spec", ["msr/energy-pkg/", "power/energy-pkg/"])
def test_the_kernels_energy_is_read_before_a_kilowatt_can_overflow_it(spec):
    """The driver takes the step between two readings as a signed 32-bit number of 2^-16 J."""
    (entry,) = roots.skylake_sp().plan("-e", spec)
    assert 0 < entry["read_every_ns"] / 1e9 * 1000 < 2**31 * 2**-16


def test_then_the_module_reading_shared_registers_once():
    machine = Machine(INTEL, 6, 0x55, sockets=2, offline=(0,)).module_msr()
    specs = "msr/energy-pkg/,msr/energy-psys/,msr/addr=0x611/,msr/addr=0x402,width=32,per-pkg/"
    entries = machine.plan("-e", specs)
    assert [(roots.config(entry), entry["cpus"], entry["scale"]) for entry in entries] == [
        (0x611, [1, 4], 2**-14),
        (0x64D, [1], 2**-14),
        (0x611, [1, 4], 1),
        (32 << 32 | 0x402, [1, 4], 1),
    ]


def test_one_die_is_not_taken_for_the_whole_package():
    machine = Machine(INTEL, 6, 0x55).module_msr()
    machine.put("sys/devices/system/cpu/cpu7/topology/die_id", 1)
    assert "each die" in machine.refusal(3, "-e", "msr/energy-pkg/")


def test_a_second_socket_is_not_taken_for_a_second_die():
    machine = Machine(INTEL, 6, 0x55, sockets=2).module_msr()
    for cpu in range(8):
        machine.put(f"sys/devices/system/cpu/cpu{cpu}/topology/die_id", cpu // 4)
    assert machine.plan("-e", "msr/energy-pkg/")[0]["cpus"] == [0, 4]


def test_amd_counts_each_cores_energy():
    machine = roots.zen(0x19, 0x11)
    events = {"energy-core": ("event=0x01", roots.JOULES)}
    machine.pmu("power_core", {"event": "config:0-7"}, events, cpumask="0,2,4,6")
    (entry,) = machine.plan("-e", "msr/energy-cores/")
    assert (entry["pmu"], entry["cpus"]) == ("power_core", [0, 2, 4, 6])


@pytest.mark.parametrize(
    "via, words",
    [("auto", "kernel's msr PMU"), ("module", "kernel module"), ("device", "/dev/cpu/N/msr")],
)
def test_the_plan_says_which_way(via, words):
    machine = roots.skylake().module_msr()
    done = machine.perfrig("plan", "-e", "msr/aperf/", "-s", f"pmu.msr.via={via}", "--", "true")
    assert words in done.stdout


def test_the_device_is_the_last_resort():
    machine = roots.skylake().module_msr()
    message = machine.refusal(3, "-e", "msr/addr=0x402,width=64/")
    assert "fewer bits" in message and "modprobe msr" in message
    machine.put("sys/class/msr/msr0/dev", "202:0")
    assert machine.plan("-e", "msr/addr=0x402,width=64/")[0]["kind"] == "polled"


@pytest.mark.parametrize(
    "make, spec, status, words",
    [
        (roots.guest, "msr/aperf/", 3, "virtual machine"),
        (roots.yitian, "msr/tsc/", 3, "only x86"),
        (lambda: roots.zen(0x19, 0x01), "msr/energy-ram/", 3, "knows no address for it"),
        (roots.skylake, "msr/aprf/", 2, "aperf"),
        (roots.skylake, "msr/addr=0x100000000/", 2, "32 bits"),
        (roots.skylake, "msr/addr=e8/", 2, "addr=0x10"),
        (roots.skylake, "msr/addr=1,addr=2/", 2, "repeated"),
        (roots.skylake, "msr/addr=0x10,width=0/", 2, "1 to 64"),
        (roots.skylake, "msr/addr=0x10,width=65/", 2, "1 to 64"),
    ],
)
def test_refusals(make, spec, status, words):
    assert words in make().refusal(status, "-e", spec)


@needs_pmu("msr")
@needs_kernel_mode
def test_the_real_tsc_runs_at_a_cpus_rate():
    counts = first_run(results("run", "-e", "{task-clock,msr/tsc/}", "--", "true"))["counts"]
    assert 0.2 < named(counts, "msr/tsc/")["value"] / named(counts, "task-clock")["value"] < 10


def test_granite_rapids_has_energy_through_powercap():
    """Linux 6.12 gives it no power PMU."""
    machine = Machine(INTEL, 6, 0xAD, sockets=2).powercap()
    entries = {entry["name"]: entry for entry in machine.plan("energy")}
    assert {name: (entry["cpus"], entry["scale"]) for name, entry in entries.items()} == {
        "msr/energy-pkg/": ([0, 4], pytest.approx(61035e-9)),
        "msr/energy-ram/": ([0, 4], pytest.approx(15258e-9)),
        "msr/energy-psys/": (entries["msr/energy-psys/"]["cpus"], pytest.approx(1)),
    }
    assert all("powercap" in entry["how"] for entry in entries.values())


def test_amds_powercap_zone_of_one_core_is_not_taken_for_all():
    machine = Machine(AMD, 0x19, 1).powercap().zone("intel-rapl:0:0", "core", 15258)
    assert "powercap does not give it" in machine.refusal(3, "-e", "msr/energy-cores/")


def with_zones(machine):
    """A prefix for commands that are to see this machine's CPU model and powercap zones."""
    setup = """mount --bind "$0/proc/cpuinfo" /proc/cpuinfo &&
        mount --bind "$0/sys/class" /sys/class && exec "$@" """
    prefix = ["unshare", "-m", "sh", "-c", setup, machine.root]
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86 machine")
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount in a private namespace")
    return prefix


@pytest.mark.parametrize(
    "name, zone, nanojoules",
    [("pkg", "intel-rapl:1", 61035), ("ram", "intel-rapl:1:0", 15258),
     ("psys", "intel-rapl:2", 10**9)],
)
def test_energy_through_powercap_wraps_and_scales(name, zone, nanojoules):
    machine = Machine(INTEL, 6, 0xAD, sockets=2).powercap()
    path = f"sys/class/powercap/{zone}/energy_uj"
    machine.put(path, (2**32 - 20) * nanojoules // 1000)
    Path("value").write_text(f"{30 * nanojoules // 1000:<20}\n")
    spec = f"msr/energy-{name}/"
    document = results("run", "-e", spec, "-s", "pmu.msr.via=powercap", "-s", "run.cpus=0", "--",
                       "dd", "if=value", f"of={machine.root}/{path}", "conv=notrunc",
                       prefix=with_zones(machine))
    count = named(first_run(document)["counts"], spec)
    assert (count["value"], count["unit"]) == (pytest.approx(50e-9 * nanojoules), "Joules")


def test_a_powercap_zone_that_stands_at_zero_is_not_a_count_of_zero():
    machine = Machine(INTEL, 6, 0xAD, sockets=2).powercap()
    machine.put("sys/class/powercap/intel-rapl:2/energy_uj", 0)
    done = perfrig("run", "-e", "msr/energy-psys/", "-s", "pmu.msr.via=powercap", "--", "true",
                   prefix=with_zones(machine), status=3)
    assert "gives 0" in done.stderr


class Device:
    """Files in place of /dev/cpu/N/msr and /proc/cpuinfo, in a private mount namespace."""

    SETUP = """mount --bind "$0/proc/cpuinfo" /proc/cpuinfo && mount -t tmpfs none /dev &&
        ln -s "$PWD/cpu" /dev/cpu && : > /dev/null && exec "$@" """

    def __init__(self, vendor, family, model, registers):
        root = Machine(vendor, family, model).root
        self.prefix = ["unshare", "-m", "sh", "-c", self.SETUP, root]
        if platform.machine() != "x86_64":
            pytest.skip("needs an x86 machine")
        if subprocess.run([*self.prefix, "true"], capture_output=True).returncode:
            pytest.skip("needs the right to mount in a private namespace")
        # One file for all CPUs, with a register's address as its offset.
        with open("registers", "wb") as file:
            for address, value in registers.items():
                os.pwrite(file.fileno(), value.to_bytes(8, "little"), address)
        for cpu in Path("/sys/devices/system/cpu").glob("cpu[0-9]*"):
            Path("cpu", cpu.name[3:]).mkdir(parents=True)
            Path("cpu", cpu.name[3:], "msr").symlink_to("../../registers")

    def count(self, spec, address, value, status=0):
        """The event's count on CPU 0, while the workload sets a register."""
        Path("value").write_bytes(value.to_bytes(8, "little"))
        command = f"dd if=value of=registers seek={address} oflag=seek_bytes conv=notrunc"
        document = results("run", "-e", spec, "-s", "pmu.msr.via=device", "-s", "run.cpus=0",
                           "--", *command.split(), prefix=self.prefix, status=status)
        return named(first_run(document)["counts"], spec)


@pytest.mark.parametrize(
    "model, name, address, joules",
    [
        (0x5E, "pkg", 0x611, 2**-14),
        (0x5E, "ram", 0x619, 2**-14),
        (0x55, "ram", 0x619, 2**-16),
        (0x8F, "ram", 0x619, 2**-14),
        (0x8F, "psys", 0x64D, 1),
        (0xAD, "psys", 0x64D, 1),
        (0xAE, "psys", 0x64D, 1),
    ],
)
def test_energy_through_the_device_wraps_and_scales(model, name, address, joules):
    device = Device(INTEL, 6, model, {0x606: 0xA0E03, address: 0xABCD_FFFFFFFE})
    count = device.count(f"msr/energy-{name}/", address, 3)
    assert (count["value"], count["unit"]) == (5 * joules, "Joules")


def test_amd_energy_through_the_device():
    # In a file the two registers overlap, but for the units' low two bytes.
    device = Device(AMD, 0x19, 1, {0xC0010299: 0x1003, 0xC001029B: 100})
    assert device.count("msr/energy-pkg/", 0xC001029B, 108)["value"] == 8 * 2**-16


def test_any_address_through_the_device():
    device = Device(INTEL, 6, 0x5E, {0x402: 0xF0000000})
    assert device.count("msr/addr=0x402,width=32/", 0x402, 0x180DB000)["value"] == 671985664


def test_the_thermal_margin_is_a_level():
    device = Device(INTEL, 6, 0x5E, {0x19C: 0x88280000})
    assert device.count("msr/cpu_thermal_margin/", 0x19C, 0x88280001)["value"] == 40
    assert device.count("msr/cpu_thermal_margin/", 0x19C, 0x08280000, None)["value"] is None


def test_a_register_that_is_missing_or_dead_is_not_a_count_of_zero():
    device = Device(INTEL, 6, 0x5E, {0xE8: 0})
    for spec, words in [("msr/aperf/", "reads 0"), ("msr/pperf/", "no MSR 0x64e")]:
        done = perfrig("run", "-e", spec, "-s", "pmu.msr.via=device", "--", "true",
                       prefix=device.prefix, status=3)
        assert words in done.stderr
