from __future__ import annotations

from ._results import Results


class SweepError(Exception):
    """The sweep could not be run or read."""


class ArgumentError(SweepError, ValueError):
    """A mistake in the argument `keyword`. Nothing has been trained."""

    def __init__(self, keyword: str, reason: str) -> None:
        super().__init__(f"{keyword}: {reason}")
        self.keyword = keyword


class TrialError(SweepError):
    """Some trials failed. `traceback` is that of the commonest error, and `results` has all the trials."""

    def __init__(self, message: str, traceback: str, results: Results) -> None:
        super().__init__(message)
        self.traceback = traceback
        self.results = results
