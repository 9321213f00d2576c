"""Runs an Optuna script for src/python/optuna/. The script holds its study, and `optimize` hands its trials out."""

from __future__ import annotations

import atexit
import copy
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterable
from typing import Any

import optuna

from . import optuna_pickles, optuna_storage, seeding
from .optuna_digest import digest_of
from .optuna_study import Optimization, Script
from .optuna_trial import PRELUDE_SEED
from .script import run_script


def _take_over(script: Script) -> None:
    study_class: Any = optuna.Study
    initialize, ask, get_storage = study_class.__init__, study_class.ask, optuna.storages.get_storage

    def mirrored(storage: Any) -> optuna_storage.Copy:
        script.mirrors.append(optuna_storage.Mirror(get_storage(copy.copy(storage)), script.sweep))
        return script.mirrors[-1].copy

    def noting_defaults(self: Any, study_name: str, storage: Any, sampler: Any = None, pruner: Any = None) -> None:
        initialize(self, study_name, storage, sampler, pruner)
        if type(self) is study_class and not script.is_optimizing:
            script.studies.append(self)
        self._sweep_default_sampler = None if sampler else self.sampler
        self._sweep_default_pruner = None if pruner else self.pruner

    def guarded_ask(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not script.is_optimizing:
            script.refuse("study.ask() leaves the training to the script itself. Use study.optimize().")
        return ask(self, *args, **kwargs)

    def optimize(
        self: Any,
        func: Any,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        catch: Any = (),
        callbacks: Iterable[Any] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool = False,
    ) -> None:
        if os.getpid() != script.pid or threading.current_thread() is not threading.main_thread():
            script.refuse(
                "study.optimize() was called in a thread or a child process. Call it once, and use --workers."
            )
        if script.is_optimizing:
            script.refuse("study.optimize() was called in a callback.")
        optimization = Optimization(script, self, func, list(callbacks or ()), n_trials=n_trials, timeout=timeout)
        for name, value in optimization.variables.values().items():
            try:
                pickle.dumps(value)
            except (TypeError, AttributeError, pickle.PicklingError) as error:
                place = optimization.variables.places[name]
                script.refuse(f"{place}: the objective changes `{name}`, which cannot be sent to a worker: {error}.")
        if optimization.has_sampler:
            try:
                optuna_pickles.state_of(self.sampler)
            except (TypeError, AttributeError, pickle.PicklingError) as error:
                script.refuse(f"the sampler {type(self.sampler).__name__} cannot be sent to a worker: {error}.")
        self._stop_flag, self._thread_local.in_optimize_loop, script.is_optimizing = False, True, True
        # Ctrl-C also reaches sweep, which stores what has finished and then tells the end.
        handler = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            caller = sys._getframe(1)
            is_first = not script.earlier and caller.f_globals.get("__name__") == "__main__"
            optimization.run(digest_of(caller.f_code.co_filename, caller.f_lineno) if is_first else None)
        finally:
            signal.signal(signal.SIGINT, handler)
            self._thread_local.in_optimize_loop = script.is_optimizing = False

    optuna_storage.redirect(mirrored)
    study_class.__init__, study_class.ask, study_class.optimize = noting_defaults, guarded_ask, optimize


def main(sweep: str, *argv: str) -> None:
    script = Script(sweep)
    _take_over(script)
    atexit.register(script.write_through)
    seeding.seed_all(PRELUDE_SEED)
    try:
        run_script(list(argv))
    except KeyboardInterrupt:
        sys.exit(130)
