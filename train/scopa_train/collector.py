"""A batch of rounds that move in step, and the network's part in them."""

from typing import Any

import numpy as np

from scopa_agents.sampling import draw_options
from scopa_env import network_inputs
from scopa_env.engine import core
from scopa_env.engine.chance import derive, derive_many
from scopa_env.engine.state import Array
from scopa_env.rules import blank_states
from scopa_train.config import TrainConfig
from scopa_train.experience import Turn, estimate, option_logits, precision, tensor


class Collector:
    """Every round has the same number of plays, so nothing is carried from batch to batch."""

    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        self._config, self._network, self._rules = config, network, config.game_rules
        self._sizes = network_inputs.feature_sizes(self._rules, config.features or 1)
        self._device = next(network.parameters()).device
        self._seed, self._draws = seed, 0
        self._states = blank_states(self._rules, games)
        self._turns: list[Turn] = []

    def _seeds(self, count: int) -> Array:
        self._draws += 1
        seeds = np.empty(count, np.int64)
        derive_many(derive(self._seed, self._draws), 0, seeds)
        return seeds

    def _deal(self) -> None:
        rules, games = self._rules, len(self._states)
        core.start_games(np.arange(games), self._states, self._seeds(games))
        if rules.target:  # the observation shows the totals, so let the network meet them all
            totals = self._seeds(games * rules.sides) % rules.target
            self._states["totals"][:, : rules.sides] = totals.reshape(games, -1)

    def _draw(
        self, starts: Array, context: Array, options: Array, seeds: Array
    ) -> tuple[Array, Array]:
        """The policy's chance of each option [M], and the index of each decision's draw [N]."""
        owner = tensor(network_inputs.owners(starts), self._device)
        with precision(self._config, self._device):
            logits = option_logits(self._network, context, options, owner).cpu().numpy()
        chances, chosen = np.empty(len(options), np.float32), np.empty(len(seeds), np.int64)
        draw_options(logits, starts, 1.0, seeds, chances, chosen)
        return chances, chosen

    def _estimate(self, inputs: Array) -> Array:
        with precision(self._config, self._device):
            values = estimate(self._network, tensor(inputs, self._device), self._rules.players)
        return values.cpu().numpy()
