"""Prints the CPU time of a logger's call in microseconds, without and with the hook, in alternating blocks."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

BLOCKS = 50


def compare(method: Any, call: Callable[[Any, int], object], calls: int) -> None:
    steps = itertools.count(1)

    def block(function: Any) -> float:
        start = time.thread_time()
        for step in itertools.islice(steps, calls):
            call(function, step)
        return (time.thread_time() - start) / calls * 1e6

    print(json.dumps([[block(method.__wrapped__), block(method)] for _ in range(BLOCKS)]))


if sys.argv[1] == "wandb":
    import wandb

    run = wandb.init()
    compare(type(run).log, lambda log, step: log(run, {"loss": 1 / step}), 100)
elif sys.argv[1] == "tensorboardX":
    from tensorboardX import SummaryWriter

    with SummaryWriter() as writer:
        compare(SummaryWriter.add_scalar, lambda add, step: add(writer, "loss", 1 / step, step), 100)
else:
    import mlflow

    client = mlflow.MlflowClient()
    run_id = client.create_run("0").info.run_id
    compare(type(client).log_metric, lambda log, step: log(client, run_id, "loss", 1 / step, step=step), 20)
