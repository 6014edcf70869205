"""Names are those that binutils give, or there is a reason instead."""

import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import made_up
import pytest
from made_up import BASE, CALLCHAIN, KERNEL, READ, USUAL, Binary, Recording
from made_up import compile_program, output_of
from profiles import report, rows_of, stacks_of
from rig import FIXTURES, SANITIZED, needs_root, needs_tool, perfrig, program

KERNEL_BASE = 0xFFFFFFFF90000000


@pytest.fixture
def app():
    return Binary(shutil.copy(program("hot-paths"), Path("app").resolve()))


def one_sample(binary, host=None, **how):
    recording = Recording(host=host)
    recording.comm(7, "app")
    recording.load(7, binary, **how)
    recording.sample(7, binary.at("inner"))
    return recording.save()


def assert_named(path, **options):
    assert stacks_of(path, **options) == {"app;inner": 1}


def assert_unnamed(path, reason, **options):
    folded, table = report("folded", path, **options), report("hotspots", path, **options)
    assert re.fullmatch(r"app;app\+0x[0-9a-f]+ 1\n", folded.stdout)
    assert reason in folded.stderr
    assert rows_of(table.stdout)[0][-1].startswith("0x")
    assert reason in table.stdout


def test_mappings_are_followed_through_fork_exec_and_reuse(app):
    other = BASE + 0x100000
    recording = Recording()
    recording.comm(7, "parent")
    recording.load(7, app)
    recording.fork(8, 7)
    recording.fork(7, 7, tid=9)
    recording.sample(8, app.at("outer"))
    recording.comm(8, "new", is_exec=True)
    recording.load(8, app, base=other)
    recording.sample(8, app.at("outer"))
    recording.sample(8, app.at("middle", other))
    recording.sample(7, app.at("inner"), tid=9)
    recording.map(7, "/absent/plugin.so", app.at("inner"), 1, 0x40)
    recording.sample(7, app.at("inner"), tid=9)
    recording.sample(7, app.at("repeat"))
    recording.exit(8)
    recording.sample(8, app.at("main", other))
    recording.fork(8, 1)
    recording.sample(8, app.at("main", other))
    assert stacks_of(recording.save()) == {
        "parent;outer": 1,
        f"new;[unknown]+{app.at('outer'):#x}": 1,
        "new;middle": 1,
        "parent;inner": 1,
        "parent;plugin.so+0x40": 1,
        "parent;repeat": 1,
        "new;main": 1,
        f"[unknown];[unknown]+{app.at('main', other):#x}": 1,
    }


def test_a_return_address_belongs_to_its_call(app):
    ordered = sorted(app.symbols, key=app.symbols.get)
    after = ordered[ordered.index("middle") + 1]
    size = re.search(r"(\w+) t middle$", output_of("nm", "-S", app.path), re.M)[1]
    recording = Recording(fields=USUAL | CALLCHAIN)
    recording.load(7, app)
    recording.sample(7, app.at(after) - 1, app.at("middle") - 1 + int(size, 16))
    assert stacks_of(recording.save()) == {f"[unknown];middle;{after}": 1}


def test_the_cpus_call_stack_gives_the_callers(app):
    recording = Recording(fields=USUAL | CALLCHAIN | made_up.BRANCH_STACK, branches=1 << 11)
    recording.load(7, app)
    calls = [(app.at("middle"), app.at("inner") - 1), (app.at("outer"), app.at("middle") - 1)]
    recording.sample(7, app.at("inner"), calls=calls)
    assert stacks_of(recording.save()) == {"[unknown];outer;middle;inner": 1}


@pytest.mark.once
@pytest.mark.parametrize("flags", ["-no-pie", "-fcf-protection -Wl,-z,now,-z,ibtplt", "-pie"])
def test_plt_entries_are_those_of_objdump(flags):
    if os.uname().machine != "x86_64":
        pytest.skip("these flags are x86-64's")
    binary = Binary(compile_program("app", *flags.split()))
    base = 0 if flags == "-no-pie" else BASE
    entries = re.findall(r"^(\w+) <(\w+@plt)>:", output_of("objdump", "-d", binary.path), re.M)
    recording = Recording()
    recording.load(7, binary, base=base)
    recording.sample(7, binary.at("inner", base))
    for address, _ in entries:
        recording.sample(7, base + int(address, 16) + 2)
    names = ["inner", *(name for _, name in entries)]
    assert "qsort@plt" in names
    assert stacks_of(recording.save()) == {f"[unknown];{name}": 1 for name in names}


