"""Sees how an objective treats the files that it writes, so that outputs.py can join those of several trials."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
from types import FrameType
from typing import Any

from ..user_code import is_installed, is_users
from .outputs import watch_stat


def _is_users_call() -> bool:
    """A library looks for many a file that it then replaces, whatever it found."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_installed(frame.f_code.co_filename) and not is_users(frame.f_code.co_filename):
        if frame.f_globals.get("__name__") == "shutil":
            return False
        frame = frame.f_back
    return frame is not None and not is_installed(frame.f_code.co_filename)


def _state_of(path: str) -> object:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class Files:
    """The objective runs from `begin` to `end`."""

    def __init__(self) -> None:
        self._start = ""
        # What the script wrote on its way to `optimize`, as it also does outside a trial, and how that then stood.
        self._prelude: dict[str, object] = {}
        # By path, the size of a file when the objective began to add to it.
        self._appended: dict[str, int] = {}
        # What it looked for or read before any writing, and how that then stood.
        self._consulted: dict[str, object] = {}
        self._written: set[str] = set()
        self._is_watching = False
        sys.addaudithook(self._audit)

    def begin(self) -> None:
        self._start = os.getcwd()
        self._prelude = {path: _state_of(path) for path in self._prelude}
        self._is_watching = True
        # The script may have opened a log for all its trials.
        for found in gc.get_objects():
            if type(found) in (io.TextIOWrapper, io.BufferedWriter):
                with contextlib.suppress(OSError, ValueError, AttributeError):
                    if found.writable() and isinstance(found.name, (str, os.PathLike)):
                        found.flush()
                        self._see("append", found.name)
        watch_stat(lambda path: self._see("look", path))

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._start:
            is_writing = event == "sqlite3.connect" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
            if is_writing and isinstance(args[0], (str, bytes, os.PathLike)):
                self._prelude[os.path.abspath(os.fsdecode(args[0]))] = None
        elif event == "open":
            is_new = args[2] & (os.O_TRUNC | os.O_EXCL)
            self._see("write" if is_new else "append" if args[2] & os.O_APPEND else "read", args[0])
        elif event == "sqlite3.connect":
            self._see("read", args[0])
        elif event == "os.rename":
            self._see("write", args[1])
        elif event == "os.remove":
            self._see("remove", args[0])

    def _see(self, use: str, file: Any) -> None:
        if not self._is_watching or not isinstance(file, (str, bytes, os.PathLike)):
            return
        # What follows looks at files too.
        self._is_watching = False
        try:
            path = os.path.abspath(os.fsdecode(file))
            if use in ("write", "remove"):
                self._appended.pop(path, None)
                self._written.add(path)
                if use == "remove":
                    self._consulted.pop(path, None)
            elif path in self._written or is_installed(path):
                pass
            elif use == "append":
                self._appended.setdefault(path, os.path.getsize(path) if os.path.exists(path) else 0)
            elif use == "read" or _is_users_call():
                self._consulted.setdefault(path, _state_of(path))
        finally:
            self._is_watching = True

    def end(self) -> dict[str, Any]:
        self._is_watching = False
        changed = [path for path, state in self._consulted.items() if state != _state_of(path)]
        same = [
            path for path, state in self._prelude.items() if state == _state_of(path) and path not in self._appended
        ]
        return {
            "untouched": [name for path in same for name in self._names_of(path)],
            "appended": {name: size for path, size in self._appended.items() for name in self._names_of(path)},
            "written": [name for path in self._written for name in self._names_of(path)],
            "consulted": [name for path in changed for name in self._names_of(path)],
        }

    def _names_of(self, path: str) -> list[str]:
        """A path may lie in the trial's copy of the project, or be the project's own absolute one."""
        near = os.path.relpath(path, self._start)
        return [near, path] if near.startswith("..") else [near]
