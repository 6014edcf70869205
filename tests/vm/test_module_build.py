"""The other ways to build perfrig.ko. Plain kbuild makes the modules that the guests load."""

import os
import re
import shutil

import pytest

from harness import build, debian
from harness.host import JOBS, run
from rig import SOURCE


def assert_built_for(module, kernel):
    assert f"vermagic={kernel.release} " in run("readelf", "-p", ".modinfo", module)


def test_dkms(tmp_path):
    kernel = debian.x86_kernel("6.12")
    sources = build.module_sources(tmp_path / "kmod")
    version = re.search(r'PACKAGE_VERSION="(.+)"', (sources / "dkms.conf").read_text())[1]
    assert f"version: '{version}'" in (SOURCE / "meson.build").read_text()
    for folder in ("src", "tree"):
        (tmp_path / folder).mkdir()
    sources.rename(tmp_path / f"src/perfrig-{version}")

    run(debian.dkms(), "build", f"perfrig/{version}", "-j", JOBS, "-k", kernel.release,
        "--kernelsourcedir", kernel.headers, "--sourcetree", tmp_path / "src",
        "--dkmstree", tmp_path / "tree", "--installtree", tmp_path / "modules")

    module, = tmp_path.glob("tree/perfrig/*/*/*/module/perfrig.ko*")
    assert_built_for(module, kernel)


def test_meson_option(tmp_path):
    kernel = debian.x86_kernel("6.1")
    sources = sorted((SOURCE / "kmod").iterdir())
    run("meson", "setup", tmp_path, SOURCE, "-Dauto_features=disabled", "-Dkmod=true",
        f"-Dkernel_dir={kernel.headers}")
    run("ninja", "-C", tmp_path, "kmod/perfrig.ko")
    assert_built_for(tmp_path / "kmod/perfrig.ko", kernel)
    assert sorted((SOURCE / "kmod").iterdir()) == sources


def test_renames_that_were_backported(tmp_path):
    """Headers that call themselves 6.12, with the names of 6.16 and without the old ones."""
    kernel = debian.Kernel(tmp_path / "kernel")
    shutil.copytree(debian.x86_kernel("6.12").root, kernel.root, symlinks=True)
    common, = kernel.root.glob("usr/src/*-common")
    for header in common.glob("arch/x86/include/asm/*.h"):
        header.write_bytes(header.read_bytes().replace(b"rdmsrl_safe", b"rdmsrq_safe"))
    timers = common / "include/linux/hrtimer.h"
    text = timers.read_text()
    text = text.replace("hrtimer_init(struct hrtimer *timer,", "hrtimer_setup(void *, void *,")
    timers.write_text(text.replace("hrtimer_init(timer,", "hrtimer_setup(timer, NULL,"))
    sources = build.module_sources(tmp_path / "kmod")
    # The kernel's list of symbols has the old names, so this stops short of linking.
    run("make", "-j", JOBS, "-C", kernel.headers, f"M={sources}", "perfrig.o")
    assert {"hrtimer_setup", "rdmsrq_safe_on_cpu"} <= set(run("nm", sources / "perfrig.o").split())


@pytest.mark.skipif(not os.environ.get("PERFRIG_NEWEST_KERNEL"),
                    reason="Debian's unstable suite changes daily; set PERFRIG_NEWEST_KERNEL=1")
def test_the_newest_headers_with_their_own_compiler(tmp_path):
    root = debian.system_root("unstable", ["linux-headers-amd64", "make"])
    headers, = root.glob("usr/src/linux-headers-*-amd64")
    sources = build.module_sources(tmp_path / "kmod")
    log = run("unshare", "-rm", "sh", "-ec", f"""
        mount --bind {sources} {root}/tmp
        for folder in dev proc; do mount --rbind /$folder {root}/$folder; done
        chroot {root} make -C /{headers.relative_to(root)} M=/tmp W=1 modules""")
    assert "warning" not in log.lower(), log
    assert f"vermagic={headers.name.removeprefix('linux-headers-')} " in run(
        "readelf", "-p", ".modinfo", sources / "perfrig.ko")
