"""What self-play collects, as tensors on the games' device, and how a network is run on it.

N decisions have M options in all. An option is a legal move or, for a network that sees the
observation, a legal action. T is the plays in a round, B the games and P the players.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from scopa_agents.networks.torch_networks import ask
from scopa_env.engine.cards import DECK_SIZE
from scopa_train.config import TrainConfig


class Inputs(NamedTuple):
    """What a policy is shown."""

    context: Tensor  # [N, size]: the position's features, or the observation
    history: Tensor  # [N, T, size] int8 for a network that sees it, else [N, 0]
    options: Tensor  # [M, size] features of moves, or [M] actions


class Decisions(NamedTuple):
    """The first three are by decision, and the others by option."""

    counts: Tensor  # [N]: the options of each decision
    context: Tensor
    history: Tensor
    options: Tensor
    chances: Tensor  # [M]: under the policy that played
    advantages: Tensor  # [M]: each option's weight in the policy gradient

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.context, self.history, self.options)

    def split(self, decisions: list[int], options: list[int]) -> list["Decisions"]:
        """Views of the pieces before, between and after these places."""
        fields = [each.tensor_split(decisions) for each in self[:3]]
        fields += [each.tensor_split(options) for each in self[3:]]
        return [Decisions(*piece) for piece in zip(*fields, strict=True)]


@dataclass
class Turn:
    """The decisions made in some games at one play."""

    play: int
    rows: Tensor  # [N], ascending
    starts: Tensor  # [N + 1]
    owner: Tensor  # [M]: each option's decision
    chosen: Tensor  # [N]: indices of options
    decisions: Decisions
    looked_ahead: bool = False

    def credit(self, values: Tensor) -> None:
        """Add the advantages that follow from a value for every option [M]."""
        chances = self.decisions.chances
        expected = chances.new_zeros(len(self.rows)).index_add_(0, self.owner, chances * values)
        self.decisions.advantages.add_(chances * (values - expected[self.owner]))


@dataclass
class Rounds:
    turns: list[Turn]
    critic_inputs: Tensor  # [T, B, size]
    to_come: Tensor  # [T, B, P]: the critic's estimates, by seat counted from the mover
    margins: Tensor  # [T + 1, B, P] by seat: the reward that is made before each play, then all
    by_learner: Tensor  # [T, B]: whether the learner made this play


@dataclass
class Minibatch:
    decisions: Decisions | None
    critic_inputs: Tensor  # [rows, size]
    returns: Tensor  # [rows, P]: the reward still to come, by seat counted from the mover


def precision(config: TrainConfig, device: torch.device) -> AbstractContextManager[Any]:
    """For the learner's network alone: an opponent's must play as it always does."""
    return torch.autocast(device.type, torch.bfloat16) if config.bfloat16 else nullcontext()


def option_logits(network: Any, inputs: Inputs, owner: Tensor) -> Tensor:
    """[M], from a network of any kind, which is on the device of `owner`."""
    context, history, options = (each.to(owner.device) for each in inputs)
    if network.sees == "observation":
        by_action: Tensor = ask(network, "policy", (len(context), DECK_SIZE), context.float())
        return by_action[owner, options].float()
    plays = [history.float()] if network.sees == "history" else []
    by_move: Tensor = ask(network, "policy", (len(owner),), context, options, owner, *plays)
    return by_move.float()


def estimate(network: Any, inputs: Tensor, players: int) -> Tensor:
    values: Tensor = ask(network, "value", (len(inputs), players), inputs)
    return values.float()
