"""Starts a trial of one of the adapters: `python -m sweep_hook.adapters.fork ADAPTER ARGS...`.

Importing PyTorch takes seconds. So a trial notes which installed modules it imports, and leaves a server behind that has
imported them (fork_server.py). This process then only stands in for the trial: the server forks, and the fork takes over
its folder, environment and output. The user's own modules are never imported ahead.

Every trial pays for what this file imports.
"""

from __future__ import annotations

import marshal
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket
    from typing import Any
else:
    # Their Python wrappers take longer to import than a fork does.
    import _signal as signal
    import _socket as socket

# An attachment starts with these. They keep a server to one run, and so to one version of the code.
RUN_ID_BYTES = 16
_FORWARDED = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def common_environment() -> dict[str, str]:
    """What trials must have in common to share a server, since a library may read it when it is imported."""
    folder = os.path.dirname(os.environ["SWEEP_OUTPUT_DIR"])
    own = (folder, os.path.realpath(folder), os.environ["SWEEP_TRIAL"])
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SWEEP_") and not any(text in value for text in own)
    }


def _address() -> bytes:
    with open(os.environ["SWEEP_ATTACHMENT"], "rb") as file:
        run = file.read(RUN_ID_BYTES).hex()
    setting = repr((sys.executable, sorted(common_environment().items()))).encode()
    return f"\0sweep-fork-{os.getppid()}-{run}-{zlib.crc32(setting)}-{zlib.adler32(setting)}".encode()


def is_own_user(connection: Any) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.getuid()


def _receive_number(connection: Any) -> int | None:
    received = connection.recv(4, socket.MSG_WAITALL)
    return int.from_bytes(received, sys.byteorder, signed=True) if len(received) == 4 else None


def _stand_in(address: bytes) -> None:
    """Returns only if no server has taken the trial."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    setting = {"env": dict(os.environ), "cwd": os.getcwd(), "argv": sys.argv, "path": sys.path}
    request = marshal.dumps({**setting, "session": os.getsid(0)})
    streams = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in (0, 1, 2))
    try:
        connection.connect(address)
        if not is_own_user(connection):
            return
        connection.sendmsg([len(request).to_bytes(4, sys.byteorder)], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, streams)])
        connection.sendall(request)
        trial = _receive_number(connection)
        if trial is None:
            return
    except OSError:
        return
    for number in _FORWARDED:
        signal.signal(number, lambda received, _: os.killpg(trial, received))
    status = _receive_number(connection)
    if status is not None and status >= 0:
        os._exit(status)
    fatal = signal.SIGKILL if status is None else -status
    if fatal != signal.SIGKILL:
        signal.signal(fatal, signal.SIG_DFL)
    os.kill(os.getpid(), fatal)


def main() -> None:
    # Elsewhere, a fork of a process that has loaded the system's libraries is not safe.
    address = _address() if sys.platform == "linux" else None
    if address:
        _stand_in(address)
    from . import fork_trial

    fork_trial.run(lambda imports, _: fork_trial.start_server(address, imports) if address else None)


if __name__ == "__main__":
    main()
