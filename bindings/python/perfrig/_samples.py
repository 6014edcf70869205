"""A recording's samples as columns."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ._native import PathLike, check, encode, ffi, library, text
from ._optional import require

_LABEL = 2
_LAYOUTS: dict[int, tuple[Literal["Q", "i"], int]] = {0: ("Q", 8), 1: ("i", 4), _LABEL: ("i", 4)}


class _Column(NamedTuple):
    values: memoryview
    is_missing: memoryview | None
    labels: list[str] | None


def _view(pointer: Any, size: int, owner: Any) -> memoryview:
    """Of the library's memory, which lasts as long as any view or array of it."""
    kept = ffi.gc(ffi.cast("char *", pointer), lambda _: owner)
    return memoryview(ffi.buffer(kept, size))


def _column(raw: Any, rows: int, owner: Any) -> _Column:
    code, width = _LAYOUTS[raw.type]
    # Labels that differ only in bytes which are not UTF-8 must stay different.
    labels = [str(ffi.string(raw.labels[i]), "utf-8", "backslashreplace")
              for i in range(raw.label_count)]
    return _Column(
        _view(raw.values, rows * width, owner).cast(code).toreadonly(),
        _view(raw.is_missing, rows, owner).toreadonly() if raw.is_missing else None,
        labels if raw.type == _LABEL else None,
    )


class Samples(Mapping[str, Sequence[Any]]):
    """Columns by name, in time order, with None for what a sample lacks.

    `count` is the number of samples, and `lost` that of the records which the kernel dropped.
    """

    def __init__(self, path: PathLike, symfs: PathLike | None = None) -> None:
        lib, handle = library(), ffi.new("struct perfrig_columns **")
        check(lib.perfrig_columns_load(encode(path), encode(symfs), handle))
        table = ffi.gc(handle[0], lib.perfrig_columns_free)
        self.count: int = table.row_count
        self.lost: int = table.totals.lost
        self.throttled: int = table.totals.throttled
        self.warnings = [text(table.warnings[i]) for i in range(table.warning_count)]
        listed = (table.columns[i] for i in range(table.column_count))
        self._columns = {text(raw.name): _column(raw, self.count, table)
                         for raw in listed if raw.type in _LAYOUTS}

    def __getitem__(self, name: str) -> Sequence[Any]:
        values, is_missing, labels = self._columns[name]
        if labels is not None:
            return list(map([*labels, None].__getitem__, values))
        if is_missing is not None:
            return [None if missing else value for value, missing in zip(values, is_missing)]
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Samples: {self.count} of {', '.join(self)}; {self.lost} lost>"

    def to_numpy(self) -> dict[str, Any]:
        """Arrays by name. Numbers are not copied, and are masked where some are missing."""
        numpy, arrays = require("numpy"), {}
        for name, (values, is_missing, labels) in self._columns.items():
            array = numpy.asarray(values)
            if labels is not None:
                array = numpy.array([*labels, None], dtype=object)[array]
            elif is_missing is not None:
                array = numpy.ma.masked_array(array, numpy.frombuffer(is_missing, bool))
            arrays[name] = array
        return arrays

    def to_pandas(self) -> Any:
        """A DataFrame. Texts are categories, and numbers with gaps are nullable integers."""
        pandas, numpy, arrays = require("pandas"), require("numpy"), {}
        for name, (values, is_missing, labels) in self._columns.items():
            array = numpy.asarray(values)
            if labels is not None:
                array = pandas.Categorical.from_codes(array, labels)
            elif is_missing is not None:
                array = pandas.arrays.IntegerArray(array, numpy.frombuffer(is_missing, bool))
            arrays[name] = array
        return pandas.DataFrame(arrays, copy=True)


def samples(path: PathLike, *, symfs: PathLike | None = None) -> Samples:
    """Reads a perf.data file. `symfs` is a folder with the recorded machine's binaries."""
    found = Samples(path, symfs)
    if found.lost:
        warnings.warn(f"{path}: the kernel dropped {found.lost} records", RuntimeWarning, 2)
    return found
