"""One exception for each of perfrig's exit statuses."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Results


class Error(Exception):
    """`place` and `remedy` may be "". `results` holds what a run measured before it failed."""

    status = 5

    def __init__(self, cause: str, place: str = "", remedy: str = "") -> None:
        super().__init__(cause, place, remedy)
        self.cause, self.place, self.remedy = cause, place, remedy
        self.results: Results | None = None

    def __str__(self) -> str:
        text = f"{self.place}: {self.cause}" if self.place else self.cause
        return f"{text}; {self.remedy}" if self.remedy else text


class CheckFailed(Error):
    """A check of the job failed."""

    status = 1


class BadInput(Error):
    """An argument, job file or input file is wrong."""

    status = 2


class Unavailable(Error):
    """It cannot be measured here."""

    status = 3


class WorkloadFailed(Error):
    """A workload or helper failed."""

    status = 4


class SystemFailure(Error):
    """Output could not be written, or perfrig itself failed."""

    status = 5


BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}
