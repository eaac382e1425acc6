"""Games and buffers as numpy arrays or as torch tensors. torch is loaded only for tensors.

Both libraries make arrays by the same calls, as in `library.zeros(shape, dtype=, device=)`.
"""

import os
import sys
import weakref
from collections import deque
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from scopa_env.checks import require, show
from scopa_env.engine.rows import shared_with_numpy
from scopa_env.engine.state import STATE, Array
from scopa_env.errors import ScopaError

Values: TypeAlias = Any  # a numpy array or a torch tensor

_WORTH_KEEPING = 1 << 17  # bytes


def library_of(values: Any) -> Any:
    return np if isinstance(values, np.ndarray) else sys.modules["torch"]


def torch_device(name: Any, kinds: tuple[str, ...] = ("cpu", "cuda")) -> Any:
    """A device that is there. Under `torchrun`, plain `cuda` is this process's own card."""
    torch: Any = require("torch", "train")
    try:
        device = torch.device(name) if isinstance(name, str | torch.device) else None
    except RuntimeError:
        device = None
    if device is None or device.type not in kinds:
        raise ScopaError(f"unknown device {show(name)}; use {', '.join(kinds)} or cuda:N")
    missing = f"the device {show(name)} is not available to torch {torch.__version__} here"
    if device.type == "cuda":
        if not torch.backends.cuda.is_built():
            raise ScopaError(f"{missing}: this build of torch has no CUDA")
        count, index = torch.cuda.device_count(), device.index
        if count and not torch.cuda.is_available():
            raise ScopaError(f"{missing}: it needs a working driver for CUDA {torch.version.cuda}")
        if count and index is None:
            # A scheduler may show each process one card, which is then number 0 for all.
            rank = os.environ.get("LOCAL_RANK") if count > 1 else None
            index = torch.cuda.current_device() if rank is None else int(rank)
        if index is None or index >= count:
            raise ScopaError(f"{missing}: it finds {count} GPUs")
        return torch.device("cuda", index)
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ScopaError(missing)
    return device


def require_kernels(device: Any) -> None:
    """See that our kernels can run on a device."""
    if device.type == "cuda":
        require("numba_cuda", "cuda")
        require("scopa_env.engine.cuda", "cuda").gpu(device.index)


def to_device(array: Array, device: Any) -> Any:
    """A tensor, or without a device the array itself. States become [B, bytes] uint8."""
    if device is None:
        return array
    if array.dtype == STATE:
        array = array.view(np.uint8).reshape(len(array), STATE.itemsize)
    return sys.modules["torch"].from_numpy(array).to(device)


def to_host(values: Any) -> Array:
    """The way back from `to_device`. On the CPU the memory is shared."""
    array: Array = values if isinstance(values, np.ndarray) else shared_with_numpy(values.cpu())
    return array


class BufferPool:
    """Large arrays whose memory is used again once nothing refers to them.

    The allocator hands a large block back to the system, which must clear it page by page before
    the next step can have it. That costs more than playing the games does.
    """

    def __init__(self, rows: int, columns: int, dtype: Any = np.int8) -> None:
        self._shape, self._dtype = (rows, columns), dtype
        self._dtype_name = np.dtype(dtype).name
        self._bytes = rows * columns * np.dtype(dtype).itemsize
        self._spare: deque[memoryview] = deque(maxlen=2)

    def empty(self, device: Any = None) -> Any:
        """As `np.empty`, or on a device `torch.empty`: nothing that is alive shares its memory."""
        if device is None:
            return self._array()
        if self._bytes >= _WORTH_KEEPING and device.type == "cpu":
            return to_device(self._array(), device)
        torch = sys.modules["torch"]  # which keeps a GPU's memory for itself
        return torch.empty(self._shape, dtype=getattr(torch, self._dtype_name), device=device)

    def _array(self) -> NDArray[Any]:
        if self._bytes < _WORTH_KEEPING:
            return np.empty(self._shape, self._dtype)
        memory = self._spare.pop() if self._spare else np.empty(self._bytes, np.int8).data
        # Every view keeps `whole` alive, because what lies behind it is no array.
        whole = np.frombuffer(memory, self._dtype)
        weakref.finalize(whole, self._spare.append, memory)
        return whole.reshape(self._shape)
