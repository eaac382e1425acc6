"""Bradley-Terry ratings on the Elo scale, with a tie as half a win.

Axes: R resamples, K bundles of deals, P pairings, N bots.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scopa_agents.arena.plan import Pair
from scopa_agents.arena.stats import t_quantile
from scopa_env.engine.state import Array

ELO = 400 / math.log(10)
RESAMPLES = 2000
# Each pairing counts one tie that was never played, which keeps a perfect record's rating finite.
PRIOR_WINS = 0.5
_RESAMPLES_AT_ONCE = 100


class Leader(NamedTuple):
    name: str
    rating: float
    wins: int
    ties: int
    losses: int


def fit(pairings: Array, wins: Array, bots: int) -> Array:
    """Ratings [R, N] with a mean of 0, by Newton's method.

    `pairings` [P, 2] are distinct pairs of indices of bots, and `wins` [R, P, 2] are all above 0.
    """
    first, second = pairings.T
    signs = np.zeros((len(pairings), bots))
    signs[np.arange(len(pairings)), first], signs[np.arange(len(pairings)), second] = 1, -1
    games, diagonal = wins.sum(axis=2), np.arange(bots)
    strength = np.zeros((len(wins), bots))
    for _ in range(100):
        expected = 1 / (1 + np.exp(strength[:, second] - strength[:, first]))
        weights = games * expected * (1 - expected)
        curvature = np.zeros((len(wins), bots, bots))
        curvature[:, first, second] = -weights
        curvature += curvature.transpose(0, 2, 1)
        curvature[:, diagonal, diagonal] = 1e-6 - curvature.sum(axis=2)
        gradient = (wins[..., 0] - games * expected) @ signs
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        step -= step.mean(axis=1, keepdims=True)
        longest = np.abs(step).max(axis=1, keepdims=True)
        strength += step / np.maximum(longest, 1)  # a long step can overshoot
        if longest.max() < 1e-7:
            break
    return ELO * strength


def rate(pairings: Array, wins: Array, bots: int, seed: int) -> tuple[Array, Array]:
    """Ratings [N] from each bundle's wins [K, P, 2], and those [R, N] of resampled bundles.

    A bundle holds the same deals in every pairing, so what luck they share is kept. The unplayed
    tie is drawn anew too (Jeffreys' prior), so that a perfect record's interval has a width.
    """
    generator, bundles = np.random.default_rng(seed), len(wins)
    resampled = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        counts = generator.multinomial(bundles, np.full(bundles, 1 / bundles), _RESAMPLES_AT_ONCE)
        drawn = np.tensordot(counts.astype(wins.dtype), wins, axes=1)
        prior = np.maximum(generator.gamma(PRIOR_WINS, size=drawn.shape), 0.01)
        resampled.append(fit(pairings, drawn + prior, bots))
    return fit(pairings, wins.sum(axis=0)[None] + PRIOR_WINS, bots)[0], np.concatenate(resampled)


def percentile_interval(resampled: Array, bundles: int) -> Array:
    """The low and high ends [2, ...], widened as a t interval is when the sample is small."""
    reach = math.sqrt(bundles / (bundles - 1)) * t_quantile(bundles - 1) if bundles > 1 else 9
    tail = math.erfc(reach / math.sqrt(2)) / 2
    return np.asarray(np.quantile(resampled, [tail, 1 - tail], axis=0))


def leaderboard(results: Mapping[Pair, Array]) -> list[Leader]:
    """The best first, from each fixture's wins, ties and losses so far."""
    names = sorted({name for fixture in results for name in fixture})
    if not names:
        return []
    pairings = np.array([[names.index(name) for name in fixture] for fixture in results])
    counts = np.array(list(results.values()))
    wins = counts[:, ::2] + counts[:, 1:2] / 2 + PRIOR_WINS
    ratings = fit(pairings, wins[None], len(names))[0].tolist()
    totals = np.zeros((len(names), 3), np.int64)
    np.add.at(totals, pairings[:, 0], counts)
    np.add.at(totals, pairings[:, 1], counts[:, ::-1])
    leaders = map(Leader, names, ratings, *totals.T.tolist())
    return sorted(leaders, key=lambda leader: -leader.rating)
