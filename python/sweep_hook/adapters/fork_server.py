"""Holds the modules that a run's trials import, and forks a process for each trial. fork.py says how it is used.

It ends with its worker, or when it has had no trial for a while.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import importlib.util
import marshal
import os
import select
import signal
import socket
import sys
import tempfile
import time
import traceback
import weakref
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import IO, Any, NoReturn

import sweep_hook

from .. import imports
from . import fork_trial
from .fork import is_own_user

_IDLE_SECONDS = 60


@dataclass
class _Fork:
    connection: socket.socket
    # Where the trial leaves the imports that it still had to do.
    plan: IO[bytes]

    def end(self, plan: list[Any], status: int) -> None:
        """Called in the fork. The worker need not wait while the system takes its memory apart."""
        marshal.dump(plan, self.plan)
        for stream in (1, 2):
            os.close(stream)
        _send_number(self.connection, status & 0xFF)


def _send_number(connection: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        connection.sendall(number.to_bytes(4, sys.byteorder, signed=True))


def _can_fork() -> bool:
    """Not with the user's own code in it, a card in use, or a thread that the fork would lack."""
    specs = (getattr(module, "__spec__", None) for module in list(sys.modules.values()))
    origins = [spec.origin for spec in specs if spec and not spec.name.startswith(("sweep_hook", "sitecustomize"))]
    # A library that is ready for forks ends its threads at the first.
    if os.fork() == 0:
        os._exit(0)
    files = [os.path.realpath(f"/proc/self/fd/{descriptor}") for descriptor in os.listdir("/proc/self/fd")]
    has_card = any(file.startswith(("/dev/nvidia", "/dev/kfd", "/dev/dri")) for file in files)
    return all(map(fork_trial.is_installed, origins)) and not has_card and len(os.listdir("/proc/self/task")) == 1


class _Server:
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        self.forks: dict[int, _Fork] = {}
        self.is_usable = True
        # What the imports have set, and a fork must therefore keep.
        self.variables: dict[str, str] = {}
        self.packages: list[str] = []
        self.woken, self.waker = socket.socketpair()
        self.waker.setblocking(False)

    def learn(self, plan: list[Any]) -> None:
        known = len(sys.modules)
        try:
            for name, value in plan:
                if isinstance(name, bytes):
                    os.environb[name] = value
                elif name not in sys.modules and self._finds(name, value):
                    before = dict(os.environ)
                    importlib.import_module(name)
                    self.variables.update(os.environ.items() - before.items())
        except BaseException:
            self.is_usable = False
        if len(sys.modules) > known:
            self.is_usable = self.is_usable and _can_fork()
            files = (getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if "." not in name)
            self.packages = [file for file in files if file and "-packages/" in file and "sweep_hook" not in file]
            # What the imports have made is this process's to clear up. PyTorch's takes longer than all the rest.
            for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
                finalizer.atexit = False
            # The collector of a fork would otherwise write to every page.
            gc.freeze()

    def _finds(self, name: str, file: str) -> bool:
        """The trial may have found it on a path of its own."""
        parent = name.rpartition(".")[0]
        if parent and parent not in sys.modules:
            return False
        return getattr(importlib.util.find_spec(name), "origin", None) == file

    def serve(self, worker: int) -> None:
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.waker.fileno())
        used = time.monotonic()
        while self.forks or (os.path.exists(f"/proc/{worker}") and time.monotonic() - used < _IDLE_SECONDS):
            standing_in = {fork.connection: pid for pid, fork in self.forks.items() if fork.connection.fileno() >= 0}
            ready = select.select([self.listener, self.woken, *standing_in], [], [], 0.2)[0]
            for connection in standing_in.keys() & ready:
                # The process that stood in for it has ended, or been killed.
                connection.close()
                os.kill(standing_in[connection], signal.SIGKILL)
            if self.woken in ready:
                self.woken.recv(4096)
                self._reap()
            if self.listener in ready:
                with contextlib.suppress(OSError, EOFError, ValueError):
                    self._accept()
            used = time.monotonic() if ready or self.forks else used

    def _reap(self) -> None:
        for pid in list(self.forks):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if not ended:
                continue
            fork = self.forks.pop(pid)
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            with fork.connection, fork.plan:
                _send_number(fork.connection, os.waitstatus_to_exitcode(status))
                fork.plan.seek(0)
                written = fork.plan.read()
            if written and self.is_usable:
                self.learn(marshal.loads(written))

    def _accept(self) -> None:
        connection = self.listener.accept()[0]
        if not self.is_usable or not is_own_user(connection):
            return connection.close()
        length, streams, _, _ = socket.recv_fds(connection, 4, 3)
        try:
            request = marshal.loads(connection.recv(int.from_bytes(length, sys.byteorder), socket.MSG_WAITALL))
            fork = _Fork(connection, tempfile.TemporaryFile(buffering=0))
            pid = os.fork()
            if pid == 0:
                self._become_trial(request, streams, fork)
            self.forks[pid] = fork
        finally:
            for stream in streams:
                os.close(stream)

    def _become_trial(self, request: dict[str, Any], streams: list[int], own: _Fork) -> NoReturn:
        try:
            os.setpgid(0, 0)
            _send_number(own.connection, os.getpid())
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for connection in (self.listener, self.woken, self.waker):
                connection.close()
            for other in self.forks.values():
                other.connection.close()
            for target, stream in enumerate(streams):
                os.dup2(stream, target)
                os.close(stream)
            _take_over(request, self.variables)
            # The tracer tells a trial's packages from the files that it opens.
            for file in self.packages:
                os.close(os.open(file, os.O_RDONLY))
            fork_trial.run(own.end)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _take_over(request: dict[str, Any], variables: dict[str, str]) -> None:
    """Makes this process what the one that stands in for it is."""
    libc = ctypes.CDLL(None)
    # The worker finds a trial's processes by these in /proc/PID/environ, which shows only the first environment.
    libc.getenv.restype = ctypes.c_void_p
    marks = f"SWEEP_ATTEMPT={request['env']['SWEEP_ATTEMPT']}\0SWEEP_LEADER={request['session']}\0".encode()
    room = libc.getenv(b"SWEEP_ROOM") - len("SWEEP_ROOM=")
    os.environ.clear()
    ctypes.memmove(room, marks, min(len(marks), fork_trial.ROOM_BYTES))
    os.environ.update({**request["env"], **variables})
    fork_trial.reset_tracer()
    os.chdir(request["cwd"])
    sys.argv[:], sys.path[:] = request["argv"], request["path"]
    imports.install()
    sweep_hook.install()


def _compile_hook() -> None:
    """Each fork imports the hook anew, and would compile it too where Python may write no bytecode."""
    loader: Any = SourceFileLoader
    get_code = loader.get_code
    paths = map(str, Path(sweep_hook.__path__[0]).rglob("*.py"))
    compiled = {path: get_code(loader(path, path), path) for path in paths}
    loader.get_code = lambda self, name: compiled.get(self.path) or get_code(self, name)


def main() -> None:
    setting = marshal.load(sys.stdin.buffer)
    sys.path[:] = setting["path"]
    server = _Server(socket.socket(fileno=setting["listener"]))
    _compile_hook()
    server.learn(setting["plan"])
    server.serve(setting["worker"])
