"""What the tests of the SDK share: running tools, and the code blocks of the docs."""

import os
import re
import subprocess

from rig import SOURCE

INCLUDE = SOURCE / "sdk" / "include"
BUILD_TIMEOUT = 1200


def tool(*command, env=None, status=0, **options):
    """Runs a command, and returns all that it printed. env adds to the environment."""
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=BUILD_TIMEOUT,
        **options,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def code_blocks(page, language):
    text = (SOURCE / "docs/reference" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def follow(page, env):
    """Types a page's shell blocks into one shell. Returns what each of them printed."""
    mark = "=== end of block"
    script = "".join(f"{block}echo '{mark}'\n" for block in code_blocks(page, "sh"))
    return tool("bash", "-e", "-c", script, env=env).split(mark)[:-1]
