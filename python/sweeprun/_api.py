from __future__ import annotations

import json
import math
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._client import request
from ._errors import ArgumentError, TrialError
from ._results import Results


def _spelled(value: Any, keyword: str) -> str:
    """The value as a sweep file would have it. Unlike JSON that Node has parsed, this tells 1.0 from 1."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    if value is None or isinstance(value, (str, int, float)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        members = (f"{_spelled(key, keyword)}: {_spelled(item, keyword)}" for key, item in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return f"[{', '.join(_spelled(item, keyword) for item in value)}]"
    raise ArgumentError(
        keyword,
        f"{value!r:.80} cannot be stored. Use numbers, text, booleans, None, lists, and dicts whose keys are text.",
    )


def _results(answer: dict[str, Any]) -> Results:
    return Results(answer, lambda: str(request({"report": answer["stored"]})["html"]))


def run(train: Callable[[dict[str, Any]], Any] | str | os.PathLike[str], /, **settings: Any) -> Results:
    """Runs the trials that a sweep still lacks, and gives all its results.

    `train` is a function, or the path of a sweep file. The function gets a dict of a trial's parameters. It returns its
    metrics, yields them once a step, or logs them as any program does.

    The keywords are a sweep file's keys, such as `metric`, `parameters` and `seeds`, and the flags of `sweep run`, such
    as `workers`, `redis` and `retry_failed`. A mistake in one raises an ArgumentError, and a failed trial a TrialError.
    """
    message: dict[str, Any] = {"keywords": {name: _spelled(value, name) for name, value in settings.items()}}
    with tempfile.TemporaryDirectory(prefix="sweeprun-") as folder:
        if isinstance(train, (str, os.PathLike)):
            message["file"] = os.fspath(train)
        elif callable(train):
            from ._function import pack

            message["function"] = {
                **pack(train, os.path.join(folder, "function.pickle")),
                # A pickled function runs only on the version of Python that made it.
                "python": f"python{sys.version_info[0]}.{sys.version_info[1]}",
            }
        else:
            raise ArgumentError("train", f"it must be a function or the path of a sweep file, but is {train!r:.80}.")
        answer = request({"run": message})
    results = _results(answer)
    if answer.get("failure"):
        raise TrialError(answer["failure"]["message"], answer["failure"]["traceback"], results)
    return results


def load(name: str | None = None, *, dir: str | os.PathLike[str] | None = None) -> Results:
    """Gives the results of a sweep, or of the latest one. `dir` is the folder of results, `.sweep` by default."""
    return _results(request({"load": {"name": name, "dir": dir and os.fspath(dir)}}))
