"""A guest's whole file system: busybox, the programs under test and their libraries."""

import os
import re
import shutil
from pathlib import Path

from .host import TESTS, run

FOLDERS = ("bin", "dev", "etc", "lib", "lib64", "modules", "proc", "sys", "tmp", "usr/bin")


def _is_elf(path):
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


class Initramfs:
    def __init__(self, root, sysroot, triplet):
        """`sysroot` is where busybox and shared libraries come from."""
        self.root = root
        self._foreign = set()
        self._libraries = [sysroot / prefix / triplet for prefix in ("lib", "usr/lib")]
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True, exist_ok=True)
        (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\nuser:x:1000:\n")
        self.add(TESTS / "harness/init.sh", "init")
        self.add(shutil.which("busybox", path=f"{sysroot}/bin:{sysroot}/usr/bin"), "bin/busybox")

    def add(self, file, place):
        shutil.copy(file, self.root / place)

    def add_library(self, name):
        """For one that is loaded with dlopen. Those that programs link to are found by `pack`."""
        self.add(self._find_library(name), "lib")

    def add_foreign(self, files, folder):
        """Programs that bring their own libraries."""
        (self.root / folder).mkdir()
        self._foreign.update(Path(shutil.copy(file, self.root / folder)) for file in files)

    def _find_library(self, name):
        for folder in self._libraries:
            if (folder / name).exists():
                return folder / name
        raise RuntimeError(f"{name} is in none of {self._libraries}")

    def _add_libraries(self):
        own = set(self.root.glob("**/*")) - self._foreign
        have, pending = {path.name for path in own}, list(filter(_is_elf, own))
        while pending:
            dynamic = run("readelf", "--dynamic", "--program-headers", *pending)
            for loader in set(re.findall(r"program interpreter: /(\S+)]", dynamic)):
                self.add(self._find_library(Path(loader).name), loader)
            needed = set(re.findall(r"Shared library: \[(\S+)]", dynamic)) - have
            have |= needed
            pending = [self._find_library(name) for name in needed]
            for library in pending:
                self.add(library, "lib")

    def pack(self, archive):
        """Not compressed: an emulated CPU takes far longer to inflate than to copy."""
        self._add_libraries()
        paths = [self.root, *sorted(self.root.glob("**/*"))]
        for path in paths:
            if not path.is_symlink():
                path.chmod(0o755)
        names = "".join(f"{os.path.relpath(path, self.root)}\n" for path in paths)
        run("cpio", "--create", "--format=newc", "--owner=0:0", "-O", archive,
            input=names, cwd=self.root)
        return archive
