"""Counts a block of code on the calling thread."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import BadInput
from ._native import check, encode, ffi, library, text, words
from ._settings import Names, Settings, as_texts, joined, naming_arguments

_STATUSES = dict(enumerate(
    ["counted", "scaled", "simulated", "not_counted", "unsupported", "implausible"]))
_INTEGER, _GAUGE, _MACHINE_WIDE = 1, 2, 4


class ScaledWarning(RuntimeWarning):
    """A number that was looked up is an estimate, since its counter was multiplexed."""


class CountWarning(RuntimeWarning):
    """What the command would warn of, such as a modifier that an event ignores."""


@dataclass(frozen=True)
class Metric:
    """As in a results file. `value` is None where there is a `reason`."""

    name: str
    scope: str
    value: float | None
    unit: str
    status: str
    reason: str | None


@dataclass(frozen=True)
class Count(Metric):
    """`event` is what was measured, with :u where perfrig had to add it."""

    event: str
    enabled_ns: int
    running_ns: int
    gauge: bool
    machine_wide: bool


def _count(raw: Any) -> Count:
    return Count(
        text(raw.name), text(raw.scope),
        None if raw.reason else raw.integer if raw.flags & _INTEGER else raw.value,
        text(raw.unit), _STATUSES.get(raw.status, "unknown"), text(raw.reason) or None,
        text(raw.event), raw.enabled_ns, raw.running_ns,
        bool(raw.flags & _GAUGE), bool(raw.flags & _MACHINE_WIDE),
    )


def metric_status(status: str, has_value: bool) -> str:
    """A metric's own status is that of its operands, which may all have been counted."""
    implies_value = status in ("counted", "scaled", "simulated")
    return "not_counted" if implies_value and not has_value else status


def _metric(raw: Any) -> Metric:
    status = metric_status(_STATUSES.get(raw.status, "unknown"), not raw.reason)
    return Metric(text(raw.name), text(raw.scope), None if raw.reason else raw.value,
                  text(raw.unit), status, text(raw.reason) or None)


class Counts(Mapping[str, "float | None"]):
    """The totals of a `with` block by name: so far while it runs, and final after it."""

    def __init__(self, events: Names | None = None, *, optional: Names = (),
                 metrics: Names | None = None, settings: Settings | None = None) -> None:
        self._events = joined(events)
        self._given = settings
        self._settings = as_texts(settings, metrics=joined(metrics))
        for number, event in enumerate([optional] if isinstance(optional, str) else optional):
            group = f"group.optional-{number}"
            self._settings += [f"{group}.events={event}", f"{group}.required=no"]
        self._handle: Any = None
        self._lock = threading.Lock()
        self._final: list[Metric] | None = None
        self.warnings: list[str] = []

    def __enter__(self) -> Counts:
        if self._handle:
            raise BadInput("these counts are in use", remedy="call count() again for a new block")
        lib, handle = library(), ffi.new("struct perfrig_counters **")
        with naming_arguments(self._given):
            check(lib.perfrig_counters_open_with(
                encode(self._events), words(self._settings), handle))
        self.warnings = []
        self._handle, self._final = ffi.gc(handle[0], lib.perfrig_counters_free), None
        # Binding a function takes page faults, which are not the block's.
        self._stop = lib.perfrig_counters_stop
        try:
            self._warn()
            check(self._stop(self._handle))
            check(lib.perfrig_counters_start(self._handle))
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            try:
                check(self._stop(self._handle))
                self._final = self._read()
                self._warn()
            finally:
                self._close()

    def _warn(self) -> None:
        while new := text(library().perfrig_counters_warning(self._handle, len(self.warnings))):
            self.warnings.append(new)
            warnings.warn(new, CountWarning, stacklevel=3)

    def _close(self) -> None:
        ffi.release(self._handle)
        self._handle = None

    def _read(self) -> list[Metric]:
        lib, size = library(), ffi.new("size_t *")
        counts, metrics = ffi.new("struct perfrig_count ***"), ffi.new("struct perfrig_metric ***")
        check(lib.perfrig_counters_read(self._handle, counts, size))
        found: list[Metric] = [_count(counts[0][i]) for i in range(size[0])]
        check(lib.perfrig_counters_metrics(self._handle, metrics, size))
        return found + [_metric(metrics[0][i]) for i in range(size[0])]

    def read(self) -> list[Metric]:
        """Every count and then every metric, in all scopes, from one reading."""
        with self._lock:
            if self._handle:
                return self._read()
            if self._final is None:
                raise BadInput("nothing has been counted", remedy="use count() in a `with` block")
            return list(self._final)

    def details(self, name: str, scope: str = "total") -> Metric:
        """A Count for an event. Of several with that name, the first with a value."""
        found = [each for each in self.read() if (each.name, each.scope) == (name, scope)]
        if not found:
            raise KeyError(name)
        return min(found, key=lambda each: each.value is None)

    def __getitem__(self, name: str) -> float | None:
        found = self.details(name)
        if found.status == "scaled":
            warnings.warn(f"{name} is an estimate: it was multiplexed", ScaledWarning, stacklevel=2)
        return found.value

    def _names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.read() if each.scope == "total"))

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        shown = [
            f"{each.name}={each.value}" + ("" if each.status == "counted" else f" ({each.status})")
            for each in (self.read() if self._handle or self._final else [])
            if each.scope == "total"
        ]
        return f"<Counts {', '.join(shown) or 'not started'}>"


def count(events: Names | None = None, *, optional: Names = (), metrics: Names | None = None,
          settings: Settings | None = None) -> Counts:
    """Counts events, written as for -e, on this thread for the length of a `with` block.

    One that cannot be counted raises Unavailable, unless it is in `optional`: it then reads None.
    `metrics` are the vendor's, as for -M, and `settings` are as for -s.
    """
    return Counts(events, optional=optional, metrics=metrics, settings=settings)
