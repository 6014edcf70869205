"""The manual's programs, built against the build folder, on a recording that perf made."""

import re
from pathlib import Path

import pytest
from rig import BUILD, needs_counting, needs_tool, program
from sdk_rig import code_blocks, tool

ENV = {"PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled"), "LD_LIBRARY_PATH": str(BUILD)}


@pytest.mark.once
@needs_counting
@needs_tool("perf")
def test_the_walk_agrees_with_perf():
    Path("periods.c").write_text(code_blocks("library.md", "c")[2])
    flags = tool("pkg-config", "--cflags", "--libs", "perfrig", env=ENV).split()
    tool("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "periods.c", "-o", "periods", *flags)
    record = ["perf", "record", "-N", "-o", "perf.data", "-e", "page-faults:u", "-c", 7]
    tool(*record, program("touch-pages"), 700)
    count = len(re.findall("page-faults", tool("perf", "script", "-i", "perf.data", "-F", "event")))
    assert count >= 99
    assert tool("./periods", env=ENV) == f"{count} samples, period {7 * count}, 0 lost\n"
