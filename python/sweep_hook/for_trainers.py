"""Reads the CSV loggers of Lightning and Keras as they are called, since their files come too late for early stopping."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from . import for_tensorboard
from .report import numbers, report, watch


def patch_lightning_csv(module: Any) -> None:
    def log_metrics(writer: Any, metrics_dict: Mapping[str, Any], step: Any = None) -> None:
        report("csv", step, metrics=numbers(metrics_dict), run=str(writer.log_dir))

    watch(module._ExperimentWriter, "log_metrics", log_metrics)


def patch_keras_csv(module: Any) -> None:
    def on_epoch_end(logger: Any, epoch: int, logs: Mapping[str, Any] | None = None) -> None:
        report("csv", epoch, metrics=numbers(logs or {}), run=str(logger.filename))

    watch(module.CSVLogger, "on_epoch_end", on_epoch_end)


def patch_lightning_tensorboard(module: Any) -> None:
    """To show a metric beside the hyperparameters, Lightning logs a made-up value of it before training."""
    log = module.TensorBoardLogger.log_hyperparams

    @functools.wraps(log)
    def log_hyperparams(*args: Any, **kwargs: Any) -> Any:
        with for_tensorboard.beside_hyperparameters():
            return log(*args, **kwargs)

    module.TensorBoardLogger.log_hyperparams = log_hyperparams
