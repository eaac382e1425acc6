"""A search's limit in wall time."""

import math
import time


class Deadline:
    """Runs from when it is made. Without `seconds` it never runs out."""

    def __init__(self, seconds: float | None) -> None:
        self._read_at = time.perf_counter()
        self._deadline = self._read_at + (seconds or math.inf)
        self._longest_step = 0.0

    def allows_another_step(self) -> bool:
        """Whether there is time for a step as long as the longest between two of these calls."""
        now = time.perf_counter()
        self._longest_step, self._read_at = max(self._longest_step, now - self._read_at), now
        return now + self._longest_step < self._deadline
