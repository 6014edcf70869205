"""A results document, as rows and as a report."""

from __future__ import annotations

import html
import json
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ._counters import metric_status
from ._errors import BadInput, Error
from ._native import PathLike, encode, ffi, library, take_error, text, words
from ._optional import require
from ._settings import Settings, as_texts, naming_arguments, sink_into

Row = dict[str, Any]
Table = Literal["runs", "intervals", "summary"]

_RUN = ("workload", "label", "repeat", "hostname", "rank", "failed")
_MEASURE = ("name", "scope", "value", "unit", "status", "reason", "event", "group")
_FIGURES = ("median", "ci_low", "ci_high", "mean", "stddev", "min", "max", "ratio", "ratio_low",
            "ratio_high")
_COLUMNS = {
    "runs": (*_RUN, *_MEASURE),
    "intervals": (*_RUN, "time_ns", "measured_ns", *_MEASURE),
    "summary": ("workload", "label", "name", "scope", "unit", "status", "reason", "n", *_FIGURES,
                "baseline"),
}
# As the summary names them: the run's field, and the unit.
_RUN_MEASURES = {
    "wall_time": ("wall_ns", "ns"),
    "user_time": ("user_ns", "ns"),
    "system_time": ("system_ns", "ns"),
    "max_rss": ("max_rss_bytes", "bytes"),
}


class Report(NamedTuple):
    text: str
    warnings: list[str]
    error: Error | None


def report(path: PathLike, kind: str, settings: Settings | None) -> Report:
    """What a sink of that kind makes of a file. A damaged recording gives a text and an error."""
    with tempfile.TemporaryDirectory(prefix="perfrig-") as folder:
        output, loaded = Path(folder, "output"), ffi.new("struct perfrig_results **")
        error = take_error(library().perfrig_results_load(
            encode(path), words([*as_texts(settings), *sink_into(kind, output)]), loaded))
        count = 0 if error else loaded[0].warning_count
        told = [text(loaded[0].warnings[i]) for i in range(count)]
        library().perfrig_results_free(loaded[0])
        return Report(output.read_text("utf-8", "replace") if output.exists() else "", told, error)


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class Recording(NamedTuple):
    """Where results came from, if that holds the samples which they only count."""

    path: Path
    version: tuple[int, ...]
    settings: Settings

    @staticmethod
    def find(given: PathLike, settings: Settings | None) -> Recording | None:
        path = Path(os.fsdecode(given)).absolute()
        if path.is_file():
            with path.open("rb") as file:
                if file.read(8) not in (b"PERFILE2", b"2ELIFREP"):
                    return None
        elif not path.is_dir():
            return None
        return Recording(path, _version(path), {
            key: value for key, value in (settings or {}).items()
            if not key.lower().startswith("sink.")})

    def is_unchanged(self) -> bool:
        return self.path.exists() and _version(self.path) == self.version


def _number(value: Any) -> Any:
    """The file has the largest integers as strings."""
    return int(value) if isinstance(value, str) else value


def _measured(span: Row) -> Iterator[Row]:
    for item in span["counts"] + span["metrics"]:
        status = metric_status(item.get("status", "counted"), item["value"] is not None)
        yield {**item, "value": _number(item["value"]), "status": status}


def _own(name: str, scope: str, value: Any, unit: str, reason: str | None = None) -> Row:
    return {"name": name, "scope": scope, "value": value, "unit": unit, "reason": reason,
            "status": metric_status("counted", value is not None)}


def _run_measures(run: Row) -> Iterator[Row]:
    for name, (field, unit) in _RUN_MEASURES.items():
        value, reason = _number(run.get(field)), run.get(f"{name}_reason")
        if value is not None or reason:
            yield _own(name, "total", value, unit, reason)
    yield from _measured(run)
    taken = {(item["name"], item["scope"]) for item in run["counts"] + run["metrics"]}
    for region in run.get("regions", ()):
        scope = f"region:{region['name']}"
        rows = [_own("calls", scope, _number(region["calls"]), ""),
                _own("wall_time", scope, _number(region["wall_ns"]), "ns")]
        for field, value in (region.get("latency") or {}).items():
            rows.append(_own(f"latency_{field.removesuffix('_ns')}", scope, _number(value), "ns"))
        yield from (row for row in rows if (row["name"], scope) not in taken)


