"""Collecting a rollout: a batch of rounds, played in step from the first card to the last.

N decisions have M options in all. An option is a legal move or, for a network that sees the
observation, a legal action. T is the plays in a round, B the games and P the players.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.sampling import draw_options
from scopa_env.devices import to_device, to_host
from scopa_env.engine import core
from scopa_env.engine.cards import DECK_SIZE, NO_MOVE
from scopa_env.engine.rng import derive
from scopa_env.network_inputs import describe_histories
from scopa_env.rules import blank_states
from scopa_train import kernels
from scopa_train.config import TrainConfig
from scopa_train.distributed import games_device
from scopa_train.networks import get_values, option_logits, precision
from scopa_train.opponents import Seating

# Rows for the network at one time: on a processor, as many as stay in its cache.
_VALUES_AT_A_TIME = {"cpu": 1024, "cuda": 1 << 18}
_CARD_ACTIONS = 0  # as a number of slots

Size: TypeAlias = tuple[int, int]  # decisions and options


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
    q_values: Tensor | None = None  # [M]: the critic's value of each option, with `lookahead`

    def add_advantages(self, q_values: Tensor) -> None:
        """Add the advantages that follow from a value for every option [M]."""
        probs = self.decisions.probs
        baseline = probs.new_zeros(len(self.rows)).index_add_(0, self.owner, probs * q_values)
        self.decisions.advantages.add_(probs * (q_values - baseline[self.owner]))

    def first(self, decisions: int, options: int) -> "RolloutStep":
        """A view of so many decisions, which have so many options."""
        return RolloutStep(
            self.play,
            self.rows[:decisions],
            self.starts[: decisions + 1],
            self.owner[:options],
            self.chosen[:decisions],
            self.decisions.split([decisions], [options])[0],
            None if self.q_values is None else self.q_values[:options],
        )


@dataclass
class Rollout:
    steps: list[RolloutStep]
    critic_inputs: Tensor  # [T, B, size]
    values: Tensor  # [T, B, P]: the reward still to come, by seat counted from the mover
    rewards_so_far: Tensor  # [T + 1, B, P] by seat: before each play, and then the whole reward
    by_learner: Tensor  # [T, B]: whether the learner made this play
    sizes: list[Size]  # by play, for a network that sees moves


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

    def _logits(self, inputs: Inputs, owner: Tensor) -> Tensor:
        with precision(self._config, self._network_device):
            logits = option_logits(self._network, inputs, owner.to(self._network_device))
        return logits.detach().to(self._device).contiguous()

    def _sample(
        self, play: int, rows: Tensor, starts: Tensor, inputs: Inputs, seeds: Tensor
    ) -> RolloutStep:
        """Let the policy decide in these rows."""
        counts, options = starts.diff(), len(inputs.options)
        owner = torch.repeat_interleave(counts, output_size=options)
        probs, chosen = self._empty(options), torch.empty_like(rows)
        draw_options(seeds, self._logits(inputs, owner), starts, 1.0, probs, chosen)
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
        plays, size = self._rules.plays_per_round, self._inputs.critic_size(self._sizes)
        # One more than the plays, for the position that opens the next round.
        self._critic_inputs = self._empty(plays + 1, games, size)
        self._so_far = self._empty(plays + 1, games, self._rules.players)
        self._ends = self._games.new_zeros(plays + 1, games)  # see `kernels.describe_decisions`
        self._moves = torch.full_like(self._games, NO_MOVE)
        self._undrawn: tuple[Tensor, ...] = ()  # what `kernels.advance` needs to draw the moves

    @torch.no_grad()
    def run(self, expected: Sequence[Size] = ()) -> Rollout:
        """Asking a GPU how many options a play has makes the host wait for it, at every play.

        Given an earlier batch's sizes as `expected`, each play gets a little more room than that
        instead. The rollout is the same, but the network also sees rows that hold no position.
        """
        plays, games = self._rules.plays_per_round, len(self._games)
        room = [(_with_margin(n, games), _with_margin(m, games)) for n, m in expected]
        by_learner = self._empty(plays, games, dtype=torch.bool).fill_(True)
        self._deal()
        self._draws = self._games.new_full((1,), self._seed_count)
        for play in range(plays):
            self._advance(play)
            for seating in self._others:
                taken = self._let_league_move(seating, play, self._moves)
                by_learner[play, taken], self._ends[play, taken] = False, 0
            if self._inputs.scores_moves:
                self._score_moves(play, room[play] if room else None)
            else:
                rows = self._games[by_learner[play]] if self._others else self._games
                self._choose_actions(play, rows, self._moves)
        self._advance(plays)
        self._so_far[plays] = self._final_values()
        inputs = self._critic_inputs[:plays]
        values = self._get_values(inputs.flatten(0, 1)).view(plays, games, -1)
        sizes = [divmod(end, kernels.ONE_DECISION) for end in self._ends[:plays, -1].tolist()]
        if room:
            if (np.array(sizes) > room).any():
                return SelfPlay(self._config, self._network, games, self._seed).run()
            self._steps = [s.first(*n) for s, n in zip(self._steps, sizes, strict=True) if any(n)]
        return Rollout(self._steps, inputs, values, self._so_far, by_learner, sizes)

    def _deal(self) -> None:
        super()._deal()
        for league, seats in self._others:
            games = np.flatnonzero(seats.any(axis=1))
            seeds = self._seeds(len(games) * self._rules.players)
            league.begin(games, to_host(seeds).reshape(len(games), -1))

    def _advance(self, play: int) -> None:
        """Finish the play before, and describe this one for the critic."""
        states, so_far, inputs = self._states, self._so_far[play], self._critic_inputs[play]
        if not self._inputs.scores_moves:
            kernels.write_rewards_so_far(states, self._win_reward, so_far)
            inputs.copy_(self._observe(self._games)[0])
            return
        no_floats, no_integers = self._so_far[0, :0, 0], self._games[:0]
        undrawn = self._undrawn or (self._games, *(no_floats, no_integers) * 2)  # no room for any
        draws, described = (self._seed, self._draws, *undrawn), (so_far, inputs, self._ends[play])
        kernels.advance(states, self._moves, *draws, self._win_reward, *described)
        self._undrawn = ()

    def _final_values(self) -> Tensor:
        """[B, P] by seat. Where a game to be won goes on, the critic values its next round."""
        rewards, over = self._final_rewards(self._states)
        if not self._win_reward:
            return rewards
        core.start_next_rounds(self._games, self._states)
        self._advance(-1)
        to_come = self._get_values(self._critic_inputs[-1]).roll(1, dims=1)  # seat 1 leads
        return torch.where(over[:, None], self._win_reward * rewards, self._so_far[-1] + to_come)

    def _let_league_move(self, seating: Seating, play: int, moves: Tensor) -> Tensor:
        """Fill in a league's moves, and return their rows."""
        games = np.flatnonzero(seating.seats[:, play % self._rules.players])
        rows: Tensor = to_device(games, self._device)
        if len(games):  # agents play on the host
            states = to_host(self._states.index_select(0, rows))
            moves[rows] = to_device(seating.league.moves(states, games), self._device)
        return rows

    def _score_moves(self, play: int, room: Size | None) -> None:
        """Have the policy score each choice. A forced move would teach it nothing."""
        ends, sizes = self._ends[play].cumsum_(0), self._sizes
        count, options = room or divmod(int(ends[-1]), kernels.ONE_DECISION)
        if not count:
            return
        rows, counts, chosen = (ends.new_empty(count) for _ in range(3))
        starts, owner = ends.new_empty(count + 1), ends.new_zeros(options)
        codes, probs = ends.new_full((options,), NO_MOVE), self._empty(options)
        features = self._empty(count, sizes.position), self._empty(options, sizes.move)
        listed = rows, starts, counts, owner, codes
        kernels.describe_decisions(self._states, ends, self._draws, *listed, *features)
        history = self._empty(count, 0, dtype=torch.int8)
        if self._inputs.has_history:
            history = describe_histories(self._rules, self._states.index_select(0, rows))
        inputs = Inputs(features[0], history, features[1])
        self._undrawn = ends, self._logits(inputs, owner), codes, probs, chosen
        decisions = Decisions(counts, *inputs, probs, torch.zeros_like(probs))
        self._steps.append(RolloutStep(play, rows, starts, owner, chosen, decisions))
        if self._config.lookahead and play + 1 < self._rules.plays_per_round:
            self._steps[-1].q_values = self._look_ahead(codes, rows.index_select(0, owner))

    def _choose_actions(self, play: int, rows: Tensor, moves: Tensor) -> None:
        while len(rows):
            observation, mask = self._observe(rows)
            actions, choosing = mask.argmax(dim=1), (mask.sum(dim=1) > 1).nonzero()[:, 0]
            if len(choosing):
                mask = mask[choosing]
                starts = torch.nn.functional.pad(mask.sum(dim=1).cumsum(0), (1, 0))
                options, no_history = mask.nonzero()[:, 1].contiguous(), mask[:, :0]
                inputs = Inputs(observation[choosing], no_history, options)
                seeds = self._seeds(len(choosing))
                self._steps.append(self._sample(play, rows[choosing], starts, inputs, seeds))
                actions[choosing] = options[self._steps[-1].chosen]
            core.name_moves(rows, self._states, actions, _CARD_ACTIONS, moves)
            rows = rows[moves[rows] == NO_MOVE]
        core.make_moves(self._games, self._states, moves)

    def _observe(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        observation = self._empty(len(rows), self._sizes.observation, dtype=torch.int8)
        mask, movers = self._empty(len(rows), DECK_SIZE, dtype=torch.int8), rows[:0]
        core.show_cards(rows, self._states, movers, torch.empty_like(rows), observation, mask)
        return observation, mask

    def _look_ahead(self, codes: Tensor, games: Tensor) -> Tensor:
        """Let the critic value every move [M], not just the one that is sampled.

        The sampled move later gets as its advantage only what the critic did not foresee. The
        gradient keeps its mean and loses much of its variance.
        """
        inputs, so_far = self._empty(len(codes), self._sizes.state), self._empty(len(codes))
        kernels.describe_outcomes(codes, games, self._states, self._win_reward, inputs, so_far)
        return so_far + self._get_values(inputs)[:, -1]


def _with_margin(count: int, games: int) -> int:
    """For chance, and for what the policy has learned since the last batch."""
    return count + count // 8 + games // 32 + 32
