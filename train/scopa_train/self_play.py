"""What a new self-play algorithm needs around it: a network, rollouts, and an agent to evaluate.

They work on a `BatchEnv` with any observation. A network is any `torch.nn.Module` that takes
`observation` [N, size] and a boolean `mask` [N, actions], and returns `scores` [N, actions] and
`values` [N].
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from scopa_agents import PolicyAgent
from scopa_env import BatchEnv, Layout, ScopaError
from scopa_env.checks import wrong_type
from scopa_env.engine.state import Array
from scopa_env.settings import Share, validate
from scopa_train.config import DEFAULT_HIDDEN
from scopa_train.networks import Layers, card_scale

# Finite, so that its probability of 0 times its logarithm is 0 too.
_ILLEGAL = -1e8


class ActionScorer(nn.Module):
    """Gives each legal action a score, as a logit or a Q-value, and the position a value.

    On `moves`, one small network scores every slot, so what it learns in one holds in all. On the
    other observations it is a plain MLP. An illegal action scores -1e8.
    """

    scale: Tensor

    def __init__(self, layout: Layout, hidden: Sequence[int] = DEFAULT_HIDDEN) -> None:
        super().__init__()
        if not isinstance(layout, Layout):
            raise wrong_type("layout", "an environment's layout", layout)
        self._slots = layout.slots
        if layout.slots:
            self._start = layout["moves"].start
            self.position = nn.Linear(self._start, hidden[0])
            self.move = nn.Linear((layout.size - self._start) // layout.slots, hidden[0])
            self.layers = Layers(*hidden, 2)
        else:
            self.register_buffer("scale", card_scale(layout))
            self.layers = Layers(layout.size, *hidden, layout.actions + 1)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        mask = mask.bool()
        if not self._slots:
            outputs = self.layers(observation * self.scale)
            return outputs[:, 1:].masked_fill(~mask, _ILLEGAL), outputs[:, 0]
        used = rows, _ = mask.nonzero(as_tuple=True)
        moves = observation[:, self._start :].reshape(len(mask), self._slots, -1)[used]
        position = self.position(observation[:, : self._start]).index_select(0, rows)
        outputs = self.layers((position + self.move(moves)).relu_())
        unused = outputs.new_tensor([_ILLEGAL, 0]).expand(*mask.shape, 2)
        scores, values = unused.index_put(used, outputs).unbind(-1)
        # Only the slots show the table, so a position is worth what its moves are.
        return scores, (scores.detach().softmax(-1) * values).sum(-1)


@dataclass(frozen=True)
class SelfPlayRollout:
    """The N decisions of all seats in some whole games. Forced actions are left out."""

    observation: Tensor
    """[N, size]"""
    mask: Tensor
    """[N, actions], boolean."""
    action: Tensor
    """[N]"""
    scores: Tensor
    """[N, actions]: what the network answered at the time. So are `values`, [N]."""
    values: Tensor
    returns: Tensor
    """[N]: all that the seat which acted was paid from then on, undiscounted."""
    next: Tensor
    """[N]: the row of the same seat's next decision in that game, or -1 after its last."""
    cards: int
    """The cards played in these games, by all seats: the unit of the benchmark's budgets."""
    _steps: list[Tensor] = field(repr=False)  # the rows of each step

    def lambda_returns(self, lam: float) -> Tensor:
        """[N]: TD(λ) targets along each seat's own decisions. Less `values`, they are GAE."""
        lam = validate("lam", lam, Share)
        targets = self.returns.clone()
        for rows in reversed(self._steps):
            rows = rows[self.next[rows] >= 0]
            later = self.next[rows]
            targets[rows] += self.values[later].lerp(targets[later], lam) - self.returns[later]
        return targets


