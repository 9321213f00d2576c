"""Stands in for W&B's agent: gives each run the trial's parameters, keeps it offline, and reads what it logs."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Callable, Mapping
from typing import Any

from .report import METRIC, numbers, report, watch

IS_ONLINE = os.environ.get("SWEEP_WANDB_MODE") in ("online", "run", "shared")

# Each takes the aggregate so far, the new value and the count of values with it.
AGGREGATES: dict[str, Callable[[float, float, int], float]] = {
    "min": lambda old, new, _count: min(old, new),
    "max": lambda old, new, _count: max(old, new),
    "mean": lambda old, new, count: old + (new - old) / count,
    "first": lambda old, _new, _count: old,
    "last": lambda _old, new, _count: new,
}


def _defined(definitions: dict[str, Any], name: str) -> Any:
    """What `define_metric` said of a name: itself, or else the longest pattern. Only a final `*` is a wildcard."""
    if name in definitions:
        return definitions[name]
    patterns = [pattern for pattern in definitions if pattern.endswith("*") and name.startswith(pattern[:-1])]
    return definitions[max(patterns, key=len)] if patterns else None


class History:
    """Turns a process's calls of `log` and `define_metric` into reports."""

    def __init__(self) -> None:
        self.axes: dict[str, str] = {}
        self.summaries: dict[str, list[str]] = {}
        # The name, and the latest value, of the x axis of the sweep's metric, which then numbers the steps.
        self.axis: str | None = None
        self.position: float | None = None
        self.scored_at = -math.inf
        self.aggregates: dict[str, tuple[float, int]] = {}

    def define_metric(
        self,
        name: str,
        step_metric: Any = None,
        step_sync: Any = None,
        hidden: Any = None,
        summary: str | None = None,
        *_: Any,
        **__: Any,
    ) -> None:
        if step_metric:
            self.axes[name] = getattr(step_metric, "name", step_metric)
            self.axis = _defined(self.axes, METRIC) or _defined(self.axes, METRIC.rpartition(".")[0])
        if summary:
            self.summaries[name] = [kind for kind in summary.lower().replace(" ", "").split(",") if kind in AGGREGATES]

    def log(self, data: Mapping[str, Any], step: Any = None, commit: bool | None = None, *_: Any, **__: Any) -> None:
        metrics = numbers(data)
        summary = self.summarize(metrics) if self.summaries else {}
        if METRIC in summary:
            metrics.setdefault(METRIC, summary[METRIC])
        commit = step is None if commit is None else bool(commit)
        at = self.step_on_axis(self.axis, metrics) if self.axis else None
        report("wandb", step if at is None else at, commit, metrics, summary)

    def step_on_axis(self, axis: str, metrics: dict[str, float]) -> float | None:
        self.position = metrics.get(axis, self.position)
        if METRIC not in metrics:
            return self.position or 0
        if self.position is None:
            return None
        # A second value at one position would replace the first, which may be the best.
        self.scored_at = self.position if self.position > self.scored_at else self.scored_at + 1
        return self.scored_at

    def summarize(self, metrics: dict[str, float]) -> dict[str, float]:
        summary = {}
        for name, value in metrics.items():
            kinds = _defined(self.summaries, name) or []
            for kind in kinds if math.isfinite(value) else []:
                key = f"{name}.{kind}"
                old, count = self.aggregates.get(key, (value, 0))
                summary[key] = AGGREGATES[kind](old, value, count + 1)
                self.aggregates[key] = (summary[key], count + 1)
                if len(kinds) == 1:
                    summary[name] = summary[key]
        return summary


def _update_summary(summary: Any, d: Mapping[str, Any] | None = None, **more: Any) -> None:
    prefix = ""
    while "_parent_key" in vars(summary):
        prefix = f"{summary._parent_key}.{prefix}"
        summary = summary._parent
    report("wandb", summary=numbers({**dict(d or {}), **more}, prefix))


def _watch_disabled_run(wandb: Any, run: Any, history: History) -> None:
    """Such a run has functions of its own that do nothing, and a plain dictionary for a summary."""
    for name in ("log", "define_metric"):
        watch(run, name, getattr(history, name))
        setattr(wandb, name, getattr(run, name))
    summary = type(run.summary)
    if summary is not dict and not hasattr(summary.update, "__wrapped__"):
        watch(summary, "update", lambda _summary, *args, **more: report("wandb", summary=numbers(dict(*args, **more))))
        for name in ("__setitem__", "__setattr__"):
            watch(summary, name, lambda _summary, key, value: report("wandb", summary=numbers({key: value})))


def _give_parameters(config: Any) -> None:
    path = os.environ.get("SWEEP_PARAMETERS")
    if not path:
        return
    with open(path, encoding="utf-8") as file:
        parameters = {name: entry["value"] for name, entry in json.load(file).items()}
    # Locked values hold against the program's later updates, as they do in a sweep of W&B's own.
    lock = getattr(config, "merge_locked", None) or config.update_locked
    lock(parameters, user="sweep", _allow_val_change=True)


def _is_disabled(options: dict[str, Any]) -> bool:
    settings = options.get("settings")
    chosen = settings.get("mode") if isinstance(settings, dict) else getattr(settings, "mode", None)
    return "disabled" in (options.get("mode") or os.environ.get("WANDB_MODE"), chosen)


def _agent(sweep_id: str = "", function: Callable[[], object] | None = None, *_: Any, **__: Any) -> None:
    if function is None:
        raise RuntimeError("this program starts a W&B agent. Name the training script itself in the sweep file.")
    function()


def patch(wandb: Any) -> None:
    history = History()
    run_class = wandb.sdk.wandb_run.Run
    watch(run_class, "log", lambda _run, *args, **kwargs: history.log(*args, **kwargs))
    watch(run_class, "define_metric", lambda _run, *args, **kwargs: history.define_metric(*args, **kwargs))
    watch(wandb.sdk.wandb_summary.SummaryDict, "update", _update_summary)
    original_init = wandb.init

    @functools.wraps(original_init)
    def init(*args: Any, **options: Any) -> Any:
        if not IS_ONLINE and not _is_disabled(options):
            options["mode"] = "offline"
        run = original_init(*args, **options)
        _give_parameters(run.config)
        report("wandb")  # Shows the worker that the hook is in place.
        if run.disabled:
            _watch_disabled_run(wandb, run, history)
        return run

    wandb.init = init
    # A program that starts its own sweep would run all of it in each trial.
    wandb.sweep = lambda *_, **__: "sweep"
    wandb.agent = _agent
    if not IS_ONLINE:
        wandb.login = lambda *_, **__: True
        # An offline run has no name, and many programs make a path of it.
        os.environ.setdefault("WANDB_NAME", os.environ.get("SWEEP_TRIAL", "trial"))
    # That is for processes without this hook. Some versions fail on it in a disabled run.
    os.environ.pop("WANDB_SWEEP_PARAM_PATH", None)
