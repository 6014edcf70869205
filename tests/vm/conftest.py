"""Each guest boots once, and all the tests that need it run before the next one boots."""

import shutil
from pathlib import Path

import pytest

from harness import build, debian, guest
from harness.initramfs import Initramfs
from harness.pc import KERNEL_COMPLAINT, Pc


@pytest.fixture(scope="session", params=debian.X86_FLAVOURS)
def booted_pc(request, tmp_path_factory):
    kernel = debian.x86_kernel(request.param)
    work = tmp_path_factory.mktemp("x86")
    files = Initramfs(work / "root", Path("/"), "x86_64-linux-gnu")
    for module in kernel.modules:
        files.add(module, "modules")
    for tool in ("perf", "setpriv"):
        files.add(shutil.which(tool), "usr/bin")
    build.modules(kernel, work, files.root / "modules")
    build.programs(["gcc"], ["play", "try_open"], files.root / "usr/bin")

    machine = Pc(guest.X86, kernel, files.pack(work / "initramfs"))
    request.addfinalizer(machine.close)
    shutil.rmtree(work)
    machine.prepare()
    return machine


@pytest.fixture
def pc(booted_pc):
    """An x86 guest with no module loaded. Any test fails that leaves a complaint in its log."""
    yield booted_pc
    log = booted_pc.reset()
    assert not KERNEL_COMPLAINT.search(log), log
