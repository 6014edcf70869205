"""Turns Python's arguments into the command's -e and -s."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ._errors import Error

Names = str | Sequence[str]
Value = str | bool | int | float | os.PathLike[str]
Settings = Mapping[str, Value | Sequence[Value]]

# The library's places, and the arguments that they were made from.
_ARGUMENTS = {
    r"-e": "events",
    r"--": "command",
    r"-s run\.(metrics|repeat|warmup)": r"\1",
    r"-s run\.tag": "tags",
    r"-s group\.optional-\d+\.\w+": "optional",
    r"-s sink\.python-.*": "",
}


def _own_place(place: str, settings: Settings) -> str:
    if place.startswith("-s ") and place[3:] in settings:
        return f'settings["{place[3:]}"]'
    for pattern, argument in _ARGUMENTS.items():
        if match := re.fullmatch(pattern, place):
            return match.expand(argument)
    return place


@contextmanager
def naming_arguments(settings: Settings | None) -> Iterator[None]:
    """Errors name what the caller wrote, and not the options that it was turned into."""
    try:
        yield
    except Error as error:
        error.place = _own_place(error.place, settings or {})
        error.cause = error.cause.replace("sink 'python-", "sink '")
        error.args = error.cause, error.place, error.remedy
        raise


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
