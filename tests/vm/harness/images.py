"""What each guest holds. Each function gives the kernel and the initramfs to boot it with."""

import re
import shutil
from pathlib import Path

from rig import BUILD, SOURCE

from . import build, debian, played_kernel
from .host import run
from .initramfs import Initramfs
from .perf import newer_perf

ARM64_PACKAGES = ("busybox-static", "libc6-dev", "libcapstone-dev", "libdeflate-dev", "libdw-dev",
                  "libinih-dev", "libjansson-dev", "liblzma-dev", "libpfm4-dev", "zlib1g-dev")


def x86(version, work):
    kernel = debian.x86_kernel(version)
    files = Initramfs(work / "root", Path("/"), "x86_64-linux-gnu")
    for module in kernel.modules:
        files.add(module, "modules")
    for tool in ("perf", "setpriv"):
        files.add(shutil.which(tool), "usr/bin")
    build.modules(kernel, work, files.root / "modules")
    build.install_perfrig(BUILD, files.root)
    build.programs(["gcc"], ["play", "try_open"], files.root / "usr/bin")
    for workload in ("spin", "touch-pages", "slow", "probed", "libprobed.so"):
        files.add(BUILD / "tests/fixtures" / workload, "usr/bin")
    return kernel, files.pack(work / "initramfs")


def add_newer_perf(files):
    """As `newer-perf`, with libraries of its own in /opt."""
    loader, *arguments = newer_perf("amd64")
    libraries = re.findall(r"=> (/\S+)", run(loader, "--list", *arguments))
    files.add_foreign([loader, arguments[-1], *libraries], "opt")
    (files.root / "usr/bin/newer-perf").write_text(
        f'#!/bin/sh\nexec /opt/{loader.name} --library-path /opt /opt/perf "$@"\n')


def played(work, extra_files=()):
    """For every played machine. `extra_files` go to /usr/bin."""
    kernel = played_kernel.kernel()
    files = Initramfs(work / "root", Path("/"), "x86_64-linux-gnu")
    build.install_perfrig(BUILD, files.root)
    module = build.module_sources(work / "kmod")
    build.kbuild(kernel, module)
    files.add(module / "perfrig.ko", "modules")
    build.programs(["gcc"], ["region_spin"], files.root / "usr/bin", f"-I{SOURCE}/sdk/include",
                   BUILD / "sdk/region/libperfrig-region.a")
    for program in (*map(shutil.which, ("perf", "setpriv", "strace")), *extra_files,
                    BUILD / "tests/fixtures/spin", BUILD / "tests/fixtures/touch-pages"):
        files.add(program, "usr/bin")
    add_newer_perf(files)
    for library in ("libpfm.so.4", "libmicrohttpd.so.12"):
        files.add_library(library)
    return kernel, files.pack(work / "initramfs")


def system(work):
    """Only what it takes to mount Debian from the host, and what is to be installed there."""
    kernel = debian.stable_system()
    files = Initramfs(work / "root", Path("/"), "x86_64-linux-gnu")
    for module in debian.ROOT_MODULES:
        files.add(next(kernel.root.glob(f"usr/lib/modules/*/kernel/**/{module}.ko")), "modules")
    build.install_perfrig(BUILD, files.root)
    build.module_sources(files.root / "kmod")
    return kernel, files.pack(work / "initramfs")


def arm64(work):
    sysroot = debian.arm64_sysroot(ARM64_PACKAGES)
    files = Initramfs(work / "root", sysroot, "aarch64-linux-gnu")
    cross_build = build.cross_perfrig(sysroot, work)
    build.install_perfrig(cross_build, files.root)
    compiler = build.arm64_compiler(sysroot)
    build.programs(compiler, ["loop"], files.root / "usr/bin", "-static", "-nostdlib")
    build.programs(compiler, ["nested"], files.root / "usr/bin", "-fomit-frame-pointer")
    build.programs(compiler, ["known_calls"], files.root / "usr/bin")
    build.programs(compiler, ["region_loop"], files.root / "usr/bin", f"-I{SOURCE}/sdk/include",
                   cross_build / "sdk/region/libperfrig-region.a")
    (library,) = files.root.glob("**/libperfrig.so.1")
    build.programs(compiler, ["own_counters"], files.root / "usr/bin", f"-I{SOURCE}/sdk/include",
                   library, f"-Wl,-rpath,/{library.parent.relative_to(files.root)}",
                   "-Wl,--allow-shlib-undefined")
    return debian.arm64_kernel(), files.pack(work / "initramfs")
