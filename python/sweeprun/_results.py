from __future__ import annotations

import html
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Best:
    """A winning configuration. `metrics` are means over `trials`, which are its seeds and folds."""

    experiment: str
    params: dict[str, Any]
    metrics: dict[str, float]
    trials: list[str]
    outputs: list[Path]


class Results:
    """A sweep's results as they were when it was run or loaded. A notebook shows them as the report."""

    def __init__(self, answer: dict[str, Any], draw: Callable[[], str]) -> None:
        self._answer = answer
        self._draw = draw
        self.name: str = answer["name"]
        self.winners: list[Best] = [
            Best(best["experiment"], best["params"], best["metrics"], best["trials"], [*map(Path, best["outputs"])])
            for best in answer["winners"]
        ]
        """Each experiment's best configuration or, with several objectives, its Pareto front."""

    @property
    def best(self) -> Best:
        """The best configuration. Raises a LookupError where no single one is."""
        leader: int | str = self._answer["leader"]
        if isinstance(leader, str):
            raise LookupError(leader)
        return self.winners[leader]

    @cached_property
    def trials(self) -> pandas.DataFrame:
        """A row for each trial, with its state, parameters and metrics."""
        return self._frame("trials")

    @cached_property
    def curves(self) -> pandas.DataFrame:
        """A row for each step of each trial."""
        return self._frame("curves")

    @cached_property
    def report(self) -> str:
        """The page that `sweep report` writes, as HTML."""
        return self._draw()

    def _frame(self, table: str) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self._answer[table]["rows"], columns=self._answer[table]["columns"])

    def __repr__(self) -> str:
        return f"<Results of {self.name}: {len(self._answer['trials']['rows'])} trials>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'
