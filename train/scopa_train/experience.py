"""What self-play collects, and how a network is run on it.

N decisions have M options in all. An option is a legal move or, for a network that sees the
observation, a legal action. T is the plays in a round, B the games and P the players.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scopa_agents.networks.torch_networks import ask
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig


@dataclass
class Decisions:
    context: Array  # [N, size]: the position's features, or the observation
    options: Array  # [M, size] features of moves, or [M] actions
    counts: Array  # [N]: the options of each decision
    chances: Array  # [M]: under the policy that played
    advantages: Array  # [M]: each option's weight in the policy gradient


@dataclass
class Turn:
    """The decisions made in some games at one play."""

    play: int
    rows: Array  # [N], ascending
    starts: Array  # [N + 1]
    chosen: Array  # [N]: indices of options
    decisions: Decisions
    looked_ahead: bool = False

    def credit(self, values: Array) -> None:
        """Add the advantages that follow from a value for every option [M]."""
        chances = self.decisions.chances
        expected = np.add.reduceat(chances * values, self.starts[:-1])
        self.decisions.advantages += chances * (values - expected.repeat(self.decisions.counts))


@dataclass
class Rounds:
    turns: list[Turn]
    critic_inputs: Array  # [T, B, size]
    to_come: Array  # [T, B, P]: the critic's estimates, by seat counted from the mover
    margins: Array  # [T + 1, B, P] by seat: made by scope before each play, then the final ones
    by_learner: Array  # [T, B]: whether the learner made this play


@dataclass
class Minibatch:
    decisions: Decisions | None
    critic_inputs: Array  # [rows, size]
    returns: Array  # [rows, P]: the margin still to come, by seat counted from the mover


def precision(config: TrainConfig, device: torch.device) -> AbstractContextManager[Any]:
    """For the learner's network alone: an opponent's must play as it always does."""
    return torch.autocast(device.type, torch.bfloat16) if config.bfloat16 else nullcontext()


def tensor(values: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(values).to(device)


def option_logits(network: Any, context: Array, options: Array, owner: Tensor) -> Tensor:
    """[M], from a network of either kind."""
    seen, offered = tensor(context, owner.device), tensor(options, owner.device)
    if network.sees == "moves":
        by_move: Tensor = ask(network, "policy", (len(owner),), seen, offered, owner)
        return by_move.float()
    by_action: Tensor = ask(network, "policy", (len(seen), DECK_SIZE), seen.float())
    return by_action[owner, offered].float()


def estimate(network: Any, inputs: Tensor, players: int) -> Tensor:
    values: Tensor = ask(network, "value", (len(inputs), players), inputs)
    return values.float()
