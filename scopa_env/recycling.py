"""Large arrays whose memory is used again once nothing refers to them.

The allocator hands a large block back to the system, which must clear it page by page before the
next step can have it. That costs more than playing the games does.
"""

import sys
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scopa_env.tensors import to_device

_WORTH_KEEPING = 1 << 17  # bytes


class Recycler:
    def __init__(self, rows: int, columns: int, dtype: Any = np.int8) -> None:
        self._shape, self._dtype = (rows, columns), dtype
        self._bytes = rows * columns * np.dtype(dtype).itemsize
        self._spare: deque[memoryview] = deque(maxlen=2)

    def empty(self, device: Any = None) -> Any:
        """As `np.empty`, or on a device `torch.empty`: nothing that is alive shares its memory."""
        if device is None:
            return self._array()
        if device.type == "cpu":
            return to_device(self._array(), device)
        torch = sys.modules["torch"]  # which keeps a GPU's memory for itself
        dtype = getattr(torch, np.dtype(self._dtype).name)
        return torch.empty(self._shape, dtype=dtype, device=device)

    def _array(self) -> NDArray[Any]:
        if self._bytes < _WORTH_KEEPING:
            return np.empty(self._shape, self._dtype)
        memory = self._spare.pop() if self._spare else np.empty(self._bytes, np.int8).data
        # Every view keeps `whole` alive, because what lies behind it is no array.
        whole = np.frombuffer(memory, self._dtype)
        weakref.finalize(whole, self._spare.append, memory)
        return whole.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (*self._shape, self._dtype)
