"""Pickles that pass between two runs of one script: the one that holds the study, and a trial."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Container
from types import FunctionType
from typing import Any

# A larger value goes into the trial's output folder, and not into the database.
_LARGEST_VALUE = 2**15


class _SamplerPickler(pickle.Pickler):
    """A lambda cannot be pickled, but the other run's sampler has its twin."""

    def __init__(self, sampler: Any) -> None:
        self.buffer = io.BytesIO()
        self.functions: list[FunctionType] = []
        super().__init__(self.buffer, 4)
        self.dump(vars(sampler))

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, FunctionType) or "<" not in value.__qualname__:
            return None
        if value not in self.functions:
            self.functions.append(value)
        return self.functions.index(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, stand_ins: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.stand_ins = stand_ins

    def persistent_load(self, index: int) -> Any:
        return self.stand_ins[index]


def state_of(sampler: Any) -> bytes:
    return _SamplerPickler(sampler).buffer.getvalue()


def set_state(sampler: Any, state: bytes) -> None:
    vars(sampler).update(_Unpickler(state, _SamplerPickler(sampler).functions).load())


class _LeanPickler(pickle.Pickler):
    left_out: Container[int]

    def persistent_id(self, value: Any) -> int | None:
        return 0 if id(value) in self.left_out else None


def dump_without(value: Any, left_out: Container[int]) -> bytes:
    """Leaves out the objects with these ids, such as the models that earlier trials keep as user attributes."""
    if not left_out:
        return pickle.dumps(value, 4)
    buffer = io.BytesIO()
    pickler = _LeanPickler(buffer, 4)
    pickler.left_out = left_out
    pickler.dump(value)
    return buffer.getvalue()


class _LeftOut:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise RuntimeError("under sweep, a trial cannot read another trial's large user attribute")


def load(pickled: bytes) -> Any:
    return _Unpickler(pickled, [_LeftOut()]).load()


def pack(values: dict[str, Any], kind: str, output: str | None) -> dict[str, bytes | str]:
    """Each value's pickle, or the name of its file. A trial that has failed keeps no output, and no large value."""
    packed: dict[str, bytes | str] = {}
    for index, (key, value) in enumerate(values.items()):
        pickled = pickle.dumps(value, 4)
        if len(pickled) <= _LARGEST_VALUE:
            packed[key] = pickled
        elif output:
            packed[key] = name = f"{kind}-{index}.pickle"
            with open(os.path.join(output, name), "wb") as file:
                file.write(pickled)
    return packed


def unpack(packed: bytes | str, output: str) -> Any:
    if isinstance(packed, bytes):
        return pickle.loads(packed)
    with open(os.path.join(output, packed), "rb") as file:
        return pickle.load(file)
