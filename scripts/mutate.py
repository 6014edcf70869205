#!/usr/bin/python3
"""Makes one small fault at a time in C files, and says which of them the tests do not notice.

    ./dev mutate -n 100 core/plan/*.c --unit 'plan/*' --cli tests/cli/measure/test_plan.py

It works on a copy of the tree, in build-mutants/. A mutant is caught if a test fails or hangs. One
that does not compile is left out. The same files and seed give the same mutants.
"""

import argparse
import contextlib
import fnmatch
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

COPY = Path("build-mutants").resolve()
# Formatted source has spaces around binary operators, which tells them from unary ones.
CHANGES = {
    " == ": " != ", " != ": " == ", " < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ",
    " && ": " || ", " || ": " && ", " + ": " - ", " - ": " + ", " * ": " / ", " / ": " * ",
    " += ": " = ", " -= ": " += ", " |= ": " &= ", " &= ": " |= ", "if (!": "if (",
    "MIN(": "MAX(", "MAX(": "MIN(", " true;": " false;", " false;": " true;",
    "continue;": "break;",
}
TEXT_OR_COMMENT = re.compile(r'''/\*.*?\*/|"(\\.|[^"\\])*"|'(\\.|[^'\\])'|^#[^\n]*''', re.S | re.M)


@dataclass(frozen=True, order=True)
class Mutant:
    path: str
    offset: int
    old: str

    def apply(self, text: str) -> str:
        return text[:self.offset] + CHANGES[self.old] + text[self.offset + len(self.old):]

    def describe(self, text: str) -> str:
        number = text.count("\n", 0, self.offset)
        line = self.apply(text).splitlines()[number].strip()
        return f"{self.path}:{number + 1}: `{self.old.strip()}` changed: {line}"


def mutants(path: str) -> Iterator[Mutant]:
    code = TEXT_OR_COMMENT.sub(lambda match: "_" * len(match[0]), Path(path).read_text())
    for old in CHANGES:
        for match in re.finditer(re.escape(old), code):
            yield Mutant(path, match.start(), old)


def passes(command: Sequence[str], seconds: float | None = None) -> bool:
    environment = {**os.environ, "PERFRIG_BUILD": str(COPY / "build")}
    child = subprocess.Popen(command, cwd=COPY, env=environment, start_new_session=True,
                             stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL)
    try:
        return child.wait(seconds) == 0
    except subprocess.TimeoutExpired:
        return False
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def make_copy() -> None:
    """With a file's old time, the object of its last mutant would look up to date."""
    listing = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], text=True)
    for name in filter(os.path.exists, listing.split("\0")):
        copy = COPY / name
        if not copy.exists() or copy.read_bytes() != Path(name).read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, copy)
    if not (COPY / "build").exists():
        passes(["meson", "setup", "build", "-Dtests=true", "-Doptimization=0", "-Ddebug=false"])


@dataclass
class Stage:
    """Tests, with the targets that must be built for them."""
    targets: list[str]
    command: list[str]
    seconds: float | None = None

    def builds(self) -> bool:
        return passes(["ninja", "-C", "build", *self.targets])

    def calibrate(self) -> None:
        is_built, start = self.builds(), time.monotonic()
        if not (is_built and passes(self.command)):
            sys.exit(f"mutate: this fails even without a mutant: {' '.join(self.command)}")
        self.seconds = 10 + 5 * (time.monotonic() - start)


def stages(unit_patterns: list[str], cli_paths: list[str]) -> Iterator[Stage]:
    for test in json.loads((COPY / "build/meson-info/intro-tests.json").read_text()):
        if any(fnmatch.fnmatch(test["name"], pattern) for pattern in unit_patterns):
            yield Stage([os.path.relpath(test["cmd"][0], COPY / "build")], test["cmd"])
    if cli_paths:
        # Linking every unit test again would take longer than the tests themselves.
        targets = json.loads((COPY / "build/meson-info/intro-targets.json").read_text())
        files = [os.path.relpath(file, COPY / "build")
                 for target in targets if target["build_by_default"] for file in target["filename"]]
        yield Stage([file for file in files if not file.startswith(("tests/unit", "tests/fuzz"))],
                    [sys.executable, "-m", "pytest", "-x", *cli_paths])


def judge(mutant: Mutant, tests: list[Stage]) -> str:
    file = COPY / mutant.path
    text = file.read_text()
    file.write_text(mutant.apply(text))
    try:
        for stage in tests:
            if not stage.builds():
                return "invalid"
            if not passes(stage.command, stage.seconds):
                return "caught"
        print(mutant.describe(text), flush=True)
        return "missed"
    finally:
        file.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("-n", type=int, default=100, help="how many mutants to draw")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unit", nargs="+", default=[], metavar="NAME", help="unit tests to run")
    parser.add_argument("--cli", nargs="+", default=[], metavar="PATH",
                        help="tests of the command, run on what the unit tests miss")
    options = parser.parse_args()

    make_copy()
    passes(["ninja", "-C", "build", "build.ninja"])
    tests = list(stages(options.unit, options.cli))
    if not tests:
        parser.error("no test matches --unit, and there is no --cli")
    for stage in tests:
        stage.calibrate()
    every = sorted(mutant for path in options.files for mutant in mutants(path))
    drawn = random.Random(options.seed).sample(every, min(options.n, len(every)))
    verdicts = [judge(mutant, tests) for mutant in sorted(drawn)]
    print(f"{verdicts.count('caught')} caught, {verdicts.count('missed')} missed, "
          f"{verdicts.count('invalid')} did not compile; drawn from {len(every)}")


if __name__ == "__main__":
    main()
