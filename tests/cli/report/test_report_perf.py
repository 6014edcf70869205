"""perfrig report on what the installed perf records here."""

import subprocess

import pytest

from perf_file import of_type, report, samples
from perf_script import assert_agree, perf, record, script
from rig import first_run, needs_kernel_mode, needs_tool, program, results

pytestmark = [needs_tool("perf"), needs_kernel_mode, pytest.mark.once]
FAULTS = ("-e", "minor-faults", "-c", "1")
WORKLOAD = ("--", program("touch-pages"), 300, 2)


def test_every_field_that_a_page_fault_has():
    fields = "-g -d -W --phys-data --data-page-size --code-page-size --sample-cpu".split()
    path = record(*FAULTS, *fields, "--user-regs", "--intr-regs", *WORKLOAD)
    found = samples(path)
    assert len(found) >= 600
    assert assert_agree(path, found) >= {
        *"event pid tid cpu time_ns period ip addr phys_addr data_page_size".split(),
        *"code_page_size weight data_src callchain regs_user regs_intr".split(),
    }


@pytest.mark.parametrize("form", ["-z", "--threads"])
def test_compressed_files_and_directories(form):
    path = record(*FAULTS, "-d", form, *WORKLOAD)
    assert {"addr", "time_ns"} <= assert_agree(path, samples(path))


def test_a_pipe_from_perf():
    command = ["perf", "record", "-q", "--no-bpf-event", "-o", "-", *FAULTS, *map(str, WORKLOAD)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
        with subprocess.Popen(["tee", "copy"], stdin=first.stdout, stdout=subprocess.PIPE) as tee:
            found = samples("-", stdin=tee.stdout)
    assert {"event", "ip", "time_ns"} <= assert_agree("copy", found)


def test_member_deltas_are_the_periods_that_perf_derives():
    path = record("-e", "{minor-faults,task-clock}:S", "-c", "7", "--no-inherit", *WORKLOAD[:-1])
    ours = [[str(n), f"{name}:"] for s in samples(path) for name, n in s["values"].items() if n]
    assert len(ours) >= 80 and ours == [line.split() for line in script(path, "period,event")]


def test_losses_add_up_to_the_faults():
    # perf is stopped while the faults happen, so its small buffer must overflow.
    shell = f"kill -STOP $PPID; {program('refault')} 20000; kill -CONT $PPID"
    path = record(*FAULTS, "-m", "2", "--", "sh", "-c", shell)
    if "LOST" not in perf("evlist", "-v"):
        pytest.skip("this kernel or perf cannot count the losses at the very end")
    totals = first_run(results("report", path))["samples"]
    assert totals["lost"] > 15000 and 20000 < totals["count"] + totals["lost"] < 22000
    assert sum(line["count"] for line in of_type(report(path)[0], "lost")) == totals["lost"]
