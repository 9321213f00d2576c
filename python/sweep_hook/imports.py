"""Tells the tracer what Python's imports look for.

An import lists each folder on its path. Were that taken as the program's own listing, any new file beside the script
would run every trial again.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# They list the folders on the path to find installed distributions.
_METADATA = ("importlib.metadata", "importlib_metadata", "pkg_resources", "setuptools.", "pip.")
_INSTALLED = ("/site-packages", "/dist-packages", "/lib/python3")

_finder: Any = sys.modules["_frozen_importlib_external"].FileFinder
_find_spec = _finder.find_spec
_fill_cache = _finder._fill_cache
_listdir = os.listdir
_log = _tree = _root = ""
_folders: dict[str, str] = {}


def _real(folder: str) -> str:
    """The path that the tracer knows a folder by, or nothing for one of installed packages."""
    if any(part in folder for part in _INSTALLED):
        return ""
    folder = os.path.join(os.getcwd(), folder) if not os.path.isabs(folder) else folder
    if folder not in _folders:
        plain = os.path.normpath(folder)
        # What is beside the project, such as ../lib, is a link whose own name the tracer keeps.
        is_beside = plain.startswith(f"{_tree}/") and not f"{plain}/".startswith(f"{_root}/")
        _folders[folder] = plain if is_beside else os.path.realpath(folder)
    return _folders[folder]


def _record(event: str, folder: str, name: str = "") -> None:
    real = _real(folder) if _log else ""
    if not real:
        return
    try:
        log = os.open(_log, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(log, os.fsencode(f"{event}{os.path.join(real, name) if name else real}\0"))
        finally:
            os.close(log)
    except OSError:
        pass


def _record_source(path: str) -> None:
    _record("y", *os.path.split(os.path.realpath(path) if os.path.islink(path) else path))


def _find_spec_and_record(self: Any, name: str, target: ModuleType | None = None) -> ModuleSpec | None:
    spec: ModuleSpec | None = _find_spec(self, name, target)
    if _real(self.path):
        _record("m", self.path, name.rpartition(".")[2])
        if spec is not None and spec.origin:
            _record_source(spec.origin)
    return spec


def _fill_cache_and_record(self: Any) -> None:
    _fill_cache(self)
    _record("i", self.path)


class _Listdir:
    """Not a function, since a class that keeps `os.listdir` as an attribute must not have it bound."""

    __name__ = "listdir"

    def __call__(self, path: Any = None) -> Any:
        caller = str(sys._getframe(1).f_globals.get("__name__"))
        if isinstance(path, (str, os.PathLike)) and caller.startswith(_METADATA):
            _record("i", os.fsdecode(path))
        return _listdir(path)


def install() -> None:
    """May be called again, by a process that was forked before its trial began."""
    global _log, _tree, _root
    settings = os.environ.get("SWEEP_TRACE", "").split("\n")
    _log, _tree, _root = (settings[0], settings[3], settings[5]) if settings[0] else ("", "", "")
    _folders.clear()
    if not _log or _finder.find_spec is _find_spec_and_record:
        return
    for finder in sys.path_importer_cache.values():
        if getattr(finder, "_path_mtime", -1) != -1:
            _record("i", getattr(finder, "path", ""))
    _finder.find_spec = _find_spec_and_record
    _finder._fill_cache = _fill_cache_and_record
    os.listdir = _Listdir()
    os.supports_fd.add(os.listdir)
    script = getattr(sys, "argv", [""])[0]
    if script.endswith(".py"):
        _record_source(script)
