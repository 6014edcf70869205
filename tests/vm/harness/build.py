"""Builds what goes into the guests."""

import shutil

from rig import SOURCE

from .host import JOBS, TESTS, run


def kbuild(kernel, folder):
    """Plain kbuild, with extra warnings on and none tolerated."""
    log = run("make", "-j", JOBS, "-C", kernel.headers, f"M={folder}", "W=1", "modules")
    assert "warning" not in log.lower().replace("warning: the compiler differs", ""), log


def module_sources(folder):
    """A copy of kmod/ alone, as a user would take it to another machine."""
    return shutil.copytree(SOURCE / "kmod", folder,
                           ignore=shutil.ignore_patterns("*.o", "*.ko", "*.cmd", "*.mod*"))


def modules(kernel, work, output):
    """perfrig.ko, the same on a made-up CPU (fake_cpu.h), and the tests' own modules."""
    product = module_sources(work / "kmod")
    kbuild(kernel, product)
    shutil.copy(product / "perfrig.ko", output)

    with (product / "msr_list.h").open("a") as header:
        header.write((TESTS / "modules/fake_cpu.h").read_text())
    kbuild(kernel, product)
    shutil.copy(product / "perfrig.ko", output / "perfrig-fake-cpu.ko")

    helper = shutil.copytree(TESTS / "modules", work / "modules")
    kbuild(kernel, helper)
    for module in helper.glob("*.ko"):
        shutil.copy(module, output)
    run("strip", "--strip-debug", *output.glob("perfrig*.ko"))


def programs(compiler, names, output, *flags):
    for name in names:
        run(*compiler, "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE",
            TESTS / "programs" / f"{name}.c", "-o", output / name, *flags)


def arm64_compiler(sysroot):
    return ["aarch64-linux-gnu-gcc", f"--sysroot={sysroot}"]


def cross_perfrig(sysroot, work):
    """Gives the build folder. Of the optional libraries, three have work there."""
    compiler = (["ccache"] if shutil.which("ccache") else []) + arm64_compiler(sysroot)
    cross_file = work / "arm64.ini"
    cross_file.write_text(f"""
[binaries]
c = {compiler}
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{sysroot}'
pkg_config_libdir = '{sysroot}/usr/lib/aarch64-linux-gnu/pkgconfig'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
""")
    folder = work / "build"
    run("meson", "setup", folder, SOURCE, "--cross-file", cross_file, "-Dwerror=true",
        "-Doptimization=1", "-Ddebug=false", "-Dauto_features=disabled", "-Dlibpfm=enabled",
        "-Dlibdw=enabled", "-Dcapstone=enabled")
    run("ninja", "-C", folder, "-j", JOBS)
    return folder


def install_perfrig(folder, root):
    run("meson", "install", "-C", folder, "--no-rebuild", "--strip", "--destdir", root)
