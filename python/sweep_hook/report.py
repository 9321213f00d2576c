"""Watches a logger's calls, and appends their numbers to the file that workers/trial/readers/hook.ts reads.

This code runs with cold caches between a program's own steps, where each call of a Python function costs microseconds.
"""

from __future__ import annotations

import ctypes
import fcntl
import functools
import os
import sys
import threading
from collections.abc import Callable, Mapping
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from . import launched_rank
from .notes import note as note

# The name of the sweep's metric, or "".
METRIC = os.environ.get("SWEEP_METRIC", "")
_FILE = os.environ["SWEEP_HOOK_FILE"]
_PLAIN = (float, int)
# Unlike os.write, this keeps the GIL. Handing that to wandb's own thread costs several times as much as the report.
_write = ctypes.PyDLL(None).write
_write.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)


class _Calls(threading.local):
    inside = False


_calls = _Calls()


def number(value: Any) -> float | None:
    """A Python number, a NumPy scalar or a tensor of one element as a float or an int; anything else as None."""
    if not isinstance(value, _PLAIN):
        try:
            value = value.item() if hasattr(value, "item") else value.numpy().item()
        except Exception:  # Each library has an error of its own for a tensor of several elements.
            return None
    if isinstance(value, float):
        return float(value)
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else None


def numbers(values: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
    """The numbers in a mapping, with those of a nested one named `outer.inner`."""
    found = {}
    for key, value in values.items():
        scalar = value if type(value) in _PLAIN else number(value)
        if scalar is not None:
            found[f"{prefix}{key}"] = scalar
        elif isinstance(value, Mapping):
            found.update(numbers(value, f"{prefix}{key}."))
        elif isinstance(value, str) and f"{prefix}{key}" == METRIC:
            note("quoted", value[:100])
    return found


@functools.lru_cache(maxsize=1)
def _launched_rank() -> int:
    return launched_rank() or 0


os.register_at_fork(after_in_child=_launched_rank.cache_clear)


@functools.lru_cache(maxsize=1)
def _descriptor() -> int:
    """Opening the file for each report would double its cost.

    A program may close all its descriptors, so this one gets a high number, which the program's next files do not take.
    """
    with open(_FILE, "ab") as file:
        return fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, min(os.sysconf("SC_OPEN_MAX") // 2, 4096))


def _object(values: dict[str, float]) -> str:
    """`json` takes longer, since it builds an encoder each time. The worker reads Python's `nan` and `inf`."""
    members = ""
    for name, value in values.items():
        members += f",{quoted(name)}:{value!r}"
    return f"{{{members[1:]}}}"


def report(
    source: str,
    step: Any = None,
    commit: bool | None = None,
    metrics: dict[str, float] | None = None,
    summary: dict[str, float] | None = None,
    run: str = "",
    is_part: bool = False,
    split: str = "",
) -> None:
    """`run` tells apart the runs that one trial logs. One that `is_part` of another, such as a fold, is not the trial's own."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and getattr(distributed, "is_initialized", bool)():
        rank = int(distributed.get_rank())
    else:
        rank = _launched_rank()
    text = f'{{"source":"{source}","rank":{rank}'
    if run:
        text += f',"run":{quoted(run)}'
    if is_part:
        text += ',"part":true'
    if split:
        text += f',"split":{quoted(split)}'
    if step is not None and type(step) is not int:
        step = number(step)
    if step is not None:
        text += f',"step":{step!r}'
    if commit is not None:
        text += ',"commit":true' if commit else ',"commit":false'
    if metrics:
        text += f',"metrics":{_object(metrics)}'
    if summary:
        text += f',"summary":{_object(summary)}'
    line = f"{text}}}\n".encode()
    # One append is never mixed with another process's.
    if _write(_descriptor(), line, len(line)) < 0:
        _descriptor.cache_clear()
        os.write(_descriptor(), line)


def watch(owner: object, name: str, observe: Callable[..., None]) -> None:
    """After each call of `owner.name`, calls `observe` with the same arguments, unless a watched function made it."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if _calls.inside:
            return original(*args, **kwargs)
        _calls.inside = True
        try:
            result = original(*args, **kwargs)
        finally:
            _calls.inside = False
        observe(*args, **kwargs)
        return result

    setattr(owner, name, watched)
