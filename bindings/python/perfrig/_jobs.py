"""Runs jobs, and loads what they wrote."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from ._errors import BY_STATUS, BadInput, CheckFailed, Error, SystemFailure, WorkloadFailed
from ._native import PathLike, encode, job_host
from ._results import Recording, Results, report
from ._settings import Names, Settings, as_texts, joined, literal, naming_arguments, sink_into


def _run_in_host(arguments: list[PathLike], error_file: Path) -> Error | None:
    """Not in this process: a workload forked from it would be charged with its memory."""
    words = [encode(word) for word in (job_host(), error_file, *arguments)]
    host = subprocess.Popen(words, close_fds=False)
    try:
        status = host.wait()
    except BaseException:
        host.terminate()
        host.wait()
        raise
    if error_file.exists():
        kind, *texts, _ = error_file.read_bytes().decode("utf-8", "replace").split("\0")
        return BY_STATUS.get(int(kind), Error)(*texts)
    return SystemFailure(f"the job's process ended with status {status}") if status else None


def run(command: Sequence[PathLike] | None = None, *, job: PathLike | None = None,
        events: Names | None = None, metrics: Names | None = None,
        repeat: int | Literal["auto"] | None = None, warmup: int | None = None,
        tags: Mapping[str, object] | None = None, settings: Settings | None = None,
        check: bool = True) -> Results:
    """Does what `perfrig run JOB -e EVENTS -M METRICS -s SETTING... -- COMMAND...` does.

    A failed check or workload raises an error that has the results, unless `check` is false.
    """
    if isinstance(command, (str, bytes)):
        raise BadInput("the command is one string", remedy='give its words: ["ls", "-l"]')
    if not command and job is None and not settings:
        raise BadInput("there is nothing to run", remedy="give a command or a job")
    texts = as_texts(settings, metrics=joined(metrics), repeat=repeat, warmup=warmup)
    texts += [f"run.tag={key}={literal(str(value))}" for key, value in (tags or {}).items()]
    with tempfile.TemporaryDirectory(prefix="perfrig-") as folder:
        texts += sink_into("json", Path(folder, "results.json"))
        error = _run_in_host([job or "", joined(events) or "", *texts, "--", *(command or ())],
                             Path(folder, "error"))
        # In a parallel job, the file's name has the rank too.
        written = next(Path(folder).glob("results*"), None)
        results = Results(written.read_text("utf-8")) if written else None
    if results and (not error or not check and isinstance(error, (CheckFailed, WorkloadFailed))):
        return results
    error = error or SystemFailure("the job wrote no results")
    error.results = results
    with naming_arguments(settings):
        raise error


def load(path: PathLike, *, settings: Settings | None = None) -> Results:
    """Reads a results file or a recording, as `perfrig report PATH -s SETTING...` does.

    The error of a damaged recording has the results of what is whole.
    """
    text, _, error = report(path, "json", settings)
    results = Results(text, Recording.find(path, settings)) if text else None
    if results and not error:
        return results
    error = error or SystemFailure("the report wrote no results")
    error.results = results
    with naming_arguments(settings):
        raise error
