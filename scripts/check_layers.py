#!/usr/bin/python3
"""check_layers.py [BUILD]: checks that the source's imports run one way.

A module is a .c file with its header. It imports another by including that header, or by using a
symbol which the other defines: a header that declares several files' functions hides no circle.
"""

import graphlib
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOTS = ("lib", "sdk", "core", "plugins")
Imports = dict[str, set[str]]


def module(path: Path) -> str:
    return str(path.with_suffix(""))


def includes(source: Path) -> Iterator[tuple[str, str]]:
    for path in (path for root in ROOTS for path in source.glob(f"{root}/**/*.[ch]")):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            for folder in (path.parent, source / "core", source / "plugins", source):
                if (header := (folder / name).resolve()).exists():
                    yield module(path.relative_to(source)), module(header.relative_to(source))
                    break


def symbol_uses(source: Path, build: Path) -> Iterator[tuple[str, str]]:
    """Only within one library or program, since plugins may define the same names."""
    owners = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = (build / entry["file"]).resolve()
        if any(path.is_relative_to(source / root) for root in ROOTS):
            owners[entry["output"]] = module(path.relative_to(source))
    built = [name for name in owners if (build / name).exists()]
    listing = subprocess.check_output(["nm", "-gPA", *built], cwd=build, text=True)
    defined, used = {}, []
    for file, symbol, kind in re.findall(r"^(.+): (\S+) (\S)", listing, re.MULTILINE):
        key = Path(file).parent, symbol
        if kind == "U":
            used.append((owners[file], key))
        else:
            defined[key] = owners[file]
    return ((user, defined[key]) for user, key in used if key in defined)


def layer_faults(source: Path, imports: Imports) -> Iterator[str]:
    folders = re.findall(r"^subdir\('(.+)'\)", (source / "core/meson.build").read_text(), re.M)

    def may_import(user: list[str], used: list[str]) -> bool:
        if user[0] == used[0] == "core":
            return folders.index(used[1]) <= folders.index(user[1])
        if user[0] == used[0] == "plugins":
            return used[1] == "common" or used[:3] == user[:3]
        return used[0] in (user[0], "sdk") or (used[0] == "lib" and user[0] != "sdk")

    for user, modules in sorted(imports.items()):
        for used in sorted(modules):
            if not may_import(user.split("/"), used.split("/")):
                yield f"{user} imports {used}, which is not above it"


def circles(imports: Imports) -> Iterator[str]:
    left = {user: set(modules) for user, modules in imports.items()}
    while True:
        try:
            graphlib.TopologicalSorter(left).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        yield "import circle: " + " -> ".join(circle)
        for user, used in zip(circle, circle[1:]):
            left[user].discard(used)


def main() -> int:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
    source = Path.cwd()
    imports: Imports = defaultdict(set)
    for user, used in [*includes(source), *symbol_uses(source, build)]:
        imports[user] |= {used} - {user}
    faults = [*layer_faults(source, imports), *circles(imports)]
    sys.stderr.writelines(f"{fault}\n" for fault in faults)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
