"""Writes a function to the file that sweep_hook/adapters/function.py runs."""

from __future__ import annotations

import functools
import inspect
import linecache
import marshal
import os
import pickle
import site
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

import cloudpickle

from ._errors import ArgumentError
from ._fingerprint import Fingerprint, Unsendable

# As in sweep_hook/adapters/fork.py.
_RUN_ID_BYTES = 16


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Keeps the name of the code's file, which a traceback needs and cloudpickle drops."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _own_paths() -> list[tuple[str, str]]:
    """Where the user's own modules lie, relative to this folder and in full."""
    machines = (sys.prefix, sys.base_prefix, site.getusersitepackages())
    paths = dict.fromkeys(os.path.abspath(entry) for entry in sys.path)
    own = [path for path in paths if path == os.getcwd() or not path.startswith(tuple(f"{top}/" for top in machines))]
    return [(os.path.relpath(path), path) for path in own if os.path.isdir(path)]


def _name_of(train: Callable[..., Any]) -> str:
    if isinstance(train, functools.partial):
        return _name_of(train.func)
    return str(getattr(train, "__name__", type(train).__name__)).strip("<>")


def pack(train: Callable[..., Any], path: str) -> dict[str, str]:
    try:
        inspect.signature(train).bind({})
    except TypeError as error:
        raise ArgumentError("train", f"it must take one argument, a dict of parameters ({error}).") from None
    paths = _own_paths()
    try:
        fingerprint = Fingerprint([train, [relative for relative, _ in paths]])
    except Unsendable as error:
        raise ArgumentError("train", f"{error} Make or open it inside the function.") from None
    # A cell is in no file, and a script may be edited meanwhile, so a traceback's lines travel along.
    sources = {file: linecache.getlines(file) for file in fingerprint.files}
    with open(path, "wb") as file:
        file.write(os.urandom(_RUN_ID_BYTES))
        pickle.dump({"paths": paths, "sources": sources}, file)
        _Pickler(file).dump((train, fingerprint.own))
    return {"name": _name_of(train), "path": path, "fingerprint": fingerprint.hexdigest()}