def test_cpp_and_rust_names_are_demangled(app):
    recording = Recording()
    recording.load(7, app)
    for name in app.symbols:
        if "shapes" in name:
            recording.sample(7, app.at(name))
    names = {stack.split(";")[1] for stack in stacks_of(recording.save())}
    assert names == {"shapes::Box<int>::operator<<", "shapes::area", "shapes::volume"}


def test_a_stripped_binary_gives_addresses_until_its_debug_file_is_found(app):
    path, hexadecimal = one_sample(app), app.build_id.hex()
    subprocess.run(["objcopy", "--only-keep-debug", "app", "app.debug"], check=True)
    subprocess.run(["strip", "app"], check=True)
    assert_unnamed(path, "stripped")
    assert stacks_of(path) == {f"app;app+{app.symbols['inner']:#x}": 1}
    assert stacks_of(path, addresses="no") == {"app;[app]": 1}

    folder = Path("root/usr/lib/debug/.build-id", hexadecimal[:2])
    folder.mkdir(parents=True)
    shutil.copy("app.debug", folder / f"{hexadecimal[2:]}.debug")
    assert_named(path, symfs="root")

    subprocess.run(["objcopy", "--add-gnu-debuglink=app.debug", "app"], check=True)
    assert_named(path)
    assert "hot-paths.c:" in report("hotspots", path, by="line").stdout
    shutil.copy(program("spin"), "app.debug")
    assert_unnamed(path, "stripped")


def test_a_deleted_binary_is_found_only_under_symfs(app):
    path = one_sample(app)
    copy = Path("root", app.path.lstrip("/"))
    copy.parent.mkdir(parents=True)
    os.rename("app", copy)
    assert_unnamed(path, "not found")
    assert_named(path, symfs="root")
    shutil.copy(program("spin"), copy)
    assert_unnamed(path, "build id differs", symfs="root")


def test_a_rebuilt_binary_is_not_used(app):
    path = one_sample(app)
    assert_named(path)
    shutil.copy(program("hot-paths-bare"), "app")
    assert_unnamed(path, "build id differs")


def test_without_a_build_id_the_inode_and_its_age_decide(app):
    path = one_sample(app, status=os.stat("app"))
    assert_named(path)
    after_a_tick()
    os.utime("app", (time.time() + 5, time.time() + 5))
    assert_unnamed(path, "changed since")
    os.rename(shutil.copy(program("hot-paths"), "new"), "app")
    assert_unnamed(path, "replaced since")


