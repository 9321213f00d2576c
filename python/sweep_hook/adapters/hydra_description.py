"""What a Hydra command would sweep, as Hydra's own parser reads it."""

from __future__ import annotations

import dis
import itertools
import json
import math
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from hydra.types import RunMode
from omegaconf import OmegaConf

# One more than src/python/hydra.ts takes.
_MOST_VALUES = 10_001


def _spelled(value: Any) -> str:
    """As a sweep file has it, where 1.0 is not 1."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_spelled(str(key))}: {_spelled(item)}' for key, item in value.items())}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    return json.dumps(value, ensure_ascii=False)


def _described(override: Override) -> dict[str, Any]:
    found: dict[str, Any] = {"word": override.input_line, "key": override.get_key_element()}
    value = override.value()
    if isinstance(value, IntervalSweep):
        whole = isinstance(value.start, int) and isinstance(value.end, int)
        found["interval"] = {"start": value.start, "end": value.end, "whole": whole, "log": "log" in value.tags}
    elif override.is_sweep_override():
        values = list(itertools.islice(override.sweep_iterator(Override._convert_value), _MOST_VALUES))
        if isinstance(value, RangeSweep):
            # A shuffled range must give the same sweep each time.
            values.sort(key=repr if value.shuffle else lambda _: 0)
            whole = all(isinstance(end, int) for end in (value.start, value.stop, value.step))
            if not value.shuffle:
                found["range"] = {"start": value.start, "stop": value.stop, "step": value.step, "whole": whole}
        found["values"] = [_spelled(item) for item in values]
    return found


def _may_return(function: Any) -> bool:
    if not hasattr(function, "__code__"):
        return True
    steps = list(dis.get_instructions(function))
    return any(
        (step.opname == "RETURN_CONST" and step.argval is not None)
        or (step.opname == "RETURN_VALUE" and step.is_jump_target)
        or (step.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None))
        for before, step in zip(steps, steps[1:])
    )


def description(hydra: Any, config_name: str, main: Any, overrides: list[str], is_multirun: bool) -> dict[str, Any]:
    mode = RunMode.MULTIRUN if is_multirun else RunMode.RUN
    config = hydra.compose_config(config_name, overrides, run_mode=mode, with_log_configuration=False)
    sweeper: Any = OmegaConf.to_container(config.hydra.sweeper, enum_to_str=True) if is_multirun else {}
    for key in sweeper.keys() - {"params"}:
        node = config.hydra.sweeper[key]
        if OmegaConf.is_config(node):
            sweeper[key] = OmegaConf.to_container(node, resolve=True, enum_to_str=True)
        else:
            sweeper[key] = getattr(node, "name", node)
    listed = [f"{key}={value}" for key, value in (config.hydra.sweeper.params.items() if sweeper.get("params") else ())]
    parse = OverridesParser.create(hydra.config_loader).parse_overrides
    own = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    return {
        "name": config.hydra.job.name,
        "sweeper": sweeper,
        "launcher": config.hydra.launcher.get("_target_") if is_multirun else None,
        "listed": [_described(override) for override in parse(listed)],
        "typed": [_described(override) for override in parse(overrides)],
        "returns": _may_return(main),
        "usesJobNumber": "${hydra:job.num}" in OmegaConf.to_yaml(own),
    }
