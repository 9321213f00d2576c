"""A hash of as much of a script as its trials run, if it calls `optimize` once.

While that stays the same, an edit keeps their results: more trials, a longer timeout, or another plot at the end.
"""

from __future__ import annotations

import ast
import hashlib

_LIMITS = ("n_trials", "timeout", "n_jobs", "show_progress_bar")


def _is_optimize(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and getattr(getattr(node.value, "func", None), "attr", None) == "optimize"


def _is_plain(node: ast.AST) -> bool:
    """Whether working it out can change nothing."""
    return not any(isinstance(part, (ast.Call, ast.NamedExpr)) for part in ast.walk(node))


def digest_of(file: str, line: int) -> str | None:
    """`line` is that of the call."""
    with open(file, "rb") as opened:
        tree = ast.parse(opened.read())
    blocks = [block for node in ast.walk(tree) for _, block in ast.iter_fields(node) if isinstance(block, list)]
    for block in blocks:
        for index, statement in enumerate(block):
            if not (_is_optimize(statement) and statement.lineno <= line <= statement.end_lineno):
                continue
            call = statement.value
            limits = [*call.args[1:4], *(word.value for word in call.keywords if word.arg in _LIMITS)]
            if not all(map(_is_plain, limits)):
                return None
            del block[index + 1 :], call.args[1:4]
            call.keywords = [word for word in call.keywords if word.arg not in _LIMITS]
            _drop_constants(tree, {part.id for limit in limits for part in ast.walk(limit) if hasattr(part, "id")})
            return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16]
    return None


def _drop_constants(tree: ast.Module, names: set[str]) -> None:
    """Such as `N_TRIALS = 20`, where nothing else reads it."""
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and _is_plain(node.value):
            if all(getattr(target, "id", None) in names - read for target in node.targets):
                node.value = ast.Constant(None)
