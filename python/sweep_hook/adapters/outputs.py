"""Lets a script find the files that its trials saved, which lie in their output folders.

A new file is copied to where the trial saved it only once the script looks for it, so the project gains no others.
"""

from __future__ import annotations

import filecmp
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn


def watch_stat(see: Callable[[Any], None]) -> None:
    """Python has no audit event for it."""
    stat = os.stat

    def watched_stat(path: Any, *args: Any, **kwargs: Any) -> os.stat_result:
        see(path)
        return stat(path, *args, **kwargs)

    for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        supported.add(watched_stat)
    os.stat = watched_stat


class _Part(NamedTuple):
    source: str
    # Where the trial began to append, or None if it wrote the whole file.
    start: int | None
    # A trial that finds no file begins it with a header.
    may_have_header: bool

    def copy_to(self, target: str) -> None:
        if self.start is None:
            shutil.copy(self.source, target)
            return
        with open(self.source, "rb") as source, open(target, "a+b") as joined:
            joined.seek(0)
            if self.start or not self.may_have_header or source.readline() != joined.readline() or not source.peek(1):
                source.seek(self.start)
            shutil.copyfileobj(source, joined)


class Outputs:
    def __init__(self, refuse: Callable[[str], NoReturn]) -> None:
        self._refuse = refuse
        # By its place in the project, the latest trial's file, and what trials have appended since.
        self._waiting: dict[str, list[_Part]] = {}
        self._latest: dict[str, str] = {}
        # What a trial looked at and rewrote without seeing an earlier trial's, so that none of them is the right one.
        self._contested: set[str] = set()
        # What Python saved, and so will be seen to open. PyTorch saves through C++, but loads through Python.
        self._pythons: set[str] = set()
        self._is_watching = False
        # File times are coarser than the clock.
        self._began = time.time() - 0.05
        self._brought: set[str] = set()

    def add(
        self,
        output: str,
        project: str,
        but: set[str],
        appended: Mapping[str, int] | None = None,
        consulted: Iterable[str] = (),
        untouched: Iterable[str] = (),
        written: Iterable[str] = (),
    ) -> None:
        """optuna_files.py gives the last four."""
        self._pythons.update(map(os.path.realpath, written))
        starts = {os.path.realpath(path): start for path, start in (appended or {}).items()}
        looked_at, own = set(map(os.path.realpath, consulted)), set(map(os.path.realpath, untouched))
        for folder, _, names in os.walk(output):
            for source in (os.path.join(folder, name) for name in names):
                path = os.path.relpath(source, output)
                target = os.path.join(project, path)
                if path not in but and target not in own:
                    self._add(target, source, starts.get(target), target in looked_at)
        if self._waiting and not self._is_watching:
            self._watch()

    def _add(self, target: str, source: str, start: int | None, was_consulted: bool) -> None:
        part = _Part(source, start, was_consulted or target.endswith((".csv", ".tsv")))
        if start is not None:
            self._waiting.setdefault(target, []).append(part)
            return
        if not was_consulted:
            self._contested.discard(target)
        elif target in self._latest and not filecmp.cmp(self._latest[target], source, shallow=False):
            self._contested.add(target)
        self._waiting[target], self._latest[target] = [part], source

    def replace_stale(self, for_child: bool = False) -> None:
        """A C library or a child process opens a file unseen, and must not find an earlier run's."""
        for target, parts in list(self._waiting.items()):
            if not for_child and (target in self._pythons or target.endswith((".pt", ".pth", ".ckpt"))):
                continue
            if parts[0].start is not None or target in self._contested or not os.path.lexists(target):
                continue
            # One that the script itself has written in this run, it may still hold open.
            if target in self._brought or os.lstat(target).st_mtime < self._began:
                self._bring(target)

    def _watch(self) -> None:
        self._is_watching = True

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event == "open":
                self._bring(args[0], is_replaced=bool(args[2] & os.O_TRUNC))
            elif event in ("os.listdir", "os.scandir") and "importlib" not in sys._getframe(1).f_code.co_filename:
                self._bring(args[0] or ".", is_listed=True)
            elif event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"):
                self.replace_stale(for_child=True)
            elif event in ("os.rename", "os.link", "os.remove", "shutil.rmtree", "sqlite3.connect"):
                self._bring(args[0], is_whole=True)
                if event == "os.rename":
                    self._bring(args[1], is_replaced=True)

        watch_stat(self._bring)
        sys.addaudithook(audit)

    def _bring(self, path: Any, is_listed: bool = False, is_replaced: bool = False, is_whole: bool = False) -> None:
        """`is_whole` asks for all that lies in a folder."""
        if not self._waiting or isinstance(path, int):
            return
        # The copying opens files too.
        waiting, self._waiting = self._waiting, {}
        try:
            wanted = os.path.realpath(os.fsdecode(path))
            for target in [one for one in waiting if one == wanted or one.startswith(f"{wanted}/")]:
                is_reached = target == wanted or is_whole or (is_listed and os.path.dirname(target) == wanted)
                if is_reached or is_listed or not os.path.exists(wanted):
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                if target in self._contested and not is_replaced:
                    if target == wanted:
                        self._refuse(
                            f"the objective looks at {os.path.relpath(target)} and then rewrites it, but a trial does "
                            "not see the files of other trials. Save a file for each trial.number, or use "
                            "trial.set_user_attr(), and take that of study.best_trial after optimize()."
                        )
                elif is_reached:
                    self._brought.add(target)
                    for part in waiting.pop(target):
                        if not is_replaced:
                            part.copy_to(target)
        finally:
            self._waiting = waiting
