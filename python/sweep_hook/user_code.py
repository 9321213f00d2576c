"""The text of the code that this process has loaded."""

from __future__ import annotations

import os
import sys

_NOT_THE_USERS = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def is_users(path: str) -> bool:
    if is_installed(path) or path.startswith(_NOT_THE_USERS):
        return False
    return os.path.dirname(path) != os.path.dirname(sys.executable) and os.path.isfile(path)


def loaded_files() -> dict[str, str]:
    """By the module's name."""
    files = {}
    for name, module in list(sys.modules.items()):
        try:
            # A lazy module would load itself if it were asked in the usual way.
            names = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        # Python takes a script's `__file__` away before the exit handlers run.
        path = getattr(names.get("__loader__"), "path", None) if name == "__main__" else names.get("__file__")
        if isinstance(path, str) and (path.endswith(".py") or name == "__main__"):
            files[name] = path
    return files


def text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def only_shows(line: str) -> bool:
    """Whether a line of code does no more than print or log whole values."""
    import re

    shown = re.match(r"\s*(print|[\w.]+\.(info|debug|warning))\(", line)
    calls = set(re.findall(r"(\w+)\(", line)) - {"print", "info", "debug", "warning", "join", "format", "str"}
    return bool(shown) and not calls and not re.search(r"\[-?\w+\]|\bfor\b.*\bin\b|\bif\b.*\belse\b", line)


def user_code() -> str:
    return "\n".join(text_of(path) for path in loaded_files().values() if is_users(path))
