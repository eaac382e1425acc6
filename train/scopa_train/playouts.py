"""Self-play of two sides in which every legal move is played out, to the end of the hand.

A game's main line goes on with the move that was drawn, and each other move starts a side line on
the same cards. The critic judges all lines before the next hand is dealt, so the luck of later
deals is in no advantage. Two players' last hand of up to three cards is solved instead.
B is the games, and P the players. Seat 0 leads.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from scopa_agents.search.endgame import EXACT_PLAYS, STACK_DEPTH
from scopa_env import network_inputs
from scopa_env.engine.state import STATE, Array, States
from scopa_train import kernels
from scopa_train.advantages import decisions_in, game_ranges
from scopa_train.collector import Collector
from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Minibatch, Turn

_LAST_DEALS_SOLVED = 4
# A move that is less likely than this is played out less often, and then counts for more.
_ALWAYS_TRIED = 0.03


def _share_tried(chances: Array) -> Array:
    return np.clip(chances / _ALWAYS_TRIED, 1e-9, 1)


class _Lessons(NamedTuple):
    """Positions for the critic to learn."""

    games: Array  # [N]
    inputs: Array  # [N, size]
    made: Array  # [N]: seat 0's margin from scope so far
    sign: Array  # [N]: 1 if seat 0's side is to move, else -1
    outcome: Array  # [N]: the row of `_outcomes` that tells how they end


class Playouts(Collector):
    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        super().__init__(config, network, games, seed)
        self._games = np.arange(games)
        self._hand_plays = self._rules.players * self._rules.hand_size
        self._hands = self._rules.plays_per_round // self._hand_plays
        self._stack = np.empty(STACK_DEPTH, STATE)
        self._lessons: list[_Lessons] = []
        # [hands + 1, B]: seat 0's margin as judged after each hand, and then as it was scored.
        self._outcomes = np.empty((self._hands + 1, games), np.float32)

    @torch.no_grad()
    def run(self) -> list[Minibatch]:
        outcomes, last = self._outcomes, self._hands - 1
        is_solved = self._rules.players == 2 and self._hand_plays <= EXACT_PLAYS
        self._deal()
        for hand in range(self._hands):
            if hand:
                self._note(self._games, hand)
                kernels.deal_next_hands(self._states)
            outcomes[hand] = self._solve_hand() if is_solved and hand == last else self._play(hand)
        outcomes[-1] = self._judge(self._states)
        for hand in reversed(range(last)):
            outcomes[hand] += self._config.value_lambda * (outcomes[hand + 1] - outcomes[hand])
        return self._minibatches()

    def _play(self, hand: int) -> Array:
        """Returns seat 0's margin [B] as it is judged after the hand."""
        lines, games, count = self._states, self._games, len(self._games)
        forks: list[tuple[Turn, Array]] = []
        for play in range(hand * self._hand_plays, (hand + 1) * self._hand_plays):
            self._note(self._games_taught_at(play), hand)
            moves, turn, codes = self._choose(play, lines, games)
            if turn:
                line_of = turn.rows.repeat(turn.decisions.counts)
                others = self._worth_a_line(turn)
                kept = np.concatenate([np.arange(len(lines)), line_of[others]])
                line_of[others] = np.arange(len(lines), len(kept))
                lines, games = lines.take(kept), games[kept]
                moves = np.concatenate([moves, codes[others]])
                forks.append((turn, line_of))
            kernels.lay_cards(lines, moves)
            self._states = lines[:count]
        values = self._judge(lines)
        for turn, line_of in forks:
            excess = values[line_of] - values[turn.rows].repeat(turn.decisions.counts)
            turn.credit((-1) ** turn.play * excess / _share_tried(turn.decisions.chances))
        return values[:count]

    def _worth_a_line(self, turn: Turn) -> Array:
        """The options that were not drawn, and of the unlikely ones a sample."""
        chances = turn.decisions.chances
        is_tried = self._seeds(len(chances)) % 2**32 < _share_tried(chances) * 2**32
        is_tried[turn.chosen] = False
        return np.flatnonzero(is_tried)

    def _solve_hand(self) -> Array:
        """Returns seat 0's margin [B] under best play, over several deals of these last cards."""
        states, plays = self._states, self._rules.plays_per_round
        solved = np.empty((len(states), _LAST_DEALS_SOLVED), np.float32)
        kernels.solve_last_deals(states, self._seeds(len(states)), self._stack, solved)
        for play in range(plays - self._hand_plays, plays):
            self._note(self._games_taught_at(play), self._hands)
            moves, turn, codes = self._choose(play, states, self._games)
            if turn:
                owner = turn.rows.repeat(turn.decisions.counts)
                values = np.empty(len(codes), np.float32)
                kernels.solve_moves(states, owner, codes, self._stack, values)
                turn.credit(values)
            kernels.lay_cards(states, moves)
        return np.asarray(solved.mean(axis=1))

    def _choose(self, play: int, lines: States, games: Array) -> tuple[Array, Turn | None, Array]:
        """A move for each line; and the main lines' decisions, with their options' codes."""
        starts, codes = network_inputs.list_moves(lines)
        moves = codes[starts[:-1]]
        rows = np.flatnonzero(np.diff(starts) > 1)
        if not len(rows):
            return moves, None, codes
        choosing = lines.take(rows)
        starts, codes = network_inputs.list_moves(choosing)
        position, options = network_inputs.describe(self._sizes, choosing, starts, codes)
        # A game's lines share their draws, so that they differ by chance as little as may be.
        seeds = self._seeds(len(self._games))[games[rows]]
        chances, chosen = self._draw(starts, position, options, seeds)
        moves[rows] = codes[chosen]
        count = rows.searchsorted(len(self._games))
        if not count:
            return moves, None, codes
        starts, end = starts[: count + 1], starts[count]
        by_option = chances[:end], np.zeros(end, np.float32)
        decisions = Decisions(position[:count], options[:end], np.diff(starts), *by_option)
        self._turns.append(Turn(play, rows[:count], starts, chosen[:count], decisions))
        return moves, self._turns[-1], codes[:end]

    def _judge(self, lines: States) -> Array:
        """Seat 0's margin, for lines at the end of a hand."""
        is_over = lines["plays"][0] == self._rules.plays_per_round
        margins = self._margins(lines, is_over)
        if not is_over:
            margins += self._estimate(network_inputs.describe_states(self._sizes, lines))[:, 0]
        return margins

    def _margins(self, states: States, is_scored: bool) -> Array:
        margins = np.empty((len(states), self._rules.players), np.float32)
        kernels.write_margins(states, bool(is_scored), margins)
        return margins[:, 0]

    def _games_taught_at(self, play: int) -> Array:
        """The critic learns one play of each hand of each game. A few games must take turns."""
        first = play + self._seed if len(self._games) < self._hand_plays else play
        return self._games[first % self._hand_plays :: self._hand_plays]

    def _note(self, games: Array, outcome: int) -> None:
        """Keep the present position of some games for the critic."""
        states = self._states.take(games)
        inputs, made = (
            network_inputs.describe_states(self._sizes, states),
            self._margins(states, False),
        )
        sign = 1 - 2 * (states["seat"] % 2)
        self._lessons.append(_Lessons(games, inputs, made, sign, np.full(len(games), outcome)))

    def _minibatches(self) -> list[Minibatch]:
        lessons = _Lessons(*map(np.concatenate, zip(*self._lessons, strict=True)))
        to_come = lessons.sign * (self._outcomes[lessons.outcome, lessons.games] - lessons.made)
        returns = np.outer(to_come, (-1) ** np.arange(self._rules.players)).astype(np.float32)
        batches = []
        for first, end in game_ranges(len(self._games), self._config):
            own = (first <= lessons.games) & (lessons.games < end)
            decisions = decisions_in(self._turns, first, end)
            batches.append(Minibatch(decisions, lessons.inputs[own], returns[own]))
        return batches
