"""perfrig as a stranger gets it: from a .deb and from a clone. One -O0 build serves both."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from python_manual import check_python_manual
from rig import BUILD, SOURCE, needs_counting, needs_tool
from sdk_rig import code_blocks, follow, tool

pytestmark = [pytest.mark.once, needs_counting, needs_tool("git"), needs_tool("dpkg-shlibdeps")]


def clone_working_tree(folder):
    """Clones, by URL, a commit of the files as they are now."""
    origin = Path("origin.git").resolve()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    git += ["-c", "commit.gpgsign=false", f"--git-dir={origin}", f"--work-tree={SOURCE}"]
    tool("git", "init", "-q", "--bare", origin)
    tool(*git, "add", "-A", cwd=SOURCE)
    tool(*git, "commit", "-q", "--no-verify", "-m", "snapshot")
    tool("git", "clone", "-q", origin.as_uri(), folder)


def environment_of(prefix):
    (pkgconfig,) = prefix.glob("**/pkgconfig")
    return {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(pkgconfig),
        "LD_LIBRARY_PATH": str(pkgconfig.parent),
        "PERFRIG_PLUGIN_PATH": "",
    }


def check_files(prefix):
    for pattern in (
        "lib*/**/libperfrig.so.1",
        "lib*/**/libperfrig-region.a",
        "include/perfrig/perfrig.h",
        "share/man/man1/perfrig.1*",
        "share/man/man5/perfrig-job.5*",
        "share/bash-completion/completions/perfrig",
        "share/doc/perfrig/examples/sink-peaks.cpp",
    ):
        assert [path for path in prefix.glob(pattern) if path.exists()], pattern
    installed = {path.name for path in prefix.glob("lib*/**/perfrig/*.so")}
    assert installed >= {path.name for path in BUILD.glob("plugins/*.so")}


def check_tutorial(env):
    _, forks, interrupts, lines = follow("plugins.md", env)
    assert int(re.search(r"host/forks/\D+(\d+)", forks)[1]) >= 2
    assert "host/interrupts/" in interrupts and "interrupt_rate" in interrupts
    assert re.search(r"^host/interrupts/,total,[1-9]\d*$", lines, re.M)


def check_library(env):
    for name, source in zip(["faults.c", "count.c", "periods.c"], code_blocks("library.md", "c")):
        Path(name).write_text(source)
    faults, counts, periods = follow("library.md", env)
    assert re.search(r"^page-faults 1000[0-3] counted$", faults, re.M)
    assert re.search(r"^page-faults [1-9]\d+$", counts, re.M)
    assert re.search(r"^([1-9]\d+) samples, period \1, 0 lost$", periods, re.M)


def check_regions(env):
    (source,) = code_blocks("regions.md", "c")
    Path("phases.c").write_text(source)
    table, checked = follow("regions.md", env)
    assert re.search(r"region:fill +1 .* [1-9][\d,]*\n +region:sum +10 ", table)
    assert re.search(r"pass +warm +region:sum", checked)


def check_installation(prefix, monkeypatch):
    env = environment_of(prefix)
    check_files(prefix)
    monkeypatch.chdir(prefix.parent)
    assert "page-faults" in tool("perfrig", "run", "quickstart", env=env)
    assert f" {prefix}/lib" in tool("perfrig", "list", "plugins", env=env)
    check_tutorial(env)
    check_library(env)
    check_regions(env)


def check_python(unpacked, wheel, prefix):
    """The package's files as they lie, and the wheel in a fresh environment, find the libraries."""
    paths = {"PATH": environment_of(prefix)["PATH"]}
    modules = unpacked / "usr/lib/python3/dist-packages"
    check_python_manual(sys.executable, paths | {"PYTHONPATH": str(modules)})
    tool(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env")
    tool("env/bin/python", "-m", "pip", "install", "--no-index", wheel, env={"PYTHONPATH": ""})
    check_python_manual("env/bin/python", paths)


def check_packages(deb, dkms):
    assert "libjansson4" in tool("dpkg-deb", "--field", deb, "Depends")
    assert tool("dpkg-deb", "--field", dkms, "Depends") == "dkms\n"
    for line in (tool("dpkg-deb", "-c", deb) + tool("dpkg-deb", "-c", dkms)).splitlines():
        mode, owner = line.split()[:2]
        assert owner == "root/root" and re.fullmatch("[d-]rw.r-.r-.|lrwxrwxrwx", mode)
    tool("dpkg-deb", "--raw-extract", dkms, "dkms")
    (sources,) = Path("dkms/usr/src").iterdir()
    version = re.search(r'PACKAGE_VERSION="(.*)"', (sources / "dkms.conf").read_text())[1]
    assert sources.name == f"perfrig-{version}"
    assert {p.name for p in (SOURCE / "kmod").glob("*.h")} < set(os.listdir(sources))
    tool("sh", "-n", "dkms/DEBIAN/postinst")


def test_installed_from_a_package_and_from_a_clone(tmp_path, monkeypatch):
    """One test, since parallel workers would each make the build."""
    clone_working_tree("clone")
    tool("clone/scripts/package", "-Doptimization=0")
    (deb,) = Path("clone/build-package").glob("perfrig_*.deb")
    (dkms,) = Path("clone/build-package").glob("perfrig-dkms_*.deb")
    check_packages(deb, dkms)
    tool("dpkg-deb", "--extract", deb, "unpacked")
    (binding,) = Path("clone/build-package").glob("python3-perfrig_*.deb")
    tool("dpkg-deb", "--extract", binding, "unpacked-python")
    (wheel,) = Path("clone/build-package").glob("*.whl")
    wheel = wheel.rename(tmp_path / wheel.name)

    build = "clone/build-package/build"
    tool("meson", "configure", build, f"--prefix={tmp_path}/first")
    tool("meson", "install", "-C", build)
    os.renames("first", "moved/perfrig")
    shutil.rmtree("clone")

    check_installation(tmp_path / "unpacked/usr", monkeypatch)
    check_installation(tmp_path / "moved/perfrig", monkeypatch)
    check_python(tmp_path / "unpacked-python", wheel, tmp_path / "unpacked/usr")
