"""From played rounds to what is learned: advantages, the critic's targets, and minibatches."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Minibatch, Rounds, Turn


def minibatches(rounds: Rounds, config: TrainConfig) -> list[Minibatch]:
    """Each holds whole games. They are independent, so there is nothing to shuffle."""
    _, games, players = rounds.to_come.shape
    values = rounds.margins[:-1] + _rotated(rounds.to_come, 1)
    is_judged = _judged(rounds, config.game_rules.sides)
    returns = _lambda_returns(rounds, values, is_judged, config.gae_lambda)
    for turn in rounds.turns:
        surprise = returns[turn.play] - values[turn.play + turn.looked_ahead]
        turn.decisions.advantages[turn.chosen] += surprise[turn.rows, turn.play % players]
    targets = _lambda_returns(rounds, values, is_judged, config.value_lambda) - rounds.margins[:-1]
    targets = _rotated(targets, -1)
    batches = []
    for first, end in game_ranges(games, config):
        own = rounds.by_learner[:, first:end]
        inputs, wanted = rounds.critic_inputs[:, first:end][own], targets[:, first:end][own]
        batches.append(Minibatch(decisions_in(rounds.turns, first, end), inputs, wanted))
    return batches


def game_ranges(games: int, config: TrainConfig) -> Iterator[tuple[int, int]]:
    return pairwise(np.linspace(0, games, config.minibatches + 1, dtype=int))


def _rotated(values: Array, direction: int) -> Array:
    """[T, B, P] from seats counted from the mover to absolute seats (1), or back (-1)."""
    players = values.shape[2]
    rotated = np.empty_like(values)
    for mover in range(players):
        rotated[mover::players] = np.roll(values[mover::players], direction * mover, axis=2)
    return rotated


def _judged(rounds: Rounds, sides: int) -> Array:
    """[T, B, P]: where the critic's estimate for a seat may stand in for the outcome.

    It sees the mover against the best of the others, so among three or four sides it can judge
    the mover alone.
    """
    plays, _, players = rounds.to_come.shape
    is_mover = np.arange(plays)[:, None, None] % players == np.arange(players)
    is_judged: Array = rounds.by_learner[:, :, None] & (is_mover | (sides == 2))
    return is_judged


def _lambda_returns(rounds: Rounds, values: Array, is_judged: Array, trust: float) -> Array:
    """[T, B, P]: the margin expected after each play."""
    returns = np.empty_like(values)
    ahead = rounds.margins[-1]
    pull = np.float32(1 - trust) * is_judged
    for play in reversed(range(len(values))):
        returns[play] = ahead
        ahead = ahead + pull[play] * (values[play] - ahead)
    return returns


def decisions_in(turns: list[Turn], first_game: int, end_game: int) -> Decisions | None:
    parts = []
    for turn in turns:
        first, end = turn.rows.searchsorted((first_game, end_game)).tolist()
        made, options = turn.decisions, slice(turn.starts[first], turn.starts[end])
        if end > first:
            by_option = made.chances[options], made.advantages[options]
            parts.append(
                (made.context[first:end], made.options[options], made.counts[first:end], *by_option)
            )
    return Decisions(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