@torch.no_grad()
def collect_rollout(
    env: BatchEnv, network: nn.Module, epsilon: float | None = None
) -> SelfPlayRollout:
    """Play a new game in each row of `env`, with the network in every seat.

    Actions are drawn from the softmax of its scores. With `epsilon` they are the best ones, but for
    that share of uniformly random ones. The environment's seed fixes every draw.
    """
    if not isinstance(env, BatchEnv):
        raise wrong_type("env", "a BatchEnv", env)
    epsilon = validate("epsilon", epsilon, Share | None)
    shown, device = env.reset(), _device_of(network)
    tensor = partial(torch.as_tensor, device=device)
    rng = torch.Generator(device).manual_seed(env.seeds[0])
    is_playing = torch.ones(env.num_envs, dtype=torch.bool, device=device)
    paid = torch.zeros(env.num_envs, env.rules.players, device=device)
    steps, cards = [], 0
    while is_playing.any():
        masks = tensor(shown.action_mask).bool()
        games = (is_playing & (masks.sum(dim=1) > 1)).nonzero()[:, 0]
        actions = masks.byte().argmax(dim=1)
        if len(games):
            observation, mask = tensor(shown.observation)[games].float(), masks[games]
            scores, values = _ask(network, observation, mask)
            actions[games] = action = _draw(scores, mask, epsilon, rng)
            seats = games * env.rules.players + tensor(shown.seat)[games]
            steps.append((seats, paid.view(-1)[seats], observation, mask, action, scores, values))
        shown = env.step(actions.to(env.device) if env.device else actions.cpu().numpy())
        paid += tensor(shown.rewards) * is_playing[:, None]
        cards += int((is_playing & ~tensor(shown.choosing)).sum())
        is_playing &= ~tensor(shown.done)
    if not steps:
        raise ScopaError("every action of these games was forced, so there is nothing to learn")
    seats, paid_before, observation, mask, action, scores, values = map(
        torch.cat, zip(*steps, strict=True)
    )
    counts = [len(each[0]) for each in steps]
    by_step = list(torch.split(torch.arange(len(seats), device=device), counts))
    following, latest = torch.empty_like(seats), seats.new_full((paid.numel(),), -1)
    for rows in reversed(by_step):
        following[rows], latest[seats[rows]] = latest[seats[rows]], rows
    returns = paid.view(-1)[seats] - paid_before
    return SelfPlayRollout(
        observation, mask, action, scores, values, returns, following, cards, by_step
    )


def network_agent(
    network: nn.Module, env: BatchEnv, name: str, sample: bool = False
) -> PolicyAgent:
    """An agent that plays as the network does now, on the observations of `env`.

    It takes the action with the best score or, with `sample`, draws one from their softmax.
    """
    options, frozen = env.options, copy.deepcopy(network).cpu().eval().requires_grad_(False)
    frozen.zero_grad()
    policy = partial(_network_policy, frozen, sample)
    return PolicyAgent(
        policy, options.observation, options.version, True, sample, options.slots, name=name
    )


def _network_policy(network: nn.Module, sample: bool, observation: Array, mask: Array) -> Tensor:
    """Pickled agents name this function."""
    legal = torch.from_numpy(mask != 0)
    scores, _ = _ask(network, torch.from_numpy(observation).float(), legal)
    return scores.softmax(dim=1) if sample else scores.argmax(dim=1)


def _ask(network: nn.Module, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    answer: Any = network(observation, mask)
    parts = answer if isinstance(answer, tuple | list) else [answer]
    shapes = [tuple(getattr(each, "shape", ())) for each in parts]
    if shapes != (wanted := [tuple(mask.shape), (len(mask),)]):
        raise ScopaError(f"the network must return scores and values, as {wanted}, not {shapes}")
    scores = answer[0].masked_fill(~mask, _ILLEGAL)
    if not scores.sum().isfinite():
        raise ScopaError("the network's scores are not finite: has its training diverged?")
    return scores, answer[1]


def _draw(scores: Tensor, mask: Tensor, epsilon: float | None, rng: torch.Generator) -> Tensor:
    if epsilon is None:
        probs = scores.softmax(dim=1)
    else:
        probs = epsilon * mask / mask.sum(dim=1, keepdim=True)
        probs[torch.arange(len(probs)), scores.argmax(dim=1)] += 1 - epsilon
    return probs.multinomial(1, generator=rng)[:, 0]


def _device_of(network: nn.Module) -> torch.device:
    if not isinstance(network, nn.Module):
        raise wrong_type("the network", "a torch.nn.Module", network)
    return next(network.parameters(), torch.empty(0)).device
