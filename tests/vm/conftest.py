"""The guests.

Tests drive the guests with Debian's kernels, one guest after the other. The played machines run
the scripts of all their tests in one go, several machines at a time, and tests judge the output.
"""

import platform
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import debian, guest, images, played
from harness.host import JOBS
from harness.pc import KERNEL_COMPLAINT, Pc
from harness.system import System


def guest_of(item):
    if "arm" in item.fixturenames:
        return "arm64"
    if "system" in item.fixturenames:
        return "system"
    return item.callspec.params["booted_pc"] if "booted_pc" in item.fixturenames else None


@pytest.fixture(scope="session", autouse=True)
def planned_images(request, tmp_path_factory):
    """The images that the selected tests need, each built while an earlier guest runs."""
    if platform.machine() != "x86_64":
        pytest.skip("the x86 guests are made of the host's own programs")
    folder = tmp_path_factory.mktemp("images")
    builder = ThreadPoolExecutor(max_workers=1)
    futures = {}
    for name in filter(None, map(guest_of, request.session.items)):
        if name not in futures:
            recipe = (images.x86, name) if name in debian.X86_FLAVOURS else (getattr(images, name),)
            futures[name] = builder.submit(*recipe, folder / name)
    yield futures
    builder.shutdown(cancel_futures=True)
    shutil.rmtree(folder)


@pytest.fixture(scope="session", params=debian.X86_FLAVOURS)
def booted_pc(request, planned_images):
    machine = Pc(guest.X86, *planned_images[request.param].result())
    request.addfinalizer(machine.close)
    machine.prepare()
    return machine


@pytest.fixture
def pc(booted_pc):
    """An x86 guest with no module loaded. Any test fails that leaves a complaint in its log."""
    yield booted_pc
    log = booted_pc.reset()
    assert not KERNEL_COMPLAINT.search(log), log


@pytest.fixture(scope="module")
def arm(request, planned_images):
    """Not kept for the session, since it takes a whole CPU even while it is idle."""
    machine = guest.Guest(guest.ARM64, *planned_images["arm64"].result())
    request.addfinalizer(machine.close)
    return machine


@pytest.fixture(scope="module")
def system(request, planned_images):
    machine = System(*planned_images["system"].result())
    request.addfinalizer(machine.close)
    machine.prepare()
    return machine


@pytest.fixture(scope="session")
def played_results(request, tmp_path_factory):
    """By machine, the future results of the selected tests' scripts."""
    machines, scripts = {}, {}
    for item in request.session.items:
        if "out" in item.fixturenames:
            machine, texts = played.scripts_of(item)
            machines[machine.name] = machine
            scripts.setdefault(machine.name, {}).update(dict.fromkeys(texts.values()))
    folder = tmp_path_factory.mktemp("played")
    image = images.played(folder)
    guests = ThreadPoolExecutor(max_workers=JOBS)
    yield {name: guests.submit(played.run_all, machine, scripts[name], image)
           for name, machine in machines.items()}
    guests.shutdown(cancel_futures=True)
    shutil.rmtree(folder)


@pytest.fixture
def out(request, machine, played_results):
    """What the scripts of `on_machines` gave. A complaint of the kernel fails the test."""
    results = played_results[machine.name].result()
    assert not KERNEL_COMPLAINT.search(results["dmesg"].out), results["dmesg"].out
    return played.outputs_of(request.node, results)
