"""The fixture `perfrig_count`. pytest finds it wherever this package is installed."""

from __future__ import annotations

import pytest

from . import Counts, Unavailable


class _CountsOrSkip(Counts):
    def __enter__(self) -> Counts:
        __tracebackhide__ = True
        try:
            return super().__enter__()
        except Unavailable as error:
            pytest.skip(f"perfrig: {error}")

    def __getitem__(self, name: str) -> float:
        __tracebackhide__ = True
        found = self.details(name)
        if found.value is None or found.status == "scaled":
            pytest.skip(f"perfrig: {name}: {found.reason or 'it was multiplexed'}")
        return found.value


@pytest.fixture
def perfrig_count() -> type[Counts]:
    """As perfrig.count, but the test is skipped where a count is absent or only an estimate."""
    return _CountsOrSkip
