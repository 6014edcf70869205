"""The headers stand alone, plugins built from the frozen ones run, and the guard sees a break."""

import re
import shutil
from pathlib import Path

import pytest
from made_up import CALLCHAIN, KERNEL, USUAL, Binary, Recording
from rig import BUILD, SOURCE, needs_counting, needs_tool, perfrig, program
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


QUICK_STACK = """
    const struct perfrig_frame *frames;
    size_t depth;
    int is_settled = 0;
    struct perfrig_error *error =
        host->symbols->quick_stack(host, samples[i], &frames, &depth, &is_settled);
    if (!error)
        frame = frames[depth - 1];
    if (!error && !is_settled)
        error = host->symbols->settle(host, &frame);
"""


def test_a_version_1_sink_may_still_ask_for_quick_stacks():
    leaf = "struct perfrig_error *error = host->symbols->leaf(host, samples[i], &frame);"
    source = (SOURCE / "sdk" / "examples" / "sink-where.c").read_text()
    Path("roots.c").write_text(source.replace(leaf, QUICK_STACK))
    tool("cc", "-shared", "-fPIC", f"-I{SOURCE}/tests/abi/v1", "roots.c", "-o", "sink-where.so")
    app, recording = Binary(program("hot-paths")), Recording(fields=USUAL | CALLCHAIN)
    recording.load(7, app)
    recording.sample(7, *map(app.at, ["inner", "middle", "main"]))
    Path("kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 t idle\n")
    recording.map(-1, "[kernel.kallsyms]_text", 0xFFFFFFFF90000000, 4096, 0xFFFFFFFF90000000)
    recording.sample(7, 0xFFFFFFFF90000100, mode=KERNEL)
    done = perfrig("report", recording.save(), "-o", "where", "-o", "folded:stacks",
                   "-ssink.folded.kallsyms=kallsyms",
                   env={"PERFRIG_PLUGIN_PATH": "."})
    assert done.stdout == "cycles\t?\tmain\ncycles\t?\tidle\n"


def exported(library):
    lines = tool("nm", "-D", "--defined-only", library).splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def test_the_library_exports_its_header_and_no_more():
    declared = re.findall(r"\b(perfrig_\w+)\(", (INCLUDE / "perfrig/perfrig.h").read_text())
    released = (SOURCE / "tests/abi/v1/perfrig/perfrig.h").read_text()
    assert exported(BUILD / "libperfrig.so") == {
        f"{name}@@PERFRIG_1.{int(f'{name}(' not in released)}" for name in declared}


def test_a_plugin_exports_one_symbol():
    plugins = sorted(BUILD.glob("plugins/*.so"))
    kinds = (SOURCE / "plugins/pmu", SOURCE / "plugins/sink")
    folders = [path for kind in kinds for path in kind.iterdir() if path.is_dir()]
    assert {path.stem for path in plugins} >= {f"{f.parent.name}-{f.name}" for f in folders}
    for plugin in plugins:
        assert exported(plugin) == {"perfrig_plugin_entry"}, plugin


@pytest.fixture
def next_release():
    """A tree whose SDK was released as 1.0.0, and is now on its way to 1.1.0."""
    shutil.copytree(INCLUDE, "sdk/include")
    shutil.copytree(SOURCE / "scripts", "scripts")
    Path("build").mkdir()
    for version, action in (("1.0.0", "refresh"), ("1.1.0", "accept")):
        Path("meson.build").write_text(f"  version: '{version}',\n")
        tool("scripts/abi", action, "build")


def change(header, old, new):
    path = Path("sdk/include/perfrig", header)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@needs_tool("abidiff")
@pytest.mark.parametrize(
    "header, old, new, named",
    [
        ("plugin.h", "const char *version;", "int a; const char *version;", "perfrig_plugin"),
        ("results.h", "    uint64_t integer;", "    uint32_t integer;", "perfrig_count"),
        ("sink.h", "SINK_STREAM = 1 << 0", "SINK_STREAM = 64", "PERFRIG_SINK_STREAM"),
        ("pmu.h", "(*list)(void *self", "(*list)(int self", "perfrig_pmu.list"),
        ("sample.h", "IP (UINT64_C(1) << 0)", "IP (UINT64_C(1) << 40)", "PERFRIG_FIELD_IP"),
    ],
)
def test_the_guard_names_a_break(next_release, header, old, new, named):
    change(header, old, new)
    for action in ("check", "accept"):
        assert named in tool("scripts/abi", action, "build", status=1)


@needs_tool("abidiff")
def test_an_addition_must_be_accepted_and_hides_no_break(next_release):
    text = Path("sdk/include/perfrig/results.h").read_text()
    struct = re.search(r"struct perfrig_count \{.*?\n(?=\};)", text, re.DOTALL)[0]
    change("results.h", struct, f"{struct}    uint64_t later;\n")
    assert "./dev abi accept" in tool("scripts/abi", "check", "build", status=1)
    tool("scripts/abi", "accept", "build")
    tool("scripts/abi", "check", "build")
    change("results.h", "    uint64_t integer;", "    double integer;")
    assert "perfrig_count.integer" in tool("scripts/abi", "accept", "build", status=1)
