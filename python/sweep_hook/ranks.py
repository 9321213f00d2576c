"""The processes of a distributed program print to one stream, so each also tells the worker which lines are its own."""

from __future__ import annotations

import functools
import io
import os
import sys
from typing import Any

from .notes import note

_LONGEST_LINE = 2**20
_rank: int | None = None


def _copy_lines(name: str, stream: io.TextIOWrapper) -> None:
    write, pending = stream.write, ""
    has_patterns = "SWEEP_HAS_PATTERNS" in os.environ

    def write_and_copy(text: str) -> int:
        nonlocal pending
        *lines, pending = (pending[-_LONGEST_LINE:] + text).replace("\r", "\n").split("\n")
        for line in lines:
            if "{" in line or (has_patterns and line):
                note("printed", {"rank": _rank, "stream": name, "line": line})
        # Only now, so that the worker knows whose a line is before it reads it.
        return write(text)

    # Otherwise `print` writes a line and its end apart, and another process may come between.
    stream.reconfigure(line_buffering=True, write_through=False)
    stream.write = write_and_copy  # type: ignore[method-assign]


def follow(rank: int) -> None:
    global _rank
    was_following, _rank = _rank is not None, rank
    if was_following:
        return
    for name, stream in (("stdout", sys.__stdout__), ("stderr", sys.__stderr__)):
        if isinstance(stream, io.TextIOWrapper):
            _copy_lines(name, stream)


def patch(distributed: Any) -> None:
    """For processes that a program starts itself, as with `mp.spawn`, and that learn their rank only here."""
    join = distributed.init_process_group

    @functools.wraps(join)
    def init_process_group(*args: Any, **kwargs: Any) -> Any:
        result = join(*args, **kwargs)
        if distributed.get_world_size() > 1:
            follow(distributed.get_rank())
        return result

    distributed.init_process_group = init_process_group
