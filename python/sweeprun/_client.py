"""Puts one request to src/cli/sweeprun.ts, and shows its progress until it answers."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
from typing import Any

from ._errors import ArgumentError, SweepError
from ._node import node_command


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Progress:
    """One output of a notebook's cell, which is redrawn."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str) -> None:
        if self._handle is None:
            self._handle = sys.modules["IPython"].display.DisplayHandle()
            self._handle.display({"text/plain": text}, raw=True)
        else:
            self._handle.update({"text/plain": text}, raw=True)


def _environment() -> dict[str, str]:
    """Trials must find this interpreter, whether or not its environment has been activated."""
    return {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])}


def request(message: dict[str, Any]) -> Any:
    notebook = _in_notebook()
    progress = _Progress()
    # In a session of its own, an interrupt reaches the orchestrator only as the end of its input.
    process = subprocess.Popen(
        node_command("sweeprun"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if notebook else None,
        env=_environment(),
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    rows: dict[str, list[Any]] = {"trials": [], "curves": []}
    try:
        print(json.dumps({**message, "notebook": notebook}), file=process.stdin, flush=True)
        for line in process.stdout:
            if not line.startswith('{"event":'):
                print(line, end="", file=sys.stderr)
                continue
            event = json.loads(line)
            if event["event"] == "progress":
                progress.show(event["text"])
            elif event["event"] == "rows":
                rows[event["table"]] += event["rows"]
            elif event["event"] == "error":
                keyword, reason = event.get("keyword"), event["reason"]
                raise ArgumentError(keyword, reason) if keyword else SweepError(reason)
            else:
                answer = event["answer"]
                for table in rows.keys() & answer.keys():
                    answer[table]["rows"] = rows[table]
                return answer
    finally:
        # This ends the input and waits, so that what has finished is stored before an interrupt is passed on.
        with contextlib.suppress(BrokenPipeError):
            process.communicate()
    raise SweepError(f"the orchestrator ended with status {process.returncode}. Finished trials are stored.")
