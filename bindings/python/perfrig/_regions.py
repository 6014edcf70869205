"""Marks a block of code for `perfrig run` to count."""

from __future__ import annotations

from contextlib import ContextDecorator

from ._native import encode, region_library


class Region(ContextDecorator):
    """It may be entered again, and by several threads at once."""

    def __init__(self, name: str) -> None:
        library = region_library()
        self._name = encode(name)
        self._begin, self._end = library.perfrig_region_begin, library.perfrig_region_end

    def __enter__(self) -> None:
        self._begin(self._name)

    def __exit__(self, *exception: object) -> None:
        self._end(self._name)


def region(name: str) -> Region:
    """For a `with` block, or as a decorator. Outside `perfrig run` it does nothing."""
    return Region(name)
