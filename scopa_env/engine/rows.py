"""Running a function of one row over many: in a loop on the CPU, and a thread a row on CUDA."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scopa_env.engine.cache import KernelCache
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import STATE
from scopa_env.threads import ROWS_PER_THREAD, run_on_rows


class RowKernel:
    """Calls `function(index, *arguments)` for each index of the first argument, in any order.

    Arrays are all numpy's, or all torch tensors on one device, where a uint8 tensor holds the
    bytes of states. A function may write only to what its own index leads to.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.row_function = row_function = inlined(function)

        def loop(first: int, end: int, *arguments: Any) -> None:
            # From unsigned, so that no index is tested for counting from the end.
            for index in range(np.uint32(first), np.uint32(end)):
                row_function(np.int64(index), *arguments)

        # The cache and the linker tell kernels apart by these names.
        loop.__module__, loop.__qualname__ = function.__module__, f"{function.__name__}.loop"
        self._loop = kernel(loop)
        self._gpu_files = KernelCache(function.__module__, f"{function.__name__}.cuda")

    def __call__(self, *arguments: Any) -> None:
        first = arguments[0]
        if isinstance(first, np.ndarray):
            self._loop(0, len(first), *arguments)
        elif first.is_cuda:
            from scopa_env.engine.cuda import gpu

            gpu(first.get_device()).launch(self.row_function, self._gpu_files, arguments)
        else:
            self._loop(0, first.shape[0], *[shared_with_numpy(each) for each in arguments])

    def on_threads(self, threads: int | None, *arguments: Any) -> None:
        """On the CPU, share many rows among so many threads, or by default among all."""
        count = len(arguments[0])
        if count < 2 * ROWS_PER_THREAD or getattr(arguments[0], "is_cuda", False):
            self(*arguments)
            return
        arrays = [shared_with_numpy(each) for each in arguments]
        unclaimed = iter(range(0, count, ROWS_PER_THREAD))

        def work(_counter: object) -> None:
            for first in unclaimed:
                self._loop(first, min(first + ROWS_PER_THREAD, count), *arrays)

        run_on_rows(work, count, threads)


over_rows = RowKernel


def shared_with_numpy(value: Any) -> Any:
    """A tensor on the CPU as an array on the same memory. Other values pass."""
    if not hasattr(value, "is_cuda"):
        return value
    array = value.numpy()
    return np.frombuffer(array, STATE) if array.dtype.kind == "u" else array
