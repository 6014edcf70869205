"""The table of docs/reference/tested-hardware.md. PERFRIG_UPDATE_DOCS=1 rewrites its rows."""

import os
import re
import shlex

import pytest

import sysroots
from harness.jobs import JOBS
from harness.machines import MODELS
from harness.played import on_machines
from rig import SOURCE, needs_cpu_wide, needs_tool, perfrig

PAGE = SOURCE / "docs/reference/tested-hardware.md"
TABLE = re.compile(r"^\| Machine \| `.*\n(\|.*\n)*", re.MULTILINE)
NAMES = sorted(path.stem for path in (SOURCE / "conf").glob("*.ini"))

NO_PMU, ARM = "No PMU, as in most clouds", "Cortex-A57"
PLANNED = {"Sandy Bridge-EP": sysroots.sandy_bridge_ep, "Skylake": sysroots.skylake,
           "Tiger Lake": sysroots.tiger_lake, "Zen 2": lambda: sysroots.zen(0x17, 0x31),
           "Yitian 710": sysroots.yitian}
TITLES = [NO_PMU, ARM, *(model.title for model in MODELS), *PLANNED]

CANNOT = 3


def row(*cells):
    return f"| {' | '.join(cells)} |\n"


def expect_row(title, word, statuses, refused="no"):
    """`statuses` are those of the jobs, by name. A failed check, 1, is a job that ran."""
    assert set(statuses.values()) <= {0, 1, CANNOT}, statuses
    page = PAGE.read_text()
    old = TABLE.search(page)[0]
    rows = {line.split(" | ")[0].removeprefix("| "): line for line in old.splitlines(True)}
    rows[title] = row(title, *(refused if statuses[name] == CANNOT else word for name in NAMES))
    new = (row("Machine", *(f"`{name}`" for name in NAMES)) + "|---" * (len(NAMES) + 1) + "|\n"
           + "".join(rows.get(each, row(each)) for each in TITLES))
    if os.environ.get("PERFRIG_UPDATE_DOCS"):
        PAGE.write_text(page.replace(old, new))
    else:
        assert old == new, "the table is stale: PERFRIG_UPDATE_DOCS=1 ./dev test-vm -k table"


def arguments(name, command):
    if name == "ci-regression":
        return [name, "-s", "run.repeat=2", *(word for workload in ("base", "head") for word in (
            "-s", f"workload.{workload}.command={' '.join(command)}"))]
    return [name, "--", *command]


def plan_statuses(machine):
    return {name: machine.perfrig("plan", *arguments(name, ["true"]), status=None).returncode
            for name in NAMES}


def test_every_job_has_its_place_in_the_table():
    assert sorted(JOBS) == NAMES, "run the job in harness/jobs.py, and test its figures"


@on_machines(**JOBS)
def test_table_row_of_a_played_machine(machine, out):
    expect_row(machine.title, "played", {name: job.status for name, job in vars(out).items()})


@pytest.mark.parametrize("title", PLANNED)
def test_table_row_of_a_planned_machine(title, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expect_row(title, "plan", plan_statuses(PLANNED[title]()), refused="")


def test_table_row_of_the_emulated_pmu(arm):
    expect_row(ARM, "emulated", {name: arm.attempt(shlex.join(
        ["perfrig", "run", "-o", "json:results.json", *arguments(name, ["loop"])]
    )).status for name in NAMES})


@needs_cpu_wide
@needs_tool("valgrind")
def test_table_row_of_real_counters(tmp_path, monkeypatch):
    """The jobs that need no PMU run on the host, whether it has one or not."""
    monkeypatch.chdir(tmp_path)
    statuses = plan_statuses(sysroots.guest())
    for name in [name for name in NAMES if statuses[name] == 0]:
        done = perfrig("run", "-o", "json:results.json", *arguments(name, ["true"]), status=None)
        statuses[name] = done.returncode
    expect_row(NO_PMU, "real", statuses)
