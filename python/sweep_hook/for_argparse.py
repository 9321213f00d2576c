"""Gives argparse, and all that is built on it, each parameter as the value that it is."""

from __future__ import annotations

import argparse
import functools
import json
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import arrival, is_offering
from .parameters import FORM, Parameter, parameters, recognize, wants_text, whole
from .user_code import only_shows

# By the word that stands for it while a parser runs. No real argument holds a NUL.
_values: dict[str, Any] = {}
_depth = 0


def _word_for(value: Any) -> str:
    word = f"\0{len(_values)}"
    _values[word] = value
    return word


def _yaml(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class _Rewriting:
    """One parser's arguments, with each parameter in the form that its option takes."""

    def __init__(self, parser: Any) -> None:
        self.parser = parser
        self.options: dict[str, argparse.Action] = parser._option_string_actions
        self.reads_yaml = any(base.__module__.startswith("jsonargparse") for base in type(parser).__mro__)
        # What no argument can say, such as that a flag which is on by default is off.
        self.afterwards: dict[str, Any] = {}

    def action_for(self, parameter: Parameter) -> argparse.Action | None:
        spelt = (self.options.get(option) for option in parameter.spellings)
        stored = (action for action in self.options.values() if action.dest == parameter.name)
        return next(filter(None, spelt), None) or next(stored, None)

    def words(self, parameter: Parameter) -> list[str]:
        if "--hydra-help" in self.options and f"--{parameter.name}" not in self.options:
            if parameter.hydra is None:
                self.parser.error(f"Hydra's overrides cannot hold the value of {parameter.name}")
            return [f"{parameter.name}={parameter.hydra}"]
        if FORM == "args_no_hyphens":
            return parameter.words or []
        action = self.action_for(parameter)
        if action:
            return self.option(action, parameter)
        leaves = list(parameter.leaves())
        if any(map(self.action_for, leaves)):
            return [word for leaf in leaves for word in self.words(leaf)]
        if self.reads_yaml:
            return [f"--{parameter.name}={self.yaml(parameter.value)}"]
        self.refuse_abbreviation(parameter.name)
        return parameter.words or []

    def refuse_abbreviation(self, name: str) -> None:
        """argparse would take --lr for --lr_decay."""
        longer = [option for option in self.options if option.startswith(f"--{name}")]
        if self.parser.allow_abbrev and len(longer) == 1 and longer[0] != f"--{name}s":
            self.parser.error(f"the parameter {name} would be taken for {longer[0]}. Give it the option's whole name.")

    def option(self, action: argparse.Action, parameter: Parameter) -> list[str]:
        spelt = [option for option in parameter.spellings if option in action.option_strings]
        option = (spelt or action.option_strings)[0]
        value = parameter.value
        if action.nargs == 0:
            return self.flag(action, option, value, bool(spelt))
        items = [Parameter(parameter.name, item, str(item)) for item in value] if isinstance(value, list) else None
        takes_list = action.nargs not in (None, "?")
        if self.reads_yaml:
            if takes_list and items is not None:
                return [option, *(self.yaml(item.value) for item in items)]
            return [f"{option}={self.yaml(value)}"]
        adds = isinstance(action, argparse._AppendAction)
        if value is None or (items is not None and (takes_list or adds)):
            converted = self.convert(action, parameter) if items is None else self.convert_all(action, items)
            if adds:
                self.afterwards[action.dest] = converted
                converted = []
        elif takes_list:
            return [f"{option}={parameter.text}"] if action.nargs in ("+", "*", 1) else parameter.words or []
        else:
            converted = self.convert(action, parameter)
        word = _word_for(converted)
        return [option, *[word] * action.nargs] if isinstance(action.nargs, int) else [f"{option}={word}"]

    def yaml(self, value: Any) -> str:
        return value if isinstance(value, str) else _yaml(value)

    def flag(self, action: argparse.Action, option: str, value: Any, is_named: bool) -> list[str]:
        """A parameter that is named like the flag says whether to give it. Any other holds the value to store."""
        counts = isinstance(action, argparse._CountAction)
        if value is None or not is_named or (counts and isinstance(value, int)):
            self.afterwards[action.dest] = value
            return []
        if isinstance(value, str):
            value = {"true": True, "false": False}.get(value.lower(), value)
        if value not in (True, False):
            raise argparse.ArgumentError(action, f"is a flag, and cannot be {value!r}")
        if action.const is False and FORM != "args_no_boolean_flags" and _is_switch(action, option):
            self.afterwards[action.dest] = bool(value)
            return []
        if value:
            return [option]
        if isinstance(action.const, bool):
            self.afterwards[action.dest] = not action.const
        return [other for other in action.option_strings if other == f"--no-{option[2:]}"]

    def convert_all(self, action: argparse.Action, items: list[Parameter]) -> list[Any]:
        is_nested = isinstance(action, argparse._AppendAction) and action.nargs is not None
        if is_nested and all(isinstance(item.value, list) for item in items):
            return [[self.convert(action, Parameter(item.name, one, str(one))) for one in item.value] for item in items]
        if isinstance(action.nargs, int) and len(items) != action.nargs:
            raise argparse.ArgumentError(action, f"expected {action.nargs} values, and the sweep gives {len(items)}")
        return [self.convert(action, item) for item in items]

    def convert(self, action: argparse.Action, parameter: Parameter) -> Any:
        value = parameter.value
        kind: Any = action.type
        choices = [choice for choice in action.choices or () if isinstance(choice, str)]
        if value is None or isinstance(value, bool):
            spelt = [choice for choice in choices if choice.lower() == parameter.text.lower()]
            if spelt:
                return spelt[0]
            if kind in (None, str) and wants_text(value, action.dest, action.default):
                return parameter.text
            if value is None or kind in (None, str):
                return value
        if kind is bool:
            return value.lower() not in ("false", "no", "0", "") if isinstance(value, str) else bool(value)
        if kind in (list, tuple, set, dict) and isinstance(value, (list, dict)):
            return kind(value)
        if kind is None and not choices and _is_like(value, action.default):
            return value
        converted = self.parse(action, parameter)
        self.parser._check_value(action, converted)
        return converted

    def parse(self, action: argparse.Action, parameter: Parameter) -> Any:
        """By the option's own type, which may know only JSON's spelling."""
        value = parameter.value
        text = whole(parameter) if action.type in (int, float) else parameter.text
        try:
            converted = self.parser._get_value(action, text)
        except argparse.ArgumentError:
            if not isinstance(value, (bool, list, dict)):
                raise
            converted = self.parser._get_value(action, json.dumps(value))
        return value if isinstance(value, bool) and isinstance(converted, bool) else converted


def _is_switch(action: argparse.Action, option: str) -> bool:
    """Whether the flag is named for what it stores, as `--augment` is, and `--no-cuda` is not."""
    name = option.lstrip("-").replace("-", "_")
    return action.dest == name and not re.search(r"(^|_)(no|not|non|dont|disable|without|skip|off)(_|$)", name)


def _is_like(value: Any, default: Any) -> bool:
    """An option without a type shows by its default what the program expects."""
    example = default[0] if isinstance(default, (list, tuple)) and default else default
    kinds = ((int, float), (list, tuple), dict)
    return any(isinstance(value, kind) and (isinstance(default, kind) or isinstance(example, kind)) for kind in kinds)


def _is_launcher(parser: argparse.ArgumentParser) -> bool:
    """Such as torchrun, which takes a script and hands it the rest."""
    positionals = [action.nargs for action in parser._actions if not action.option_strings]
    return argparse.REMAINDER in positionals and len(positionals) > 1


class _Leftovers(list):  # type: ignore[type-arg]
    """What `parse_known_args` did not know. A program that looks into it may take its parameters from there."""

    def __iter__(self) -> Iterator[str]:
        import linecache

        caller = sys._getframe(1)
        if not only_shows(linecache.getline(caller.f_code.co_filename, caller.f_lineno)):
            arrival.taken.update(parameter.name for parameter in parameters())
        return super().__iter__()

    def __getitem__(self, index: Any) -> Any:
        return list(iter(self))[index]

    def __contains__(self, word: object) -> bool:
        return word in list(iter(self))

    def __add__(self, other: Any) -> Any:
        return list(iter(self)) + other

    def __radd__(self, other: Any) -> Any:
        return other + list(iter(self))

    def pop(self, index: Any = -1) -> Any:
        iter(self)
        return super().pop(index)

    def __reduce_ex__(self, _protocol: Any) -> Any:
        return list, (list(iter(self)),)


def _names(items: list[Parameter | str]) -> set[str]:
    return {item.name for item in items if isinstance(item, Parameter) and item.words}


def patch(module: Any) -> None:
    if is_offering():
        from .offers import patch_argparse

        patch_argparse(module)
    if not FORM:
        return
    parser_class = module.ArgumentParser
    parse, get_values, parse_known = (
        parser_class._parse_known_args,
        parser_class._get_values,
        parser_class.parse_known_args,
    )

    def parse_with_values(parser: Any, words: list[str], *args: Any, **kwargs: Any) -> Any:
        global _depth
        if _is_launcher(parser):
            arrival.taken.update(_names(recognize(words)))
            return parse(parser, words, *args, **kwargs)
        commands = [name for action in parser._actions if action.nargs == module.PARSER for name in action.choices]
        items = recognize(words, commands, is_whole=_depth > 0 or words == sys.argv[1:])
        rewriting = _Rewriting(parser)
        words = [word for item in items for word in ([item] if isinstance(item, str) else rewriting.words(item))]
        _depth += 1
        try:
            namespace, rest = parse(parser, words, *args, **kwargs)
        finally:
            _depth -= 1
        for name, value in rewriting.afterwards.items():
            setattr(namespace, name, value)
        arrival.taken.update(_names(items) - _names(recognize(rest)))
        return namespace, rest

    def get_given_values(parser: Any, action: argparse.Action, words: list[str]) -> Any:
        return _values[words[0]] if words and words[0] in _values else get_values(parser, action, words)

    @functools.wraps(parse_known)
    def parse_known_args(*args: Any, **kwargs: Any) -> Any:
        namespace, rest = parse_known(*args, **kwargs)
        return namespace, _Leftovers(rest) if _depth == 0 and _names(recognize(rest)) else rest

    parser_class._parse_known_args = parse_with_values
    parser_class._get_values = get_given_values
    parser_class.parse_known_args = parse_known_args
