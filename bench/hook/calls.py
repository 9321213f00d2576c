"""Prints the CPU time of a logger's call in microseconds, without and with the hook, in alternating blocks."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

BLOCKS = 20


def compare(method: Any, call: Callable[[Any, int], object], calls: int) -> None:
    times: dict[str, list[float]] = {"without": [], "with": []}
    step = 0
    for _ in range(BLOCKS):
        for name, function in (("without", method.__wrapped__), ("with", method)):
            start = time.thread_time()
            for _ in range(calls):
                step += 1
                call(function, step)
            times[name].append((time.thread_time() - start) / calls * 1e6)
    print(json.dumps({name: statistics.median(values) for name, values in times.items()}))


if sys.argv[1] == "wandb":
    import wandb

    run = wandb.init()
    compare(type(run).log, lambda log, step: log(run, {"loss": 1 / step}), 200)
elif sys.argv[1] == "tensorboardX":
    from tensorboardX import SummaryWriter

    with SummaryWriter() as writer:
        compare(SummaryWriter.add_scalar, lambda add, step: add(writer, "loss", 1 / step, step), 200)
else:
    import mlflow

    client = mlflow.MlflowClient()
    run_id = client.create_run("0").info.run_id
    compare(type(client).log_metric, lambda log, step: log(client, run_id, "loss", 1 / step, step=step), 50)