def overwrite(path):
    """In place, by a file with other names and an old time of modification, as `cp -p` does."""
    before = os.stat(path)
    Path(path).write_bytes(Path(path).read_bytes().replace(b"\0inner\0", b"\0other\0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def after_a_tick():
    """The time on CLOCK_MONOTONIC, clear of the coarse times of files before and after."""
    time.sleep(0.03)
    now = time.monotonic_ns()
    time.sleep(0.03)
    return now


def test_a_file_overwritten_with_its_old_time_is_not_used(app):
    path = one_sample(app, status=os.stat("app"))
    after_a_tick()
    overwrite("app")
    assert_unnamed(path, "changed since")
    assert stacks_of(path, symfs="/") == {"app;other": 1}


@pytest.mark.parametrize("lists_build_id", [False, True])
def test_a_file_overwritten_during_the_recording_names_only_later_mappings(app, lists_build_id):
    recording = Recording()
    recording.clock = time.CLOCK_MONOTONIC
    if lists_build_id:
        recording.build_ids = {app.path: app.build_id}
    for pid in 7, 8:
        recording.start = after_a_tick()
        recording.comm(pid, f"p{pid}")
        recording.load(pid, app, status=os.stat("app"))
        recording.sample(pid, app.at("inner"))
        if pid == 7:
            overwrite("app")
    done = report("folded", recording.save())
    assert re.fullmatch(r"p7;app\+0x\w+ 1\np8;other 1\n", done.stdout)
    assert "for 1 sample: the file" in done.stderr and "changed" in done.stderr


def test_the_link_that_perf_makes_in_its_cache_is_no_change(app):
    recording = Recording()
    recording.clock, recording.build_ids = time.CLOCK_MONOTONIC, {app.path: app.build_id}
    recording.start = after_a_tick()
    recording.comm(7, "app")
    recording.load(7, app, status=os.stat("app"))
    recording.sample(7, app.at("inner"))
    os.link("app", "cached")
    after_a_tick()
    assert stacks_of(recording.save()) == {"app;inner": 1}


def test_a_file_is_one_library_however_it_was_identified(app):
    recording = Recording()
    recording.load(7, app)
    recording.load(8, app, status=os.stat("app"))
    for pid in 7, 8:
        recording.sample(pid, app.at("inner"))
    assert rows_of(report("hotspots", recording.save()).stdout) == [["100%", "2", "app", "inner"]]


def test_another_hosts_file_needs_a_build_id_or_the_users_word(app):
    assert_named(one_sample(app, host="elsewhere"))
    path = one_sample(app, host="elsewhere", status=os.stat("app"))
    assert_unnamed(path, "no build id")
    assert_named(path, symfs="/")


@pytest.mark.parametrize("damage", ["cut", "text", "fifo", "folder"])
def test_what_is_no_binary_gives_a_reason(app, damage):
    path = one_sample(app)
    os.truncate("app", 2000)
    if damage != "cut":
        os.remove("app")
        {"text": lambda name: Path(name).write_text("x"), "fifo": os.mkfifo, "folder": os.mkdir}[
            damage
        ]("app")
    assert_unnamed(path, "no names in")


def test_source_lines_are_those_of_the_source(app):
    source = (FIXTURES / "programs" / "hot-paths.c").read_text().splitlines()
    (line,) = [i + 1 for i, text in enumerate(source) if "the hot line" in text]
    code = output_of("objdump", "--disassemble=inner", app.path)
    recording = Recording()
    recording.load(7, app)
    recording.sample(7, BASE + int(re.search(r"(\w+):.*\tnop$", code, re.M)[1], 16))
    (row,) = rows_of(report("hotspots", recording.save(), by="line").stdout)
    assert row[-2:] == [f"hot-paths.c:{line}", "inner"]


def test_a_jit_map_names_only_what_it_leaves_in_no_doubt():
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-7.map").write_bytes(
        b"1000 10 Ljava/util/List; add\r\nnonsense\n0x1020 0x10 old\n1020 8 new\n1040 8 last"
    )
    recording = Recording(host="elsewhere")
    for pid in 7, 8:
        recording.map(pid, "//anon", 0x1000, 0x1000)
    for pid, address in (7, 0x100F), (7, 0x1010), (7, 0x1020), (7, 0x1040), (8, 0x1000):
        recording.sample(pid, address)
    done = report("folded", recording.save(), symfs="root")
    leaves = [line.split(";")[1] for line in done.stdout.splitlines()]
    assert leaves == [
        "Ljava/util/List: add 1",
        "[jit]+0x1000 1",
        "[jit]+0x1010 1",
        "[jit]+0x1020 1",
        "last 1",
    ]
    for reason in "no entry", "several functions", "no /tmp/perf-PID.map":
        assert reason in done.stderr


@pytest.fixture
def jit_map():
    """This test's own, since its process id is taken."""
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    path.write_text("1000 10 compiled\n")
    yield path
    path.unlink()


@pytest.mark.parametrize("age, reason", [(60, "earlier"), (0, None), (-60, "written since")])
def test_a_jit_map_of_another_process_with_that_id_is_not_used(jit_map, age, reason):
    recording = Recording()
    recording.clock, recording.start = time.CLOCK_MONOTONIC, time.monotonic_ns() - 10**9
    recording.comm(os.getpid(), "vm", is_exec=True)
    recording.map(os.getpid(), "//anon", 0x1000, 0x1000)
    recording.sample(os.getpid(), 0x1000)
    os.utime(jit_map, (time.time() - age,) * 2)
    done = report("folded", recording.save())
    assert done.stdout == ("vm;[jit]+0x1000 1\n" if reason else "vm;compiled 1\n")
    assert reason in done.stderr if reason else not done.stderr


def kernel_recording(offsets, build_id, host=None):
    recording = Recording(host=host)
    recording.map(-1, "[kernel.kallsyms]_text", KERNEL_BASE, 1 << 26, KERNEL_BASE, build_id)
    for offset in offsets:
        recording.sample(0, KERNEL_BASE + offset, mode=KERNEL)
    return recording


@pytest.mark.parametrize("count", [6, 6000])
@pytest.mark.parametrize("fields", [USUAL, USUAL | READ])
def test_samples_that_come_before_the_kernels_names_count_like_the_rest(count, fields):
    Path("kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 t first\nffffffff81000200 T second\n"
    )
    recording = Recording(("cycles", "misses"), fields, grouped=True)
    recording.map(-1, "[kernel.kallsyms]_text", KERNEL_BASE, 1 << 26, KERNEL_BASE, b"\1" * 20)
    for n in range(1, count + 1):
        address = KERNEL_BASE + (0x100 if n % 3 else 0x200)
        recording.sample(0, address, mode=KERNEL, totals=(n, n + 9 * (n // 3)))
    path = recording.save()
    third = count // 3
    assert stacks_of(path, kallsyms="kallsyms") == {
        "swapper;first": 2 * third, "swapper;second": third}
    (row,) = rows_of(report("hotspots", path, kallsyms="kallsyms", symbol="second").stdout)
    assert f"{third:,}" in row and (f"{10 * third:,}" in row) == bool(fields & READ)


def test_another_kernel_is_named_only_from_its_own_kallsyms():
    Path("kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 t first\nffffffff81000200 T second\n"
        "ffffffff81000300 T _etext\nffffffff81000400 D data\n"
        "ffffffffc0000040 t later\t[snd_hda]\nffffffffc0000000 t probe\t[snd_hda]\n"
        "ffffffffc0100000 t elsewhere\t[moved]\n"
    )
    recording = kernel_recording([0x1FF, 0x200, 0x410], b"\1" * 20)
    recording.map(-1, "/lib/modules/x/snd-hda.ko.xz", 0xFFFFFFFFC0000000, 0x1000)
    recording.map(-1, "[moved]", 0xFFFFFFFFC0200000, 0x1000)
    for address in 0xFFFFFFFFC0000044, 0xFFFFFFFFC0200000:
        recording.sample(0, address, mode=KERNEL)
    path = recording.save()

    done = report("folded", path)
    assert ["+0xffffffff" in line for line in done.stdout.splitlines()] == [True] * 5
    assert "kernel's build id differs" in done.stderr and "not loaded now" in done.stderr
    assert [stack.split(";")[1] for stack in stacks_of(path, kallsyms="kallsyms")] == [
        "[kernel.kallsyms]+0xffffffff81000410",
        "[moved]+0xffffffffc0200000",
        "first",
        "later",
        "second",
    ]


def test_a_vmlinux_is_found_by_its_build_id(app):
    Path("root").mkdir()
    shutil.copy("app", "root/vmlinux")
    start = KERNEL_BASE + app.symbols["_start"]
    recording = Recording()
    recording.map(-1, "[kernel.kallsyms]_start", KERNEL_BASE, 1 << 20, start, app.build_id)
    recording.sample(0, app.at("inner", KERNEL_BASE), mode=KERNEL)
    assert stacks_of(recording.save(), symfs="root") == {"swapper;inner": 1}


@needs_root
def test_this_kernel_is_named_after_a_reboot_has_moved_it():
    listed = Path("/proc/kallsyms").read_text()
    text, target = (
        int(re.search(rf"^(\w+) T {name}$", listed, re.M)[1], 16) for name in ("_text", "schedule")
    )
    notes = Path("/sys/kernel/notes").read_bytes()
    _, _, rest = notes.partition(struct.pack("<III", 4, 20, 3) + b"GNU\0")
    if not text or not rest:
        pytest.skip("this kernel hides its addresses, or has no build id")
    offsets = [target - text + 1]
    assert stacks_of(kernel_recording(offsets, rest[:20]).save()) == {"swapper;schedule": 1}
    assert "before a reboot" in report("folded", kernel_recording(offsets, None).save()).stderr


def test_a_bpf_program_has_its_name_while_it_is_loaded():
    recording, address = Recording(), 0xFFFFFFFFC0001000
    for flags in 0, 1:
        body = struct.pack("<QIHH", address, 64, 1, flags) + made_up.padded("bpf_prog_1_filter")
        recording.note(17, 0, 0, body)
        recording.sample(0, address, mode=KERNEL)
    assert stacks_of(recording.save()) == {
        "swapper;bpf_prog_1_filter": 1,
        f"swapper;[unknown]+{address:#x}": 1,
    }


def test_bad_symbol_options_are_refused(app):
    path = one_sample(app)
    assert "symfs" in report("folded", path, symfs="absent", status=2).stderr
    assert "not a file" in report("folded", path, kallsyms=".", status=2).stderr
    other = "-o", "hotspots:table", "-s", "sink.hotspots.symfs=/"
    assert "another sink" in report("folded", path, *other, symfs=".", status=2).stderr


@pytest.mark.once
@needs_tool("time")
@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps freed memory")
def test_dead_processes_take_no_memory(app):
    def peak_kilobytes(count):
        recording = Recording()
        for index in range(20):
            recording.load(7, app, base=BASE + (index << 20))
        for pid in range(100, 100 + count):
            recording.fork(pid, 7)
            recording.sample(pid, app.at("inner"))
            recording.exit(pid)
            if pid % 100 == 0:
                recording.end_round()
        # How much of the kernel's own list would be read before the end is a matter of timing.
        Path("kallsyms").touch()
        sink = "-o", "folded", "-s", "sink.folded.kallsyms=kallsyms"
        done = perfrig("report", recording.save(), *sink, prefix=["time", "-f%M"])
        assert done.stdout == f"[unknown];inner {count}\n"
        return int(done.stderr)

    assert peak_kilobytes(30000) < peak_kilobytes(10000) + 4000
