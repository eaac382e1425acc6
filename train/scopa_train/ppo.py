"""PPO, from a rollout to the loss: advantages and returns, minibatches, the clipped objective.

`rollout.py` collects the games and gives the shapes' letters. `learner.py` takes the steps.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scopa_train.config import TrainConfig
from scopa_train.networks import get_values, option_logits
from scopa_train.rollout import Decisions, Minibatch, Rollout, RolloutStep

DIAGNOSTICS = (
    "policy_loss",
    "entropy",
    "approx_kl",
    "clip_fraction",
    "value_loss",
    "explained_variance",
)
_VALUE_COEF = 0.5
_EPS = 1e-12


def compute_gae(rollout: Rollout, config: TrainConfig) -> Tensor:
    """Add each sampled option's advantage to its step, and give the critic's returns [T, B, P]."""
    players, rewards_so_far = rollout.values.shape[2], rollout.rewards_so_far[:-1]
    values = rewards_so_far + _rotated(rollout.values, 1)  # of the whole round, by seat
    can_bootstrap = _can_bootstrap(rollout, config.game_rules.sides)
    returns = _lambda_returns(rollout, values, can_bootstrap, config.gae_lambda)
    for step in rollout.steps:
        seat, looked_ahead = step.play % players, step.q_values is not None
        if step.q_values is not None:
            step.add_advantages(step.q_values)
        advantages = returns[step.play, :, seat] - values[step.play + looked_ahead, :, seat]
        step.decisions.advantages.index_add_(0, step.chosen, advantages.index_select(0, step.rows))
    returns = _lambda_returns(rollout, values, can_bootstrap, config.value_lambda)
    return _rotated(returns - rewards_so_far, -1)


def _lambda_returns(rollout: Rollout, values: Tensor, can_bootstrap: Tensor, lam: float) -> Tensor:
    """[T, B, P]: the round's reward as it is expected after each play. Nothing is discounted."""
    returns = torch.empty_like(values)
    next_return = rollout.rewards_so_far[-1]
    value_weights = (1 - lam) * can_bootstrap
    for play in reversed(range(len(values))):
        returns[play] = next_return
        next_return = next_return + value_weights[play] * (values[play] - next_return)
    return returns


def _can_bootstrap(rollout: Rollout, sides: int) -> Tensor:
    """[T, B, P]: where the critic's value for a seat may stand in for the outcome.

    It sees the mover against the best of the others, so among three or four sides it can value
    the mover alone.
    """
    (plays, _, players), device = rollout.values.shape, rollout.values.device
    movers = torch.arange(plays, device=device)[:, None, None] % players
    is_mover = movers == torch.arange(players, device=device)
    return rollout.by_learner[:, :, None] & (is_mover | (sides == 2))


def _rotated(values: Tensor, direction: int) -> Tensor:
    """[T, B, P] from seats counted from the mover to absolute seats (1), or back (-1)."""
    players = values.shape[2]
    rotated = torch.empty_like(values)
    for mover in range(players):
        rotated[mover::players] = values[mover::players].roll(direction * mover, dims=2)
    return rotated


def minibatches(rollout: Rollout, config: TrainConfig) -> list[Minibatch]:
    """Each holds whole games. They are independent, so there is nothing to shuffle."""
    plays, games, _ = rollout.values.shape
    returns = compute_gae(rollout, config).flatten(0, 1)
    inputs = rollout.critic_inputs.flatten(0, 1)
    indices = torch.arange(plays * games, device=inputs.device).view(plays, games)
    bounds, batches = game_bounds(games, config), []
    for decisions, own in zip(split_steps(rollout.steps, bounds), pairwise(bounds), strict=True):
        rows = indices[:, slice(*own)][rollout.by_learner[:, slice(*own)]]
        batches.append(Minibatch(decisions, inputs.index_select(0, rows), returns[rows]))
    return batches


def game_bounds(games: int, config: TrainConfig) -> list[int]:
    """The first game of each minibatch, and then the number of games."""
    bounds: list[int] = np.linspace(0, games, config.minibatches + 1, dtype=int).tolist()
    return bounds


def split_steps(steps: list[RolloutStep], bounds: list[int]) -> list[Decisions | None]:
    """The decisions of the games between each two bounds."""
    if not steps:
        return [None] * (len(bounds) - 1)
    games = torch.tensor(bounds, device=steps[0].rows.device)
    cuts = [torch.searchsorted(step.rows, games) for step in steps]
    cuts += [step.starts[cut] for step, cut in zip(steps, cuts, strict=True)]
    places = torch.stack(cuts).tolist()
    # One call splits a tensor many times faster than slicing it for each minibatch would.
    pieces = [
        step.decisions.split(decisions[1:-1], options[1:-1])
        for step, decisions, options in zip(steps, places, places[len(steps) :], strict=False)
    ]
    batches = [
        Decisions(*map(torch.cat, zip(*parts, strict=True))) for parts in zip(*pieces, strict=True)
    ]
    return [batch if len(batch.counts) else None for batch in batches]


def ppo_loss(
    network: Any, batch: Minibatch, clip: float, entropy_coef: float
) -> tuple[Tensor, Tensor]:
    """The loss to descend, and the DIAGNOSTICS."""
    device = next(network.parameters()).device
    returns = batch.returns.to(device)
    values = get_values(network, batch.critic_inputs.to(device), returns.shape[1])
    errors = values - returns
    value_loss = errors.square().mean()
    explained_variance = 1 - errors.detach().var() / returns.var().clamp(min=_EPS)
    policy_loss, entropy, *others = _policy_terms(network, batch.decisions, clip, device)
    loss = policy_loss - entropy_coef * entropy + _VALUE_COEF * value_loss
    diagnostics = torch.stack([policy_loss, entropy, *others, value_loss, explained_variance])
    return loss, diagnostics.detach()


def _policy_terms(
    network: Any, decisions: Decisions | None, clip: float, device: torch.device
) -> list[Tensor]:
    """The first four DIAGNOSTICS. They sum over all options, not just the sampled ones."""
    if decisions is None:
        return [torch.zeros((), device=device)] * 4
    count = len(decisions.counts)
    owner = torch.repeat_interleave(decisions.counts, output_size=len(decisions.probs)).to(device)
    logits = option_logits(network, decisions.inputs, owner)
    logprobs = _log_softmax_by_owner(logits, owner, count)
    old_probs, advantages = decisions.probs.to(device), decisions.advantages.to(device)
    logratio = logprobs - old_probs.clamp(min=_EPS).log()
    ratio = logratio.exp()
    surrogate = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
    entropy = -(logprobs.exp() * logprobs).sum()
    with torch.no_grad():
        approx_kl = (old_probs * (ratio - 1 - logratio)).sum()
        clip_fraction = (old_probs * ((ratio - 1).abs() > clip)).sum()
    return [term / count for term in (-surrogate.sum(), entropy, approx_kl, clip_fraction)]


def _log_softmax_by_owner(logits: Tensor, owner: Tensor, decisions: int) -> Tensor:
    top = logits.new_zeros(decisions)
    top.scatter_reduce_(0, owner, logits.detach(), "amax", include_self=False)
    shifted = logits - top.index_select(0, owner)
    totals = logits.new_zeros(decisions).index_add_(0, owner, shifted.exp())
    return shifted - totals.log().index_select(0, owner)
