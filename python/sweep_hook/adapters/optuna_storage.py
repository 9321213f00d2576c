"""A script's own storage, behind a copy in memory.

The script's trials are replayed from sweep's store at each run, so the copy starts without those that this sweep put
into the storage before. What finishes is then written through, once, for Optuna's dashboard and other scripts.
"""

from __future__ import annotations

import copy
import hashlib
import pickle
from collections.abc import Callable
from typing import Any

import optuna
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

# The system attribute of a study that a sweep made, or a trial that it ran.
MARK = "sweep:origin"
# A study's other system attributes are the state of its sampler, which each run builds anew.
_SHOWN = ("study:", "artifacts:", "dashboard:")


def snapshot(storage: InMemoryStorage) -> InMemoryStorage:
    """A copy that shares the finished trials, which never change."""
    trials = (trial for study in storage.get_all_studies() for trial in storage.get_all_trials(study._study_id, False))
    return copy.deepcopy(storage, {id(trial): trial for trial in trials if trial.state.is_finished()})


def _quietly(action: Callable[[], int]) -> int:
    """Optuna announces each study that is created."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return action()
    finally:
        optuna.logging.set_verbosity(verbosity)


class Copy(InMemoryStorage):
    """It has no attributes of its own, so that it goes to a trial as any storage in memory does."""

    resumable: frozenset[str] = frozenset()

    def create_new_study(self, directions: Any, study_name: str | None = None) -> int:
        """A study that this sweep made before is no duplicate, or the script could never be resumed."""
        if study_name is not None and study_name in self.resumable:
            self.resumable -= {study_name}
            study_id = self.get_study_id_from_name(study_name)
            if self.get_study_directions(study_id) == list(directions):
                return study_id
        return super().create_new_study(directions, study_name)


class Mirror:
    def __init__(self, real: BaseStorage, sweep: str) -> None:
        self.real, self.sweep, self.copy = real, sweep, Copy()
        # By the ids that the copy gives.
        self.studies: dict[int, int] = {}
        self.seen: set[int] = set()
        self.written: set[tuple[int, str]] = set()
        self.attributes: dict[tuple[int, str], Any] = {}
        for study in real.get_all_studies():
            self._read(study)
        self.initial = pickle.dumps(self.copy, 4)

    def _read(self, study: Any) -> None:
        ours = _quietly(lambda: self.copy.create_new_study(study.directions, study.study_name))
        self.studies[ours] = study._study_id
        if study.system_attrs.get(MARK) == self.sweep:
            self.copy.resumable |= {study.study_name}
        for key, value in study.user_attrs.items():
            self.copy.set_study_user_attr(ours, key, value)
            self.attributes[ours, key] = value
        for key, value in study.system_attrs.items():
            self.copy.set_study_system_attr(ours, key, value)
        for trial in self.real.get_all_trials(study._study_id, False):
            sweep, digest = trial.system_attrs.get(MARK, (None, None))
            if sweep == self.sweep:
                self.written.add((ours, digest))
            else:
                copied = self.copy.create_new_trial(ours, trial)
                if trial.state != TrialState.WAITING:
                    self.seen.add(copied)

    def write(self) -> None:
        studies = {study._study_id: study for study in self.copy.get_all_studies()}
        for deleted in self.studies.keys() - studies.keys():
            self.real.delete_study(self.studies.pop(deleted))
        for ours, study in studies.items():
            self._write_study(ours, study)

    def _write_study(self, ours: int, study: Any) -> None:
        if ours not in self.studies:
            self.studies[ours] = _quietly(lambda: self.real.create_new_study(study.directions, study.study_name))
            self.real.set_study_system_attr(self.studies[ours], MARK, self.sweep)
        names = {key: value for key, value in study.system_attrs.items() if key.startswith(_SHOWN)}
        for write, attributes in (
            (self.real.set_study_user_attr, study.user_attrs),
            (self.real.set_study_system_attr, names),
        ):
            for key, value in attributes.items():
                if (ours, key) not in self.attributes or self.attributes[ours, key] != value:
                    write(self.studies[ours], key, value)
                    self.attributes[ours, key] = value
        for trial in self.copy.get_all_trials(ours, False):
            if trial._trial_id in self.seen:
                continue
            # The storage numbers trials as they come, so later ones wait for this one.
            if trial.state == TrialState.RUNNING:
                break
            if trial.state.is_finished():
                self.seen.add(trial._trial_id)
                self._write_trial(ours, trial)

    def _write_trial(self, ours: int, trial: FrozenTrial) -> None:
        digest = hashlib.sha256(repr((trial.number, trial.params, trial.values, trial.state)).encode()).hexdigest()[:16]
        if (ours, digest) not in self.written:
            marked = copy.copy(trial)
            marked.system_attrs = {**trial.system_attrs, MARK: [self.sweep, digest]}
            self.real.create_new_trial(self.studies[ours], marked)


def redirect(stand_in: Callable[[Any], BaseStorage]) -> None:
    """Has Optuna use `stand_in(storage)` for each storage that is not in memory. It is called once for each."""
    get_storage = optuna.storages.get_storage
    known: list[tuple[Any, BaseStorage]] = []

    def redirected(storage: Any) -> BaseStorage:
        if storage is None or isinstance(storage, InMemoryStorage):
            return get_storage(storage)
        place = getattr(storage, "url", None) or getattr(getattr(storage, "_backend", None), "_file_path", storage)
        if not any(other == place for other, _ in known):
            known.append((place, stand_in(storage)))
        found = next(found for other, found in known if other == place)
        # The script may ask its own object about a trial, by the id that the stand-in gave.
        for name in vars(BaseStorage) if isinstance(storage, BaseStorage) else ():
            if not name.startswith("_"):
                setattr(storage, name, getattr(found, name))
        return found

    optuna.storages.get_storage = redirected


def disconnect() -> None:
    """In a trial, the storages that the script makes open nothing, and keep only what tells them apart."""
    storages: Any = optuna.storages
    journal = getattr(storages, "journal", storages)
    file_backend = getattr(journal, "JournalFileBackend", None) or storages.JournalFileStorage
    storages.RDBStorage.__init__ = lambda self, url, *_, **__: setattr(self, "url", url)
    storages.JournalStorage.__init__ = lambda self, log_storage: setattr(self, "_backend", log_storage)
    file_backend.__init__ = lambda self, file_path, *_, **__: setattr(self, "_file_path", file_path)
