"""Stands in for W&B's agent: gives each run the trial's parameters, keeps it offline, and reads what it logs."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import wandb_config
from .notes import crashed
from .report import METRIC, note, numbers, report, watch

IS_ONLINE = os.environ.get("SWEEP_WANDB_MODE") in ("online", "run", "shared")

# Each takes the aggregate so far, the new value and the count of values with it.
AGGREGATES: dict[str, Callable[[float, float, int], float]] = {
    "min": lambda old, new, _count: min(old, new),
    "max": lambda old, new, _count: max(old, new),
    "mean": lambda old, new, count: old + (new - old) / count,
    "last": lambda _old, new, _count: new,
}
_AGGREGATED, _, _KIND = METRIC.rpartition(".")


def _defined(definitions: dict[str, Any], name: str) -> Any:
    """What `define_metric` said of a name: itself, or else the longest pattern. Only a final `*` is a wildcard."""
    if name in definitions:
        return definitions[name]
    patterns = [pattern for pattern in definitions if pattern.endswith("*") and name.startswith(pattern[:-1])]
    return definitions[max(patterns, key=len)] if patterns else None


class History:
    """Turns one run's calls of `log` and `define_metric` into reports."""

    def __init__(self, run: str = "", is_part: bool = False) -> None:
        self.report = functools.partial(report, "wandb", run=run, is_part=is_part)
        self.axes: dict[str, str] = {}
        # The name, and the latest value, of the x axis of the sweep's metric, which then numbers the steps.
        self.axis: str | None = None
        self.position: float | None = None
        self.scored_at = -math.inf
        # So far, where the sweep's metric is an aggregate such as `acc.max`.
        self.aggregate = 0.0
        self.count = 0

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
            note("aggregates", {"name": name, "kinds": summary.lower().replace(" ", "").split(",")})

    def log(self, data: Mapping[str, Any], step: Any = None, commit: bool | None = None, *_: Any, **__: Any) -> None:
        metrics = numbers(data)
        if _KIND in AGGREGATES and METRIC not in metrics and math.isfinite(metrics.get(_AGGREGATED, math.nan)):
            value, self.count = metrics[_AGGREGATED], self.count + 1
            self.aggregate = AGGREGATES[_KIND](self.aggregate, value, self.count) if self.count > 1 else value
            metrics[METRIC] = self.aggregate
        commit = step is None if commit is None else bool(commit)
        at = self.step_on_axis(self.axis, metrics) if self.axis else None
        self.report(step if at is None else at, commit, metrics)

    def step_on_axis(self, axis: str, metrics: dict[str, float]) -> float | None:
        self.position = metrics.get(axis, self.position)
        if METRIC not in metrics:
            return self.position or 0
        if self.position is None:
            return None
        # A second value at one position would replace the first, which may be the best.
        self.scored_at = self.position if self.position > self.scored_at else self.scored_at + 1
        return self.scored_at

    def update_summary(self, values: Mapping[str, Any], prefix: str = "") -> None:
        self.report(summary=numbers(values, prefix))


class Runs:
    """A process's runs. One that has a group or a type may be a part of the trial's own, such as a fold."""

    def __init__(self) -> None:
        self.histories: dict[str, History] = {}
        self.latest = History()

    def begin(self, run: Any, options: dict[str, Any]) -> None:
        is_part = bool(options.get("group") or options.get("job_type"))
        self.latest = self.histories.setdefault(run.id, History(run.id, is_part))
        self.latest.report()  # Shows the worker that the hook is in place.

    def of(self, run: Any) -> History:
        return self.histories.get(run.id) or self.histories.setdefault(run.id, History(run.id))

    def update_summary(self, summary: Any, d: Mapping[str, Any] | None = None, **more: Any) -> None:
        prefix = ""
        while "_parent_key" in vars(summary):
            prefix = f"{summary._parent_key}.{prefix}"
            summary = summary._parent
        run = getattr(vars(summary).get("_get_current_summary_callback"), "__self__", None)
        (self.of(run) if run else self.latest).update_summary({**dict(d or {}), **more}, prefix)


def _watch_disabled_run(wandb: Any, run: Any, runs: Runs) -> None:
    """Such a run has functions of its own that do nothing, and a plain dictionary for a summary."""
    for name in ("log", "define_metric"):
        watch(run, name, getattr(runs.latest, name))
        setattr(wandb, name, getattr(run, name))
    summary = type(run.summary)
    if summary is not dict and not hasattr(summary.update, "__wrapped__"):
        watch(summary, "update", lambda _summary, *args, **more: runs.latest.update_summary(dict(*args, **more)))
        for name in ("__setitem__", "__setattr__"):
            watch(summary, name, lambda _summary, key, value: runs.latest.update_summary({key: value}))


def _is_disabled(options: dict[str, Any]) -> bool:
    settings = options.get("settings")
    chosen = settings.get("mode") if isinstance(settings, dict) else getattr(settings, "mode", None)
    return "disabled" in (options.get("mode") or os.environ.get("WANDB_MODE"), chosen)


def _finish(_run: object, exit_code: int | None = None, *_: Any, **__: Any) -> None:
    # A `with` block may give 1 for any way out, `sys.exit(0)` included.
    if exit_code and not isinstance(sys.exc_info()[1], SystemExit):
        crashed(int(exit_code))


def _agent(sweep_id: str = "", function: Callable[[], object] | None = None, *_: Any, **__: Any) -> None:
    if function is None:
        raise RuntimeError("this program starts a W&B agent. Name the training script itself in the sweep file.")
    function()


def patch(wandb: Any) -> None:
    runs = Runs()
    run_class = wandb.sdk.wandb_run.Run
    watch(run_class, "log", lambda run, *args, **kwargs: runs.of(run).log(*args, **kwargs))
    watch(run_class, "define_metric", lambda run, *args, **kwargs: runs.of(run).define_metric(*args, **kwargs))
    watch(run_class, "finish", _finish)
    watch(wandb.sdk.wandb_summary.SummaryDict, "update", runs.update_summary)
    wandb_config.patch(wandb.sdk.wandb_config.Config)
    original_init = wandb.init

    @functools.wraps(original_init)
    def init(*args: Any, **options: Any) -> Any:
        if not IS_ONLINE and not _is_disabled(options):
            options["mode"] = "offline"
        run = original_init(*args, **options)
        wandb_config.give_parameters(run.config)
        runs.begin(run, options)
        if run.disabled:
            _watch_disabled_run(wandb, run, runs)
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
