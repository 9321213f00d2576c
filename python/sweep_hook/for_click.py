"""Gives click, and Typer's copy of it, each parameter as the value that it is."""

from __future__ import annotations

import functools
import sys
from typing import Any

from . import arrival, is_offering
from .parameters import FORM, Parameter, recognize, wants_text, whole


def _type_of(option: Any, attribute: str, otherwise: Any) -> Any:
    """Typer's options have no type."""
    return getattr(getattr(option, "type", None), attribute, otherwise)


class _Rewriting:
    """One command's arguments, with each parameter in the form that its option takes."""

    def __init__(self, options: list[Any]) -> None:
        self.options = options
        # What no argument can say, such as None.
        self.afterwards: dict[str, Any] = {}

    def option_for(self, parameter: Parameter) -> Any:
        spelt = (option for name in parameter.spellings for option in self.options if name in option.opts)
        return next(spelt, None) or next((option for option in self.options if option.name == parameter.name), None)

    def words(self, parameter: Parameter) -> list[str]:
        option = self.option_for(parameter)
        if option is None:
            leaves = list(parameter.leaves())
            if not any(map(self.option_for, leaves)):
                return parameter.words or []
            return [word for leaf in leaves for word in self.words(leaf)]
        name, value = option.opts[0], parameter.value
        if option.is_flag and isinstance(value, (bool, int)):
            if getattr(option, "is_bool_flag", True):
                # The parameter is named like a flag such as --no-cuda, which turns `cuda` off.
                is_negative = name.startswith("--no") and option.name != parameter.name.replace("-", "_")
                self.afterwards[option.name] = bool(value) != is_negative
            return [name] if value else list(option.secondary_opts[:1])
        is_text = _type_of(option, "name", "") == "text"
        choices = [choice for choice in _type_of(option, "choices", ()) if isinstance(choice, str)]
        if value is None or isinstance(value, bool):
            spelt = [choice for choice in choices if choice.lower() == parameter.text.lower()]
            if spelt or (is_text and wants_text(value, option.name, option.default)):
                return [name, (spelt or [parameter.text])[0]]
            if value is None or is_text:
                self.afterwards[option.name] = value
                return [] if value is None else [name, parameter.text]
        if value == [] or option.count:
            self.afterwards[option.name] = () if value == [] else value
            return []
        items = value if option.multiple and isinstance(value, list) else [value]
        return [word for item in items for word in (name, *self.texts(option, parameter, item))]

    def texts(self, option: Any, parameter: Parameter, value: Any) -> list[str]:
        items = value if option.nargs > 1 and isinstance(value, list) else [value]
        given = [parameter if item is parameter.value else Parameter("", item, str(item)) for item in items]
        is_number = _type_of(option, "name", "").startswith(("int", "float"))
        return [whole(item) if is_number else item.text for item in given]


def patch(core: Any) -> None:
    if is_offering():
        from .offers import patch_click

        patch_click(core)
    if FORM not in ("args", "args_no_equals", "args_no_boolean_flags"):
        return
    parse = core.Command.parse_args

    @functools.wraps(parse)
    def parse_args(command: Any, context: Any, words: list[str]) -> Any:
        is_whole = words == sys.argv[len(sys.argv) - len(words) :] and bool(words or context.parent or not sys.argv[1:])
        items = recognize(words, getattr(command, "commands", ()), is_whole)
        rewriting = _Rewriting([param for param in command.params if param.param_type_name == "option"])
        words = [word for item in items for word in ([item] if isinstance(item, str) else rewriting.words(item))]
        rest = parse(command, context, words)
        context.params.update({name: value for name, value in rewriting.afterwards.items() if name in context.params})
        # click refuses what it does not know, unless the program asks to be handed that.
        arrival.taken.update(item.name for item in items if isinstance(item, Parameter))
        return rest

    core.Command.parse_args = parse_args
