"""The processes that train one network together: several under `torchrun`, otherwise one."""

import importlib.util
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed
from torch import Tensor

from scopa_env import ScopaError
from scopa_env.devices import require_kernels, torch_device
from scopa_env.errors import MissingLibraryError
from scopa_env.threads import usable_cores

Value = TypeVar("Value")


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    size: int
    device: torch.device

    @property
    def is_main(self) -> bool:
        """Only the main process writes files, evaluates and reads the clock."""
        return self.rank == 0

    def average(self, values: Tensor) -> Tensor:
        if self.size > 1:
            torch.distributed.all_reduce(values)
        return values / self.size

    def broadcast(self, value: Value) -> Value:
        """The value that the main process passed."""
        box = [value]
        if self.size > 1:
            torch.distributed.broadcast_object_list(box, src=0)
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
                torch.distributed.broadcast(values.detach(), src=0)


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    device = _usable_device(device_name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield ProcessGroup(0, 1, device)
        return
    is_ours = not torch.distributed.is_initialized()
    if is_ours:
        torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(torch.distributed.get_rank(), torch.distributed.get_world_size(), device)
    finally:
        if is_ours:
            torch.distributed.destroy_process_group()


def default_threads() -> int:
    """This process's share of the cores. Beyond four, threads mostly wait for each other."""
    return max(1, min(4, usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))))


def games_device(device: torch.device) -> torch.device:
    """Where games and features are computed for a network on this device."""
    runs_kernels = device.type == "cuda" and importlib.util.find_spec("numba_cuda")
    return device if runs_kernels else torch.device("cpu")


def _usable_device(name: str) -> torch.device:
    device: torch.device = torch_device(name, ("cpu", "cuda", "mps"))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        try:
            require_kernels(device)
        except MissingLibraryError as error:
            warnings.warn(f"the games stay on the CPU: on the GPU, {error}", stacklevel=1)
    return device
