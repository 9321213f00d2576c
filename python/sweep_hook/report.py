"""Watches a logger's calls, and appends their numbers to the file that workers/trial/readers/hook.ts reads."""

from __future__ import annotations

import ctypes
import fcntl
import functools
import json
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

# The name of the sweep's metric, or "".
METRIC = os.environ.get("SWEEP_METRIC", "")
_FILE = os.environ["SWEEP_HOOK_FILE"]
_calls = threading.local()
_encode = json.JSONEncoder(check_circular=False).encode
# Unlike os.write, this keeps the GIL. Handing that to wandb's own thread costs several times as much as the report.
_write = ctypes.PyDLL(None).write
_write.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)


def number(value: Any) -> float | None:
    """A Python number, a NumPy scalar or a tensor of one element as a number; anything else as None."""
    if not isinstance(value, (int, float)):
        try:
            value = value.item() if hasattr(value, "item") else value.numpy().item()
        except Exception:  # Each library has an error of its own for a tensor of several elements.
            return None
    return value if isinstance(value, (int, float)) and not isinstance(value, bool) else None


def numbers(values: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
    """The numbers in a mapping, with those of a nested one named `outer.inner`."""
    found = {}
    for key, value in values.items():
        scalar = number(value)
        if scalar is not None:
            found[f"{prefix}{key}"] = scalar
        elif isinstance(value, Mapping):
            found.update(numbers(value, f"{prefix}{key}."))
    return found


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and getattr(distributed, "is_initialized", bool)():
        return int(distributed.get_rank())
    return _launched_rank(os.getpid())


@functools.lru_cache(maxsize=1)
def _launched_rank(_process: int) -> int:
    rank = os.environ.get("RANK") or os.environ.get("LOCAL_RANK") or ""
    return int(rank) if rank.isdecimal() else 0


@functools.lru_cache(maxsize=1)
def _descriptor() -> int:
    """Opening the file for each report would double its cost.

    A program may close all its descriptors, so this one gets a high number, which the program's next files do not take.
    """
    with open(_FILE, "ab") as file:
        return fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, min(os.sysconf("SC_OPEN_MAX") // 2, 4096))


def report(source: str, **entry: object) -> None:
    line = (_encode({"source": source, "rank": _rank(), **entry}) + "\n").encode()
    # One append is never mixed with another process's.
    if _write(_descriptor(), line, len(line)) < 0:
        _descriptor.cache_clear()
        os.write(_descriptor(), line)


def watch(owner: object, name: str, observe: Callable[..., None]) -> None:
    """After each call of `owner.name`, calls `observe` with the same arguments, unless a watched function made it."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if getattr(_calls, "inside", False):
            return original(*args, **kwargs)
        _calls.inside = True
        try:
            result = original(*args, **kwargs)
        finally:
            _calls.inside = False
        observe(*args, **kwargs)
        return result

    setattr(owner, name, watched)
