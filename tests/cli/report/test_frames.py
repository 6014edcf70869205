"""Inlined frames, and names that take more than a symbol table, on programs built here."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest
from made_up import BASE, Binary, Recording, compile_program, output_of
from profiles import parse_stacks, report, rows_of, stacks_of
from rig import (BUILD, json_lines, needs_counting, needs_tool, perfrig, program, results,
                 first_run, wait_until)

CPP = """
#include <algorithm>
#include <map>
#include <vector>
int main(int count, char **) {
    std::vector<int> numbers(count);
    std::map<int, int> seen;
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a % 7 < b % 7; });
    for (int number : numbers)
        seen[number]++;
    return seen.size();
}
"""
RUST = """
#[inline(never)]
pub fn größe(numbers: &[u64]) -> u64 {
    numbers.iter().filter(|n| **n % 3 == 0).map(|n| n * n).sum()
}
fn main() {
    let numbers: Vec<u64> = (0..std::env::args().count() as u64).collect();
    std::process::exit(größe(&numbers) as i32);
}
"""
SPIN = "volatile long i; for (i = 0; i < 100000000; i++) {}"


def build(name, text, *command):
    Path(name).write_text(text)
    subprocess.run([*command, name, "-o", "app"], check=True)
    return Binary(Path("app").resolve())


def samples_at(binary, addresses, **identity):
    recording = Recording()
    recording.comm(7, "app")
    recording.load(7, binary, **identity)
    for address in addresses:
        recording.sample(7, BASE + address)
    return recording.save()


def names_at(binary, *names, **options):
    path = samples_at(binary, [binary.symbols[name] + 1 for name in names])
    return sorted(stack.split(";", 1)[1] for stack in stacks_of(path, **options))


def instructions(binary, function=""):
    listing = output_of("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary.path)
    parts = [part for part in listing.split("\n\n") if function in part.split("\n")[0]]
    return [int(at, 16) for at in re.findall(r"^ +(\w+):\t", "\n".join(parts), re.MULTILINE)]


def assert_inlined_as_llvm_says(binary, addresses):
    lines = json_lines(report("jsonl", samples_at(binary, addresses), symbols="yes").stdout)
    ours = [line for line in lines if line["type"] == "sample"]
    theirs = json.loads(output_of("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e",
                                  binary.path, *map(hex, addresses)))
    mangled = sorted({frame["FunctionName"] for each in theirs for frame in each["Symbol"]})
    listed = output_of("c++filt", "-p", "-i", *mangled).replace("gr$uf6$$udf$e", "größe")
    plain = dict(zip(mangled, listed.splitlines()))
    deepest = 0
    for line, each in zip(ours, theirs, strict=True):
        if not line["sym"]:
            continue
        frames = [*line.get("inlined", []), line]
        deepest = max(deepest, len(frames))
        for frame, name in zip(frames[:-1], [frame["FunctionName"] for frame in each["Symbol"]]):
            # Where there is no linkage name, llvm leaves out the namespaces and classes.
            assert frame["sym"] == plain[name] or (
                not name.startswith(("_Z", "_R")) and frame["sym"].endswith(f"::{name}")), each
        assert [frame.get("line", 0) for frame in frames] == [
            frame["Line"] for frame in each["Symbol"]], each
        assert [Path(frame["file"]).name for frame in frames if "file" in frame] == [
            Path(frame["FileName"]).name for frame in each["Symbol"] if frame["Line"]], each
    assert deepest >= 5


@needs_tool("llvm-symbolizer")
def test_inlined_frames_of_cpp():
    binary = build("app.cc", CPP, "g++", "-O2", "-g")
    assert_inlined_as_llvm_says(binary, instructions(binary))


@needs_tool("rustc")
@needs_tool("llvm-symbolizer")
def test_inlined_frames_of_rust_and_a_letter_outside_ascii():
    binary = build("app.rs", RUST, "rustc", "-O", "-g", "-C", "link-arg=-Wl,--build-id")
    addresses = instructions(binary, "3app")
    assert_inlined_as_llvm_says(binary, addresses)
    assert any(";app::größe" in stack for stack in stacks_of(samples_at(binary, addresses)))


PRIVATE = """
volatile int sum;
#define ADD(n) { for (int i = 0; i < 9; i++) sum += n; }
namespace a { static inline void work() ADD(1) extern "C" inline void plain() ADD(2) }
namespace b { namespace c { static inline void work() ADD(3) } }
namespace { struct Box { void work(); struct Lid { static void work() ADD(4) }; }; }
void Box::work() ADD(5)
static void work() ADD(6)
int main() { a::work(), a::plain(), b::c::work(), Box().work(), Box::Lid::work(), work(); }
"""


@needs_tool("g++")
def test_an_inlined_function_with_no_linkage_name_is_named_as_its_symbol_would_be():
    binary = build("app.cc", PRIVATE, "g++", "-O0")
    listing = output_of("nm", "-C", "--defined-only", "-j", binary.path).splitlines()
    theirs = {name.removesuffix("()") for name in listing if re.search("work|plain", name)}
    binary = build("app.cc", PRIVATE, "g++", "-O2", "-g")
    stacks = stacks_of(samples_at(binary, instructions(binary, "<main>")))
    assert {stack for stack in stacks if "_[i]" in stack} == {
        f"app;main;{name}_[i]" for name in theirs}
    assert len(theirs) == 6


INLINED = f"""
static inline __attribute__((always_inline)) void inner(void) {{ {SPIN} }}
int main(void) {{ inner(); }}
"""


@pytest.mark.parametrize("compression", ["none", "zlib", "zlib-gnu", "zstd"])
def test_every_view_marks_what_was_inlined(compression):
    binary = build("app.c", INLINED, "cc", "-O2", "-g")
    if subprocess.run(["objcopy", f"--compress-debug-sections={compression}", "app"]).returncode:
        pytest.skip(f"objcopy cannot compress with {compression}")
    path = samples_at(binary, [binary.symbols["main"]])
    assert stacks_of(path) == {"app;main;inner_[i]": 1}
    assert stacks_of(path, by="line") == {"app;main app.c:3;inner app.c:2_[i]": 1}
    assert stacks_of(path, symbol="main") == stacks_of(path, symbol="inner") == stacks_of(path)
    assert stacks_of(path, inline="no") == {"app;main": 1}
    assert [row[-1] for row in rows_of(report("hotspots", path).stdout)] == ["inner (inlined)",
                                                                             "main"]
    assert re.search(r"main\n.*   inner \(inlined\)", report("callers", path).stdout)


def test_nameless_code_has_a_row_for_each_function():
    binary = Binary(compile_program("app"))
    addresses = instructions(binary, "<inner>") + instructions(binary, "<outer>")
    subprocess.run(["strip", "app"], check=True)
    assert set(stacks_of(samples_at(binary, addresses))) == {
        f"app;app+{binary.symbols[name]:#x}" for name in ("inner", "outer")}


@needs_tool("xz")
def test_mini_debug_info():
    binary = Binary(compile_program("app"))
    subprocess.run("objcopy --only-keep-debug app mini && xz mini && strip app && "
                   "objcopy --add-section .gnu_debugdata=mini.xz app", shell=True, check=True)
    assert names_at(binary, "inner") == ["inner"]


def test_a_debug_link_is_checked_by_its_checksum_where_there_is_no_build_id():
    binary = Binary(compile_program("app", "-Wl,--build-id=none"))
    subprocess.run("objcopy --only-keep-debug app app.debug && strip app && "
                   "objcopy --add-gnu-debuglink=app.debug app", shell=True, check=True)
    assert names_at(binary, "inner", symfs="/") == ["inner"]
    with open("app.debug", "ab") as debug:
        debug.write(b"\0")
    assert names_at(binary, "inner", symfs="/") == [f"app+{binary.symbols['inner']:#x}"]


@needs_tool("mold")
def test_the_plt_of_mold():
    binary = build("app.c", "#include <stdio.h>\nint main() { return getchar(); }", "cc",
                   "-fuse-ld=mold", "-Wl,--build-id")
    entry = re.search(r"call +(\w+) <getc", output_of("objdump", "-d", "app"))[1]
    subprocess.run(["strip", "app"], check=True)
    assert stacks_of(samples_at(binary, [int(entry, 16) + 4])) == {"app;getchar@plt": 1}


@needs_tool("go")
@needs_counting
def test_a_stripped_go_program_has_names_and_whole_stacks():
    Path("app.go").write_text("package main\nvar sum int\n//go:noinline\n"
                              "func add() { for i := 0; i < 1e8; i++ { sum += i } }\n"
                              "func main() { add() }\n")
    subprocess.run(["go", "build", "-ldflags=-s -w", "app.go"], check=True,
                   env={**os.environ, "GOCACHE": f"{os.getcwd()}/cache", "HOME": os.getcwd()})
    stacks = perfrig("run", "profile", "-o", "folded", "--", "./app").stdout
    assert re.search(r"^app;runtime.goexit.*;runtime.main;.*main.add \d+$", stacks, re.MULTILINE)


def test_long_names_and_overloads():
    long = "x" * 1700
    binary = build("app.cc", f"void {long}(int) {{}} void f(int) {{}} void f(double) {{}} "
                   "void g(int) {} int main() {}", "g++")
    assert names_at(binary, f"_Z1700{long}i", "_Z1fi", "_Z1fd", "_Z1gi") == [
        "f(double)", "f(int)", "g", long]


@needs_tool("script")
def test_templates_fit_a_terminal_and_stay_distinct():
    nested = "Box<" * 30 + "%s" + ">" * 30
    binary = build("app.cc", "template <class> struct Box {}; template <class> void fill() {} "
                   f"int main() {{ fill<{nested % 'int'}>(); fill<{nested % 'char'}>(); }}", "g++")
    path = samples_at(binary, [at for name, at in binary.symbols.items() if "fill" in name])
    shown = subprocess.run(["script", "-qc", f"stty cols 70; {BUILD}/perfrig report {path}",
                            "/dev/null"], capture_output=True, text=True,
                           env={**os.environ, "NO_COLOR": "1"}).stdout
    names = [row[-1] for row in rows_of(shown)]
    assert len(set(names)) == 2 and all(re.match(r"fill<Box<.*<\.\.\.>", name) for name in names)
    assert max(map(len, shown.splitlines())) <= 70
    assert "<char>" in report("hotspots", path).stdout


@needs_counting
def test_a_program_run_from_a_memfd():
    script = ("import os, sys; fd = os.memfd_create('hidden');"
              "os.write(fd, open(sys.argv[1], 'rb').read());"
              "os.execv(f'/proc/self/fd/{fd}', ['slow', 'loop', '1500'])")
    stacks = perfrig("run", "-e", "cpu-clock:S", "-o", "folded", "--", "/usr/bin/python3", "-c",
                     script, program("slow")).stdout
    assert ";spin_for " in stacks


def test_a_jitdump_names_reused_addresses_by_time():
    def load(time_ns, number, name):
        body = struct.pack("<IIQQQQ", 7, 7, 0x5000, 0x5000, 16, number) + name + bytes(17)
        return struct.pack("<IIQ", 0, 16 + len(body), time_ns) + body

    move = struct.pack("<IIQIIQQQQQ", 1, 64, 1004, 7, 7, 0x6000, 0x5000, 0x6000, 16, 1)
    dump = Path("jit-7.dump").resolve()
    dump.write_bytes(struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 1, 0) + load(1, 1, b"first")
                     + move + load(1004, 2, b"second") + b"cut")
    recording = Recording()
    recording.comm(7, "vm")
    recording.map(7, dump, 0x1000, 0x1000)
    recording.map(7, "//anon", 0x5000, 0x2000)
    for address in 0x5001, 0x5001, 0x5002, 0x6001:
        recording.sample(7, address)
        recording.throttle()
    assert "-k mono" in report("folded", recording.save()).stderr
    recording.clock = time.CLOCK_MONOTONIC
    assert stacks_of(recording.save()) == {"vm;first": 2, "vm;second": 2}


JS = "function hot(n) { let s = 0; for (let i = 0; i < n; i++) s += i % 7; return s }" \
     "for (let i = 0; i < 300; i++) hot(1e6)"


@needs_counting
@needs_tool("node")
@needs_tool("perf")
def test_node_with_no_map_with_a_jitdump_and_after_perf_inject():
    told = perfrig("run", "-e", "cpu-clock:S", "-o", "folded", "--", "node", "-e", JS).stderr
    assert "--perf-basic-prof" in told
    subprocess.run(["perf", "record", "-qN", "--no-bpf-event", "-k", "mono", "-e", "cpu-clock:u",
                    "node", "--perf-prof", "-e", JS], check=True)
    subprocess.run(["perf", "--buildid-dir", "cache", "inject", "--jit", "-i", "perf.data", "-o",
                    "injected.data"], check=True)
    direct, injected = (sum(count for stack, count in stacks_of(path, inline="no").items()
                            if "hot" in stack) for path in ("perf.data", "injected.data"))
    assert direct == injected > 0


@needs_counting
@needs_tool("javac")
def test_a_map_that_java_writes_at_exit():
    Path("Hot.java").write_text(
        "class Hot { static long sum; static void hot() { for (int i = 0; i < 9999; i++) "
        "sum += sum % 7 + i; } public static void main(String[] a) { "
        "for (int i = 0; i < 20000; i++) hot(); } }")
    subprocess.run(["javac", "Hot.java"], check=True)
    done = perfrig("run", "-e", "wall-clock:S", "-o", "folded", "-o", "why:why", "--", "java",
                   "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Hot")
    assert "Hot.hot" in done.stdout and "there is no /tmp/perf-PID.map" not in done.stderr
    assert re.search(r"computing.* of that in .*Hot\.", Path("why").read_text())


@pytest.mark.once
def test_debuginfod_is_asked_only_on_request():
    Path("served").mkdir()
    binary = Binary(compile_program("app", "-g"))
    shutil.copy("app", "served")
    subprocess.run(["strip", "app"], check=True)
    path = samples_at(binary, [binary.at("inner", 0)])
    entry = Path("served", "buildid", binary.build_id.hex())
    entry.mkdir(parents=True)
    shutil.copy("served/app", entry / "debuginfo")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "DEBUGINFOD_CACHE_PATH": "cache",
           "no_proxy": "127.0.0.1"}
    with subprocess.Popen(["/usr/bin/python3", "-m", "http.server", "-b", "127.0.0.1", "-d",
                           "served", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: not socket.socket().connect_ex(("127.0.0.1", port)))
            assert "inner" not in perfrig("report", path, "-o", "folded", env=env).stdout
            assert perfrig("report", path, "-o", "folded", "-s", "sink.debuginfod=yes",
                           env=env).stdout == "app;inner 1\n"
        finally:
            server.kill()


@needs_counting
def test_auto_gives_whole_stacks_where_fp_warns():
    command = ["--", program("slow"), "loop", 100]
    linked = perfrig("run", "profile", "-o", "folded", "-s", "sampling.callchain=fp", "-s",
                     "sampling.frequency=4000", *command)
    if os.uname().machine == "x86_64":
        assert "slow was built without frame pointers" in linked.stderr
    stacks = parse_stacks(perfrig("run", "profile", "-o", "folded", *command).stdout)
    assert ";main;loop;spin_for" in stacks.most_common(1)[0][0]


@needs_counting
def test_a_recording_keeps_its_workloads_apart():
    Path("job.ini").write_text(f"[run]\nrepeat = 2\n[workload base]\ncommand = {program('slow')} "
                               f"loop 20\n[workload head]\ncommand = {program('slow')} loop 60\n")
    live = results("run", "job.ini", "-e", "cpu-clock:S", "-o", "perfdata", "-o", "folded:live")
    stacks = stacks_of("perf.data")
    assert stacks == parse_stacks(Path("live").read_text())
    assert {stack.split(";")[0] for stack in stacks} == {"base", "head"}
    assert sum(stacks_of("perf.data", workload="head").values()) == sum(
        run["samples"]["count"] for run in live["workloads"][1]["runs"])
    assert first_run(results("report", "perf.data"))["samples"]["count"] > 0
    assert "the workloads are" in report("folded", "perf.data", workload="x", status=2).stderr
