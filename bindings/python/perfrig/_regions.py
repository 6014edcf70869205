"""Marks a block of code for `perfrig run` to count."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any, TypeVar

from ._errors import BadInput
from ._native import encode, region_library

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DEFERRING: dict[str, Callable[[Any], bool]] = {
    "an async function": inspect.iscoroutinefunction,
    "an async generator": inspect.isasyncgenfunction,
    "a generator": inspect.isgeneratorfunction,
}


class Region(ContextDecorator):
    """It may be entered again, and by several threads at once."""

    def __init__(self, name: str) -> None:
        library = region_library()
        self._name = encode(name)
        self._begin, self._end = library.perfrig_region_begin, library.perfrig_region_end

    def __call__(self, function: _Function) -> _Function:
        # Timing each resumption instead would give calls and times that are not the function's.
        for kind, is_kind in _DEFERRING.items():
            if is_kind(function) or is_kind(getattr(type(function), "__call__", None)):
                raise BadInput(
                    f"a region cannot mark {kind}, whose body runs only after the call",
                    getattr(function, "__qualname__", repr(function)),
                    "put `with perfrig.region(...)` around a part with no await or yield, or "
                    "around the code that runs it to its end")
        return super().__call__(function)

    def __enter__(self) -> None:
        self._begin(self._name)

    def __exit__(self, *exception: object) -> None:
        self._end(self._name)


def region(name: str) -> Region:
    """For a `with` block, or as a decorator. Outside `perfrig run` it does nothing."""
    return Region(name)
