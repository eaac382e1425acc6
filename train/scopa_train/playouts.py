"""Self-play of two sides in which every legal move is played out, to the end of the hand.

A game's main line goes on with the move that was sampled, and each other move starts a branch on
the same cards. The critic values all lines before the next hand is dealt, so the luck of later
deals is in no advantage. Two players' last hand of up to three cards is solved instead.
B is the games, and P the players. Seat 0 leads.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from scopa_agents.search.endgame import EXACT_PLAYS
from scopa_env import network_inputs
from scopa_train import kernels
from scopa_train.config import TrainConfig
from scopa_train.ppo import game_bounds, split_steps
from scopa_train.rollout import Collector, Decisions, Minibatch, RolloutStep

_LAST_DEALS_SOLVED = 4
# A move that is less likely than this is played out less often, and then counts for more.
_ALWAYS_BRANCH = 0.03
# A long hand has a hundred branches a game, so their features are made in pieces and dropped.
BRANCHES_AT_A_TIME = {"cpu": 8192, "cuda": 1 << 17}


def _branch_probs(probs: Tensor) -> Tensor:
    return (probs / _ALWAYS_BRANCH).clamp(1e-9, 1)


class _ValueTargets(NamedTuple):
    """Positions for the critic to learn."""

    games: Tensor  # [N]
    inputs: Tensor  # [N, size]
    so_far: Tensor  # [N]: seat 0's margin from scope so far
    sign: Tensor  # [N]: 1 if seat 0's side is to move, else -1
    outcome: Tensor  # [N]: the row of `_returns` that tells how they end


class Playouts(Collector):
    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        super().__init__(config, network, games, seed)
        self._hand_plays = self._rules.players * self._rules.hand_size
        self._hands = self._rules.plays_per_round // self._hand_plays
        # The first piece has all of the main lines.
        self._piece = max(games, BRANCHES_AT_A_TIME[self._device.type])
        self._value_targets: list[_ValueTargets] = []
        # [hands + 1, B]: seat 0's margin as valued after each hand, and then as it was scored.
        self._returns = self._empty(self._hands + 1, games)

    @torch.no_grad()
    def run(self) -> list[Minibatch]:
        outcomes, last = self._returns, self._hands - 1
        is_solved = self._rules.players == 2 and self._hand_plays <= EXACT_PLAYS
        self._deal()
        for hand in range(self._hands):
            if hand:
                self._add_value_targets(self._games, hand * self._hand_plays, hand)
                kernels.deal_next_hands(self._states)
            outcomes[hand] = self._solve_hand() if is_solved and hand == last else self._play(hand)
        outcomes[-1] = self._values(self._states, last)
        for hand in reversed(range(last)):
            outcomes[hand] += self._config.value_lambda * (outcomes[hand + 1] - outcomes[hand])
        return self._minibatches()

    def _play(self, hand: int) -> Tensor:
        """Returns seat 0's margin [B] as it is valued after the hand."""
        lines, games, count = self._states, self._games, len(self._games)
        forks: list[tuple[RolloutStep, Tensor]] = []
        for play in range(hand * self._hand_plays, (hand + 1) * self._hand_plays):
            self._add_value_targets(self._target_games(play), play, hand)
            moves, step, codes = self.choose_moves(play, lines, games)
            if step:
                branch_of, others = step.rows[step.owner], self._options_to_branch(step)
                parents, first = branch_of[others], len(lines)
                branch_of[others] = torch.arange(first, first + len(others), device=self._device)
                lines = torch.cat([lines, lines.index_select(0, parents)])
                games, moves = torch.cat([games, parents]), torch.cat([moves, codes[others]])
                forks.append((step, branch_of))
            kernels.lay_cards(lines, moves)
            self._states = lines[:count]
        values = torch.cat([self._values(piece, hand) for piece in lines.split(self._piece)])
        for step, branch_of in forks:
            advantages = values[branch_of] - values[step.rows[step.owner]]
            step.add_advantages(
                (-1) ** step.play * advantages / _branch_probs(step.decisions.probs)
            )
        return values[:count]

    def _options_to_branch(self, step: RolloutStep) -> Tensor:
        """The options that were not sampled, and of the unlikely ones a sample."""
        probs = step.decisions.probs
        is_branched = self._seeds(len(probs)) % 2**32 < _branch_probs(probs).double() * 2**32
        is_branched[step.chosen] = False
        return is_branched.nonzero()[:, 0]

    def _solve_hand(self) -> Tensor:
        """Returns seat 0's margin [B] under best play, over several deals of these last cards."""
        states, plays = self._states, self._rules.plays_per_round
        solved = self._empty(len(states), _LAST_DEALS_SOLVED)
        kernels.solve_last_deals(states, self._seeds(len(states)), solved)
        for play in range(plays - self._hand_plays, plays):
            self._add_value_targets(self._target_games(play), play, self._hands)
            moves, step, codes = self.choose_moves(play, states, self._games)
            if step:
                values = self._empty(len(codes))
                kernels.solve_moves(codes, step.rows[step.owner], states, values)
                step.add_advantages(values)
            kernels.lay_cards(states, moves)
        return solved.mean(dim=1)

    def choose_moves(
        self, play: int, lines: Any, games: Tensor
    ) -> tuple[Tensor, RolloutStep | None, Tensor]:
        """A move for each line; and the main lines' decisions, with their options' codes."""
        starts, codes = network_inputs.list_moves(lines)
        moves, choosers = codes[starts[:-1]], (starts.diff() > 1).nonzero()[:, 0]
        main: tuple[RolloutStep | None, Tensor] = None, codes
        if not len(choosers):
            return moves, *main
        # A game's lines share their draws, so that they differ by chance as little as may be.
        seeds = self._seeds(len(self._games))
        for rows in choosers.split(self._piece):
            choosing = lines.index_select(0, rows)
            starts, codes = network_inputs.list_moves(choosing)
            inputs = self._inputs.describe(self._sizes, self._rules, choosing, starts, codes)
            step = self._sample(play, rows, starts, inputs, seeds[games[rows]])
            moves[rows] = codes[step.chosen]
            if count := int((rows < len(self._games)).sum()):
                self._steps.append(_first_decisions(step, count))
                main = self._steps[-1], codes[: len(self._steps[-1].owner)]
        return moves, *main

    def _values(self, lines: Any, hand: int) -> Tensor:
        """Seat 0's margin, for lines at the end of a hand."""
        if hand == self._hands - 1:
            return self._final_rewards(lines)[0][:, 0]
        values = self._get_values(network_inputs.describe_states(self._sizes, lines))
        return self._rewards_so_far(lines)[:, 0] + values[:, 0]

    def _target_games(self, play: int) -> Tensor:
        """The critic learns one play of each hand of each game. A few games must take turns."""
        first = play + self._seed if len(self._games) < self._hand_plays else play
        return self._games[first % self._hand_plays :: self._hand_plays]

    def _add_value_targets(self, games: Tensor, play: int, outcome: int) -> None:
        """Keep the present position of some games for the critic."""
        states = self._states.index_select(0, games)
        inputs = network_inputs.describe_states(self._sizes, states)
        sign, outcomes = torch.full_like(games, (-1) ** play), torch.full_like(games, outcome)
        self._value_targets.append(
            _ValueTargets(games, inputs, self._rewards_so_far(states)[:, 0], sign, outcomes)
        )

    def _minibatches(self) -> list[Minibatch]:
        targets = _ValueTargets(*map(torch.cat, zip(*self._value_targets, strict=True)))
        own_returns = targets.sign * (
            self._returns[targets.outcome, targets.games] - targets.so_far
        )
        returns = torch.stack([own_returns, -own_returns] * (self._rules.players // 2), dim=1)
        bounds, batches = game_bounds(len(self._games), self._config), []
        parts = zip(split_steps(self._steps, bounds), pairwise(bounds), strict=True)
        for decisions, (first, end) in parts:
            own = (first <= targets.games) & (targets.games < end)
            batches.append(Minibatch(decisions, targets.inputs[own], returns[own]))
        return batches


def _first_decisions(step: RolloutStep, count: int) -> RolloutStep:
    """Copies, since a slice would keep the features of every branch alive."""
    view = step.first(count, int(step.starts[count]))
    kept = Decisions(*(each.clone() for each in view.decisions))
    rows, starts, owner = (each.clone() for each in (view.rows, view.starts, view.owner))
    return RolloutStep(step.play, rows, starts, owner, view.chosen, kept)
