"""Games and buffers as numpy arrays or as torch tensors. torch is loaded only for tensors.

Both libraries make arrays by the same calls, as in `library.zeros(shape, dtype=, device=)`.
"""

import os
import sys
from typing import Any, TypeAlias

import numpy as np

from scopa_env.checks import require, show
from scopa_env.engine.rows import shared_with_numpy
from scopa_env.engine.state import STATE, Array
from scopa_env.errors import ScopaError

Values: TypeAlias = Any  # a numpy array or a torch tensor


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
        index = device.index
        if index is None and torch.cuda.is_available():
            index = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
        if index is None or index >= torch.cuda.device_count():
            raise ScopaError(f"{missing}: it finds {torch.cuda.device_count()} GPUs")
        return torch.device("cuda", index)
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ScopaError(missing)
    return device


def require_kernels(device: Any) -> None:
    """See that our kernels can run on a device."""
    if device.type == "cuda":
        require("numba_cuda", "cuda")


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
