"""A batch of rounds that move in step, and the network's part in them."""

import math
from typing import Any

import torch
from torch import Tensor

from scopa_agents.sampling import draw_options
from scopa_env import network_inputs
from scopa_env.engine import core
from scopa_env.engine.chance import derive
from scopa_env.rules import blank_states
from scopa_env.tensors import to_device
from scopa_train import kernels
from scopa_train.cluster import games_device
from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Inputs, Turn, estimate, option_logits, precision

# Rows for the network at one time: on a processor, as many as stay in its cache.
_ESTIMATES_AT_A_TIME = {"cpu": 1024, "cuda": 1 << 18}


def stake_of(target: int | None) -> float:
    """What a win is worth. A point then weighs about 1 in a close game, as it does in a margin."""
    return 2.4 * math.sqrt(max(target or 0, 2))


class Collector:
    """Every round has the same number of plays, so nothing is carried from batch to batch."""

    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        self._config, self._network, self._rules = config, network, config.game_rules
        self._sizes = config.sizes
        self._network_device = next(network.parameters()).device
        self._device = games_device(self._network_device)
        self._stake = stake_of(self._rules.target) if config.reward == "win" else 0.0
        self._seed, self._draws = seed, 0
        self._games = torch.arange(games, device=self._device)
        self._states = to_device(blank_states(self._rules, 1), self._device).repeat(games, 1)
        self._turns: list[Turn] = []

    def _empty(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self._device)

    def _seeds(self, count: int) -> Tensor:
        self._draws += 1
        seeds = self._empty(count, dtype=torch.int64)
        core.derive_seeds(seeds, derive(self._seed, self._draws))
        return seeds

    def _deal(self) -> None:
        rules, games = self._rules, len(self._games)
        core.start_games(self._games, self._states, self._seeds(games))
        if rules.target:  # so that the network meets every score
            totals = self._seeds(games * rules.sides) % rules.target
            kernels.set_totals(self._states, totals.view(games, -1))

    def _describe(self, states: Any, starts: Any, codes: Any) -> Inputs:
        position, options = network_inputs.describe(self._sizes, states, starts, codes)
        history = self._empty(len(states), 0, dtype=torch.int8)
        if self._network.sees == "history":
            history = network_inputs.describe_histories(self._rules, states)
        return Inputs(position, history, options)

    def _draw(self, play: int, rows: Tensor, starts: Tensor, inputs: Inputs, seeds: Tensor) -> Turn:
        """Let the policy decide in these rows."""
        counts, options = starts.diff(), len(inputs.options)
        owner = torch.repeat_interleave(counts, output_size=options)
        with precision(self._config, self._network_device):
            logits = option_logits(self._network, inputs, owner.to(self._network_device))
        logits = logits.detach().to(self._device).contiguous()
        chances, chosen = self._empty(options), torch.empty_like(rows)
        draw_options(seeds, logits, starts, 1.0, chances, chosen)
        decisions = Decisions(counts, *inputs, chances, torch.zeros_like(chances))
        return Turn(play, rows, starts, owner, chosen, decisions)

    def _estimate(self, inputs: Tensor) -> Tensor:
        pieces = inputs.tensor_split(-(-len(inputs) // _ESTIMATES_AT_A_TIME[self._device.type]))
        with precision(self._config, self._network_device):
            values = [
                estimate(self._network, piece.to(self._network_device), self._rules.players)
                for piece in pieces
            ]
        return torch.cat(values).to(self._device)

    def _made(self, states: Tensor) -> Tensor:
        """[B, P] by seat: the part of the reward that the score already shows."""
        made = self._empty(len(states), self._rules.players)
        kernels.write_rewards_made(states, self._stake, made)
        return made

    def _rewards(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """[B, P] by seat, for rounds that have been scored; and [B], whether each game is over."""
        rewards = self._empty(len(states), self._rules.players)
        over = self._empty(len(states), dtype=torch.bool)
        kernels.write_rewards(states, self._stake > 0, rewards, over)
        return rewards, over
