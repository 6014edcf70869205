"""The other ways to build perfrig.ko. Plain kbuild makes the modules that the guests load."""

import re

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
