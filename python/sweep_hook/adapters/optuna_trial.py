"""One trial of an Optuna script. It runs the script up to its `optimize`, and there calls the objective once.

The attachment, which optuna_study.py wrote, has the study as it stood. So the script's sampler and pruner work as usual.
"""

from __future__ import annotations

import base64
import contextlib
import datetime
import functools
import math
import os
import pickle
import sys
import time
import warnings
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import optuna
from optuna.trial import FrozenTrial, TrialState

from . import fork_trial, optuna_pickles, optuna_storage, seeding
from .fork import RUN_ID_BYTES
from .optuna_effects import Variables
from .optuna_files import Files
from .output import send
from .script import describe_error, run_script

# Up to `optimize`, every run of the script draws the same numbers, and so makes the same split of its data.
PRELUDE_SEED = 0


def name_of(objective: Any) -> str:
    if isinstance(objective, functools.partial):
        return name_of(objective.func)
    return str(getattr(objective, "__qualname__", type(objective).__qualname__))


def is_feasible(trial: FrozenTrial) -> bool:
    found = [value for key, value in trial.system_attrs.items() if key.split(":")[0] == "constraints"]
    return all(one <= 0 for value in found for one in (value if isinstance(value, Sequence) else [value or 0]))


class ProposedSampler(optuna.samplers.RandomSampler):
    """Takes the values that our sampler proposed, and draws those that it could not foresee."""

    def __init__(self, proposal: dict[str, float], seed: int) -> None:
        super().__init__(seed)
        self.proposal = proposal

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> Any:
        value, step = self.proposal.get(param_name), getattr(param_distribution, "step", None)
        if value is not None and step:
            value = param_distribution.low + round((value - param_distribution.low) / step) * step
        if value is not None and param_distribution._contains(value):
            return param_distribution.to_external_repr(value)
        return super().sample_independent(study, trial, param_name, param_distribution)


class RungPruner(optuna.pruners.BasePruner):
    """At each rung, a number of reports, our pruner has set the loss that a trial must have reached."""

    def __init__(self, cuts: list[tuple[int, float]]) -> None:
        self.cuts = cuts

    def prune(self, study: Any, trial: FrozenTrial) -> bool:
        sign = 1 if study.direction.name == "MINIMIZE" else -1
        values = [value for _, value in sorted(trial.intermediate_values.items())]
        losses = [math.inf if math.isnan(value) else sign * value for value in values]
        return any(min(losses[:rung]) > cut for rung, cut in self.cuts if rung <= len(losses))


def _restored(study: Any, ticket: dict[str, Any]) -> Any:
    storage, number = study._storage, ticket["number"]
    trial: Any = optuna.Trial.__new__(optuna.Trial)
    if ticket.get("sampler"):
        optuna_pickles.set_state(study.sampler, ticket["sampler"])
    else:
        study.sampler = ProposedSampler(ticket["proposal"], ticket["seed"])
    if ticket["cuts"] is not None:
        study.pruner = RungPruner(ticket["cuts"])
    if "trial" in ticket:
        vars(trial).update(ticket["trial"], study=study, storage=storage)
        return trial
    # A further seed of a trial that has chosen its parameters.
    chosen = pickle.loads(zlib.decompress(base64.b64decode(ticket["chosen"])))["params"]
    trial = optuna.Trial(study, storage.create_new_trial(study._study_id))
    trial._cached_frozen_trial.number = number
    trial._fixed_params = {name: range_.to_external_repr(value) for name, (value, range_) in chosen.items()}
    return trial


def _shown(value: Any) -> Any:
    """A choice as a table can show it."""
    if isinstance(value, (list, tuple)):
        return [_shown(item) for item in value]
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__name__", None) or repr(value)