def _items(workload: Row, table: Table) -> Iterator[Row]:
    if table == "summary":
        yield from workload["summary"]
        return
    for run in workload["runs"]:
        head = {"repeat": run["repeat"], "hostname": run["hostname"], "rank": run.get("rank"),
                "failed": run.get("failed", False)}
        if table == "runs":
            yield from ({**item, **head} for item in _run_measures(run))
            continue
        for interval in run.get("intervals", ()):
            times = {key: _number(interval[key]) for key in ("time_ns", "measured_ns")}
            yield from ({**item, **head, **times} for item in _measured(interval))


class Results:
    """What a job found. `document` is the results file, as the json module reads it."""

    def __init__(self, text: str, recording: Recording | None = None) -> None:
        self._text, self._recording = text, recording
        self.document: dict[str, Any] = json.loads(text)
        self.complete: bool = self.document["complete"]
        self.tags: dict[str, str] = self.document.get("tags") or {}
        self.warnings: list[str] = self.document["warnings"]
        self.checks: list[Row] = self.document["checks"]

    def _extra_columns(self, table: Table) -> dict[str, tuple[str, str]]:
        if table not in _COLUMNS:
            raise BadInput(f"there is no table {table!r}", remedy=f"use {', '.join(_COLUMNS)}")
        params = [key for workload in self.document["workloads"] for key in workload["params"]]
        columns: dict[str, tuple[str, str]] = {}
        for kind, keys in (("param", list(dict.fromkeys(params))), ("tag", list(self.tags))):
            for key in keys:
                name = key
                while name in _COLUMNS[table] or name in columns:
                    name = f"{kind}.{name}"
                columns[name] = kind, key
        return columns

    def rows(self, table: Table = "runs") -> list[Row]:
        """One dict for each value, with the parameters and tags. What is missing is None."""
        extra, rows = self._extra_columns(table), []
        for workload in self.document["workloads"]:
            sources = {"param": workload["params"], "tag": self.tags}
            own = {"workload": workload["name"], "label": workload["label"]}
            own |= {name: sources[kind].get(key) for name, (kind, key) in extra.items()}
            rows += [{key: item.get(key) for key in _COLUMNS[table]} | own
                     for item in _items(workload, table)]
        return rows

    def to_pandas(self, table: Table = "runs") -> Any:
        """The rows as a DataFrame. A missing value is NaN."""
        rows, columns = self.rows(table), [*_COLUMNS[table], *self._extra_columns(table)]
        types = {key: "float64" for key in ("value", *_FIGURES)} | {"rank": "Int64"}
        frame = require("pandas").DataFrame(rows, columns=columns)
        return frame.astype({key: kind for key, kind in types.items() if key in _COLUMNS[table]})

    def save(self, path: PathLike) -> None:
        """Writes the results file."""
        Path(path).write_text(self._text, "utf-8")

    def render(self, sink: str = "table") -> str:
        """What a sink that writes text makes of them, such as "csv" or "markdown"."""
        if self._recording and self._recording.is_unchanged():
            return self._render(self._recording.path, sink, self._recording.settings)
        if self._recording:
            warnings.warn(f"{self._recording.path} has changed or gone since it was loaded, so "
                          "its samples are left out", RuntimeWarning, stacklevel=2)
        return self._render(None, sink, None)

    def _render(self, path: Path | None, sink: str, settings: Settings | None) -> str:
        with tempfile.NamedTemporaryFile(prefix="perfrig-", suffix=".json") as file:
            if not path:
                self.save(file.name)
            made = report(path or file.name, sink, settings)
        # The damage of a recording was raised when it was loaded.
        if made.error and (self.complete or not made.text):
            with naming_arguments(settings):
                raise made.error
        for warning in made.warnings:
            if warning not in self.warnings:
                warnings.warn(warning, RuntimeWarning, stacklevel=3)
        return made.text

    def __str__(self) -> str:
        return self._render(None, "table", None)

    def __repr__(self) -> str:
        labels = [workload["label"] for workload in self.document["workloads"]]
        return f"<Results of {labels}{'' if self.complete else ', incomplete'}>"

    def _repr_html_(self) -> str:
        """In a frame, so that the report's styles and scripts leave the notebook alone."""
        return ('<iframe title="perfrig report" sandbox="allow-scripts" '
                'style="width: 100%; height: 40em; border: 0" '
                f'srcdoc="{html.escape(self.render("html"))}"></iframe>')
