"""Finds the variables through which an objective hands results to later trials, or to the rest of its script.

A trial changes only its own process's copy of them, so they must be carried from each trial to the next.
"""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import os
from collections.abc import Iterator
from types import FunctionType
from typing import Any

_CHANGES = {"append", "appendleft", "add", "extend", "insert", "update", "setdefault", "put"}
_CONTAINERS = (list, dict, set)
_UNSET = object()


def _function_of(objective: Any) -> tuple[FunctionType | None, Any]:
    """With its `self`."""
    objective = inspect.unwrap(objective)
    if isinstance(objective, functools.partial):
        return _function_of(objective.func)
    called = objective if inspect.isroutine(objective) else objective.__call__
    function = getattr(called, "__func__", called)
    return function if isinstance(function, FunctionType) else None, getattr(called, "__self__", None)


def _reach(tree: ast.Module, function: FunctionType) -> list[ast.FunctionDef | ast.Lambda]:
    """The objective, and the functions and methods of its file that it names."""
    functions = [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.Lambda))]
    first = function.__code__.co_firstlineno
    reached = [
        node for node in functions if min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) == first
    ]
    for caller in reached:
        names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(caller)}
        reached += [node for node in functions if getattr(node, "name", "") in names and node not in reached]
    return reached


def _changes(function: ast.AST) -> Iterator[tuple[str, int, bool]]:
    """What outlives the call and is changed in it, with the line and whether it is bound anew.

    That is a variable's name, `.name` for an attribute of `self`, or `=name` for what a parameter holds.
    """
    nodes = list(ast.walk(function))
    declared = {name for node in nodes if isinstance(node, (ast.Global, ast.Nonlocal)) for name in node.names}
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _CHANGES:
            target: ast.expr = node.func.value
        elif isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
            target = node
        else:
            continue
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name) and (target.id in declared or target.id not in assigned):
            yield f"={target.id}" if target.id in parameters else target.id, node.lineno, target is node
        elif isinstance(target, ast.Attribute) and getattr(target.value, "id", None) == "self":
            yield f".{target.attr}", node.lineno, target is node


def _later_reads(tree: ast.Module, reached: list[Any]) -> Iterator[str]:
    """What is read outside the objective's reach, but for the module's own lines before the first `optimize`."""
    calls = [node.lineno for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr == "optimize"]

    def visit(node: ast.AST, own: set[str] | None) -> Iterator[str]:
        if node in reached or getattr(node, "name", None) == "__init__":
            return
        if isinstance(node, (ast.FunctionDef, ast.Lambda)) and not any(inner in reached for inner in ast.walk(node)):
            nodes = list(ast.walk(node))
            stored = {part.id for part in nodes if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
            declared = {name for part in nodes if isinstance(part, (ast.Global, ast.Nonlocal)) for name in part.names}
            own = (stored | {part.arg for part in nodes if isinstance(part, ast.arg)}) - declared
        if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
            name = node.id if isinstance(node, ast.Name) else f".{node.attr}"
            if node.lineno >= min(calls, default=0) if own is None else name not in own:
                yield name
        for child in ast.iter_child_nodes(node):
            yield from visit(child, own)

    return visit(tree, None)


def _passed_on(reached: list[Any]) -> dict[tuple[Any, Any], str]:
    """For a function's parameter, the variable that is passed as it, as in `lambda trial: objective(trial, scores)`."""
    passed = {}
    for call in (node for caller in reached for node in ast.walk(caller) if isinstance(node, ast.Call)):
        for callee in (one for one in reached if getattr(one, "name", "") == getattr(call.func, "id", None)):
            names = [arg.arg for arg in callee.args.args]
            for name, value in [*zip(names, call.args), *((word.arg, word.value) for word in call.keywords)]:
                if isinstance(value, ast.Name):
                    passed[callee, name] = value.id
    return passed


class Variables:
    """Those of one objective. A name that starts with a dot is an attribute of the objective's `self`."""

    def __init__(self, objective: Any) -> None:
        self.places: dict[str, str] = {}
        """By name, the file and line where each is changed."""
        function, self._owner = _function_of(objective)
        if function is None:
            return
        self._globals = function.__globals__
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        file = function.__code__.co_filename
        tree = ast.parse("".join(linecache.getlines(file)))
        reached = _reach(tree, function)
        read, passed = set(_later_reads(tree, reached)), _passed_on(reached)
        classes = [node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        methods = [part for body in classes if reached and reached[0] in body for part in body]
        for part in reached:
            for changed, line, is_rebound in _changes(part):
                name = passed.get((part, changed[1:]), "") if changed.startswith("=") else changed
                value = self._get(name)
                if name.startswith("."):
                    counts = part in methods and name in read
                elif is_rebound:
                    # A number is a count or the best so far, which the next trial reads. Anything else is a cache.
                    counts = name in read or isinstance(value, (int, float))
                else:
                    counts = name in read and isinstance(value, _CONTAINERS)
                if counts:
                    self.places.setdefault(name, f"{os.path.relpath(file)}:{line}")

    def _get(self, name: str) -> Any:
        if name.startswith("."):
            return getattr(self._owner, name[1:], _UNSET)
        try:
            return self._cells[name].cell_contents if name in self._cells else self._globals.get(name, _UNSET)
        except ValueError:
            return _UNSET

    def values(self) -> dict[str, Any]:
        return {name: self._get(name) for name in self.places if self._get(name) is not _UNSET}

    def update(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            old = self._get(name)
            if isinstance(old, _CONTAINERS) and type(old) is type(value):
                # The script may know it by other names too.
                old.clear()
                (old.extend if isinstance(old, list) else old.update)(value)
            elif name.startswith("."):
                setattr(self._owner, name[1:], value)
            elif name in self._cells:
                self._cells[name].cell_contents = value
            else:
                self._globals[name] = value
