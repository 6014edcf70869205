"""What the command-line tests share: where the build is, and how to run it."""

import functools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import results_schema

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PERFRIG_BUILD", SOURCE / "build")).resolve()
PERFRIG = BUILD / "perfrig"
FIXTURES = SOURCE / "tests" / "fixtures"
SANITIZED = bool(os.environ.get("PERFRIG_SANITIZED"))
TIMEOUT = 120


def program(name):
    """The path of something built under tests/fixtures."""
    return str(BUILD / "tests" / "fixtures" / name)


def perfrig(*args, status=0, env=None, prefix=(), **options):
    """Runs perfrig, and checks its exit status unless that is None. env adds to the environment."""
    options.setdefault("text", True)
    done = subprocess.run(
        [*map(str, prefix), str(PERFRIG), *map(str, args)],
        env={**os.environ, **(env or {})},
        timeout=TIMEOUT,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )
    assert status is None or done.returncode == status, f"exit {done.returncode}: {done.stderr}"
    results_schema.check_if_results(done.stdout)
    return done


def results(command, *args, **options):
    """The json sink's document. Tests run in a temporary folder, which takes the file."""
    perfrig(command, "-o", "json:results.json", *args, **options)
    return results_schema.checked(json.loads(Path("results.json").read_text()))


def first_run(document):
    return document["workloads"][0]["runs"][0]


def named(items, name, scope="total"):
    """The one count, metric or summary of that name and scope."""
    (item,) = [i for i in items if i["name"] == name and i["scope"] == scope]
    return item


def write_job(text, name="job.ini"):
    Path(name).write_text(text)
    return name


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return value


@functools.cache
def paranoid_level():
    """perf_event_paranoid, as it applies to this user."""
    if os.geteuid() == 0:
        return -1
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def needs_paranoid(level, what):
    reason = f"perf_event_paranoid forbids {what} for this user"
    return pytest.mark.skipif(paranoid_level() > level, reason=reason)


def needs_tool(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


def needs_pmu(name):
    folder = Path("/sys/bus/event_source/devices", name)
    return pytest.mark.skipif(not folder.exists(), reason=f"this kernel has no {name} PMU")


needs_counting = needs_paranoid(2, "all counting")
needs_kernel_mode = needs_paranoid(1, "counting in kernel mode")
needs_cpu_wide = needs_paranoid(0, "counting on whole CPUs")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
