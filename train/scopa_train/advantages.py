"""From played rounds to what is learned: advantages, the critic's targets, and minibatches."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Minibatch, Rounds, Turn


def minibatches(rounds: Rounds, config: TrainConfig) -> list[Minibatch]:
    """Each holds whole games. They are independent, so there is nothing to shuffle."""
    plays, games, players = rounds.to_come.shape
    values = rounds.margins[:-1] + _rotated(rounds.to_come, 1)
    is_judged = _judged(rounds, config.game_rules.sides)
    returns = _lambda_returns(rounds, values, is_judged, config.gae_lambda)
    for turn in rounds.turns:
        seat = turn.play % players
        surprise = returns[turn.play, :, seat] - values[turn.play + turn.looked_ahead, :, seat]
        turn.decisions.advantages.index_add_(0, turn.chosen, surprise.index_select(0, turn.rows))
    targets = _lambda_returns(rounds, values, is_judged, config.value_lambda) - rounds.margins[:-1]
    inputs, targets = rounds.critic_inputs.flatten(0, 1), _rotated(targets, -1).flatten(0, 1)
    places = torch.arange(plays * games, device=inputs.device).view(plays, games)
    bounds, batches = game_bounds(games, config), []
    for decisions, own in zip(split_turns(rounds.turns, bounds), pairwise(bounds), strict=True):
        taught = places[:, slice(*own)][rounds.by_learner[:, slice(*own)]]
        batches.append(Minibatch(decisions, inputs.index_select(0, taught), targets[taught]))
    return batches


def game_bounds(games: int, config: TrainConfig) -> list[int]:
    """The first game of each minibatch, and then the number of games."""
    bounds: list[int] = np.linspace(0, games, config.minibatches + 1, dtype=int).tolist()
    return bounds


def _rotated(values: Tensor, direction: int) -> Tensor:
    """[T, B, P] from seats counted from the mover to absolute seats (1), or back (-1)."""
    players = values.shape[2]
    rotated = torch.empty_like(values)
    for mover in range(players):
        rotated[mover::players] = values[mover::players].roll(direction * mover, dims=2)
    return rotated


def _judged(rounds: Rounds, sides: int) -> Tensor:
    """[T, B, P]: where the critic's estimate for a seat may stand in for the outcome.

    It sees the mover against the best of the others, so among three or four sides it can judge
    the mover alone.
    """
    (plays, _, players), device = rounds.to_come.shape, rounds.to_come.device
    movers = torch.arange(plays, device=device)[:, None, None] % players
    is_mover = movers == torch.arange(players, device=device)
    return rounds.by_learner[:, :, None] & (is_mover | (sides == 2))


def _lambda_returns(rounds: Rounds, values: Tensor, is_judged: Tensor, trust: float) -> Tensor:
    """[T, B, P]: the reward expected after each play."""
    returns = torch.empty_like(values)
    ahead = rounds.margins[-1]
    pull = (1 - trust) * is_judged
    for play in reversed(range(len(values))):
        returns[play] = ahead
        ahead = ahead + pull[play] * (values[play] - ahead)
    return returns


def split_turns(turns: list[Turn], bounds: list[int]) -> list[Decisions | None]:
    """The decisions of the games between each two bounds."""
    if not turns:
        return [None] * (len(bounds) - 1)
    games = torch.tensor(bounds, device=turns[0].rows.device)
    cuts = [torch.searchsorted(turn.rows, games) for turn in turns]
    cuts += [turn.starts[cut] for turn, cut in zip(turns, cuts, strict=True)]
    places = torch.stack(cuts).tolist()
    # One call splits a tensor many times faster than slicing it for each minibatch would.
    pieces = [
        turn.decisions.split(decisions[1:-1], options[1:-1])
        for turn, decisions, options in zip(turns, places, places[len(turns) :], strict=False)
    ]
    batches = [
        Decisions(*map(torch.cat, zip(*parts, strict=True))) for parts in zip(*pieces, strict=True)
    ]
    return [batch if len(batch.counts) else None for batch in batches]
