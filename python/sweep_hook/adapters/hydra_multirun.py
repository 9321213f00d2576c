"""A Hydra multirun as a sweep. src/python/hydra.ts starts the program once to describe it, and then once a trial."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NoReturn

from ..notes import note

# What the description goes to. A trial has none.
_DESCRIPTION = os.environ.get("SWEEP_HYDRA_DESCRIPTION")
_SAMPLERS = {
    "tpe": "TPESampler",
    "motpe": "MOTPESampler",
    "nsgaii": "NSGAIISampler",
    "cmaes": "CmaEsSampler",
    "random": "RandomSampler",
    "grid": "GridSampler",
    "gp": "GPSampler",
    "qmc": "QMCSampler",
}


def _stand_in_for_optuna_sweeper() -> None:
    """A config that names the plugin must load without it, and it holds Optuna at version 2."""
    from hydra.core.config_store import ConfigStore

    store = ConfigStore.instance()
    if "optuna.yaml" in store.list("hydra/sweeper"):
        return
    unset = dict.fromkeys(["storage", "study_name", "params", "search_space", "custom_search_space"])
    sweeper = {"_target_": "OptunaSweeper", "direction": "minimize", "n_trials": 20, "n_jobs": 2, "max_failure_rate": 0}
    store.store("optuna", {"defaults": [{"sampler": "tpe"}, "_self_"], **sweeper, **unset}, "hydra/sweeper")
    for name, sampler in _SAMPLERS.items():
        store.store(name, {"_target_": sampler, "seed": None, "n_startup_trials": None}, "hydra/sweeper/sampler")


def _quoted(value: Any) -> Any:
    from hydra.core.override_parser.types import Quote, QuotedString

    if isinstance(value, list):
        return [_quoted(item) for item in value]
    if isinstance(value, dict):
        return {key: _quoted(item) for key, item in value.items()}
    return QuotedString(value, Quote.single) if isinstance(value, str) else value


def _as_written(overrides: list[str]) -> list[str]:
    """The worker gives each parameter as `++name=value` with `${…}` as text, where the user's key and `${…}` count."""
    from hydra.core.override_parser.types import Override

    keys = json.loads(os.environ["SWEEP_HYDRA"])
    written = {}
    if "SWEEP_PARAMETERS" in os.environ:
        with open(os.environ["SWEEP_PARAMETERS"], encoding="utf-8") as file:
            for name, entry in json.load(file).items():
                text = entry["hydra"]
                own = Override._get_value_element_as_str(_quoted(entry["value"])) if "${" in text else text
                written[f"++{name}={text}"] = f"{keys.get(name, name)}={own}"
    return [written.get(override, override) for override in overrides]


def _report(returned: Any) -> None:
    from ..report import METRIC, number, numbers, report
    from .output import send

    if hasattr(returned, "items"):
        metrics = numbers(dict(returned.items()))
    elif number(returned) is None and isinstance(returned, Iterable) and not isinstance(returned, str):
        metrics = numbers({f"value_{index}": value for index, value in enumerate(returned)})
    else:
        metrics = numbers({"value": returned})
    if METRIC == "value" and METRIC not in metrics:
        # To Hydra this is a job that went well, so it completes, with no value to be ranked by.
        send({"sweep": "result", "metrics": {**metrics, METRIC: None}})
    elif metrics:
        # As a summary, it joins what the program has logged.
        report("wandb", summary=metrics)


def patch(module: ModuleType) -> None:
    hydra = module.Hydra
    run, compose = hydra.run, hydra.compose_config

    def compose_config(self: Any, *args: Any, **kwargs: Any) -> Any:
        _stand_in_for_optuna_sweeper()
        return compose(self, *args, **kwargs)

    def describe(is_multirun: bool) -> Callable[..., NoReturn]:
        def described(self: Any, config_name: str, task_function: Any, overrides: list[str], **_: Any) -> NoReturn:
            from .hydra_description import description

            found = description(self, config_name, task_function, overrides, is_multirun)
            with open(str(_DESCRIPTION), "w", encoding="utf-8") as file:
                json.dump(found, file)
            sys.stdout.flush()
            # What follows `main()` belongs to a trial.
            os._exit(0)

        return described

    def run_trial(self: Any, config_name: str, task_function: Any, overrides: list[str], **options: Any) -> Any:
        folder = _quoted(os.path.join(os.environ["SWEEP_OUTPUT_DIR"], "hydra")).with_quotes()
        ours = [f"hydra.run.dir={folder}", "hydra.job.num=0", f"hydra.job.id='{os.environ['SWEEP_TRIAL']}'"]
        note("arrived", True)
        job = run(self, config_name, task_function, [*_as_written(overrides), *ours, "hydra.mode=RUN"], **options)
        _report(job.return_value)
        return job

    hydra.compose_config = compose_config
    hydra.run, hydra.multirun = (describe(False), describe(True)) if _DESCRIPTION else (run_trial, run_trial)
