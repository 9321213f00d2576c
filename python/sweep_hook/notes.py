"""Tells the worker what is not a metric. Most processes end with one such note, so this imports next to nothing."""

from __future__ import annotations

import os


def note(kind: str, value: object) -> None:
    """workers/trial/readers/hook.ts has the kinds."""
    text = "true" if value is True else __import__("json").dumps(value)
    with open(os.environ["SWEEP_HOOK_FILE"], "ab", buffering=0) as file:
        file.write(f'{{"note":"{kind}","process":{os.getpid()},"value":{text}}}\n'.encode())


def crashed(status: int) -> None:
    """A part of the program has failed. The trial fails too, unless a metric follows, whether printed or logged."""
    note("crashed", status)
    print('{"sweep": "crash"}', flush=True)
