"""Follows a page of the tutorial or a how-to page, as a reader would.

A `console` block is typed into a shell. A block whose paragraph ends in "`NAME.EXT`:" is saved
under that name or, if it is a `diff`, applied to that file. Other blocks are only read.
"""

import contextlib
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rig import BUILD, SOURCE, TIMEOUT

DOCS = SOURCE / "docs"
SAMPLES = [*DOCS.glob("tutorial/*.c"), *DOCS.glob("howto/*.c")]
BLOCK = re.compile(r"(?:`([\w./-]+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


@dataclass
class Step:
    command: str
    shown: str
    printed: str
    status: int


@contextlib.contextmanager
def shell(env):
    """Gives a function that runs one command, in a shell that lasts from one to the next."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(["bash"], env=env, text=True, **options) as bash:

        def run(command):
            with tempfile.NamedTemporaryFile("r") as output:
                typed = f"(exit ${{status:-0}}); {{ {command}\n}} </dev/null >{output.name} 2>&1"
                print(f"{typed}; status=$?; echo $status", file=bash.stdin, flush=True)
                assert select.select([bash.stdout], [], [], TIMEOUT)[0], f"{command} hangs"
                status = int(bash.stdout.readline())
                return output.read(), status

        try:
            yield run
        finally:
            os.killpg(bash.pid, signal.SIGKILL)


def apply_diff(path, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in marks)
                for marks in (" -", " +"))
    text = path.read_text()
    assert text.count(old) == 1, f"{path} does not hold this once: {old}"
    path.write_text(text.replace(old, new))


def text_of(page, section=None):
    text = (DOCS / page).read_text()
    return re.search(rf"^## {re.escape(section)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)[1] \
        if section else text


def follow(text, replace=None, env=None):
    """Gives a Step for each command. One may fail only if the page shows that with `echo $?`."""
    for old, new in (replace or {}).items():
        assert old in text, old
        text = text.replace(old, new)
    for sample in SAMPLES:
        shutil.copy(sample, ".")
    steps = []
    with shell({**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", **(env or {})}) as run:
        for name, language, body in BLOCK.findall(text):
            if language == "console":
                steps += [Step(typed, shown, *run(typed)) for typed, shown in COMMAND.findall(body)]
            elif language == "diff":
                apply_diff(Path(name), body)
            elif name:
                Path(name).write_text(body)
    return steps


def check_statuses(steps):
    for step, after in zip(steps, [*steps[1:], None]):
        wanted = int(after.shown) if after and after.command == "echo $?" else 0
        assert step.status == wanted, f"{step.command}\n{step.printed}"


def check(steps, *expected):
    """Each item is a part of a command, then patterns. They must match, in order of commands,
    both what the page shows and what was printed, so neither can drift from the other."""
    check_statuses(steps)
    left = iter(steps)
    for part, *patterns in expected:
        step = next((step for step in left if part in step.command), None)
        assert step, f"no further command holds {part}"
        for pattern in patterns:
            assert re.search(pattern, step.shown, re.M), f"the page lacks {pattern}"
            assert re.search(pattern, step.printed, re.M), f"{pattern} is not in:\n{step.printed}"
