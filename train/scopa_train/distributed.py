"""The processes that train one network together: several under `torchrun`, otherwise one."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import torch
import torch.distributed
from torch import Tensor

from scopa_env import ScopaError
from scopa_env.checks import public_seed
from scopa_env.devices import require_kernels, torch_device
from scopa_env.threads import usable_cores

Value = TypeVar("Value")

# The others wait while the main process evaluates, and NCCL would give up after ten minutes.
_PATIENCE = timedelta(days=7)


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    size: int
    device: torch.device
    members: Any = None  # torch's group, if there are several

    @property
    def is_main(self) -> bool:
        """Only the main process writes files, evaluates and reads the clock."""
        return self.rank == 0

    def average(self, values: Tensor) -> Tensor:
        if self.size > 1:
            torch.distributed.all_reduce(values, group=self.members)
        return values / self.size

    def broadcast(self, value: Value) -> Value:
        """The value that the main process passed."""
        box = [value]
        if self.size > 1:
            torch.distributed.broadcast_object_list(box, src=0, group=self.members)
        return box[0]

    def on_main(self, task: Callable[[], Value]) -> Value:
        """Only the main process runs the task. All get its result, or the mistake that it met."""
        outcome: Any = None
        if self.is_main:
            try:
                outcome = task()
            except (ScopaError, OSError) as error:
                self.broadcast(error)
                raise
        shared: Value = self.broadcast(outcome)
        if isinstance(shared, Exception):
            raise shared
        return shared

    def broadcast_tensors(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite each tensor with the main process's."""
        if self.size > 1:
            for values in tensors:
                torch.distributed.broadcast(values.detach(), src=0, group=self.members)

    def seed_torch(self, seed: int) -> None:
        """`torch.manual_seed` would also seed every GPU that the run does not use."""
        torch.default_generator.manual_seed(public_seed(seed))
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(public_seed(seed))


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    """Afterwards, torch's generators and its current GPU are as the caller had them."""
    device, distributed = _usable_device(device_name), torch.distributed
    with ExitStack() as stack:
        others = [] if device.type == "cpu" else [device]
        stack.enter_context(torch.random.fork_rng(others, device_type=device.type))
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            yield ProcessGroup(0, 1, device)
            return
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            stack.callback(distributed.destroy_process_group)
        members = distributed.new_group(timeout=_PATIENCE)
        stack.callback(distributed.destroy_process_group, members)
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size(), device, members)


def training_threads() -> int:
    """This process's share of the cores. Beyond four, threads mostly wait for each other."""
    return max(1, min(4, usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))))


def games_device(device: torch.device) -> torch.device:
    """Where games and features are computed for a network on this device."""
    return device if device.type == "cuda" and not _why_no_kernels(device) else torch.device("cpu")


@cache
def _why_no_kernels(device: torch.device) -> str:
    try:
        require_kernels(device)
    except ScopaError as error:
        return str(error)
    return ""


def _usable_device(name: str) -> torch.device:
    device: torch.device = torch_device(name, ("cpu", "cuda", "mps"))
    if device.type == "cuda":
        _check_gpu_is_own(name, device)
        if reason := _why_no_kernels(device):
            warnings.warn(f"the games stay on the CPU: on the GPU, {reason}", stacklevel=1)
    return device


def _check_gpu_is_own(name: str, device: torch.device) -> None:
    """NCCL cannot have two processes on one GPU."""
    processes, count = int(os.environ.get("LOCAL_WORLD_SIZE", "1")), torch.cuda.device_count()
    was_given_one = count == 1 and "CUDA_VISIBLE_DEVICES" in os.environ
    if processes == 1 or was_given_one:
        return
    if processes > count:
        raise ScopaError(f"{processes} processes need a GPU each, and torch finds {count}")
    if device.index != int(os.environ.get("LOCAL_RANK", device.index)):
        raise ScopaError(
            f"with {name}, the processes would not each have their own GPU: give --device cuda, "
            "and choose the GPUs with CUDA_VISIBLE_DEVICES"
        )
