"""A sequential probability ratio test of a margin, looked at after every deal."""

import math
from dataclasses import dataclass

import numpy as np

from scopa_agents.config import check_type
from scopa_env import ScopaError
from scopa_env.engine.state import Array

MIN_DEALS = 30
# Added to the sum of squares, as one deal with a margin of 7 would. Bots that seldom differ open
# with a run of zeros, which must not pass for a variance of 0.
_PRIOR_SQUARES = 49.0


@dataclass(frozen=True)
class Sprt:
    """Decides among `better`, `worse` and `equal`: a margin within `difference` of 0.

    Equal agents are called better or worse with a chance of at most `alpha`. A true margin of
    `difference` or more, either way, is missed with a chance of at most `beta`.
    """

    difference: float = 0.1
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, limit in (("difference", 100), ("alpha", 0.5), ("beta", 0.5)):
            value = check_type(name, getattr(self, name), float)
            if not 0 < value < limit:
                raise ScopaError(f"the test's {name} must be between 0 and {limit}, not {value}")


class SequentialTest:
    """Two of Wald's tests, of 0 against each sign of the difference, with a fitted variance."""

    def __init__(self, sprt: Sprt, scale: int = 1) -> None:
        self._sprt = sprt
        self._scale = scale
        self._deals = self._total = self._squares = 0
        self.decision = "undecided"

    def add(self, totals: Array) -> int:
        """Take each deal's margin [D], times `scale`, until one decides; say how many."""
        totals = totals.astype(np.int64)
        deals = self._deals + np.arange(1, len(totals) + 1)
        sums, squares = self._total + totals.cumsum(), self._squares + (totals**2).cumsum()
        mean = sums / (deals * self._scale)
        variance = (squares / self._scale**2 - deals * mean**2 + _PRIOR_SQUARES) / deals
        difference = self._sprt.difference
        log_ratio = deals * difference * (np.abs(mean) - difference / 2) / variance
        differ = log_ratio >= math.log(2 / self._sprt.alpha)
        decided = (differ | (log_ratio <= math.log(self._sprt.beta))) & (deals >= MIN_DEALS)
        last = int(decided.argmax()) if decided.any() else len(totals) - 1
        if decided[last]:
            self.decision = "equal" if not differ[last] else "better" if sums[last] > 0 else "worse"
        self._deals, self._total, self._squares = deals[last], sums[last], squares[last]
        return last + 1
