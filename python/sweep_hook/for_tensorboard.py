"""Reads TensorBoard's scalars as they are written.

Its files would come late, since they are flushed every two minutes, and trials that share a folder can share a file.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

from .report import METRIC, numbers, report, watch

_first_folders: dict[str, str] = {}
_is_beside_hyperparameters = False


@functools.lru_cache(maxsize=10_000)
def _place(folder: str, tag: str) -> tuple[str, str, str]:
    """A scalar's name, run and split. Keras writes the same tag to train/ and validation/. The first folder to use a tag
    keeps its plain name, but the sweep's metric is labelled with its split, so that training does not decide.
    Folders that differ in their numbers alone, such as fold1/ and fold2/, are runs.
    """
    base = os.path.basename(folder.rstrip("/"))
    split = re.search(r"(?<![a-z])(train(ing)?|test|val(id(ation)?)?|dev|eval)$", base.lower())
    if split and tag == METRIC:
        run = folder.rstrip("/")[: -len(split[0])]
        return tag, "" if _first_folders.setdefault("", run) == run else run, split[0]
    full_name = f"{base}/{tag}"
    first = _first_folders.setdefault(tag, folder)
    is_plain = re.sub(r"\d+", "", first) == re.sub(r"\d+", "", folder) and full_name != METRIC
    return (tag, "" if first == folder else folder, "") if is_plain else (full_name, "", "")


@contextlib.contextmanager
def beside_hyperparameters() -> Iterator[None]:
    global _is_beside_hyperparameters
    _is_beside_hyperparameters = True
    try:
        yield
    finally:
        _is_beside_hyperparameters = False


def _scalar(folder: str, tag: str, value: Any, step: Any) -> None:
    name, run, split = _place(folder, tag)
    values = numbers({name: value})
    # This is Lightning's placeholder.
    if tag == "hp_metric" and values.get(name) == -1 and not step:
        return
    if _is_beside_hyperparameters:
        report("tensorboard", summary=values, run=run)
    else:
        report("tensorboard", step, metrics=values, run=run, split=split)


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
