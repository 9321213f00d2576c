"""Seeds the global generators of Python, NumPy and PyTorch, without importing a library that the program does not."""

from __future__ import annotations

import random
import sys
from types import ModuleType

import sweep_hook

_SEEDERS = {"numpy.random": "seed", "torch": "manual_seed"}
_seed = 0


def seed_module(module: ModuleType) -> None:
    getattr(module, _SEEDERS[module.__name__])(_seed)


def seed_all(seed: int) -> None:
    global _seed
    _seed = seed % 2**32
    random.seed(_seed)
    for name in _SEEDERS:
        if name in sys.modules:
            seed_module(sys.modules[name])
        else:
            sweep_hook.PATCHES[name] = ("adapters.seeding", "seed_module")


def branch(*key: int) -> None:
    """Gives each key numbers of its own, which still depend on the seeds that the program has set."""
    draws = [random.random()]
    if "numpy.random" in sys.modules:
        draws.append(sys.modules["numpy.random"].random())
    if "torch" in sys.modules:
        draws.append(sys.modules["torch"].initial_seed())
    seed_all(random.Random(repr((draws, key))).getrandbits(32))


def watch_imports() -> None:
    """For a process that is no trial, and so must have none of the hook's other patches."""
    sweep_hook.PATCHES.clear()
    sys.meta_path.insert(0, sweep_hook._Finder())
