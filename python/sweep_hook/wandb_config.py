"""Puts the trial's parameters into wandb.config, and sees which of them the program reads there."""

from __future__ import annotations

import copy
import sys
from typing import Any

from . import arrival, offers
from .parameters import parameters
from .report import watch

# Using these is no reading.
_WRITERS = {"update", "setdefaults", "persist", "__class__"}
_given: set[int] = set()
# By dotted name, the kind of offer that a config holds.
_offered: dict[str, str] = {}


def _spread(config: Any, *_: Any, **__: Any) -> None:
    """`optim.lr` is also `lr` within the program's `optim`, and the other way round."""
    if id(config) not in _given:
        return
    items = config._items
    for parameter in parameters():
        for leaf in parameter.leaves():
            if leaf.name in items:
                items[leaf.name] = copy.deepcopy(leaf.value)
        group, dot, _last = parameter.name.partition(".")
        if dot and isinstance(items.get(group), dict):
            _put(items, parameter.name, copy.deepcopy(parameter.value))
    for kind, name in offers.matches(offers.dotted(items), _leaf_names()):
        _offered[name] = kind
        if name in items:
            items[name] = offers.OFFERED[kind]
        else:
            _put(items, name, offers.OFFERED[kind])


def _leaf_names() -> list[str]:
    return [leaf.name for parameter in parameters() for leaf in parameter.leaves()]


def _put(items: dict[str, Any], name: str, value: Any) -> None:
    """The groups on the way are copied, since they may be the program's own."""
    *groups, last = name.split(".")
    for group in groups:
        items[group] = dict(items[group]) if isinstance(items.get(group), dict) else {}
        items = items[group]
    items[last] = value


def _group(name: Any) -> dict[str, Any]:
    """The dotted parameters under a name for which the program has no defaults."""
    found: dict[str, Any] = {}
    for parameter in parameters():
        first, *path = parameter.name.split(".")
        if first == name and path:
            inner = found
            for group in path[:-1]:
                inner = inner.setdefault(group, {})
            inner[path[-1]] = copy.deepcopy(parameter.value)
    return found


def give_parameters(config: Any) -> None:
    if not parameters() and not offers.OFFERED:
        return
    values = {parameter.name: copy.deepcopy(parameter.value) for parameter in parameters()}
    # Locked values hold against the program's later updates, as they do in a sweep of W&B's own.
    lock = getattr(config, "merge_locked", None) or config.update_locked
    lock(values, user="sweep", _allow_val_change=True)
    _given.add(id(config))
    _spread(config)


def _was_read(key: Any = None) -> None:
    """Without a key, all of it was."""
    frame = sys._getframe(2)
    is_own = str(frame.f_globals.get("__name__")).partition(".")[0] in ("wandb", "sweep_hook")
    # `run.config_static` is a copy, which wandb makes for the program.
    if is_own and not (frame.f_back and frame.f_back.f_code.co_name == "config_static"):
        return
    for name, kind in _offered.items():
        if key is None or f"{name}.".startswith(f"{key}."):
            offers.take(kind, name)
    arrival.config_was_read()
    for parameter in parameters():
        if key is None or f"{parameter.name}.".startswith(f"{key}.") or f"{key}".startswith(f"{parameter.name}."):
            arrival.taken.add(parameter.name)


def patch(config_class: Any) -> None:
    get_item, iterate = config_class.__getitem__, getattr(config_class, "__iter__", None)

    def get_attribute(config: Any, name: str) -> Any:
        if name not in _WRITERS and name != "get":
            _was_read(None if hasattr(config_class, name) or name.startswith("_") else name)
        return object.__getattribute__(config, name)

    def get_item_or_group(config: Any, key: Any) -> Any:
        _was_read(key)
        return (key not in config._items and _group(key)) or get_item(config, key)

    def get(config: Any, key: Any, default: Any = None) -> Any:
        _was_read(key)
        if key in config._items:
            return config._items[key]
        for kind, name in offers.matches([*offers.dotted(config._items), str(key)]):
            if name == key:
                return offers.take(kind, name)
        return _group(key) or default

    def keys_in_turn(config: Any) -> Any:
        _was_read()
        return iterate(config) if iterate else iter(config.keys())

    config_class.__getattribute__ = get_attribute
    config_class.__getitem__ = get_item_or_group
    config_class.get = get
    config_class.__iter__ = keys_in_turn
    for name in ("update", "setdefaults", "__setitem__", "__setattr__"):
        watch(config_class, name, _spread)
