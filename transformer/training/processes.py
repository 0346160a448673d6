"""Training in several processes under `torchrun`. In a single process, all of this does nothing."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from transformer.common.devices import choose_device


def count() -> int:
    """How many processes share the training."""
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    """This process's number. Number 0 writes the files and the messages."""
    return dist.get_rank() if count() > 1 else 0


def add_up(number: float, device: torch.device) -> float:
    """The sum of one number from each process."""
    if count() == 1:
        return number
    total = torch.tensor(number, dtype=torch.float64, device=device)
    dist.all_reduce(total)
    return total.item()


def replicate(module: nn.Module, device: torch.device) -> nn.Module:
    """Make the module's backward pass average its gradients over the processes."""
    if count() == 1:
        return module
    return DistributedDataParallel(module, device_ids=[device] if device.type == "cuda" else None)


def without_sync(module: nn.Module) -> AbstractContextManager[None]:
    """Put that averaging off until the last batch of an update."""
    return module.no_sync() if isinstance(module, DistributedDataParallel) else nullcontext()


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the processes that `torchrun` started, if it did, and give this one's device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or count() > 1:
        yield device
        return
    if device.type == "mps":
        raise ValueError("several processes cannot share the device mps; choose cpu")
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()
