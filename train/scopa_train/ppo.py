"""PPO's loss, and its gradient on one minibatch."""

from typing import Any

import torch
from torch import Tensor

from scopa_train.experience import Decisions, Minibatch, estimate, option_logits

DIAGNOSTICS = (
    "policy_loss",
    "entropy",
    "approx_kl",
    "clip_fraction",
    "value_loss",
    "explained_variance",
)
_RAREST = 1e-12


def loss_of(network: Any, batch: Minibatch, clip: float, entropy: float) -> tuple[Tensor, Tensor]:
    """The loss to descend, and the DIAGNOSTICS."""
    device = next(network.parameters()).device
    returns = batch.returns.to(device)
    errors = estimate(network, batch.critic_inputs.to(device), returns.shape[1]) - returns
    value_loss = errors.square().mean()
    explained = 1 - errors.detach().var() / returns.var().clamp(min=_RAREST)
    policy = _policy_terms(network, batch.decisions, clip, device)
    loss = policy[0] - entropy * policy[1] + 0.5 * value_loss
    return loss, torch.stack([*policy, value_loss, explained]).detach()


def _policy_terms(
    network: Any, decisions: Decisions | None, clip: float, device: torch.device
) -> list[Tensor]:
    if decisions is None:
        return [torch.zeros((), device=device)] * 4
    count = len(decisions.counts)
    owner = torch.repeat_interleave(decisions.counts, output_size=len(decisions.chances)).to(device)
    logits = option_logits(network, decisions.inputs, owner)
    log_chances = _log_softmax_by_owner(logits, owner, count)
    old_chances = decisions.chances.to(device)
    advantages = decisions.advantages.to(device)
    log_ratio = log_chances - old_chances.clamp(min=_RAREST).log()
    ratio = log_ratio.exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
    entropy = -(log_chances.exp() * log_chances).sum()
    with torch.no_grad():
        divergence = (old_chances * (ratio - 1 - log_ratio)).sum()
        clipped = (old_chances * ((ratio - 1).abs() > clip)).sum()
    return [term / count for term in (-gain.sum(), entropy, divergence, clipped)]


def _log_softmax_by_owner(logits: Tensor, owner: Tensor, decisions: int) -> Tensor:
    top = logits.new_zeros(decisions)
    top.scatter_reduce_(0, owner, logits.detach(), "amax", include_self=False)
    shifted = logits - top.index_select(0, owner)
    totals = logits.new_zeros(decisions).index_add_(0, owner, shifted.exp())
    return shifted - totals.log().index_select(0, owner)
