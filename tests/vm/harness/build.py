"""Builds what goes into the guests."""

import shutil

from .host import JOBS, SOURCE, TESTS, run


def kbuild(kernel, folder):
    """Plain kbuild, with extra warnings on and none tolerated."""
    log = run("make", JOBS, "-C", kernel.headers, f"M={folder}", "W=1", "modules")
    assert "warning" not in log.lower().replace("warning: the compiler differs", ""), log


def module_sources(folder):
    """A copy of kmod/ alone, as a user would take it to another machine."""
    return shutil.copytree(SOURCE / "kmod", folder,
                           ignore=shutil.ignore_patterns("*.o", "*.ko", "*.cmd", "*.mod*"))


def modules(kernel, work, output):
    """perfrig.ko, the same on a made-up CPU (fake_cpu.h), and the tests' own module."""
    product = module_sources(work / "kmod")
    kbuild(kernel, product)
    shutil.copy(product / "perfrig.ko", output)

    with (product / "msr_list.h").open("a") as header:
        header.write((TESTS / "modules/fake_cpu.h").read_text())
    kbuild(kernel, product)
    shutil.copy(product / "perfrig.ko", output / "perfrig-fake-cpu.ko")

    helper = shutil.copytree(TESTS / "modules", work / "modules")
    kbuild(kernel, helper)
    shutil.copy(helper / "bridge_id.ko", output)


def programs(compiler, names, output, *flags):
    for name in names:
        run(*compiler, "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE",
            TESTS / "programs" / f"{name}.c", "-o", output / name, *flags)
