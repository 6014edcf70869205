"""pmu-kernel: software events, tracepoints and sysfs PMUs."""

import re
import subprocess

import pytest

import sysroots as roots
from rig import first_run, needs_counting, needs_tool, results
from sysroots import config, counters

SOFTWARE = [
    "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
]


def test_software_events():
    aliases = {"faults": 2, "cs": 3, "migrations": 4, "software/config=5/": 5,
               "software/task-clock,name=x/": 1}
    entries = roots.guest().plan("-e", ",".join([*SOFTWARE, *aliases]))
    assert [config(entry) for entry in entries] == [*range(10), *aliases.values()]
    assert all(entry["attr"]["type"] == 1 for entry in entries)
    assert all(entry["unit"] == ("ns" if config(entry) < 2 else "") for entry in entries)


@needs_counting
@needs_tool("perf")
@pytest.mark.once
def test_names_mean_what_they_do_in_perf():
    names = ",".join([*SOFTWARE, "faults", "cs", "migrations"])
    log = subprocess.run(["perf", "stat", "-vv", "-e", re.sub(",|$", ":u,", names)[:-1], "true"],
                         capture_output=True, text=True).stderr
    attrs = log.split("perf_event_attr:")[1:]
    if not attrs:
        pytest.skip("perf does not run on this kernel")
    theirs = [re.search(r"^\s+config\s+(\w+)|\Z", attr, re.M)[1] or "0" for attr in attrs]
    ours = [config(entry) for entry in roots.guest().plan("-e", names)]
    assert ours == [int(code, 0) for code in theirs]


@needs_counting
def test_an_event_by_its_number_counts_the_same():
    document = results("run", "-e", "{page-faults,software/config=2/}", "--", "true")
    by_name, by_number = (count["value"] for count in first_run(document)["counts"])
    assert by_name == by_number > 0


def with_tracepoints(machine, root="sys/kernel/tracing"):
    machine.put(f"{root}/events/sched/sched_switch/id", 316)
    return machine.put(f"{root}/events/syscalls/sys_enter_read/id", 700)


def test_tracepoints():
    machine = with_tracepoints(roots.guest())
    entries = machine.plan("-e", "sched:sched_switch,syscalls:sys_enter_read:u")
    assert [(entry["attr"]["type"], config(entry)) for entry in entries] == [(2, 316), (2, 700)]
    assert "only in kernel mode" in machine.refusal(3, "-e", "sched:sched_switch:u")
    assert "did you mean sched:sched_switch" in machine.refusal(2, "-e", "sched:sched_swich")
    assert "no tracepoint matches" in machine.refusal(2, "-e", "nothing:*")


def test_a_real_tracepoint_counts_exactly_even_in_user_mode():
    script = 'mount -t tracefs nodev /sys/kernel/tracing; ls "$0" >&2 && exec "$@"'
    prefix = ["unshare", "-m", "sh", "-c", script, "/sys/kernel/tracing/events/syscalls/enable"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount tracefs, and system call tracepoints")
    command = "dd if=/dev/zero of=/dev/null count=1000 status=none".split()
    document = results("run", "-e", "syscalls:sys_enter_write:u", "--", *command, prefix=prefix)
    assert first_run(document)["counts"][0]["value"] == 1000


def test_tracefs_is_found_where_it_is_mounted():
    machine = with_tracepoints(roots.guest(), "mnt/t")
    assert "mount -t tracefs" in machine.refusal(3, "-e", "sched:sched_switch")
    machine.put("proc/mounts", "proc /proc proc rw 0 0\nnodev /mnt/t tracefs rw 0 0")
    assert config(machine.plan("-e", "sched:sched_switch")[0]) == 316


@pytest.mark.parametrize(
    "spec",
    ["uncore_imc/cas_count_read/", "uncore_imc/event=4,umask=0xf/", "cas_count_read"],
)
def test_a_name_covers_its_numbered_instances_and_no_other_family(spec):
    entries = roots.ice_lake_sp().plan("-e", spec)
    assert counters(entries) == [(f"uncore_imc_{number}", 0xF04) for number in (0, 1, 10)]
    assert all(entry["cpus"] == [0, 4] for entry in entries)


def test_one_instance_with_its_scale_and_unit():
    (entry,) = roots.ice_lake_sp().plan("-e", "uncore_imc_1/cas_count_write/")
    assert (entry["pmu"], entry["scale"], entry["unit"]) == ("uncore_imc_1", 2**-14, "MiB")


def test_a_per_package_event_is_opened_once_a_socket():
    machine = roots.Machine(roots.INTEL, 6, 0x55, sockets=2, offline=(4,))
    machine.pmu("box", roots.UNCORE, {"heat": ("event=1", {"per-pkg": 1})})
    assert machine.plan("-e", "box/heat/")[0]["cpus"] == [0, 5]


def test_a_bare_name_of_two_kinds_of_pmu_is_ambiguous():
    machine = roots.ice_lake_sp().uncore("uncore_m2m", [0], read="event=1")
    assert "different kinds of PMU" in machine.refusal(2, "-e", "read")


@pytest.mark.parametrize(
    "make, spec, status, words",
    [
        (roots.guest, "power/energy-pkg/", 3, "'power' is absent: this is a virtual machine"),
        (roots.skylake, "uncore_cha/event=1/", 3, "modprobe intel_uncore"),
        (roots.skylake, "perfrig_imc/data_reads/", 3, "modprobe perfrig"),
        (roots.skylake, "power/energy-psys/", 3, "has no such event"),
        (roots.skylake, "power/energy-pgk/", 2, "did you mean 'energy-pkg'"),
        (roots.skylake, "context-switches:u", 3, "only in kernel mode"),
        (roots.skylake, "{power/energy-pkg/,cs}:S", 2, "cannot take samples"),
    ],
)
def test_refusals(make, spec, status, words):
    assert words in make().refusal(status, "-e", spec)


@pytest.mark.parametrize("spec", ["ibs_op/swfilt=1/uS", "ibs_op//uS", "ibs_op/cnt_ctl/uS"])
def test_ibs_samples_one_mode_where_the_kernel_can_filter(spec):
    (entry,) = roots.zen(0x19, 0x11).ibs(swfilt=True).plan("-e", spec)
    assert (roots.config(entry, "config2"), entry["attr"]["exclude_kernel"]) == (1, 1)


@pytest.mark.parametrize("swfilt, spec", [(False, "ibs_op//uS"), (True, "ibs_op/swfilt=0/uS")])
def test_ibs_cannot_tell_modes_apart_without_the_filter(swfilt, spec):
    assert "cannot tell one mode" in roots.zen(0x19, 0x11).ibs(swfilt).refusal(2, "-e", spec)
