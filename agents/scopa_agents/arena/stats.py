"""Estimates and their 95% intervals. The unit is the deal: its games share their cards."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from scopa_env.engine.state import Array

Interval: TypeAlias = tuple[float, float]

CONFIDENCE = 0.95
# Normal quantiles of a two-sided 5% test and of 80% power, added.
_DETECTABLE_ERRORS = 1.959964 + 0.841621


def t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


@dataclass
class Mean:
    """A running mean per game, in constant memory, over deals that may hold unequal counts.

    The sums are integers, so the result is the same however the deals are split into calls.
    """

    scale: int = 1  # what the totals are in excess of the quantity that they stand for
    deals: int = 0
    total: int = 0
    count: int = 0
    total_squares: int = 0
    count_squares: int = 0
    products: int = 0

    def add(self, totals: ArrayLike, counts: ArrayLike) -> None:
        """Each deal's whole-number total [D] over that many games [D]; 0 games add nothing."""
        sums = np.asarray(totals, np.int64)
        games = np.broadcast_to(np.asarray(counts, np.int64), sums.shape)
        self.deals += int(np.count_nonzero(games))
        self.total += int(sums.sum())
        self.count += int(games.sum())
        self.total_squares += int(sums @ sums)
        self.count_squares += int(games @ games)
        self.products += int(sums @ games)

    @property
    def value(self) -> float:
        return self.total / (self.count * self.scale) if self.count else math.nan

    @property
    def error(self) -> float:
        """The standard error of a ratio of sums; with equal counts, the usual one of a mean."""
        if self.deals < 2:
            return math.inf
        residuals = (
            self.total_squares * self.count**2
            - 2 * self.products * self.total * self.count
            + self.count_squares * self.total**2
        )
        return math.sqrt(residuals * self.deals / (self.deals - 1)) / (self.count**2 * self.scale)

    @property
    def interval(self) -> Interval:
        """Student's t."""
        if self.deals < 2:
            return -math.inf, math.inf
        reach = t_quantile(self.deals - 1) * self.error
        return self.value - reach, self.value + reach

    @property
    def share_interval(self) -> Interval:
        """For a mean from 0 to 1: Wilson's, at the sample size that the deals' spread implies.

        Unlike the t interval it keeps a width when every game was won, or none.
        """
        if self.deals < 2:
            return 0.0, 1.0
        share, error = self.value, self.error
        size = share * (1 - share) / error**2 if error else self.deals
        pull = t_quantile(self.deals - 1) ** 2 / size
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
        return max(0.0, min(low, share)), min(1.0, max(high, share))

    @property
    def deals_needed(self) -> int | None:
        """About how many deals would, four times in five, show that a mean like this is not 0.

        None if these deals show it already, or give no difference to plan for.
        """
        low, high = self.interval
        if not low <= 0 <= high or not self.total or self.deals < 2:
            return None
        return deals_to_tell(self.value, self.error, self.deals)


def deals_to_tell(difference: float, error: float, deals: int) -> int:
    """From a difference and its standard error at `deals`; rounded up to two figures."""
    needed = max(deals * (_DETECTABLE_ERRORS * error / difference) ** 2, deals)
    step = 10 ** max(0, int(math.log10(needed)) - 1)
    return int(needed // step + 1) * int(step)


def interval_over_runs(margins: Array, deal_error: float) -> Interval:
    """Welch's interval for the mean of the margins [A, B] of one group's runs against another's.

    It is never narrower than the luck of the deals alone would make it.
    """
    if min(margins.shape) < 2 or not np.isfinite(margins).all():
        return -math.inf, math.inf
    counts = np.array(margins.shape)
    variances = np.array([margins.mean(axis=axis).var(ddof=1) for axis in (1, 0)]) / counts
    shares = variances / variances.sum() if variances.any() else np.full(2, 0.5)
    freedom = 1 / (shares**2 / (counts - 1)).sum()
    reach = t_quantile(freedom) * max(math.sqrt(variances.sum()), deal_error)
    return float(margins.mean() - reach), float(margins.mean() + reach)


def verdict(
    first: str,
    second: str,
    interval: Interval,
    deals_needed: int | None,
    measure: str = "",
    evidence: str = "these deals",
) -> str:
    """What an interval allows one to say, in a sentence."""
    low, high = interval
    if low > 0 or high < 0:
        stronger, weaker = (first, second) if low > 0 else (second, first)
        return f"{stronger} is stronger than {weaker}."
    sentence = f"{first} and {second} cannot be told apart{measure}"
    if deals_needed is None:
        return f"{sentence} on {evidence}."
    return f"{sentence}: a difference of the size seen would take about {deals_needed:,} deals."