def _run(
    study: Any,
    objective: Any,
    variables: Variables,
    files: Files,
    catch: tuple[type[Exception], ...],
    ticket: dict[str, Any],
) -> int:
    from ..report import numbers

    storage, trial, names = study._storage, _restored(study, ticket), ticket["metrics"]
    set_value = type(storage).set_trial_intermediate_value

    def report(self: Any, trial_id: int, step: int, value: float) -> None:
        set_value(self, trial_id, step, value)
        # The worker would end a trial whose loss is NaN, and here that is for the script to do.
        if self is storage and math.isfinite(value):
            send({"step": step, names[0]: value})

    # On the class, so that the trial can still be pickled.
    type(storage).set_trial_intermediate_value = report
    count, attributes = len(study.get_trials(deepcopy=False)), pickle.dumps(study.user_attrs)
    study._stop_flag, study._thread_local.in_optimize_loop = False, True
    seeding.branch(ticket["seed"], int(os.environ["SWEEP_SEED"]))
    fork_trial.end_prelude()
    files.begin()
    began, returned, state, error = datetime.datetime.now(), None, None, None
    try:
        returned = objective(trial)
    except optuna.TrialPruned:
        state = TrialState.PRUNED
    except (Exception, SystemExit) as raised:
        state, error = TrialState.FAIL, raised

    frozen = storage.get_trial(trial._trial_id)
    before = pickle.loads(attributes)
    record = {
        "params": {
            name: (one.to_internal_repr(frozen.params[name]), one) for name, one in frozen.distributions.items()
        },
        "files": files.end(),
        "steps": frozen.intermediate_values,
        "system_attrs": dict(frozen.system_attrs),
        "study_attrs": {
            key: value
            for key, value in study.user_attrs.items()
            if key not in before or pickle.dumps(value) != pickle.dumps(before[key])
        },
        "enqueued": study.get_trials(deepcopy=False)[count:],
        "stops": study._stop_flag,
        "sampler": ticket.get("sampler") and optuna_pickles.state_of(study.sampler),
        "times": (began, datetime.datetime.now()),
        "elapsed": ticket["elapsed"] + max(0, time.time() - ticket["time"]),
        "error": None,
    }
    # In this copy of the study, Optuna checks the values and the sampler computes the constraints.
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        study.tell(trial, returned, state)
    frozen = storage.get_trial(trial._trial_id)
    has_failed = frozen.state == TrialState.FAIL
    record.update(state=frozen.state, values=frozen.values)
    output = None if has_failed else os.environ["SWEEP_OUTPUT_DIR"]
    for kind, kept in (("user_attrs", frozen.user_attrs), ("variables", variables.values())):
        record[kind] = optuna_pickles.pack(kept, kind, output)
    if error is not None and not isinstance(error, catch):
        record.update(error=b"", traceback=describe_error(error))
        with contextlib.suppress(Exception):
            record["error"] = pickle.dumps(error)
    send(
        {
            "sweep": "choice",
            "params": {name: _shown(value) for name, value in frozen.params.items()},
            "pruned": not has_failed and (frozen.state == TrialState.PRUNED or not is_feasible(frozen)),
            "data": {
                "record": base64.b64encode(zlib.compress(pickle.dumps(record, 4))).decode(),
                "call": len(ticket["studies"]) - 1,
                "code": ticket["code"],
                "isFatal": record["error"] is not None,
            },
        }
    )
    if error is not None:
        print(describe_error(error), end="", file=sys.stderr)
        if not isinstance(error, catch):
            return 1
    if has_failed:
        send({"sweep": "failure", "reason": repr(error) if error else str(complaints[-1].message)})
    else:
        values = dict(zip(names, frozen.values or [None]))
        send({"sweep": "result", "metrics": {**numbers(frozen.user_attrs), **values}})
    return 0


def _diverged() -> NoReturn:
    sys.exit(
        "the script took another course in this trial than in `sweep run`, and did not come to the same optimize()"
    )


def main() -> NoReturn:
    with open(os.environ["SWEEP_ATTACHMENT"], "rb") as file:
        file.seek(RUN_ID_BYTES)
        storages, pickled = pickle.loads(zlib.decompress(file.read()))
    study_class: Any = optuna.Study
    plain_optimize = study_class.optimize
    ticket: dict[str, Any] = {}
    calls, files = 0, Files()

    def optimize(self: Any, func: Any, *limits: Any, **options: Any) -> None:
        nonlocal calls
        # Only now are the script's own classes there, which the study may hold.
        ticket.update({} if ticket else optuna_pickles.load(pickled))
        storage, self.study_name = ticket["studies"][calls]
        vars(self._storage).update(vars(storage))
        variables = Variables(func)
        variables.update(ticket["variables"][calls])
        calls += 1
        if calls < len(ticket["studies"]):
            return
        if name_of(func) != ticket["objective"]:
            _diverged()
        study_class.optimize = plain_optimize
        optuna.storages.get_storage = get_storage
        catch = limits[3] if len(limits) > 3 else options.get("catch", ())
        fork_trial.leave(
            _run(self, func, variables, files, tuple(catch) if isinstance(catch, Iterable) else (catch,), ticket)
        )

    get_storage = optuna.storages.get_storage
    initial = iter(storages)
    optuna_storage.disconnect()
    optuna_storage.redirect(lambda _: pickle.loads(next(initial, None) or _diverged()))
    study_class.optimize = optimize
    seeding.seed_all(PRELUDE_SEED)
    run_script(sys.argv[1:])
    _diverged()
