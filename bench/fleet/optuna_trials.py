"""Runs `sh trial.sh` COUNT times: in a bare loop, or as the trials of an Optuna study in SQLite."""

import json
import random
import subprocess
import sys


def run(x):
    printed = subprocess.run(["sh", "trial.sh", f"--x={x}"], capture_output=True, check=True).stdout
    return json.loads(printed)["loss"]


mode, count = sys.argv[1], int(sys.argv[2])
if mode == "bare":
    for _ in range(count):
        run(random.random())
else:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage="sqlite:///study.db", sampler=optuna.samplers.RandomSampler(seed=1))
    study.optimize(lambda trial: run(trial.suggest_float("x", 0, 1)), n_trials=count)
    print(optuna.__version__)
