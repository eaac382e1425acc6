"""Large arrays whose memory is used again once nothing refers to them.

The allocator hands a large block back to the system, which must clear it page by page before the
next step can have it. That costs more than playing the games does.
"""

import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WORTH_KEEPING = 1 << 17  # bytes


class Recycler:
    def __init__(self, rows: int, columns: int) -> None:
        self._shape = rows, columns
        self._bytes = rows * columns
        self._spare: deque[memoryview] = deque(maxlen=2)

    def empty(self) -> NDArray[np.int8]:
        """As `np.empty`: no array, view or tensor that is still alive shares its memory."""
        if self._bytes < _WORTH_KEEPING:
            return np.empty(self._shape, np.int8)
        memory = self._spare.pop() if self._spare else np.empty(self._bytes, np.int8).data
        # Every view keeps `whole` alive, because what lies behind it is no array.
        whole = np.frombuffer(memory, np.int8)
        weakref.finalize(whole, self._spare.append, memory)
        return whole.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._shape
