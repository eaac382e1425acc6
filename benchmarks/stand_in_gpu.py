"""The host's side of the CUDA path, on a Linux machine with gcc, the extra `cuda` and no GPU.

Tensors in memory claim to be on a GPU. Their kernels are compiled, loaded and launched for real,
but the driver is a stand-in that runs nothing.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from scopa_env.engine.rows import RowKernel, shared_with_numpy
from scopa_train import TrainConfig
from scopa_train.distributed import ProcessGroup
from scopa_train.learner import Learner
from scopa_train.networks import BUILT_IN
from scopa_train.opponents import Opponents

CARD, STREAM = 1, 0x7000


class Launched(ctypes.Structure):
    """How many launches the driver has had, and the last of them."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("count", "card", "blocks", "threads", "stream")),
        ("parameters", ctypes.POINTER(ctypes.POINTER(ctypes.c_int64))),
    )


@cache
def driver() -> ctypes.CDLL:
    """Once it is loaded, NVIDIA's libraries find it by its name."""
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("stand_in_driver.c"), f"{folder}/libcuda.so.1"
        command = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source, "-o", built]
        subprocess.run(command, check=True)
        return ctypes.CDLL(built)


@contextmanager
def stand_in_gpu(computes: bool) -> Iterator[Launched]:
    """If it `computes`, the CPU runs each kernel after its launch."""
    launch, stream = RowKernel.__call__, SimpleNamespace(cuda_stream=STREAM)

    def launch_and_compute(kernel: RowKernel, *arguments: Any) -> None:
        if torch.is_tensor(arguments[0]):
            launch(kernel, *arguments)
        launch(kernel, *map(shared_with_numpy, arguments))

    with ExitStack() as stack:
        for owner, name, value in (
            (torch.Tensor, "is_cuda", True),
            (torch.Tensor, "get_device", lambda _: CARD),
            (torch.cuda, "get_device_capability", lambda _: (9, 0)),
            (torch.cuda, "current_stream", lambda _: stream),
            (RowKernel, "__call__", launch_and_compute if computes else launch),
        ):
            stack.enter_context(patch.object(owner, name, value))
        yield Launched.in_dll(driver(), "launched")


class TorchWork(TorchDispatchMode):
    """Counts the operations of torch that a GPU would run, and those that wait for it."""

    def __init__(self, on_host: list[torch.Tensor]) -> None:
        super().__init__()
        self.operations, self.waits, self._on_host = 0, 0, {id(each) for each in on_host}

    def __torch_dispatch__(self, operation: Any, _types: Any, args: Any, kwargs: Any = None) -> Any:
        name, kwargs = operation.overloadpacket.__name__, kwargs or {}
        result = operation(*args, **kwargs)
        if not args or id(args[0]) not in self._on_host:
            self.operations += not operation.is_view and "empty" not in name
            self.waits += (
                name in ("_local_scalar_dense", "nonzero")
                or (name == "lift_fresh" and result.ndim > 0)  # a copy from the host
                or (name == "repeat_interleave" and kwargs.get("output_size") is None)
                or (name in ("index", "index_put_") and any(map(_is_mask, args[1])))
            )
        return result

    def read(self, values: torch.Tensor) -> Any:
        """`tolist`, which for a tensor in memory is no operation."""
        self.waits += 1
        return values.numpy().tolist()


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype == torch.bool


class _ThisThread(Executor):
    def submit(self, task: Any, /, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task(*arguments))
        return future


def work_of_a_batch(**settings: Any) -> dict[str, int]:
    """What the second iteration of a training run asks of a GPU."""
    config = TrainConfig(seed=1, threads=1, **settings)
    network = BUILT_IN[config.network](config.sizes, (96, 64))
    learner = Learner(config, network, ProcessGroup(0, 1, torch.device("cpu")), _ThisThread())
    opponents = Opponents(config, None)
    with stand_in_gpu(computes=True) as launched:
        learner.iterate(0, 0.0, opponents)
        counters = [each for name, each in learner.optimizer.tensors().items() if ".step" in name]
        before, work = launched.count, TorchWork(counters)
        with patch.object(torch.Tensor, "tolist", lambda values: work.read(values)), work:
            learner.iterate(1, 0.0, opponents)
        return {
            "launches": launched.count - before,
            "waits": work.waits,
            "operations of torch": work.operations,
        }
