"""Patches parsers and loggers as a trial imports them, so that it gets its parameters and its worker gets its metrics.

Every Python process of a trial loads this file, so it imports nothing until one of those libraries is used.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# By the module to wait for: our module, and its function that patches that one.
PATCHES = {
    "argparse": ("for_argparse", "patch"),
    "multiprocessing.process": ("for_multiprocessing", "patch"),
    "click.core": ("for_click", "patch"),
    "typer._click.core": ("for_click", "patch"),
    "torch.distributed.distributed_c10d": ("ranks", "patch"),
    "lightning.fabric.loggers.csv_logs": ("for_trainers", "patch_lightning_csv"),
    "lightning_fabric.loggers.csv_logs": ("for_trainers", "patch_lightning_csv"),
    "lightning.fabric.loggers.tensorboard": ("for_trainers", "patch_lightning_tensorboard"),
    "lightning_fabric.loggers.tensorboard": ("for_trainers", "patch_lightning_tensorboard"),
    "keras.src.callbacks.csv_logger": ("for_trainers", "patch_keras_csv"),
    "wandb": ("for_wandb", "patch"),
    "torch.utils.tensorboard.writer": ("for_tensorboard", "patch_writer"),
    "tensorboardX.writer": ("for_tensorboard", "patch_writer"),
    "tensorflow.python.ops.gen_summary_ops": ("for_tensorboard", "patch_tensorflow"),
    "mlflow.tracking.client": ("for_mlflow", "patch"),
    "mlflow.tracking._tracking_service.utils": ("for_mlflow", "keep_local"),
}


def _patch(module: ModuleType) -> None:
    ours, function = PATCHES[module.__name__]
    try:
        getattr(__import__(f"{__name__}.{ours}", fromlist=[function]), function)(module)
    except (AttributeError, ImportError) as error:
        print(f"sweep: cannot work with this version of {module.__name__}: {error}", file=sys.stderr)


class _Finder:
    """Lets the other finders find a module, and has its loader patch it afterwards."""

    def __init__(self) -> None:
        # Another finder of this kind, such as MLflow's, asks all the others in turn.
        self.finding: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in PATCHES or name in self.finding:
            return None
        self.finding.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self.finding.discard(name)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                _patch(module)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def launched_rank() -> int | None:
    """Which process of a distributed program this is, as torchrun, Lightning, srun and mpirun say."""
    for name in ("RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"):
        rank = os.environ.get(name, "")
        if rank.isdecimal():
            return int(rank)
    return None


def _review_crash() -> None:
    # Python sets this when it prints an exception that nothing caught.
    if isinstance(getattr(sys, "last_value", None), Exception):
        from . import pipes

        pipes.review()


def is_offering() -> bool:
    return "SWEEP_OFFERED_SEED" in os.environ or "SWEEP_OFFERED_FOLD" in os.environ


def install() -> None:
    if "SWEEP_HYDRA" in os.environ:
        PATCHES["hydra._internal.hydra"] = ("adapters.hydra_multirun", "patch")
    if is_offering():
        PATCHES["hydra._internal.config_loader_impl"] = ("offers", "patch_hydra")
        PATCHES["omegaconf"] = ("offers", "patch_omegaconf")
    sys.meta_path.insert(0, _Finder())
    # A .pth file may have imported one already.
    for name in PATCHES.keys() & sys.modules.keys():
        _patch(sys.modules[name])
    atexit.register(_review_crash)
    rank = launched_rank()
    if rank is not None:
        from . import ranks

        ranks.follow(rank)
    if "SWEEP_PARAMETERS" in os.environ:
        from . import arrival

        atexit.register(arrival.review)
