"""Tells the worker of a crash that a pipe in a shell script would hide. workers/trial/pipes.ts sees to `sh -c`."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from pathlib import Path

from .notes import note

# Any other program that starts this one may expect it to fail.
_STARTERS = re.compile(r"(ba|da|k|z)?sh|.*\.(ba)?sh|make|time|timeout|uv")


def _is_hidden_by(process: Path, pipe: str) -> bool:
    """Not if it reads the output itself, as with `$(…)`, or if its script looks at a pipe's statuses or forgives it."""
    if not _STARTERS.fullmatch((process / "comm").read_text().strip()):
        return False
    if any(os.path.realpath(link).endswith(pipe) for link in (process / "fd").iterdir()):
        return False
    words = (process / "cmdline").read_bytes().split(b"\0")
    files = [process / "cwd" / os.fsdecode(word) for word in words if word.endswith((b".sh", b".bash"))]
    texts = [*words, *(file.read_bytes() for file in files if os.path.isfile(file))]
    forgiven = re.escape(os.fsencode(os.path.basename(sys.argv[0]))) + rb"[^;\n]*\|\|\s*(true|:|echo)"
    return not any(re.search(rb"pipefail|PIPESTATUS|" + forgiven, text) for text in texts)


def review() -> None:
    if sys.argv[0] in ("", "-", "-c") or isinstance(sys.last_value, BrokenPipeError):
        return
    with contextlib.suppress(OSError):
        pipe, pid = os.readlink("/proc/self/fd/1"), os.getppid()
        while pipe.startswith("pipe:") and _is_hidden_by(Path(f"/proc/{pid}"), pipe):
            # The trial's command leads a session of its own.
            if pid == os.getsid(0):
                note("piped", 1)
                return
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
