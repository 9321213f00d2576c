"""The trial's parameters, and the words that stand for them on its command line.

A command line is text, and only the program's parser knows what type each option takes. So the parsers are patched to
find these words, and to put each value where it belongs.
"""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from .user_code import user_code

# The macro that stands for the parameters in the command, such as "args".
FORM = os.environ.get("SWEEP_ARGUMENT_FORM", "")


class Parameter(NamedTuple):
    name: str
    value: Any
    # As the command line has it.
    text: str
    # In Hydra's grammar, which cannot hold every value.
    hydra: str | None = None

    @property
    def words(self) -> list[str] | None:
        """None where the command holds the parameters in no form that a parser would read as options."""
        if FORM == "args_no_boolean_flags" and isinstance(self.value, bool):
            return [f"--{self.name}"] if self.value else []
        if FORM in ("args", "args_no_boolean_flags"):
            return [f"--{self.name}={self.text}"]
        if FORM == "args_no_equals":
            return [f"--{self.name}", self.text]
        return [f"{self.name}={self.text}"] if FORM == "args_no_hyphens" else None

    @property
    def spellings(self) -> list[str]:
        """The options that it may be meant for, the likeliest first."""
        names = (self.name, self.name.replace("_", "-"), self.name.replace("-", "_"))
        return [hyphens + name for hyphens in ("--", "-") for name in names]

    def leaves(self) -> Iterator[Parameter]:
        """What a group of nested parameters holds, by dotted names."""
        if not isinstance(self.value, dict) or not self.value:
            yield self
            return
        for key, value in self.value.items():
            yield from Parameter(f"{self.name}.{key}", value, str(value)).leaves()


@functools.lru_cache(maxsize=1)
def parameters() -> list[Parameter]:
    path = os.environ.get("SWEEP_PARAMETERS")
    if not path:
        return []
    with open(path, encoding="utf-8") as file:
        return [Parameter(name, **entry) for name, entry in json.load(file).items()]


def recognize(words: Sequence[str], stops: Container[str] = (), is_whole: bool = False) -> list[Parameter | str]:
    """The words, with a parameter in place of its own, up to one of `stops`, which begins another parser's words.

    A false flag has no words. It is put first if these are the program's arguments, which `is_whole` says outright.
    """
    spelt = {words[0]: parameter for parameter in parameters() for words in [parameter.words] if words}
    found: list[Parameter | str] = []
    rest = list(words)
    while rest and rest[0] not in stops:
        parameter = spelt.get(rest[0])
        own = (parameter and parameter.words) or []
        is_ours = bool(own) and rest[: len(own)] == own
        found.append(parameter if parameter and is_ours else rest[0])
        del rest[: len(own) if is_ours else 1]
    if is_whole or any(isinstance(item, Parameter) for item in found):
        found[:0] = [parameter for parameter in parameters() if parameter.words == []]
    return [*found, *rest]


def wants_text(value: bool | None, name: str, default: Any) -> bool:
    """Whether a program whose option has no type reads "False" or "None" as text, and so must not get the real thing."""
    words = "none" if value is None else "true|false"
    if isinstance(default, str) and re.fullmatch(words, default, re.IGNORECASE):
        return True
    compares = rf"""(==|!=|\bin)\s*([(\[{{][^)\]}}\n]*)?["']({words})["']"""
    converts = rf"""(eval|bool\w|\wbool)\w*\([\w.\["']*\b{re.escape(name)}\b"""
    return re.search(f"{compares}|{converts}", user_code(), re.IGNORECASE) is not None


def whole(parameter: Parameter) -> str:
    """Its text for an option that takes an integer, which would refuse `32.0` and `True`."""
    value = parameter.value
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return str(int(value)) if is_whole else parameter.text
