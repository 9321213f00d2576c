"""Runs a trial's adapter, in a fork or not, and notes the imports that a server could have done for it."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import os
import site
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

from .fork import common_environment

# In the server's environment, for what a fork must write there.
ROOM_BYTES = 200
_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages())
)


def is_installed(file: str | None) -> bool:
    """A module without a file is built in, or only a name for others."""
    return file is None or file.startswith(_INSTALLED) or "/site-packages/" in file or not os.path.isabs(file)


class _Imports:
    """A finder that finds nothing. It lists, in order, each module's name and each variable that the program sets."""

    def __init__(self) -> None:
        self.steps: list[str | tuple[bytes, bytes]] = []
        self.is_prelude = True
        self.is_closed = False

    def find_spec(self, name: str, *_: Any) -> None:
        # The rest of our modules read the trial's environment as they are imported.
        if not self.is_closed and (not name.startswith("sweep_hook") or name.startswith(f"{__package__}.optuna")):
            self.steps.append(name)

    def note_variable(self, name: bytes, value: bytes) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        is_import = frame and frame.f_back and frame.f_back.f_code.co_filename.startswith("<frozen importlib")
        if self.is_closed or (frame and is_import and is_installed(frame.f_code.co_filename)):
            return
        if self.is_prelude and os.fsencode(os.path.dirname(os.environ["SWEEP_OUTPUT_DIR"])) not in value:
            self.steps.append((name, value))
        else:
            # The value may be this trial's alone, and what is imported from here on may read it.
            self.is_closed = True

    def plan(self) -> list[Any]:
        """Each step is a variable with its value, or a module with its file."""
        plan: list[Any] = []
        for step in self.steps:
            if isinstance(step, tuple):
                plan.append(step)
                continue
            spec = getattr(sys.modules.get(step), "__spec__", None)
            if spec and spec.origin and (is_installed(spec.origin) or step.startswith("sweep_hook")):
                plan.append((step, spec.origin))
        return plan


_imports = _Imports()
# Those that the program might have ended later, had it run on.
_earlier_threads = [threading.main_thread()]
_hand_over: Callable[[list[Any], int], object]
_server_setting: tuple[dict[str, str], list[str], int]


def end_prelude() -> None:
    """From here on, what the program does depends on the trial's parameters."""
    _imports.is_prelude = False
    _earlier_threads.extend(threading.enumerate())


def reset_tracer() -> None:
    """Has it read the environment again."""
    import ctypes

    getattr(ctypes.CDLL(None), "sweep_trace_reset", lambda: None)()


def start_server(address: bytes, plan: list[Any]) -> None:
    import marshal
    import socket
    import subprocess
    import tempfile

    # The tracer would follow the server as a process of this trial.
    os.environ.pop("SWEEP_TRACE", None)
    reset_tracer()
    environment, path, worker = _server_setting
    hook = os.path.dirname(sys.modules["sweep_hook"].__path__[0])
    start = "import sys; sys.path[0] = sys.argv[1]; from sweep_hook.adapters.fork_server import main; main()"
    with socket.socket(socket.AF_UNIX) as listener, tempfile.TemporaryFile() as setting:
        # This fails if another trial has been quicker.
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        marshal.dump({"listener": listener.fileno(), "path": path, "worker": worker, "plan": plan}, setting)
        setting.seek(0)
        subprocess.Popen(
            [sys.executable, "-c", start, hook],
            stdin=setting,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd="/",
            env={**environment, "SWEEP_ROOM": " " * ROOM_BYTES},
            start_new_session=True,
        )


def leave(status: int) -> NoReturn:
    """Ends the trial here. Nothing of the program runs on, and no time goes into taking its modules apart."""
    plan = _imports.plan()
    for stop_pool in reversed(getattr(threading, "_threading_atexits", [])):
        stop_pool()
    for thread in threading.enumerate():
        if not thread.daemon and thread not in _earlier_threads:
            thread.join()
    atexit._run_exitfuncs()
    for found in gc.get_objects():
        if type(found) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                found.flush()
    with contextlib.suppress(OSError):
        _hand_over(plan, status)
    os._exit(status)


def run(hand_over: Callable[[list[Any], int], object]) -> NoReturn:
    """`hand_over` takes the imports and the exit status when the trial has ended."""
    global _hand_over, _server_setting
    _hand_over = hand_over
    _server_setting = (
        common_environment(),
        [entry for entry in sys.path[1:] if is_installed(f"{entry}/")],
        os.getppid(),
    )
    put = os.putenv

    def putenv(name: Any, value: Any) -> None:
        put(name, value)
        _imports.note_variable(os.fsencode(name), os.fsencode(value))

    os.putenv = putenv
    sys.meta_path.insert(0, _imports)
    adapter = sys.argv.pop(1)
    try:
        status = importlib.import_module(f"{__package__}.{adapter}").main()
    except SystemExit as end:
        status = end.code or 0
    if not isinstance(status, int):
        print(status, file=sys.stderr)
    leave(status if isinstance(status, int) else 1)
