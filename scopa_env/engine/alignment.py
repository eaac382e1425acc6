"""Arrays that start on a cache line. Otherwise a wide load straddles two, and a game fills more."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CACHE_LINE = 64  # bytes that the processor's cache loads at once


def aligned_empty(count: int, dtype: Any) -> NDArray[Any]:
    size = count * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return np.frombuffer(room[start : start + size], dtype)
