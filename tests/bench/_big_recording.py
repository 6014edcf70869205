"""The large recording that the report benchmarks read. perf makes it, so it favours neither."""

import re
import subprocess

from bench.harness import cost, require
from rig import program

MILLION = 1_000_000


def record(path, samples=MILLION):
    """Records at least that many page faults with callchains, and returns perf's count of them."""
    require("perf")
    cost(
        ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "page-faults", "-c", "1", "-g"]
        + ["-m", "8M", "-o", path, "--", program("refault"), samples]
    )
    stats = subprocess.run(
        ["perf", "report", "--stats", "-i", path], capture_output=True, text=True, check=True
    )
    return int(re.search(r"SAMPLE events:\s+(\d+)", stats.stdout)[1])
