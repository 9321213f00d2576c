"""A trial of the function that `sweeprun.run` was given. Its argument is the file of parameters."""

from __future__ import annotations

import inspect
import json
import linecache
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from ..report import METRIC, number, numbers
from ..user_code import user_code
from . import fork_trial
from .fork import RUN_ID_BYTES
from .output import send
from .script import describe_error
from .seeding import seed_all

SEED = int(os.environ["SWEEP_SEED"])
_UNLISTED = {"seed": SEED, **({"fold": int(os.environ["SWEEP_FOLD"])} if "SWEEP_FOLD" in os.environ else {})}
_asked: set[str] = set()


class Config(dict[str, Any]):
    """Has the seed and the fold for whoever asks, but does not list them, so that `Model(**config)` works."""

    def __missing__(self, key: str) -> int:
        _asked.add(key)
        return _UNLISTED[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self or key in _UNLISTED else default


def _load() -> Callable[[Config], Any]:
    with open(os.environ["SWEEP_ATTACHMENT"], "rb") as file:
        file.seek(RUN_ID_BYTES)
        header = pickle.load(file)
        sys.path[:0] = [os.path.abspath(near) if os.path.isdir(near) else full for near, full in header["paths"]]
        for name, lines in header["sources"].items():
            linecache.cache[name] = (0, None, lines, name)
        loaded: tuple[Callable[[Config], Any], dict[str, Any]] = pickle.load(file)
    train, own = loaded
    # `pickle` looks for the script's classes and functions here, as when a model is saved or a pool is given work.
    sys.modules["__main__"] = script = ModuleType("__main__")
    vars(script).update(own)
    return train


def _metrics(given: Any, how: str) -> dict[str, float]:
    if isinstance(given, Mapping):
        return numbers(given)
    value = number(given)
    if value is None:
        raise TypeError(f"the function {how} {given!r:.80}, where a number or a dict of metrics is needed")
    return {METRIC or "value": value}


def _follow(steps: Iterator[Any]) -> Any:
    while True:
        try:
            send(_metrics(next(steps), "yielded"))
        except StopIteration as end:
            return end.value


def _ignores_fold() -> bool:
    if "fold" not in _UNLISTED or "fold" in _asked:
        return False
    with open(os.environ["SWEEP_ATTACHMENT"], "rb") as file:
        return b"SWEEP_FOLD" not in file.read() and "SWEEP_FOLD" not in user_code()


def main() -> int:
    train = _load()
    with open(sys.argv[1], encoding="utf-8") as file:
        config = Config(json.load(file))
    # Neither `argparse` nor `sys.argv` in the function should find our arguments.
    del sys.argv[1:]
    seed_all(config["seed"] if type(config["seed"]) is int else SEED)
    fork_trial.end_prelude()
    try:
        returned = train(config)
        if inspect.iscoroutine(returned):
            import asyncio

            returned = asyncio.run(returned)
        if isinstance(returned, Iterator):
            returned = _follow(returned)
        if _ignores_fold():
            # As src/task/misfit.ts ends it, so that the experiment stops.
            reason = 'the function never read its fold. Read config["fold"]. Any other trial would end the same way.'
            send({"sweep": "failure", "reason": reason})
        elif returned is not None:
            send(_metrics(returned, "returned"))
    except Exception as error:
        print(describe_error(error), end="", file=sys.stderr)
        return 1
    return 0
