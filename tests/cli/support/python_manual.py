"""Runs the examples of the page on Python, with some installation of the binding."""

import re
from pathlib import Path

from sdk_rig import code_blocks, tool


def check_python_manual(python, env):
    *script, test = code_blocks("python.md", "python")
    Path("examples.py").write_text("".join(script))
    Path("test_example.py").write_text(test)
    env = {"PYTHONPATH": "", **env}
    printed = tool(python, "examples.py", env=env)
    assert re.search(r"^100[0-2]\d faults in [1-9]\d+ ns$", printed, re.M)
    assert re.search(r"^4f2a +main +[1-9]\d+\.\d$", printed, re.M)
    assert re.search(r"^[1-9]\d+ samples; 0 lost$", printed, re.M) and "libc.so" in printed
    assert "1 passed" in tool(python, "-m", "pytest", "-q", "test_example.py", env=env)
