"""Finds the parameters that a process was given and cannot have read. Where in doubt, they count as read."""

from __future__ import annotations

import sys

from .notes import note
from .user_code import is_installed, is_users, loaded_files, only_shows, text_of, user_code

# These mention `sys.argv`, but take no options from it, or only through a parser that is patched.
_KNOWN_PACKAGES = {
    *("accelerate", "click", "datasets", "jax", "joblib", "jsonargparse", "keras", "lightning", "matplotlib"),
    *("mlflow", "numpy", "pandas", "pytorch_lightning", "scipy", "sklearn", "tensorboard", "tensorboardX"),
    *("tensorflow", "torch", "torchvision", "tqdm", "transformers", "typer", "wandb"),
}

# The process's arguments, before the program can change them.
arguments = list(getattr(sys, "argv", ()))
# The parameters that a parser has taken, or that were read from wandb.config.
taken: set[str] = set()
_reads_config = False


def config_was_read() -> None:
    """This is said at once, since a process may end without running its exit handlers."""
    global _reads_config
    if not _reads_config:
        _reads_config = True
        note("arrived", True)


def _parses_otherwise(code: str, files: dict[str, str]) -> bool:
    """Whether it may take its arguments by hand, or through a library that is not patched."""
    if not is_users(files.get("__main__", "")) or "cmdline" in code or "optparse" in code:
        return True
    if any("argv" in line and not only_shows(line) for line in code.replace("argv[0]", "").splitlines()):
        return True
    packages = {name.partition(".")[0] for name in files} - _KNOWN_PACKAGES
    named = {name for name in packages if f"import {name}" in code or f"from {name}" in code or f", {name}" in code}
    return any(
        name.partition(".")[0] in named and is_installed(path) and "argv" in text_of(path)
        for name, path in files.items()
    )


def review() -> None:
    """Called as the process ends."""
    if len(arguments) < 2 and not _reads_config:
        return
    known = sys.modules.get(f"{__package__}.parameters")
    if known and taken >= {one.name for one in known.parameters()}:
        note("arrived", True)
        return
    code, files = user_code(), loaded_files()
    if _reads_config and not is_users(files.get("__main__", "")):
        return
    parses_otherwise = len(arguments) > 1 and _parses_otherwise(code, files)
    if parses_otherwise and not _reads_config:
        note("parses", True)
        return
    import re

    from .parameters import Parameter, parameters, recognize

    given = {item.name for item in recognize(arguments) if isinstance(item, Parameter) and item.words}
    read = taken | (given if parses_otherwise else set())
    if _reads_config:
        # Another configuration may take the branch that reads it.
        names = (parameter.name for parameter in parameters())
        read |= {name for name in names if re.search(rf"""[."']{re.escape(name.rpartition(".")[2])}\b""", code)}
    elif not given:
        return
    unread = [parameter.name for parameter in parameters() if parameter.name not in read]
    note("unread", {"names": unread, "arguments": sorted(given - read)})
