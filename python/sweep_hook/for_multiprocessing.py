"""Tells the worker of a crash in a program's own `Process`, whose parent would end as if all had gone well."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .notes import crashed


def _is_overlooked() -> bool:
    """Libraries look after their own processes, and so does a program that asks for an exit code or ends one."""
    from .user_code import is_users, user_code

    if not is_users(sys._getframe(2).f_code.co_filename):
        return False
    code = user_code()
    return not any(word in code for word in ("exitcode", "kill(", "terminate("))


def patch(module: Any) -> None:
    join = module.BaseProcess.join

    @functools.wraps(join)
    def watched(process: Any, timeout: float | None = None) -> None:
        join(process, timeout)
        status = process.exitcode or 0
        # The kernel sends signal 9 when memory runs out.
        if (status > 0 or status == -9) and _is_overlooked():
            crashed(status if status > 0 else 137)

    module.BaseProcess.join = watched
