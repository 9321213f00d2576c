"""Runs sweeps from Python, and gives their results as data frames."""

from ._api import load, run
from ._errors import ArgumentError, SweepError, TrialError
from ._results import Best, Results

__all__ = ["ArgumentError", "Best", "Results", "SweepError", "TrialError", "load", "run"]
