"""Turns Python's arguments into the command's -e and -s."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

Names = str | Sequence[str]
Value = str | bool | int | float | os.PathLike[str]
Settings = Mapping[str, Value | Sequence[Value]]


def joined(names: Names | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(names)


def literal(text: str) -> str:
    """So that a job expands no variable in it."""
    return text.replace("$", "$$")


def as_texts(settings: Settings | None, **run_keys: Value | None) -> list[str]:
    """A list is several settings of one key. Keys of [run] that are None are left out."""
    given = {f"run.{key}": value for key, value in run_keys.items() if value is not None}
    texts = []
    for key, values in [*(settings or {}).items(), *given.items()]:
        for value in [values] if isinstance(values, (str, int, float, os.PathLike)) else values:
            texts.append(f"{key}={('no', 'yes')[value] if isinstance(value, bool) else value}")
    return texts


def sink_into(kind: str, path: Path) -> list[str]:
    """A sink beside those of the job."""
    pattern = literal(str(path)).replace("%", "%%")
    return [f"sink.python-{kind}.type={kind}", f"sink.python-{kind}.path={pattern}"]
