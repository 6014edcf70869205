"""Runs jobs, and loads what they wrote."""

from __future__ import annotations

import contextlib
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._errors import BadInput, CheckFailed, Error, SystemFailure, WorkloadFailed
from ._native import PathLike, encode, ffi, library, take_error, words
from ._results import Results, report
from ._settings import Names, Settings, as_texts, joined, literal, sink_into

_SIGNAL_CHECK_SECONDS = 0.1


@contextlib.contextmanager
def _usual_signals_for_workloads() -> Iterator[None]:
    """Python ignores two signals. A workload would inherit that, but not a handler."""
    ignored = [
        number for number in (signal.SIGPIPE, signal.SIGXFSZ)
        if signal.getsignal(number) == signal.SIG_IGN
        and threading.current_thread() is threading.main_thread()
    ]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    try:
        yield
    finally:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)


def _run_to_end(job: Any) -> Error | None:
    """On another thread, since Python raises KeyboardInterrupt only between its own steps."""
    lib = library()
    with _usual_signals_for_workloads(), ThreadPoolExecutor(1, "perfrig") as pool:
        try:
            # The thread holds on to the job, so no interruption can free it too soon.
            running = pool.submit(lambda: take_error(lib.perfrig_job_run(job)))
            # With a timeout, because another thread may be the one that the signal wakes.
            while not wait([running], _SIGNAL_CHECK_SECONDS).done:
                pass
        except BaseException:
            lib.perfrig_job_stop(job)
            raise
    return running.result()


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
    lib, handle = library(), ffi.new("struct perfrig_job **")
    with tempfile.TemporaryDirectory(prefix="perfrig-") as folder:
        texts += sink_into("json", Path(folder, "results.json"))
        _native.check(lib.perfrig_job_load_with_events(
            encode(job), encode(joined(events)), words(texts), words(command or ()), handle))
        loaded = ffi.gc(handle[0], lib.perfrig_job_free)
        error = _run_to_end(loaded)
        ffi.release(loaded)
        # In a parallel job, the file's name has the rank too.
        written = next(Path(folder).glob("results*"), None)
        results = Results(written.read_text("utf-8")) if written else None
    if results and (not error or not check and isinstance(error, (CheckFailed, WorkloadFailed))):
        return results
    error = error or SystemFailure("the job wrote no results")
    error.results = results
    raise error


def load(path: PathLike, *, settings: Settings | None = None) -> Results:
    """Reads a results file or a recording, as `perfrig report PATH -s SETTING...` does."""
    return Results(report(path, "json", as_texts(settings)))
