"""Runs a script as `python script.py` would."""

from __future__ import annotations

import os
import sys
import traceback
from types import ModuleType

_OURS = os.path.dirname(os.path.abspath(__file__))


def describe_error(error: BaseException) -> str:
    """The traceback without our own frames. Unlike Python's hook, this also finds the lines of a notebook's cell."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)] or report.stack
    return "".join(report.format())


def run_script(argv: list[str]) -> None:
    path = os.path.abspath(argv[0])
    sys.argv[:] = argv
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    main = ModuleType("__main__")
    main.__file__ = path
    sys.modules["__main__"] = main
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))
    except Exception as error:
        print(describe_error(error), end="", file=sys.stderr)
        sys.exit(1)
