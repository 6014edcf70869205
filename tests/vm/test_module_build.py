"""The other ways to build perfrig.ko. Plain kbuild makes the modules that the guests load."""

import re

from harness import build, debian
from harness.host import JOBS, run


def assert_built_for(module, kernel):
    assert f"vermagic={kernel.release} " in run("readelf", "-p", ".modinfo", module)


def test_dkms(tmp_path):
    kernel = debian.x86_kernel("6.12")
    sources = build.module_sources(tmp_path / "kmod")
    version = re.search(r'PACKAGE_VERSION="(.+)"', (sources / "dkms.conf").read_text())[1]
    for folder in ("src", "tree"):
        (tmp_path / folder).mkdir()
    sources.rename(tmp_path / f"src/perfrig-{version}")

    run(debian.dkms(), "build", f"perfrig/{version}", JOBS[:2], JOBS[2:], "-k", kernel.release,
        "--kernelsourcedir", kernel.headers, "--sourcetree", tmp_path / "src",
        "--dkmstree", tmp_path / "tree", "--installtree", tmp_path / "modules")

    module, = tmp_path.glob("tree/perfrig/*/*/*/module/perfrig.ko*")
    assert_built_for(module, kernel)
