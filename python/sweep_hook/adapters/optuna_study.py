"""A script's side of `optimize`, which talks to src/python/optuna/ in lines of JSON.

This side opens each call with a message, and then answers until it is told the end.
"""

from __future__ import annotations

import base64
import copy
import hashlib
import json
import os
import pickle
import sys
import time
import zlib
from typing import Any, NoReturn

import optuna
from optuna.trial import FrozenTrial, TrialState

from . import optuna_pickles, optuna_storage
from .fork import RUN_ID_BYTES
from .optuna_effects import Variables
from .optuna_trial import is_feasible, name_of
from .outputs import Outputs

_CHANNEL = 3
_NOBODY = -1
# A replayed trial does not tell how long its result took to come back.
_TRANSIT_SECONDS = 0.25


class TrialTraceback(Exception):
    """Shows, as the cause of a trial's exception, where in the trial that was raised."""


class Script:
    """What lasts from one `optimize` to the next."""

    def __init__(self, sweep: str) -> None:
        self.sweep = sweep
        self.pid = os.getpid()
        self.run_id = os.urandom(RUN_ID_BYTES)
        os.set_inheritable(_CHANNEL, False)
        self.incoming = open(_CHANNEL, encoding="utf-8")
        self.outgoing = open(os.dup(_CHANNEL), "w", encoding="utf-8")
        self.mirrors: list[optuna_storage.Mirror] = []
        # Those that it has created or loaded.
        self.studies: list[optuna.Study] = []
        # The study of each earlier call as that left it.
        self.earlier: list[tuple[Any, str]] = []
        self.earlier_variables: list[dict[str, Any]] = []
        self.large_attributes: set[int] = set()
        self.outputs = Outputs(self.refuse)
        self.is_optimizing = False

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps(message), file=self.outgoing, flush=True)

    def refuse(self, reason: str) -> NoReturn:
        """The script must not catch this and carry on."""
        sys.stdout.flush()
        self.send({"refusal": reason})
        os._exit(2)

    def results_digest(self) -> str:
        """A later stage may read any of these results, as with `first.best_params`."""
        trials = (trial for study in self.studies for trial in study.get_trials(deepcopy=False))
        results = [_described(trial) for trial in trials if trial.state.is_finished()]
        return hashlib.sha256(json.dumps(results).encode()).hexdigest()[:16]

    def write_through(self) -> None:
        for mirror in self.mirrors if os.getpid() == self.pid else ():
            mirror.write()


