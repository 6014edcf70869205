"""What the rest of the harness needs from the host: paths and running a tool."""

import os
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfrig"
JOBS = len(os.sched_getaffinity(0))


def run(*command, **options):
    """Gives all that the command printed; a failure raises an error that shows it."""
    words = [str(word) for word in command]
    env = {**os.environ, "LC_ALL": "C", **options.pop("env", {})}
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace", env=env, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} exited {done.returncode}:\n{done.stdout}")
    return done.stdout
