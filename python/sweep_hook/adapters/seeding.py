"""Seeds the global generators of Python, NumPy and PyTorch, without importing a library that the program does not."""

from __future__ import annotations

import random
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from .fork_trial import is_installed

# By module: its functions that seed, read and restore its generator.
_GENERATORS = {
    "random": ("seed", "getstate", "setstate"),
    "numpy.random": ("seed", "get_state", "set_state"),
    "torch": ("manual_seed", "get_rng_state", "set_rng_state"),
}
_loader: Any = SourceFileLoader
_execute = _loader.exec_module
_seed = 0


def _loaded() -> dict[str, list[Any]]:
    found = {name: [getattr(sys.modules.get(name), one, None) for one in uses] for name, uses in _GENERATORS.items()}
    return {name: functions for name, functions in found.items() if all(functions)}


def _execute_apart(loader: SourceFileLoader, module: ModuleType) -> None:
    """Some libraries draw numbers as they are imported, which a forked trial would not repeat."""
    if not is_installed(loader.path):
        _execute(loader, module)
        return
    states = {name: read() for name, (_, read, _) in _loaded().items()}
    _loader.exec_module = _execute
    try:
        _execute(loader, module)
    finally:
        _loader.exec_module = _execute_apart
        for name, (seed, _, restore) in _loaded().items():
            restore(states[name]) if name in states else seed(_seed)


def seed_all(seed: int) -> None:
    global _seed
    _seed = seed % 2**32
    _loader.exec_module = _execute_apart
    for seed_one, _, _ in _loaded().values():
        seed_one(_seed)


def branch(*key: int) -> None:
    """Gives each key numbers of its own, which still depend on the seeds that the program has set."""
    loaded = _loaded()
    numpy_seed = int(loaded["numpy.random"][1]()[1][0]) if "numpy.random" in loaded else _seed
    torch_seed = sys.modules["torch"].initial_seed() if "torch" in loaded else _seed
    seed_all(random.Random(repr((random.random(), numpy_seed, torch_seed, key))).getrandbits(32))
