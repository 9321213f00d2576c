"""Optuna's samplers behind JSON lines, so that they and ours are scored by the very same functions."""

import json
import sys

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

SAMPLERS = {
    "TPE": optuna.samplers.TPESampler,
    "GP": optuna.samplers.GPSampler,
    # Its default population of 50 would make so short a search a random one.
    "NSGA-II": lambda seed: optuna.samplers.NSGAIISampler(population_size=10, seed=seed),
}


def is_ordered(parameter):
    return "values" in parameter and not any(isinstance(value, str) for value in parameter["values"])


def distribution(parameter):
    if is_ordered(parameter):
        return IntDistribution(0, len(parameter["values"]) - 1)
    if "values" in parameter:
        return CategoricalDistribution(parameter["values"])
    if parameter["distribution"] == "int_uniform":
        return IntDistribution(parameter["min"], parameter["max"])
    return FloatDistribution(parameter["min"], parameter["max"], log=parameter["distribution"] == "log_uniform_values")


def values_of(trial, parameters):
    return {
        name: parameters[name]["values"][drawn] if is_ordered(parameters[name]) else drawn
        for name, drawn in trial.params.items()
    }


optuna.logging.set_verbosity(optuna.logging.ERROR)
print(json.dumps(optuna.__version__), flush=True)
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    space = {name: distribution(parameter) for name, parameter in request["parameters"].items()}
    sampler = SAMPLERS[request["sampler"]](seed=request["seed"])
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * request["objectives"])
    for _ in range(request["trials"] // request["workers"]):
        batch = [study.ask(space) for _ in range(request["workers"])]
        print(json.dumps([values_of(trial, request["parameters"]) for trial in batch]), flush=True)
        for trial, losses in zip(batch, json.loads(sys.stdin.readline())):
            study.tell(trial, losses)
