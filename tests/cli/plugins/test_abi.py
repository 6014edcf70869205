"""The headers stand alone, plugins built from the frozen ones run, and the guard sees a break."""

import re
import shutil
from pathlib import Path

import pytest
from rig import BUILD, SOURCE, needs_counting, needs_tool, perfrig
from sdk_rig import INCLUDE, tool

pytestmark = pytest.mark.once
HEADERS = sorted(INCLUDE.glob("perfrig/*.h"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{INCLUDE}"]


@pytest.mark.parametrize(
    "compiler, language, standard",
    [("cc", "c", "c99"), pytest.param("c++", "c++", "c++11", marks=needs_tool("c++"))],
)
def test_each_header_compiles_alone(compiler, language, standard):
    for header in HEADERS:
        Path(header.name + ".in").write_text(f"#include <perfrig/{header.name}>\n" * 2)
    tool(compiler, f"-std={standard}", *STRICT, "-x", language, *Path().glob("*.in"))


@needs_counting
def test_plugins_built_from_the_version_1_headers_run():
    for name in ("pmu-net", "pmu-faults", "sink-where"):
        source = SOURCE / "sdk" / "examples" / f"{name}.c"
        tool("cc", "-shared", "-fPIC", f"-I{SOURCE}/tests/abi/v1", source, "-o", f"{name}.so")
        perfrig("plugin", "test", f"{name}.so")
    events = ["-e", "faults/handled/,net/tx_packets/", "-s", "pmu.net.interface=lo"]
    done = perfrig("run", *events, "-o", "csv", "--", "true", env={"PERFRIG_PLUGIN_PATH": "."})
    assert re.search(r"faults/handled/(:u)?,[1-9]\d+,", done.stdout)
    assert re.search(r"net/tx_packets/,\d+,", done.stdout)


def exported(library):
    lines = tool("nm", "-D", "--defined-only", library).splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def test_the_library_exports_its_header_and_no_more():
    declared = re.findall(r"\b(perfrig_\w+)\(", (INCLUDE / "perfrig/perfrig.h").read_text())
    assert exported(BUILD / "libperfrig.so") == {f"{name}@@PERFRIG_1.0" for name in declared}


def test_a_plugin_exports_one_symbol():
    for plugin in BUILD.glob("plugins/*.so"):
        assert exported(plugin) == {"perfrig_plugin_entry"}, plugin


@needs_tool("abidiff")
@pytest.mark.parametrize(
    "header, old, new, named",
    [
        ("plugin.h", "const char *version;", "int a; const char *version;", "perfrig_plugin"),
        ("results.h", "    uint64_t integer;", "    uint32_t integer;", "perfrig_count"),
        ("sink.h", "SINK_STREAM = 1 << 0", "SINK_STREAM = 64", "PERFRIG_SINK_STREAM"),
        ("sample.h", "IP (UINT64_C(1) << 0)", "IP (UINT64_C(1) << 40)", "PERFRIG_FIELD_IP"),
    ],
)
def test_the_guard_names_a_break(header, old, new, named):
    shutil.copytree(INCLUDE, "sdk/include")
    Path("scripts").mkdir()
    Path("build").mkdir()
    shutil.copy(SOURCE / "scripts/abi", "scripts")
    tool("scripts/abi", "refresh", "build")
    tool("scripts/abi", "check", "build")
    changed = Path("sdk/include/perfrig", header)
    changed.write_text(changed.read_text().replace(old, new, 1))
    assert named in tool("scripts/abi", "check", "build", status=1)
