"""Puts the trial's seed and fold into the program's parser or config, where its source did not show the way.

A value that the command or a parameter gives is left alone. src/task/command/seed.ts makes the offers.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from .notes import note

# The likeliest first.
_NAMES = {
    "seed": ("seed", "(random|rand|manual|rng|torch|global)[-_]?seed", "random[-_]state"),
    "fold": ("fold", "fold[-_]?(id|idx|index)|(cv|val|valid)[-_]?fold"),
}
OFFERED = {kind: int(text) for kind in _NAMES for text in [os.environ.get(f"SWEEP_OFFERED_{kind.upper()}")] if text}
# By kind, the place in `_NAMES` of the name that took it. A less likely name then means something else.
_ranks: dict[str, int] = {}


def _rank(kind: str, name: str) -> int | None:
    last = name.lstrip("-").rpartition(".")[2]
    return next((rank for rank, one in enumerate(_NAMES[kind]) if re.fullmatch(one, last, re.IGNORECASE)), None)


def matches(names: Iterable[str], given: Container[str] = ()) -> Iterator[tuple[str, str]]:
    """Each kind with the shallowest and likeliest of the dotted names, unless that is `given`."""
    names = list(names)
    for kind in OFFERED:
        ranked = [(name.count("."), rank, name) for name in names for rank in [_rank(kind, name)] if rank is not None]
        if ranked and min(ranked)[1] <= _ranks.get(kind, len(_NAMES[kind])) and min(ranked)[2] not in given:
            yield kind, min(ranked)[2]


def take(kind: str, name: str) -> int:
    if kind not in _ranks:
        note("took", kind)
    _ranks[kind] = _rank(kind, name) or 0
    return OFFERED[kind]


def dotted(config: Any, prefix: str = "") -> Iterator[str]:
    """The names of the single values in nested dictionaries."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        elif not isinstance(value, (list, bool)):
            yield f"{prefix}{key}"


def _missing(options: dict[str, list[str]], words: list[str]) -> dict[str, int]:
    """By option, the values to add. `options` has all the spellings of each."""
    written = {word.partition("=")[0] for word in words}
    given = [option for option, spellings in options.items() if written.intersection(spellings)]
    return {option: take(kind, option) for kind, option in matches(options, given)}


def patch_argparse(module: Any) -> None:
    parse = module.ArgumentParser._parse_known_args

    def parse_with_offers(parser: Any, words: list[str], *args: Any, **kwargs: Any) -> Any:
        actions = {name: one for name, one in parser._option_string_actions.items() if one.nargs in (None, "?")}
        added = _missing({name: action.option_strings for name, action in actions.items()}, words)
        namespace, rest = parse(parser, [*(f"{name}={added[name]}" for name in added), *words], *args, **kwargs)
        for name, value in added.items():
            if actions[name].type is None and not isinstance(actions[name].default, str):
                setattr(namespace, actions[name].dest, value)
        return namespace, rest

    module.ArgumentParser._parse_known_args = parse_with_offers


def patch_click(core: Any) -> None:
    parse = core.Command.parse_args

    @functools.wraps(parse)
    def parse_args(command: Any, context: Any, words: list[str]) -> Any:
        options = [one for one in command.params if one.param_type_name == "option" and not one.is_flag]
        added = _missing({name: option.opts for option in options for name in option.opts}, words)
        return parse(command, context, [*(word for name in added for word in (name, str(added[name]))), *words])

    core.Command.parse_args = parse_args


def _keys(config: Any) -> list[str]:
    from omegaconf import OmegaConf

    return list(dotted(OmegaConf.to_container(config))) if OmegaConf.is_dict(config) else []


def patch_hydra(module: Any) -> None:
    load = module.ConfigLoaderImpl.load_configuration

    def load_configuration(loader: Any, config_name: Any, overrides: list[str], *args: Any, **kwargs: Any) -> Any:
        config = load(loader, config_name, overrides, *args, **kwargs)
        keys = (key for key in _keys(config) if not key.startswith("hydra."))
        given = [override.lstrip("+~").partition("=")[0] for override in overrides]
        added = [f"{key}={take(kind, key)}" for kind, key in matches(keys, given)]
        return load(loader, config_name, [*overrides, *added], *args, **kwargs) if added else config

    module.ConfigLoaderImpl.load_configuration = load_configuration


def patch_omegaconf(module: Any) -> None:
    """The program's config is the one that its arguments are merged into. Another may describe its data."""
    container = module.basecontainer.BaseContainer
    merge, merge_words, from_words = container.merge_with, container.merge_with_dotlist, module.OmegaConf.from_dotlist
    arguments: list[Any] = []

    def fill(config: Any, given: list[str]) -> None:
        for kind, key in matches(_keys(config), given):
            module.OmegaConf.update(config, key, take(kind, key))

    def from_dotlist(*args: Any, **kwargs: Any) -> Any:
        arguments.append(from_words(*args, **kwargs))
        return arguments[-1]

    def merge_with(config: Any, *others: Any, **kwargs: Any) -> None:
        typed = [other for other in others if any(other is one for one in arguments)]
        given = [key for other in typed for key in _keys(other)]
        merge(config, *others, **kwargs)
        if typed:
            fill(config, given)

    def merge_with_dotlist(config: Any, dotlist: list[str]) -> None:
        merge_words(config, dotlist)
        fill(config, [word.partition("=")[0] for word in dotlist])

    module.OmegaConf.from_dotlist = staticmethod(from_dotlist)
    container.merge_with, container.merge_with_dotlist = merge_with, merge_with_dotlist
