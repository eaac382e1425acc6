"""Self-play of two sides in which every legal move is played out, to the end of the hand.

A game's main line goes on with the move that was drawn, and each other move starts a branch on
the same cards. The critic judges all lines before the next hand is dealt, so the luck of later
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
from scopa_train.advantages import game_bounds, split_turns
from scopa_train.collector import Collector
from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Minibatch, Turn

_LAST_DEALS_SOLVED = 4
# A move that is less likely than this is played out less often, and then counts for more.
_ALWAYS_TRIED = 0.03
# A long hand has a hundred branches a game, so their features are made in pieces and dropped.
LINES_AT_A_TIME = {"cpu": 8192, "cuda": 1 << 17}


def _share_tried(chances: Tensor) -> Tensor:
    return (chances / _ALWAYS_TRIED).clamp(1e-9, 1)


class _Lessons(NamedTuple):
    """Positions for the critic to learn."""

    games: Tensor  # [N]
    inputs: Tensor  # [N, size]
    made: Tensor  # [N]: seat 0's margin from scope so far
    sign: Tensor  # [N]: 1 if seat 0's side is to move, else -1
    outcome: Tensor  # [N]: the row of `_outcomes` that tells how they end


class Playouts(Collector):
    def __init__(self, config: TrainConfig, network: Any, games: int, seed: int) -> None:
        super().__init__(config, network, games, seed)
        self._hand_plays = self._rules.players * self._rules.hand_size
        self._hands = self._rules.plays_per_round // self._hand_plays
        self._piece = max(games, LINES_AT_A_TIME[self._device.type])  # the first has the main lines
        self._lessons: list[_Lessons] = []
        # [hands + 1, B]: seat 0's margin as judged after each hand, and then as it was scored.
        self._outcomes = self._empty(self._hands + 1, games)

    @torch.no_grad()
    def run(self) -> list[Minibatch]:
        outcomes, last = self._outcomes, self._hands - 1
        is_solved = self._rules.players == 2 and self._hand_plays <= EXACT_PLAYS
        self._deal()
        for hand in range(self._hands):
            if hand:
                self._note(self._games, hand * self._hand_plays, hand)
                kernels.deal_next_hands(self._states)
            outcomes[hand] = self._solve_hand() if is_solved and hand == last else self._play(hand)
        outcomes[-1] = self._judge(self._states, last)
        for hand in reversed(range(last)):
            outcomes[hand] += self._config.value_lambda * (outcomes[hand + 1] - outcomes[hand])
        return self._minibatches()

    def _play(self, hand: int) -> Tensor:
        """Returns seat 0's margin [B] as it is judged after the hand."""
        lines, games, count = self._states, self._games, len(self._games)
        forks: list[tuple[Turn, Tensor]] = []
        for play in range(hand * self._hand_plays, (hand + 1) * self._hand_plays):
            self._note(self._games_taught_at(play), play, hand)
            moves, turn, codes = self._choose(play, lines, games)
            if turn:
                line_of, others = turn.rows[turn.owner], self._worth_a_line(turn)
                parents, first = line_of[others], len(lines)
                line_of[others] = torch.arange(first, first + len(others), device=self._device)
                lines = torch.cat([lines, lines.index_select(0, parents)])
                games, moves = torch.cat([games, parents]), torch.cat([moves, codes[others]])
                forks.append((turn, line_of))
            kernels.lay_cards(lines, moves)
            self._states = lines[:count]
        values = torch.cat([self._judge(piece, hand) for piece in lines.split(self._piece)])
        for turn, line_of in forks:
            excess = values[line_of] - values[turn.rows[turn.owner]]
            turn.credit((-1) ** turn.play * excess / _share_tried(turn.decisions.chances))
        return values[:count]

    def _worth_a_line(self, turn: Turn) -> Tensor:
        """The options that were not drawn, and of the unlikely ones a sample."""
        chances = turn.decisions.chances
        is_tried = self._seeds(len(chances)) % 2**32 < _share_tried(chances).double() * 2**32
        is_tried[turn.chosen] = False
        return is_tried.nonzero()[:, 0]

    def _solve_hand(self) -> Tensor:
        """Returns seat 0's margin [B] under best play, over several deals of these last cards."""
        states, plays = self._states, self._rules.plays_per_round
        solved = self._empty(len(states), _LAST_DEALS_SOLVED)
        kernels.solve_last_deals(states, self._seeds(len(states)), solved)
        for play in range(plays - self._hand_plays, plays):
            self._note(self._games_taught_at(play), play, self._hands)
            moves, turn, codes = self._choose(play, states, self._games)
            if turn:
                values = self._empty(len(codes))
                kernels.solve_moves(codes, turn.rows[turn.owner], states, values)
                turn.credit(values)
            kernels.lay_cards(states, moves)
        return solved.mean(dim=1)

    def _choose(self, play: int, lines: Any, games: Tensor) -> tuple[Tensor, Turn | None, Tensor]:
        """A move for each line; and the main lines' decisions, with their options' codes."""
        starts, codes = network_inputs.list_moves(lines)
        moves, choosers = codes[starts[:-1]], (starts.diff() > 1).nonzero()[:, 0]
        main: tuple[Turn | None, Tensor] = None, codes
        if not len(choosers):
            return moves, *main
        # A game's lines share their draws, so that they differ by chance as little as may be.
        seeds = self._seeds(len(self._games))
        for rows in choosers.split(self._piece):
            choosing = lines.index_select(0, rows)
            starts, codes = network_inputs.list_moves(choosing)
            inputs = self._describe(choosing, starts, codes)
            turn = self._draw(play, rows, starts, inputs, seeds[games[rows]])
            moves[rows] = codes[turn.chosen]
            if count := int((rows < len(self._games)).sum()):
                self._turns.append(_first_decisions(turn, count))
                main = self._turns[-1], codes[: len(self._turns[-1].owner)]
        return moves, *main

    def _judge(self, lines: Any, hand: int) -> Tensor:
        """Seat 0's margin, for lines at the end of a hand."""
        if hand == self._hands - 1:
            return self._rewards(lines)[0][:, 0]
        to_come = self._estimate(network_inputs.describe_states(self._sizes, lines))
        return self._made(lines)[:, 0] + to_come[:, 0]

    def _games_taught_at(self, play: int) -> Tensor:
        """The critic learns one play of each hand of each game. A few games must take turns."""
        first = play + self._seed if len(self._games) < self._hand_plays else play
        return self._games[first % self._hand_plays :: self._hand_plays]

    def _note(self, games: Tensor, play: int, outcome: int) -> None:
        """Keep the present position of some games for the critic."""
        states = self._states.index_select(0, games)
        inputs = network_inputs.describe_states(self._sizes, states)
        sign, outcomes = torch.full_like(games, (-1) ** play), torch.full_like(games, outcome)
        self._lessons.append(_Lessons(games, inputs, self._made(states)[:, 0], sign, outcomes))

    def _minibatches(self) -> list[Minibatch]:
        lessons = _Lessons(*map(torch.cat, zip(*self._lessons, strict=True)))
        to_come = lessons.sign * (self._outcomes[lessons.outcome, lessons.games] - lessons.made)
        returns = torch.stack([to_come, -to_come] * (self._rules.players // 2), dim=1)
        bounds, batches = game_bounds(len(self._games), self._config), []
        parts = zip(split_turns(self._turns, bounds), pairwise(bounds), strict=True)
        for decisions, (first, end) in parts:
            own = (first <= lessons.games) & (lessons.games < end)
            batches.append(Minibatch(decisions, lessons.inputs[own], returns[own]))
        return batches


def _first_decisions(turn: Turn, count: int) -> Turn:
    """Copies, since a slice would keep the features of every branch alive."""
    options = int(turn.starts[count])
    kept = Decisions(*(each.clone() for each in turn.decisions.split([count], [options])[0]))
    rows, starts, owner = turn.rows[:count], turn.starts[: count + 1], turn.owner[:options]
    return Turn(turn.play, rows.clone(), starts.clone(), owner.clone(), turn.chosen[:count], kept)
