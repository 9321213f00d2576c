"""Lines for the worker, as src/task/protocol.ts describes them."""

from __future__ import annotations

import json
from typing import Any


def send(line: dict[str, Any]) -> None:
    # The program may have replaced `sys.stdout`, or left its last line open.
    with open(1, "wb", closefd=False) as worker:
        worker.write(f"\r{json.dumps(line)}\n".encode())
