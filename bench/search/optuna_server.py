"""Optuna's default sampler behind JSON lines, so that it and ours are scored by the very same functions."""

import json
import sys

import optuna


def distribution(parameter):
    if "values" in parameter:
        return optuna.distributions.CategoricalDistribution(parameter["values"])
    if parameter["distribution"] == "int_uniform":
        return optuna.distributions.IntDistribution(parameter["min"], parameter["max"])
    log = parameter["distribution"] == "log_uniform_values"
    return optuna.distributions.FloatDistribution(parameter["min"], parameter["max"], log=log)


optuna.logging.set_verbosity(optuna.logging.ERROR)
print(json.dumps(optuna.__version__), flush=True)
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    space = {name: distribution(parameter) for name, parameter in request["parameters"].items()}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=request["seed"]))
    for _ in range(request["trials"] // request["workers"]):
        batch = [study.ask(space) for _ in range(request["workers"])]
        print(json.dumps([trial.params for trial in batch]), flush=True)
        for trial, value in zip(batch, json.loads(sys.stdin.readline())):
            study.tell(trial, value)
