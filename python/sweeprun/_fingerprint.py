"""A hash of a function with all that it closes over, which is the same in every session.

Its pickle will not do. That holds the cell's number, line numbers, the order of sets and the addresses of tensors.
"""

from __future__ import annotations

import dis
import hashlib
import pickle
import re
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

_PLAIN = (type(None), bool, int, float, complex, str)
# What Python keeps in a class for its own use, some of it only once an instance has been pickled.
_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}


class Unsendable(Exception):
    """Something cannot be pickled."""


def _globals_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant)


def _is_imported(value: FunctionType | type) -> bool:
    """Whether a trial gets it from its module, whose file then counts among what the trial read."""
    by_value = cloudpickle.list_registry_pickle_by_value()
    name = str(value.__module__)
    if name == "__main__" or any(f"{name}.".startswith(f"{package}.") for package in by_value):
        return False
    found: object = sys.modules.get(name)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value or name == "builtins"


class Fingerprint:
    def __init__(self, value: Any) -> None:
        self.files: set[str] = set()
        """Those that the functions were written in."""
        self.own: dict[str, Any] = {}
        """The functions and classes that it uses from the top of the script or notebook."""
        self._hash = hashlib.sha256()
        # Holding each value keeps its id from being given to another.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._name = "it"
        self._add(value)

    def hexdigest(self) -> str:
        return self._hash.hexdigest()[:32]

    def _write(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind is str and "__main__." in value:
            # pydantic tells classes apart by their addresses.
            self._write(repr(re.sub(r"(?<=[\w\]]):\d{9,}", "", value)))
        elif kind in _PLAIN:
            self._write(repr(value))
        elif kind in (bytes, bytearray):
            self._write(f"{kind.__name__} {len(value)}")
            self._hash.update(value)
        elif kind in (set, frozenset):
            self._add([kind.__name__, *self._in_order(value)])
        elif id(value) in self._seen:
            self._write(f"again {self._seen[id(value)][0]}")
        else:
            # Whether two equal tuples are one object is up to the compiler.
            if kind is not tuple:
                self._seen[id(value)] = (len(self._seen), value)
            parts = value if kind in (list, tuple) else self._parts(value)
            self._write(f"{kind.__name__} {len(parts)}")
            for part in parts:
                self._add(part)

    def _in_order(self, members: set[Any]) -> list[Any]:
        def place(member: Any) -> str:
            return repr(member) if type(member) in _PLAIN else Fingerprint(member).hexdigest()

        return sorted(members, key=place)

    def _parts(self, value: Any) -> list[Any]:
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, ModuleType):
            by_value = value.__name__ in cloudpickle.list_registry_pickle_by_value()
            members = [(name, item) for name, item in vars(value).items() if by_value and not name.startswith("__")]
            return [value.__name__, members]
        if isinstance(value, (FunctionType, type)) and _is_imported(value):
            return [value.__module__, value.__qualname__]
        name = value.__name__ if isinstance(value, (FunctionType, type)) else ""
        if name and vars(sys.modules["__main__"]).get(name) is value:
            self.own[name] = value
        if isinstance(value, TypeVar):
            return [value.__name__, value.__bound__, value.__constraints__]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            members = sorted((name, item) for name, item in vars(value).items() if name not in _BOOKKEEPING)
            return [value.__qualname__, type(value), value.__bases__, members]
        if isinstance(value, CodeType):
            counts = (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount)
            names = (value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars)
            return [value.co_code, value.co_consts, counts, names, getattr(value, "co_exceptiontable", b"")]
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.storage.TypedStorage):
            return [str(value.dtype), value._untyped_storage]
        if torch and isinstance(value, torch.UntypedStorage):
            return [torch.empty(0, dtype=torch.uint8).set_(value.cpu()).numpy().tobytes()]
        return self._reduced(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        self.files.add(code.co_filename)
        known = function.__globals__
        used = {name: known[name] for name in _globals_read(code) if name in known}
        used.update(zip(code.co_freevars, function.__closure__ or ()))
        outer = self._name
        for name, value in used.items():
            self._name = name
            self._add((name, value))
        self._name = outer
        return [code, function.__defaults__, function.__kwdefaults__, vars(function)]

    def _reduced(self, value: Any) -> list[Any]:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
            raise Unsendable(f"it uses `{self._name}`, which cannot be sent to a worker: {error}.") from error
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced, getattr(value, "__wrapped__", None)]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
