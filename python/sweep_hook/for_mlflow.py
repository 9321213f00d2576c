"""Reads what a program logs to MLflow, and keeps it from a server that the user has not named."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from .report import number, numbers, report, watch

_logging_runs: set[str] = set()
_nested_runs: set[str] = set()


def _log(run: str, values: dict[str, Any], step: Any) -> None:
    # MLflow fills in step 0 where the program gives none, so only the first 0 is taken at its word.
    step = number(step) or (None if run in _logging_runs else 0)
    report("mlflow", step, metrics=numbers(values), run=run, is_part=run in _nested_runs)
    _logging_runs.add(run)


def _log_metric(
    _client: object, run_id: str, key: str, value: Any, timestamp: Any = None, step: Any = None, *_: Any, **__: Any
) -> None:
    _log(run_id, {key: value}, step)


def _log_batch(_client: object, run_id: str, metrics: Iterable[Any] = (), *_: Any, **__: Any) -> None:
    steps: dict[Any, dict[str, Any]] = {}
    for metric in metrics:
        if not metric.key.startswith("system/"):
            steps.setdefault(metric.step, {})[metric.key] = metric.value
    for step, values in steps.items():
        _log(run_id, values, step)


def patch(client: ModuleType) -> None:
    """`mlflow.log_metric`, `log_metrics` and autologging all go through the client."""
    create = client.MlflowClient.create_run

    @functools.wraps(create)
    def create_run(*args: Any, **kwargs: Any) -> Any:
        run = create(*args, **kwargs)
        if "mlflow.parentRunId" in run.data.tags:
            _nested_runs.add(run.info.run_id)
        return run

    client.MlflowClient.create_run = create_run
    watch(client.MlflowClient, "log_metric", _log_metric)
    watch(client.MlflowClient, "log_batch", _log_batch)


def keep_local(tracking: Any) -> None:
    """A server that the program names is usually its author's. There is no local URI if the user has set their own."""
    local = os.environ.get("SWEEP_MLFLOW_URI")
    if not local:
        return
    chosen = tracking.get_tracking_uri
    replaced: set[str] = set()

    def resolve(tracking_uri: Any = None) -> Any:
        uri = tracking_uri or chosen()
        if not str(uri).startswith(("http:", "https:", "databricks")):
            return uri
        if uri not in replaced:
            replaced.add(uri)
            print(f"sweep: MLflow logs to {local}. To use a server, set MLFLOW_TRACKING_URI.", file=sys.stderr)
        return local

    tracking.get_tracking_uri = tracking._resolve_tracking_uri = resolve
