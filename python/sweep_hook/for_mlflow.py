"""Reads what a program logs to MLflow. `mlflow.log_metric`, `log_metrics` and autologging all go through its client."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from .report import number, numbers, report, watch

_has_logged = False


def _log(values: dict[str, Any], step: Any) -> None:
    global _has_logged
    # MLflow fills in step 0 where the program gives none, so only the first 0 is taken at its word.
    report("mlflow", step=number(step) or (None if _has_logged else 0), metrics=numbers(values))
    _has_logged = True


def _log_metric(
    _client: object, run_id: str, key: str, value: Any, timestamp: Any = None, step: Any = None, *_: Any, **__: Any
) -> None:
    _log({key: value}, step)


def _log_batch(_client: object, run_id: str, metrics: Iterable[Any] = (), *_: Any, **__: Any) -> None:
    steps: dict[Any, dict[str, Any]] = {}
    for metric in metrics:
        if not metric.key.startswith("system/"):
            steps.setdefault(metric.step, {})[metric.key] = metric.value
    for step, values in steps.items():
        _log(values, step)


def patch(client: ModuleType) -> None:
    watch(client.MlflowClient, "log_metric", _log_metric)
    watch(client.MlflowClient, "log_batch", _log_batch)
