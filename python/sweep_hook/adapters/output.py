"""Lines for the worker, as src/task/protocol.ts describes them."""

from __future__ import annotations

import json
import os
from typing import Any

# The program may redirect its standard output later.
_worker = os.fdopen(os.dup(1), "w")


def send(line: dict[str, Any]) -> None:
    # What the program printed last may have left its line open.
    print(f"\r{json.dumps(line)}", file=_worker, flush=True)
