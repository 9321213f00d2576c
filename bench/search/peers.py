"""Replays a table of learning curves through other tools' schedulers. `curve-tables.ts` describes the table and the replay.

Usage: python peers.py PEER TABLE STEPS SEED...
For each seed, it prints a JSON line with the row of the table that each step trained, in order.
"""

import gzip
import json
import math
import random
import sys
from datetime import datetime

import numpy as np


class SpentError(Exception):
    """The budget or the table is used up."""


class Replay:
    def __init__(self, table, budget):
        self.ranges = table["parameters"]
        self.curves = table["curves"]
        self.longest = max(map(len, self.curves))
        # Not every scheduler takes a loss that is not finite.
        self.worst = max(loss for curve in self.curves for loss in curve if loss is not None)
        self.low, self.high = np.log(list(self.ranges.values())).T
        self.points = self.scaled(table["configurations"])
        self.steps = {}
        self.rows = []
        self.budget = budget

    def scaled(self, values):
        return (np.log(values) - self.low) / (self.high - self.low)

    def start(self, config):
        if len(self.steps) == len(self.points):
            raise SpentError
        distances = ((self.points - self.scaled([config[name] for name in self.ranges])) ** 2).sum(axis=1)
        distances[list(self.steps)] = np.inf
        row = int(distances.argmin())
        self.steps[row] = 0
        return row

    def train(self, row):
        """Yields the row's further steps, with their losses."""
        while self.steps[row] < len(self.curves[row]):
            if len(self.rows) == self.budget:
                raise SpentError
            loss = self.curves[row][self.steps[row]]
            self.rows.append(row)
            self.steps[row] += 1
            yield self.steps[row], self.worst if loss is None else loss


def optuna_tpe(replay, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), pruner=pruner)

    def objective(trial):
        row = replay.start({name: trial.suggest_float(name, *ends, log=True) for name, ends in replay.ranges.items()})
        best = math.inf
        for step, loss in replay.train(row):
            best = min(best, loss)
            trial.report(loss, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return best

    study.optimize(objective)


def syne_tune(name):
    def run(replay, seed):
        from syne_tune.backend.trial_status import Trial
        from syne_tune.config_space import loguniform
        from syne_tune.optimizer import baselines

        np.random.seed(seed)
        space = {name: loguniform(*ends) for name, ends in replay.ranges.items()}
        scheduler = getattr(baselines, name)(space, "loss", "step", max_t=replay.longest, random_seed=seed)
        while True:
            trial = Trial(len(replay.steps), scheduler.suggest().config, datetime.now())
            scheduler.on_trial_add(trial)
            for step, loss in replay.train(replay.start(trial.config)):
                if scheduler.on_trial_result(trial, {"loss": loss, "step": step}) == "STOP":
                    break
            scheduler.on_trial_remove(trial)

    return run


def promotion(replay, seed):
    """Random draws under Algorithm 2 of Li et al. (2020), which Syne Tune no longer has."""
    draws = random.Random(seed)
    rungs = [{} for _ in range(math.ceil(math.log(replay.longest, 3)) + 1)]

    def job():
        for rung in reversed(range(len(rungs) - 1)):
            for row in sorted(rungs[rung], key=rungs[rung].get)[: len(rungs[rung]) // 3]:
                if row not in rungs[rung + 1]:
                    return row, rung + 1
        shares = zip(replay.ranges, replay.low, replay.high)
        return replay.start({name: math.exp(draws.uniform(low, high)) for name, low, high in shares}), 0

    while True:
        row, rung = job()
        best = rungs[rung - 1][row] if rung else math.inf
        for step, loss in replay.train(row):
            best = min(best, loss)
            if step == 3**rung:
                break
        rungs[rung][row] = best


PEERS = {
    "optuna": optuna_tpe,
    "syne-asha": syne_tune("ASHA"),
    "syne-bohb": syne_tune("BOHB"),
    "syne-cqr": syne_tune("ASHACQR"),
    "promotion": promotion,
}

peer, path, steps, *seeds = sys.argv[1:]
with gzip.open(path) as file:
    table = json.load(file)
for seed in seeds:
    replay = Replay(table, int(steps))
    try:
        PEERS[peer](replay, int(seed))
    except SpentError:
        print(json.dumps(replay.rows), flush=True)
