"""Playing a batch of rounds from the first card to the last.

T is the plays in a round, B the games and P the players.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from scopa_env.engine import core
from scopa_env.engine.cards import DECK_SIZE, NO_MOVE
from scopa_env.engine.listing import list_all_moves
from scopa_env.features.encode import describe_states
from scopa_env.tensors import to_device, to_host
from scopa_train import kernels
from scopa_train.collector import Collector
from scopa_train.config import TrainConfig
from scopa_train.experience import Inputs, Rounds, Turn
from scopa_train.opponents import League

_CARD_ACTIONS = 0  # as a number of slots


def _starts(counts: Tensor) -> Tensor:
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))


class SelfPlay(Collector):
    """One batch. `league` plays the other sides of the first `contested` games."""

    def __init__(
        self,
        config: TrainConfig,
        network: Any,
        games: int,
        seed: int,
        league: League | None,
        contested: int,
    ) -> None:
        super().__init__(config, network, games, seed)
        self._league, self._contested = league, np.arange(contested)
        self._sees_moves = network.sees != "observation"

    @torch.no_grad()
    def run(self) -> Rounds:
        rules, plays, games = self._rules, self._rules.plays_per_round, len(self._games)
        size = self._sizes.state if self._sees_moves else self._sizes.observation
        inputs = self._empty(plays, games, size)
        margins = self._empty(plays + 1, games, rules.players)
        by_learner = self._empty(plays, games, dtype=torch.bool).fill_(True)
        moves = torch.empty_like(self._games)
        self._deal()
        for play in range(plays):
            kernels.write_rewards_made(self._states, self._stake, margins[play])
            self._describe_for_critic(inputs[play])
            rows = self._games
            if self._league:
                by_learner[play, self._let_league_move(self._league, play, moves)] = False
                rows = rows[by_learner[play]]
            (self._choose_moves if self._sees_moves else self._choose_actions)(play, rows, moves)
            core.make_moves(self._games, self._states, moves)
        margins[plays] = self._outcomes(size)
        to_come = self._estimate(inputs.view(-1, size)).view(plays, games, -1)
        return Rounds(self._turns, inputs, to_come, margins, by_learner)

    def _deal(self) -> None:
        super()._deal()
        if self._league:
            self._league.begin(to_host(self._seeds(len(self._contested) * self._rules.players)))

    def _outcomes(self, input_size: int) -> Tensor:
        """[B, P] by seat. Where a game to be won goes on, the critic judges its next round."""
        rewards, over = self._rewards(self._states)
        if not self._stake:
            return rewards
        core.start_next_rounds(self._games, self._states)
        inputs = self._empty(len(self._games), input_size)
        self._describe_for_critic(inputs)
        judged = self._made(self._states) + self._estimate(inputs).roll(1, dims=1)  # seat 1 leads
        return torch.where(over[:, None], self._stake * rewards, judged)

    def _describe_for_critic(self, out: Tensor) -> None:
        if self._sees_moves:
            describe_states(self._states, out)
        else:
            out.copy_(self._observe(self._games)[0])

    def _let_league_move(self, league: League, play: int, moves: Tensor) -> Tensor:
        """Fill in the opponents' moves, and return their rows. Sides go by the row."""
        sides, seat = self._rules.sides, play % self._rules.players
        games = self._contested[(self._contested + self._seed % sides - seat) % sides != 0]
        rows: Tensor = to_device(games, self._device)
        if len(games):  # agents play on the host
            states = to_host(self._states.index_select(0, rows))
            moves[rows] = to_device(league.moves(states, games, seat), self._device)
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
        turn = self._decide(play, rows, starts, self._describe(states, starts, codes))
        moves.index_copy_(0, rows, codes.index_select(0, turn.chosen))
        if self._config.lookahead and play + 1 < self._rules.plays_per_round:
            self._look_ahead(turn, states, codes)

    def _choose_actions(self, play: int, rows: Tensor, moves: Tensor) -> None:
        while len(rows):
            observation, mask = self._observe(rows)
            actions, choosing = mask.argmax(dim=1), (mask.sum(dim=1) > 1).nonzero()[:, 0]
            if len(choosing):
                mask = mask[choosing]
                starts = _starts(mask.sum(dim=1))
                options, no_history = mask.nonzero()[:, 1].contiguous(), mask[:, :0]
                inputs = Inputs(observation[choosing], no_history, options)
                turn = self._decide(play, rows[choosing], starts, inputs)
                actions[choosing] = options[turn.chosen]
            core.name_moves(rows, self._states, actions, _CARD_ACTIONS, moves)
            rows = rows[moves[rows] == NO_MOVE]

    def _observe(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        observation = self._empty(len(rows), self._sizes.observation, dtype=torch.int8)
        mask, movers = self._empty(len(rows), DECK_SIZE, dtype=torch.int8), rows[:0]
        core.show_cards(rows, self._states, movers, torch.empty_like(rows), observation, mask)
        return observation, mask

    def _decide(self, play: int, rows: Tensor, starts: Tensor, inputs: Inputs) -> Turn:
        self._turns.append(self._draw(play, rows, starts, inputs, self._seeds(len(rows))))
        return self._turns[-1]

    def _look_ahead(self, turn: Turn, states: Tensor, codes: Tensor) -> None:
        """Let the critic judge every move, not just the one that was drawn.

        The drawn move is later credited only with what the critic did not foresee. The gradient
        keeps its mean and loses much of its variance.
        """
        inputs, made = self._empty(len(codes), self._sizes.state), self._empty(len(codes))
        kernels.describe_outcomes(codes, turn.owner, states, self._stake, inputs, made)
        turn.credit(made + self._estimate(inputs)[:, -1])
        turn.looked_ahead = True
