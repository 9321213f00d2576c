"""Reads TensorBoard's scalars as they are written.

Its files would come late, since they are flushed every two minutes, and trials that share a folder can share a file.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .report import METRIC, numbers, report, watch

_first_folders: dict[str, str] = {}


@functools.lru_cache(maxsize=10_000)
def _name(folder: str, tag: str) -> str:
    """Keras writes the same tag to train/ and validation/. The first folder to use a tag keeps its plain name."""
    full_name = f"{os.path.basename(folder.rstrip('/'))}/{tag}"
    is_plain = _first_folders.setdefault(tag, folder) == folder and full_name != METRIC
    return tag if is_plain else full_name


def _scalar(folder: str, tag: str, value: Any, step: Any) -> None:
    report("tensorboard", step, metrics=numbers({_name(folder, tag): value}))


def _add_scalar(writer: Any, tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any) -> None:
    _scalar(str(getattr(writer, "log_dir", None) or getattr(writer, "logdir", "")), tag, scalar_value, global_step)


def _add_scalars(
    _writer: object, main_tag: str, tag_scalar_dict: Mapping[str, Any], global_step: Any = None, *_: Any, **__: Any
) -> None:
    report("tensorboard", global_step, metrics=numbers(tag_scalar_dict, f"{main_tag}/"))


def _add_hparams(_writer: object, hparam_dict: object, metric_dict: Mapping[str, Any], *_: Any, **__: Any) -> None:
    # Programs also call this before training, with placeholders. A scalar that is logged later replaces its own.
    report("tensorboard", summary=numbers(metric_dict))


def patch_writer(module: ModuleType) -> None:
    """For PyTorch and tensorboardX."""
    watch(module.SummaryWriter, "add_scalar", _add_scalar)
    watch(module.SummaryWriter, "add_scalars", _add_scalars)
    watch(module.SummaryWriter, "add_hparams", _add_hparams)


def patch_tensorflow(operations: ModuleType) -> None:
    """For `tf.summary.scalar`, and so for Keras and Flax."""
    folders: dict[int, str] = {}

    def create_writer(writer: object, logdir: Any, *_: Any, **__: Any) -> None:
        folders[id(writer)] = os.fsdecode(logdir.numpy()) if hasattr(logdir, "numpy") else str(logdir)

    def write_summary(writer: object, step: Any, tensor: Any, tag: str, summary_metadata: Any, **_: Any) -> None:
        if not isinstance(summary_metadata, bytes) or b"\x07scalars" not in summary_metadata:
            return
        folder = folders.get(id(writer), "")
        tensorflow = sys.modules["tensorflow"]
        if tensorflow.executing_eagerly():
            _scalar(folder, tag, tensor, step)
        else:
            # Under tf.function this is called only to build the graph, which must make the report when it runs.
            tensorflow.numpy_function(lambda value, at: _scalar(folder, tag, value, at), [tensor, step], [])

    watch(operations, "create_summary_file_writer", create_writer)
    watch(operations, "write_summary", write_summary)