class Optimization:
    """One call of `optimize`. Its methods without an underscore answer the requests of those names."""

    def __init__(self, script: Script, study: Any, objective: Any, callbacks: list[Any], **limits: Any) -> None:
        self.script, self.study, self.objective, self.callbacks = script, study, objective, callbacks
        self.n_trials: int | None = limits["n_trials"]
        self.timeout: float | None = limits["timeout"]
        self.has_sampler = study.sampler is not getattr(study, "_sweep_default_sampler", None)
        self.has_pruner = study.pruner is not getattr(study, "_sweep_default_pruner", None)
        self.variables = Variables(objective)
        self.began = time.monotonic()
        self.asked = 0
        self.running: dict[int, Any] = {}
        # The trial whose draws will carry the sampler's state on, as they would in one process. None while the state is
        # here, and _NOBODY once trials have overlapped.
        self.holder: int | None = None
        self.described: set[int] = set()
        self.error: BaseException | None = None

    def run(self, code: str | None) -> None:
        script, study = self.script, self.study
        if study not in script.studies:
            script.studies.append(study)
        opening = {
            "call": len(script.earlier),
            "study": script.studies.index(study),
            "name": study.study_name,
            "goals": [direction.name.lower() for direction in study.directions],
            "metricNames": getattr(study, "metric_names", None),
            "trials": self.n_trials,
            "hasSampler": self.has_sampler,
            "hasPruner": self.has_pruner,
            "code": code,
            "before": script.results_digest(),
            "whySerial": self._why_serial(),
        }
        script.send({"optimize": opening, "finished": self._finished()})
        for line in script.incoming:
            ((request, arguments),) = json.loads(line).items()
            if request == "end":
                return self._end(**arguments)
            script.send({**getattr(self, request)(**arguments), "finished": self._finished()})
        sys.exit("sweep has ended, and the script cannot go on without it")

    def ask(self, cap: int | None, replays: int) -> dict[str, Any]:
        """`replays` is how many trials the last run had, so long as this one repeats it."""
        if self.asked == 0:
            # The run's own start is no part of the script's timeout.
            self.began = time.monotonic()
        is_late = self.timeout is not None and time.monotonic() - self.began >= self.timeout
        limit = self.n_trials if cap is None else cap
        if self.error or (limit is not None and self.asked >= limit):
            return {}
        if (is_late or self.study._stop_flag) and self.asked >= replays:
            return {}
        if self.running and self._why_serial():
            return {}
        if self.has_sampler and self.holder is not None:
            self.study.sampler.reseed_rng()
        try:
            trial = self.study.ask()
            # Here the sampler sees all the trials that are running.
            if self.has_sampler and not trial._fixed_params:
                _ = trial.relative_params
        except Exception as error:
            self.error = error
            return {}
        self.asked += 1
        self.running[trial.number], self.holder = trial, trial.number
        return {"number": trial.number, "enqueued": repr(trial._fixed_params) if trial._fixed_params else None}

    def pack(self, path: str, number: int, chosen: str | None, **guidance: Any) -> dict[str, Any]:
        """Writes all that optuna_trial.py needs. A further seed has `chosen`, the record of the first."""
        script, study = self.script, self.study
        ticket = {
            **guidance,
            "number": number,
            "chosen": chosen,
            "objective": name_of(self.objective),
            "studies": [*script.earlier, (study._storage, study.study_name)],
            "variables": [*script.earlier_variables, self.variables.values()],
            "elapsed": time.monotonic() - self.began,
            "time": time.time(),
        }
        if chosen is None:
            trial = vars(self.running[number])
            ticket["trial"] = {key: value for key, value in trial.items() if key not in ("study", "storage")}
            ticket["sampler"] = optuna_pickles.state_of(study.sampler) if self.has_sampler else None
        pickled = optuna_pickles.dump_without(ticket, script.large_attributes)
        storages = [mirror.initial for mirror in script.mirrors]
        with open(path, "wb") as file:
            file.write(script.run_id + zlib.compress(pickle.dumps((storages, pickled), 4), 1))
        return {}

    def tell(self, number: int, trials: list[dict[str, Any]], is_replay: bool, project: str) -> dict[str, Any]:
        """`trials` has one for each seed. The first chose the parameters."""
        trial = self.running.pop(number)
        records = [pickle.loads(zlib.decompress(base64.b64decode(one["record"]))) for one in trials if one["record"]]
        if self.holder != number:
            self.holder = _NOBODY
        try:
            if trials[0]["record"]:
                self._adopt(trial, records[0], trials[0]["output"], project)
                elapsed = records[0]["elapsed"] + _TRANSIT_SECONDS
                self.began = min(self.began, time.monotonic() - elapsed) if is_replay else self.began
            frozen = self._finish(trial, records, len(records) == len(trials))
            for one in trials:
                if not one["record"]:
                    raise RuntimeError(f"trial {number} failed: {one['error']}")
            for record in records:
                if record["error"] is not None:
                    raise _error_of(record)
            for callback in self.callbacks:
                self.script.outputs.replace_stale()
                callback(self.study, frozen)
            self.script.write_through()
        except BaseException as error:
            self.error = self.error or error
        return {}

    def _why_serial(self) -> str | None:
        for name, place in self.variables.places.items():
            shown = f"self{name}" if name.startswith(".") else name
            return f"{place} changes `{shown}`. To run them side by side, keep that with trial.set_user_attr()"
        if type(self.study.sampler).__name__ == "BruteForceSampler":
            return "BruteForceSampler must see each trial's parameters before it gives the next"
        return None

    def _adopt(self, trial: Any, record: dict[str, Any], output: str, project: str) -> None:
        study, storage, trial_id = self.study, self.study._storage, trial._trial_id
        for name, (value, distribution) in record["params"].items():
            storage.set_trial_param(trial_id, name, value, distribution)
        for step, value in record["steps"].items():
            storage.set_trial_intermediate_value(trial_id, step, value)
        for key, value in record["system_attrs"].items():
            storage.set_trial_system_attr(trial_id, key, value)
        for key, packed in record["user_attrs"].items():
            value = optuna_pickles.unpack(packed, output)
            storage.set_trial_user_attr(trial_id, key, value)
            if isinstance(packed, str):
                self.script.large_attributes.add(id(value))
        self.variables.update({name: optuna_pickles.unpack(one, output) for name, one in record["variables"].items()})
        ours = {*record["user_attrs"].values(), *record["variables"].values()}
        self.script.outputs.add(output, project, but=ours, **record.get("files", {}))
        for key, value in record["study_attrs"].items():
            study.set_user_attr(key, value)
        study.add_trials(record["enqueued"])
        study._stop_flag |= record["stops"]
        if self.holder == trial.number and record["sampler"]:
            optuna_pickles.set_state(study.sampler, record["sampler"])
            self.holder = None

    def _finish(self, trial: Any, records: list[dict[str, Any]], is_whole: bool) -> FrozenTrial:
        states = {record["state"] for record in records}
        if states == {TrialState.COMPLETE} and is_whole:
            by_objective = zip(*(record["values"] for record in records))
            self.study.tell(trial, [sum(values) / len(values) for values in by_objective])
        else:
            is_pruned = is_whole and TrialState.FAIL not in states
            self.study.tell(trial, state=TrialState.PRUNED if is_pruned else TrialState.FAIL)
        frozen: FrozenTrial = self.study._storage.get_trial(trial._trial_id)
        if records:
            frozen.datetime_start, frozen.datetime_complete = records[0]["times"]
        return copy.deepcopy(frozen)

    def _finished(self) -> list[dict[str, Any]]:
        """The trials that have finished since the last message, those that the script added itself among them."""
        trials = self.study.get_trials(deepcopy=False)
        new = [trial for trial in trials if trial.number not in self.described and trial.state.is_finished()]
        self.described.update(trial.number for trial in new)
        return [_described(trial) for trial in new]

    def _end(self, ending: str) -> None:
        if self.has_sampler and self.holder is not None:
            self.study.sampler.reseed_rng()
        self.script.earlier.append((optuna_storage.snapshot(self.study._storage), self.study.study_name))
        self.script.earlier_variables.append(copy.deepcopy(self.variables.values()))
        if ending in ("interrupted", "cancelled"):
            raise KeyboardInterrupt
        self.script.outputs.replace_stale()
        if self.error:
            raise self.error


def _error_of(record: dict[str, Any]) -> BaseException:
    try:
        error: BaseException = pickle.loads(record["error"])
    except Exception:  # Not every exception can be built from its arguments.
        error = RuntimeError(record["traceback"].splitlines()[-1])
    error.__cause__ = TrialTraceback(f"\n{record['traceback']}")
    return error


def _described(trial: FrozenTrial) -> dict[str, Any]:
    def describe(name: str, distribution: Any) -> dict[str, Any]:
        attributes = distribution._asdict()
        if "choices" in attributes:
            attributes = {"choices": list(range(len(distribution.choices)))}
        return {"name": name, "value": distribution.to_internal_repr(trial.params[name]), "range": attributes}

    return {
        "number": trial.number,
        "state": trial.state.name if is_feasible(trial) else "FAIL",
        "params": [describe(*item) for item in trial.distributions.items()],
        "values": trial.values,
        "curve": [value for _, value in sorted(trial.intermediate_values.items())],
    }
