"""By simulation: intervals cover 95%, and the sequential test keeps its error rates."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import optimize, stats

from scopa_agents import arena
from scopa_agents.arena import ratings
from scopa_agents.arena.sprt import SequentialTest, Sprt
from scopa_agents.arena.stats import Mean, deals_to_tell, interval_over_runs
from scopa_env import Rules
from scopa_env.scoring import widest_margin

PAIRINGS = np.array([[0, 1], [0, 2], [1, 2]])


@cache
def real_margins(first, second):
    """[deals, 2] of real play, as a population to draw from."""
    return arena.match(first, second, deals=20_000, seed=1).margins.astype(int)


def mean_of(totals, counts=2):
    mean = Mean()
    mean.add(totals, counts)
    return mean


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("deals", [10, 200])
def test_margin_and_win_rate_intervals_cover_95_percent(deals):
    margins = real_margins("greedy", "random")
    samples = np.random.default_rng(1).choice(margins, (3000, deals))
    of_margins = (mean_of(sample.sum(axis=1)).interval for sample in samples)
    of_wins = (mean_of((sample > 0).sum(axis=1)).share_interval for sample in samples)
    assert coverage(of_margins, margins.mean()) == pytest.approx(0.95, abs=0.015)
    assert coverage(of_wins, (margins > 0).mean()) == pytest.approx(0.955, abs=0.025)


def test_the_interval_holds_when_deals_have_unequal_numbers_of_games():
    rng = np.random.default_rng(1)
    intervals = []
    for _ in range(2000):
        counts = rng.choice([0, 2, 4, 6], 100)
        luck = rng.integers(-3, 4, 100)  # shared by a deal's games
        intervals.append(mean_of(counts * (1 + luck), counts).interval)
    assert coverage(intervals, 1) == pytest.approx(0.95, abs=0.015)


def test_too_little_evidence_gives_a_wide_interval():
    assert mean_of([4]).interval == (-math.inf, math.inf)
    low, high = mean_of([2] * 20).share_interval
    assert 0.8 < low < 0.85
    assert high == 1


def test_the_deals_said_to_be_needed_tell_the_difference_four_times_in_five():
    rng = np.random.default_rng(1)
    deals = deals_to_tell(0.3, 2 / math.sqrt(50), 50)
    tests = stats.ttest_1samp(rng.normal(0.3, 2, (2000, deals)), 0, axis=1)
    assert (tests.pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.04)


def decisions(draw, plan, runs, widest=24):
    counts = Counter()
    for _ in range(runs):
        test = SequentialTest(plan, scale=2, widest=widest)
        while test.decision == "undecided":
            counts["deals"] += test.add(draw(1000)) / runs
        counts[test.decision] += 1 / runs
    return counts


@pytest.mark.parametrize(
    ("plan", "most_deals"),
    [(Sprt(), 3000), (Sprt(0.5), 260), (Sprt(0.25, alpha=0.1, beta=0.2), 360)],
    ids=str,
)
def test_the_sequential_test_keeps_its_error_rates_and_wastes_few_deals(plan, most_deals):
    rng, runs = np.random.default_rng(1), 1500
    totals = real_margins("random", "random").sum(axis=1)
    level = np.concatenate([totals, -totals])

    def draw(margin):
        return lambda count: rng.choice(level, count) + rng.binomial(1, 2 * margin, count)

    def allowed(rate):  # with the simulation's own noise
        return rate + 2 * math.sqrt(rate * (1 - rate) / runs)

    level_outcome = decisions(draw(0), plan, runs)
    assert 1 - level_outcome["equal"] < allowed(plan.alpha)
    assert level_outcome["deals"] < most_deals
    assert 1 - decisions(draw(plan.difference), plan, runs)["better"] < allowed(plan.beta)


def test_a_bot_that_seldom_differs_is_not_taken_for_an_equal():
    rng = np.random.default_rng(1)
    outcome = decisions(lambda count: 8 * rng.binomial(1, 0.025, count), Sprt(), 1500)
    assert outcome["better"] > 0.94


@pytest.mark.parametrize("sign", [1, -1])
def test_a_difference_that_lies_in_the_rarest_worst_deals_is_missed_no_more_than_promised(sign):
    rng, widest = np.random.default_rng(1), widest_margin(Rules(target=21))

    def draw(count):
        return sign * 2 * widest * rng.binomial(1, 0.1 / widest, count)

    outcome = decisions(draw, Sprt(), 600, widest)
    assert 0.02 < outcome["equal"] < 0.05 + 2 * math.sqrt(0.05 * 0.95 / 600)
    assert not outcome["worse" if sign > 0 else "better"]


def test_ratings_are_the_most_likely_ones():
    wins = np.array([[30.5, 10.5], [200.5, 0.5], [12.0, 9.0]])

    def surprise(elo):
        gaps = (elo[PAIRINGS[:, 0]] - elo[PAIRINGS[:, 1]]) / 400
        return (wins * np.log1p(10 ** np.stack([-gaps, gaps], axis=1))).sum()

    best = optimize.minimize(surprise, np.zeros(3), tol=1e-9).x
    assert ratings.fit(PAIRINGS, wins[None], 3)[0] == pytest.approx(best - best.mean(), abs=0.1)


@pytest.mark.parametrize("deals", [1, 1000])
def test_a_perfect_record_has_a_finite_rating_and_an_interval_with_a_width(deals):
    wins = np.tile([2.0, 0.0], (deals, 3, 1))
    rated, resampled = ratings.rate(PAIRINGS, wins, 3, seed=1)
    low, high = ratings.percentile_interval(resampled, deals)
    assert rated[0] > rated[1] > rated[2]
    assert np.isfinite([low, high]).all()
    assert ((low < rated) & (rated < high)).all()


@pytest.mark.slow
@pytest.mark.parametrize("deals", [12, 100])
def test_rating_intervals_cover_95_percent(deals):
    rng, truth = np.random.default_rng(1), np.array([120.0, 0.0, -120.0])
    chances = 1 / (1 + 10 ** ((truth[PAIRINGS[:, 1]] - truth[PAIRINGS[:, 0]]) / 400))
    covered = []
    for seed in range(300):
        luck = rng.normal(size=(deals, 1, 2))  # the pairings share their deals
        noise = 0.7 * luck + math.sqrt(1 - 0.7**2) * rng.normal(size=(deals, 3, 2))
        won = (stats.norm.cdf(noise) < chances[:, None]).sum(axis=2).astype(float)
        _, resampled = ratings.rate(PAIRINGS, np.stack([won, 2 - won], axis=2), 3, seed)
        low, high = ratings.percentile_interval(resampled, deals)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered) == pytest.approx(0.955, abs=0.025)


@pytest.mark.parametrize(("rows", "columns"), [(5, 5), (3, 8)])
def test_the_interval_over_runs_covers_95_percent(rows, columns):
    rng = np.random.default_rng(1)
    intervals = []
    for _ in range(2000):
        first, second = rng.normal(0.2, 0.1, (rows, 1)), rng.normal(0, 0.15, columns)
        margins = first - second + rng.normal(0, 0.05, (rows, columns))
        intervals.append(interval_over_runs(margins, deal_error=0.01))
    assert coverage(intervals, 0.2) == pytest.approx(0.955, abs=0.02)


def test_equal_runs_do_not_cancel_the_luck_of_the_deals():
    low, high = interval_over_runs(np.ones((5, 5)), deal_error=0.1)
    assert low < 0.81
    assert high > 1.19
