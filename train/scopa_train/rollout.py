"""Collecting a rollout: a batch of rounds, played in step from the first card to the last.

N decisions have M options in all. An option is a legal move or, for a network that sees the
observation, a legal action. T is the plays in a round, B the games and P the players.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.sampling import draw_options
from scopa_env.devices import to_device, to_host
from scopa_env.engine import core
from scopa_env.engine.cards import DECK_SIZE, NO_MOVE
from scopa_env.engine.core import list_all_moves
from scopa_env.engine.rng import derive
from scopa_env.features.encode import describe_states
from scopa_env.rules import blank_states
from scopa_train import kernels
from scopa_train.config import TrainConfig
from scopa_train.distributed import games_device
from scopa_train.networks import get_values, option_logits, precision
from scopa_train.opponents import Seating

# Rows for the network at one time: on a processor, as many as stay in its cache.
_VALUES_AT_A_TIME = {"cpu": 1024, "cuda": 1 << 18}
_CARD_ACTIONS = 0  # as a number of slots


class Decisions(NamedTuple):
    """The first three are by decision, and the others by option."""

    counts: Tensor  # [N]: the options of each decision
    context: Tensor
    history: Tensor
    options: Tensor
    probs: Tensor  # [M]: under the policy that played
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
class RolloutStep:
    """The decisions made in some games at one play."""

    play: int
    rows: Tensor  # [N], ascending
    starts: Tensor  # [N + 1]
    owner: Tensor  # [M]: each option's decision
    chosen: Tensor  # [N]: indices of options
    decisions: Decisions
    looked_ahead: bool = False

    def add_advantages(self, q_values: Tensor) -> None:
        """Add the advantages that follow from a value for every option [M]."""
        probs = self.decisions.probs
        baseline = probs.new_zeros(len(self.rows)).index_add_(0, self.owner, probs * q_values)
        self.decisions.advantages.add_(probs * (q_values - baseline[self.owner]))


@dataclass
class Rollout:
    steps: list[RolloutStep]
    critic_inputs: Tensor  # [T, B, size]
    values: Tensor  # [T, B, P]: the reward still to come, by seat counted from the mover
    rewards_so_far: Tensor  # [T + 1, B, P] by seat: before each play, and then the whole reward
    by_learner: Tensor  # [T, B]: whether the learner made this play


@dataclass
class Minibatch:
    decisions: Decisions | None
    critic_inputs: Tensor  # [rows, size]
    returns: Tensor  # [rows, P]: the reward still to come, by seat counted from the mover


def win_reward(target: int | None) -> float:
    """What a win is worth. A point then weighs about 1 in a close game, as it does in a margin."""
    return 2.4 * math.sqrt(max(target or 0, 2))


class Collector:
    """Every round has the same number of plays, so nothing is carried from batch to batch."""

    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        self._config, self._network, self._rules = config, network, config.game_rules
        self._sizes, self._inputs = config.sizes, INPUTS[network.sees]
        self._network_device = next(network.parameters()).device
        self._device = games_device(self._network_device)
        self._win_reward = win_reward(self._rules.target) if config.reward == "win" else 0.0
        self._seed, self._seed_count = seed, 0
        self._games = torch.arange(games, device=self._device)
        self._states = to_device(blank_states(self._rules, 1), self._device).repeat(games, 1)
        self._steps: list[RolloutStep] = []

    def _empty(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self._device)

    def _seeds(self, count: int) -> Tensor:
        self._seed_count += 1
        seeds = self._empty(count, dtype=torch.int64)
        core.derive_seeds(seeds, derive(self._seed, self._seed_count))
        return seeds

    def _deal(self) -> None:
        rules, games = self._rules, len(self._games)
        core.start_games(self._games, self._states, self._seeds(games))
        if rules.target:  # so that the network meets every score
            totals = self._seeds(games * rules.sides) % rules.target
            kernels.set_totals(self._states, totals.view(games, -1))

    def _describe(self, states: Any, starts: Any, codes: Any) -> Inputs:
        inputs: Inputs = self._inputs.describe(self._sizes, self._rules, states, starts, codes)
        return inputs

    def _sample(
        self, play: int, rows: Tensor, starts: Tensor, inputs: Inputs, seeds: Tensor
    ) -> RolloutStep:
        """Let the policy decide in these rows."""
        counts, options = starts.diff(), len(inputs.options)
        owner = torch.repeat_interleave(counts, output_size=options)
        with precision(self._config, self._network_device):
            logits = option_logits(self._network, inputs, owner.to(self._network_device))
        logits = logits.detach().to(self._device).contiguous()
        probs, chosen = self._empty(options), torch.empty_like(rows)
        draw_options(seeds, logits, starts, 1.0, probs, chosen)
        decisions = Decisions(counts, *inputs, probs, torch.zeros_like(probs))
        return RolloutStep(play, rows, starts, owner, chosen, decisions)

    def _get_values(self, inputs: Tensor) -> Tensor:
        pieces = inputs.tensor_split(-(-len(inputs) // _VALUES_AT_A_TIME[self._device.type]))
        with precision(self._config, self._network_device):
            values = [
                get_values(self._network, piece.to(self._network_device), self._rules.players)
                for piece in pieces
            ]
        return torch.cat(values).to(self._device)

    def _rewards_so_far(self, states: Tensor) -> Tensor:
        """[B, P] by seat: the part of the reward that the score already shows."""
        so_far = self._empty(len(states), self._rules.players)
        kernels.write_rewards_so_far(states, self._win_reward, so_far)
        return so_far

    def _final_rewards(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """[B, P] by seat, for rounds that have been scored; and [B], whether each game is over."""
        rewards = self._empty(len(states), self._rules.players)
        over = self._empty(len(states), dtype=torch.bool)
        kernels.write_rewards(states, self._win_reward > 0, rewards, over)
        return rewards, over


class SelfPlay(Collector):
    """One batch. The learner plays every seat that none of the `others` has."""

    def __init__(
        self,
        config: TrainConfig,
        network: Any,
        games: int,
        seed: int,
        others: Sequence[Seating] = (),
    ) -> None:
        super().__init__(config, network, games, seed)
        self._others = others

    @torch.no_grad()
    def run(self) -> Rollout:
        rules, plays, games = self._rules, self._rules.plays_per_round, len(self._games)
        size = self._inputs.critic_size(self._sizes)
        choose = self._choose_moves if self._inputs.scores_moves else self._choose_actions
        inputs = self._empty(plays, games, size)
        rewards_so_far = self._empty(plays + 1, games, rules.players)
        by_learner = self._empty(plays, games, dtype=torch.bool).fill_(True)
        moves = torch.empty_like(self._games)
        self._deal()
        for play in range(plays):
            kernels.write_rewards_so_far(self._states, self._win_reward, rewards_so_far[play])
            self._describe_for_critic(inputs[play])
            rows = self._games
            if self._others:
                for seating in self._others:
                    by_learner[play, self._let_league_move(seating, play, moves)] = False
                rows = rows[by_learner[play]]
            choose(play, rows, moves)
            core.make_moves(self._games, self._states, moves)
        rewards_so_far[plays] = self._final_values(size)
        values = self._get_values(inputs.view(-1, size)).view(plays, games, -1)
        return Rollout(self._steps, inputs, values, rewards_so_far, by_learner)

    def _deal(self) -> None:
        super()._deal()
        for league, seats in self._others:
            games = np.flatnonzero(seats.any(axis=1))
            seeds = self._seeds(len(games) * self._rules.players)
            league.begin(games, to_host(seeds).reshape(len(games), -1))

    def _final_values(self, input_size: int) -> Tensor:
        """[B, P] by seat. Where a game to be won goes on, the critic values its next round."""
        rewards, over = self._final_rewards(self._states)
        if not self._win_reward:
            return rewards
        core.start_next_rounds(self._games, self._states)
        inputs = self._empty(len(self._games), input_size)
        self._describe_for_critic(inputs)
        next_values = self._rewards_so_far(self._states) + self._get_values(inputs).roll(
            1, dims=1
        )  # seat 1 leads
        return torch.where(over[:, None], self._win_reward * rewards, next_values)

    def _describe_for_critic(self, out: Tensor) -> None:
        if self._inputs.scores_moves:
            describe_states(self._states, out)
        else:
            out.copy_(self._observe(self._games)[0])

    def _let_league_move(self, seating: Seating, play: int, moves: Tensor) -> Tensor:
        """Fill in a league's moves, and return their rows."""
        games = np.flatnonzero(seating.seats[:, play % self._rules.players])
        rows: Tensor = to_device(games, self._device)
        if len(games):  # agents play on the host
            states = to_host(self._states.index_select(0, rows))
            moves[rows] = to_device(seating.league.moves(states, games), self._device)
        return rows

    def _choose_moves(self, play: int, rows: Tensor, moves: Tensor) -> None:
        counts = torch.empty_like(rows)
        kernels.first_moves(rows, self._states, moves, counts)
        choosing = (counts > 1).nonzero().view(-1)  # a forced move teaches the policy nothing
        if not choosing.numel():
            return
        states = self._states
        if choosing.numel() < self._games.numel():
            rows, counts = rows.index_select(0, choosing), counts.index_select(0, choosing)
            states = states.index_select(0, rows)
        starts = _starts(counts)
        codes = self._empty(int(starts[-1]), dtype=torch.int64)
        list_all_moves(states, starts, codes)
        step = self._decide(play, rows, starts, self._describe(states, starts, codes))
        moves.index_copy_(0, rows, codes.index_select(0, step.chosen))
        if self._config.lookahead and play + 1 < self._rules.plays_per_round:
            self._look_ahead(step, states, codes)

    def _choose_actions(self, play: int, rows: Tensor, moves: Tensor) -> None:
        while len(rows):
            observation, mask = self._observe(rows)
            actions, choosing = mask.argmax(dim=1), (mask.sum(dim=1) > 1).nonzero()[:, 0]
            if len(choosing):
                mask = mask[choosing]
                starts = _starts(mask.sum(dim=1))
                options, no_history = mask.nonzero()[:, 1].contiguous(), mask[:, :0]
                inputs = Inputs(observation[choosing], no_history, options)
                step = self._decide(play, rows[choosing], starts, inputs)
                actions[choosing] = options[step.chosen]
            core.name_moves(rows, self._states, actions, _CARD_ACTIONS, moves)
            rows = rows[moves[rows] == NO_MOVE]

    def _observe(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        observation = self._empty(len(rows), self._sizes.observation, dtype=torch.int8)
        mask, movers = self._empty(len(rows), DECK_SIZE, dtype=torch.int8), rows[:0]
        core.show_cards(rows, self._states, movers, torch.empty_like(rows), observation, mask)
        return observation, mask

    def _decide(self, play: int, rows: Tensor, starts: Tensor, inputs: Inputs) -> RolloutStep:
        self._steps.append(self._sample(play, rows, starts, inputs, self._seeds(len(rows))))
        return self._steps[-1]

    def _look_ahead(self, step: RolloutStep, states: Tensor, codes: Tensor) -> None:
        """Let the critic value every move, not just the one that was sampled.

        The sampled move later gets as its advantage only what the critic did not foresee. The
        gradient keeps its mean and loses much of its variance.
        """
        inputs, so_far = self._empty(len(codes), self._sizes.state), self._empty(len(codes))
        kernels.describe_outcomes(codes, step.owner, states, self._win_reward, inputs, so_far)
        step.add_advantages(so_far + self._get_values(inputs)[:, -1])
        step.looked_ahead = True


def _starts(counts: Tensor) -> Tensor:
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))
