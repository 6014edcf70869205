"""What the tests of probes and of probed regions share."""

import os
import subprocess
from pathlib import Path

import pytest
from rig import program

TRACEFS = Path("/sys/kernel/tracing")
PROBED = program("probed")

needs_probed = pytest.mark.skipif(not Path(PROBED).exists(), reason="sys/sdt.h is not installed")
needs_probes = pytest.mark.skipif(
    not os.access(TRACEFS / "uprobe_events", os.W_OK),
    reason="needs a tracefs with uprobes that this user may write to",
)

THROWER = """
#include <stdexcept>
volatile int sink;
namespace shop {
__attribute__((noipa)) void order(int n) { if (n % 4 == 0) throw std::range_error("no"); sink = n; }
__attribute__((noipa)) void order(const char *) { sink = 0; }
}
__attribute__((noipa)) void passes_on(int n) { sink = n; shop::order(n | 1); }
int main() {
    for (int i = 0; i < 100; i++)
        try { shop::order(i); } catch (const std::range_error &) { shop::order("again"); }
}
"""


def build(source, name, *flags, compiler="cc", language="c"):
    command = [compiler, "-O2", "-g", *flags, "-x", language, "-o", name, "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return f"./{name}"


def build_thrower():
    return build(THROWER, "thrower", compiler="g++", language="c++")
