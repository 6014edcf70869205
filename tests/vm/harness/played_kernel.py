"""Builds Debian's Linux 6.12 with the played registers of ../played.

The cache keeps the object tree for each configuration, so that a change to the played registers
only relinks, and the finished kernel for each state of ../played.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import debian
from .host import JOBS, TESTS, run

PLAYED = TESTS / "played"
PACKAGE = "linux-source-6.12"
TABLES = "tools/perf/pmu-events/arch/x86"

# Two thirds of the source. Their Kconfig files are still read.
UNUSED_CODE = ("sound", "tools/testing", *(f"drivers/{name}" for name in (
    "accel", "crypto", "gpu/drm", "iio", "infiniband", "media", "scsi", "staging")))
UNUSED = ("*.rst", "*.yaml", "*/boot/dts", *(f"*/{folder}/*.[ch]" for folder in UNUSED_CODE))

ADDITIONS = {
    "arch/x86/Kconfig": 'source "arch/x86/played/Kconfig"',
    "arch/x86/Kbuild": "obj-y += played/",
    "arch/x86/events/intel/Makefile":
        "$(foreach object,$(intel-uncore-objs),"
        "$(eval CFLAGS_$(object) += -include $(srctree)/arch/x86/played/mmio.h))",
    "arch/x86/kernel/nmi.c":
        "void played_nmi(struct pt_regs *regs);\n"
        "void played_nmi(struct pt_regs *regs) { nmi_handle(NMI_LOCAL, regs); }",
}
FIRST_LOOK_AT_CPU = "\tearly_cpu_init();\n"
SETUP_CALL = "\t{ void played_setup(void); played_setup(); }\n"


@dataclass(frozen=True)
class Kernel:
    image: Path
    headers: Path


def _digest(files):
    recipe = repr((ADDITIONS, SETUP_CALL)).encode()
    return hashlib.sha256(recipe + b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def _make(tree, *targets):
    run("make", "-C", tree, "-j", JOBS, *targets)


def _patch(tree):
    for name, text in ADDITIONS.items():
        with (tree / name).open("a") as file:
            file.write(f"{text}\n")
    setup = tree / "arch/x86/kernel/setup.c"
    before, after = setup.read_text().split(FIRST_LOOK_AT_CPU)
    setup.write_text(before + SETUP_CALL + FIRST_LOOK_AT_CPU + after)


def _copy_played(tree):
    shutil.copytree(PLAYED, tree / "arch/x86/played", copy_function=shutil.copy, dirs_exist_ok=True)


def _configure(tree):
    wanted = (PLAYED / "kernel.config").read_text()
    _make(tree, "tinyconfig")
    with (tree / ".config").open("a") as config:
        config.write(wanted)
    _make(tree, "olddefconfig")
    lost = ({line for line in wanted.splitlines() if line.startswith("CONFIG_")}
            - set((tree / ".config").read_text().splitlines()))
    if lost:
        raise RuntimeError(f"the kernel's configuration did not take {sorted(lost)}")


def tree():
    """The source, patched and configured."""
    def fill(root):
        archive = f"usr/src/{PACKAGE}.tar.xz"
        debian.apt("amd64").unpack(PACKAGE, root, f"./{archive}")
        run("tar", "-x", "-I", f"xz -T{JOBS}", "-f", root / archive, "-C", root,
            "--strip-components=1", *(f"--exclude={pattern}" for pattern in UNUSED))
        shutil.rmtree(root / "usr/src")
        _patch(root)
        _copy_played(root)
        _configure(root)

    inputs = _digest([PLAYED / "Kconfig", PLAYED / "kernel.config"])
    return debian.cached(f"linux-played-tree-{inputs}", fill)


def kernel():
    source = tree()

    def fill(root):
        _copy_played(source)
        _make(source, "vmlinux", "modules")
        shutil.copy(source / "vmlinux", root)

    folder = debian.cached(f"linux-played-{_digest(sorted(PLAYED.iterdir()))}", fill)
    return Kernel(folder / "vmlinux", source)
