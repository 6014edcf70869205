"""Finds perfrig's libraries, and converts what passes to and from them."""

from __future__ import annotations

import functools
import os
import shutil
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cffi

from ._errors import BY_STATUS, BadInput, Error, Unavailable

PathLike = str | os.PathLike[str]

ffi: Any = cffi.FFI()
ffi.cdef(Path(__file__).with_name("_declarations.h").read_text())


def _candidates(name: str) -> Iterator[str]:
    """What the loader finds, and then what was installed or built with the command on PATH."""
    yield name
    if command := shutil.which("perfrig"):
        own = Path(command).resolve().parent
        multiarch = sysconfig.get_config_var("MULTIARCH") or ""
        for folder in (".", "sdk/region", f"../lib/{multiarch}", "../lib64", "../lib"):
            if (own / folder / name).exists():
                yield str(own / folder / name)


def _open(name: str, needed: str) -> Any:
    cause = f"cannot find {name}"
    for candidate in _candidates(name):
        try:
            opened = ffi.dlopen(candidate, ffi.RTLD_NOW | ffi.RTLD_NODELETE)
        except OSError as error:
            if candidate != name:
                cause = str(error)
            continue
        if hasattr(opened, needed):
            return opened
        cause = f"{candidate} is older than perfrig 1.1"
    raise Unavailable(cause, remedy="install perfrig, and put its command on PATH or its libraries "
                      "on LD_LIBRARY_PATH")


@functools.cache
def library() -> Any:
    return _open("libperfrig.so.1", "perfrig_counters_open_with")


@functools.cache
def region_library() -> Any:
    return _open("libperfrig-region.so.1", "perfrig_region_begin")


@functools.cache
def job_host() -> Path:
    """The program that runs jobs. It is installed under the library's folder, or built in it."""
    found = ffi.new("Dl_info *")
    ffi.dlopen(None).dladdr(ffi.cast("void *", library().perfrig_error_free), found)
    folder = Path(os.fsdecode(ffi.string(found.dli_fname))).resolve().parent
    for path in (folder / "perfrig/private/job-host", folder / "job-host"):
        if path.exists():
            return path
    raise Unavailable(f"cannot find job-host under {folder}", remedy="install all of perfrig")


def encode(word: PathLike | None) -> Any:
    if word is None:
        return ffi.NULL
    encoded = os.fsencode(word)
    if b"\0" in encoded:
        raise BadInput(f"{word!r} holds a null character")
    return encoded


def words(items: Iterable[PathLike]) -> list[Any]:
    """For a list that ends in NULL. The texts last as long as it does."""
    return [*(ffi.new("char[]", encode(item)) for item in items), ffi.NULL]


def text(pointer: Any) -> str:
    return str(ffi.string(pointer), "utf-8", "replace") if pointer else ""


def take_error(pointer: Any) -> Error | None:
    if not pointer:
        return None
    lib = library()
    error = BY_STATUS.get(lib.perfrig_error_status(pointer), Error)(
        text(lib.perfrig_error_cause(pointer)),
        text(lib.perfrig_error_place(pointer)),
        text(lib.perfrig_error_remedy(pointer)),
    )
    lib.perfrig_error_free(pointer)
    return error


def check(pointer: Any) -> None:
    if error := take_error(pointer):
        raise error
