"""Fetches Debian packages into the cache, without privileges and installing nothing.

What is cached is never refreshed: remove the cache to move to Debian's newest kernels.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .host import CACHE, run

X86_FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64"}
X86_MODULES = ("msr", "intel-uncore")
# To mount a folder of the host, with the guest's changes in memory. In the order of loading.
ROOT_MODULES = ("netfs", "9pnet", "9pnet_virtio", "9p", "overlay")


def _extract(deb, root, *patterns):
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as archive:
        run("tar", "-x", "-C", root, "--keep-directory-symlink", "--wildcards", *patterns,
            stdin=archive.stdout)


class Apt:
    """apt with the machine's sources, but its own lists and nothing installed."""

    def __init__(self, architecture, suite=None):
        self._folder = tempfile.TemporaryDirectory(prefix="perfrig-apt-")
        self.state = Path(self._folder.name)
        for folder in ("lists/partial", "archives/partial"):
            (self.state / folder).mkdir(parents=True)
        (self.state / "status").touch()
        self.options = [
            f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}",
            f"-oDir::State::Lists={self.state}/lists", f"-oDir::Cache={self.state}",
            f"-oDir::State::status={self.state}/status", "-oDir::Cache::pkgcache=cache.bin",
            f"-oDir::State::extended_states={self.state}/extended_states",
            "-oDebug::NoLocking=true", "-oAcquire::Retries=3", "-oAcquire::Languages=none",
            "-oAPT::Sandbox::User=root",
        ]
        if suite:
            self._use_suite(suite)
        # An unrelated source may be broken. If one that matters is, the download says so.
        with contextlib.suppress(RuntimeError):
            run("apt-get", *self.options, "update")

    def _use_suite(self, suite):
        """Another suite, from the mirror that the machine has for Debian."""
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        keyring = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
        (self.state / "sources.list").write_text(f"deb [{keyring}] {mirror[0]} {suite} main\n")
        self.options += [f"-oDir::Etc::SourceList={self.state}/sources.list",
                         "-oDir::Etc::SourceParts=-"]

    def dependency(self, package, pattern):
        """The first direct dependency of `package` whose name matches `pattern`."""
        listing = run("apt-cache", *self.options, "depends", package)
        match = re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE)
        if not match:
            raise RuntimeError(f"{package} does not depend on {pattern}:\n{listing}")
        return match[1]

    def unpack(self, package, root, *patterns):
        """Unpacks the files of one package that match `patterns`, or all of them."""
        with tempfile.TemporaryDirectory(dir=self.state) as folder:
            run("apt-get", *self.options, "download", package, cwd=folder)
            deb, = Path(folder).iterdir()
            _extract(deb, root, *patterns)

    def unpack_with_dependencies(self, packages, root):
        run("apt-get", *self.options, "install", "-y", "--download-only",
            "--no-install-recommends", *packages)
        for deb in sorted((self.state / "archives").glob("*.deb")):
            _extract(deb, root)
            deb.unlink()


@functools.cache
def apt(architecture):
    return Apt(architecture)


def cached(name, fill):
    """The cache's folder `name`. `fill` makes it once, and it appears whole or not at all."""
    folder = CACHE / name
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


@dataclass(frozen=True)
class Kernel:
    root: Path

    @property
    def image(self):
        return next(self.root.glob("boot/vmlinuz-*"))

    @property
    def release(self):
        return self.image.name.removeprefix("vmlinuz-")

    @property
    def headers(self):
        return self.root / "usr/src" / f"linux-headers-{self.release}"

    @property
    def modules(self):
        return sorted(self.root.glob("**/modules/*/kernel/**/*.ko"))


def _relocate_headers(headers):
    """Makes headers that expect to be in /usr/src work from wherever they are."""
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(
        "/usr/src/", "$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../"))
    # Type information for a module needs pahole and the kernel's own, and no test reads it.
    config = headers / "include/config/auto.conf"
    config.write_text(config.read_text().replace("CONFIG_DEBUG_INFO_BTF_MODULES=y\n", ""))


def x86_kernel(version):
    """A kernel with its headers. Names come from the meta-packages, as ABI numbers change."""
    def fill(root):
        source, flavour = apt("amd64"), X86_FLAVOURS[version]
        image = source.dependency(f"linux-image-{flavour}", r"linux-image-\S+")
        source.unpack(image, root, "./boot/vmlinuz-*", *(f"*/{m}.ko*" for m in X86_MODULES))
        for module in root.glob("**/*.ko.xz"):
            run("xz", "-d", module)

        headers = source.dependency(f"linux-headers-{flavour}", r"linux-headers-\S+")
        source.unpack(headers, root)
        for part in (r"linux-headers-\S+-common", r"linux-kbuild-\S+"):
            source.unpack(source.dependency(headers, part), root)
        _relocate_headers(Kernel(root).headers)

    return Kernel(cached(f"linux-{version}-amd64", fill))


def arm64_kernel():
    def fill(root):
        source = apt("arm64")
        image = source.dependency("linux-image-cloud-arm64", r"linux-image-\S+")
        source.unpack(image, root, "./boot/vmlinuz-*")

    return Kernel(cached("linux-arm64", fill))


def arm64_sysroot(packages):
    def fill(root):
        apt("arm64").unpack_with_dependencies(packages, root)
        shutil.rmtree(root / "usr/share/doc")
        # A link to /lib/... would dangle, and the linker would quietly take the static library.
        for link in root.glob("**/*"):
            if link.is_symlink() and link.readlink().is_absolute():
                target = root / link.readlink().relative_to("/")
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))

    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()
    return cached(f"sysroot-arm64-{digest[:8]}", fill)


def newer_perf(architecture, suite):
    """A root with that suite's perf and its libraries."""
    def fill(root):
        Apt(architecture, suite).unpack_with_dependencies(["linux-perf"], root)
        shutil.rmtree(root / "usr/share")
        (root / "lib").symlink_to("usr/lib")

    return cached(f"perf-{suite}-{architecture}", fill)


def system_root(suite, packages, finish=lambda source, root: None):
    """A whole x86 system to chroot into, as far as unpacking makes one."""
    def fill(root):
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / folder).mkdir(parents=True)
            (root / folder).symlink_to(f"usr/{folder}")
        source = Apt("amd64", suite)
        source.unpack_with_dependencies(["?essential", "mawk", *packages], root)
        (root / "usr/bin/awk").symlink_to("mawk")
        finish(source, root)

    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()
    return cached(f"root-{suite or 'stable'}-{digest[:8]}", fill)


def stable_system():
    """With systemd, DKMS, perfrig's libraries and a kernel that can mount it from the host."""
    def add_kernel(source, root):
        image = source.dependency(f"linux-image-{X86_FLAVOURS['6.12']}", r"linux-image-\S+")
        # The headers bring all of its modules along, and depmod would read them for minutes.
        for modules in root.glob("usr/lib/modules/*/kernel"):
            shutil.rmtree(modules)
        source.unpack(image, root, "./boot/vmlinuz-*", *(f"*/{m}.ko*" for m in ROOT_MODULES))
        run("xz", "-d", *root.glob("usr/lib/modules/*/kernel/**/*.ko.xz"))

    packages = ["dkms", "systemd", f"linux-headers-{X86_FLAVOURS['6.12']}",
                "libinih1", "libjansson4", "libmicrohttpd12"]
    return Kernel(system_root(None, packages, add_kernel))


def dkms():
    """The dkms script. Installing its package would hook it into the host's kernel updates."""
    return cached("dkms", lambda root: apt("amd64").unpack("dkms", root)) / "usr/sbin/dkms"
