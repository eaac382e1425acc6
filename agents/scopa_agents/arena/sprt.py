"""A sequential test of a margin, looked at after every deal.

It tests by betting (Waudby-Smith and Ramdas, 2024). A gambler stakes part of a fortune of 1 on
each deal's margin passing some line. If the true margin does not pass it, the game is at best
fair, and the fortune ever reaches 1 / p with a chance of at most p. That needs no assumption on
how margins are distributed, but only that no stake can lose more than the whole fortune.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from scopa_env.engine.state import Array
from scopa_env.settings import validate_fields

# The share of the fortune that the worst possible deal may cost.
_MOST_AT_STAKE = 0.95
# Added to the sum of squares, as one deal with a margin of 7 would, to keep the first stakes low.
_PRIOR_SQUARES = 49.0


@dataclass(frozen=True)
class Sprt:
    """Decides among `better`, `worse` and `equal`: a margin within `difference` of 0.

    Equal agents are called better or worse with a chance of at most `alpha`. A true margin of
    `difference` or more, either way, is missed with a chance of at most `beta`.
    """

    difference: Annotated[float, Field(gt=0, lt=100)] = 0.1
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    beta: Annotated[float, Field(gt=0, lt=0.5)] = 0.05

    def __post_init__(self) -> None:
        validate_fields(self)


class SequentialTest:
    """Four gamblers [4]: on a margin above 0, below 0, above -difference and below +difference."""

    def __init__(self, sprt: Sprt, scale: int, widest: float) -> None:
        self._difference, self._scale, self._widest = sprt.difference, scale, widest
        self._signs = np.array([[1], [-1], [1], [-1]])
        self._head_starts = np.array([[0], [0], [sprt.difference], [sprt.difference]])
        self._goals = -np.log([[sprt.alpha / 2]] * 2 + [[sprt.beta]] * 2)
        self._log_fortunes = np.zeros((4, 1))
        self._have_won = np.zeros((4, 1), bool)
        self._deals = self._total = self._squares = 0
        self.decision = "undecided"

    def add(self, totals: Array) -> int:
        """Take each deal's margin [D], times `scale`, until one decides; say how many."""
        most = int(self._widest * self._scale)
        totals = totals.astype(np.int64).clip(-most, most)
        sums = np.append(self._total, totals).cumsum()
        squares = np.append(self._squares, totals**2).cumsum()
        stakes = self._stakes(sums[:-1], squares[:-1])
        gains = np.log1p(stakes * (self._signs * totals / self._scale + self._head_starts))
        log_fortunes = np.hstack([self._log_fortunes, gains]).cumsum(axis=1)[:, 1:]
        have_won = np.logical_or.accumulate(log_fortunes >= self._goals, axis=1) | self._have_won
        above, below, not_far_below, not_far_above = have_won
        decisions = {
            "better": above & not_far_below,
            "worse": below & not_far_above,
            "equal": not_far_below & not_far_above,
        }
        decided = np.any(list(decisions.values()), axis=0)
        last = int(decided.argmax()) if decided.any() else len(totals) - 1
        self.decision = next((name for name, at in decisions.items() if at[last]), "undecided")
        self._deals += last + 1
        self._total, self._squares = sums[last + 1], squares[last + 1]
        self._log_fortunes, self._have_won = log_fortunes[:, [last]], have_won[:, [last]]
        return last + 1

    def _stakes(self, sums: Array, squares: Array) -> Array:
        """Kelly's [4, D], each from the deals before it, for an edge of `difference` or more."""
        deals = self._deals + np.arange(1, len(sums) + 1)
        mean = sums / (deals * self._scale)
        variance = (squares / self._scale**2 + _PRIOR_SQUARES) / deals - mean**2
        sure_edge = self._signs * mean + self._head_starts - 2 * np.sqrt(variance / deals)
        edge = np.maximum(sure_edge, self._difference)
        stakes: Array = edge / (variance + edge**2)
        return stakes.clip(max=_MOST_AT_STAKE / self._widest)
