"""Lets a script find the files that its trials saved, which lie in their output folders.

A file is copied to where the trial saved it only once the script looks for it, so the project gains no others.
"""

from __future__ import annotations

import os
import shutil
import sys
from typing import Any


class Outputs:
    def __init__(self) -> None:
        # By its place in the project, the latest trial's file.
        self._waiting: dict[str, str] = {}
        self._is_watching = False

    def add(self, output: str, project: str, but: set[str]) -> None:
        for folder, _, names in os.walk(output):
            for source in (os.path.join(folder, name) for name in names):
                path = os.path.relpath(source, output)
                if path not in but:
                    self._waiting[os.path.join(project, path)] = source
        if self._waiting and not self._is_watching:
            self._watch()

    def _watch(self) -> None:
        self._is_watching = True
        stat = os.stat

        def watched_stat(path: Any, *args: Any, **kwargs: Any) -> os.stat_result:
            self._bring(path)
            return stat(path, *args, **kwargs)

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event == "open":
                self._bring(args[0], is_replaced=bool(args[2] & os.O_TRUNC))
            elif event in ("os.listdir", "os.scandir") and "importlib" not in sys._getframe(1).f_code.co_filename:
                self._bring(args[0] or ".", is_listed=True)

        for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            supported.add(watched_stat)
        os.stat = watched_stat
        sys.addaudithook(audit)

    def _bring(self, path: Any, is_listed: bool = False, is_replaced: bool = False) -> None:
        if not self._waiting or isinstance(path, int):
            return
        # The copying opens files too.
        waiting, self._waiting = self._waiting, {}
        try:
            wanted = os.path.realpath(os.fsdecode(path))
            for target in [one for one in waiting if one == wanted or one.startswith(f"{wanted}/")]:
                is_reached = target == wanted or (is_listed and os.path.dirname(target) == wanted)
                if is_reached or is_listed or not os.path.exists(wanted):
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                if is_reached:
                    source = waiting.pop(target)
                    if not is_replaced:
                        shutil.copy(source, target)
        finally:
            self._waiting = waiting
