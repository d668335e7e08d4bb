"""This process's place among those that torchrun started. Alone, it is the first of one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn

from hrpose_core.errors import SettingsError

T = TypeVar("T")
PATIENCE = timedelta(hours=2)
"""It is long because the other ranks wait while the first one validates."""


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if count() == 1:
        yield
        return
    if not dist.is_available():
        raise SettingsError(f"torch {torch.__version__} was built without distributed support; train without torchrun")
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield
    finally:
        dist.destroy_process_group()


def own_device(device: torch.device) -> torch.device:
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return device


def together(network: nn.Module) -> nn.Module:
    """The network with its gradients averaged over all ranks, and on GPUs its batch statistics too."""
    if count() == 1:
        return network
    on_gpu = next(network.parameters()).is_cuda
    return nn.parallel.DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(network) if on_gpu else network)


def mean(value: Tensor) -> Tensor:
    """The mean over all ranks. A loss that divides by such a mean is the same however a batch is shared out."""
    if count() == 1:
        return value
    total = value.detach().clone()
    dist.all_reduce(total)
    return total / count()


def from_first(value: T) -> T:
    """Broadcasts the first rank's state, so that other hosts need none of its files."""
    holder = [value]
    if count() > 1:
        dist.broadcast_object_list(holder)
    return holder[0]
