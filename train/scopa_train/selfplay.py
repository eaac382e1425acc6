"""Playing a batch of rounds from the first card to the last.

T is the plays in a round, B the games and P the players.
"""

from typing import Any

import numpy as np
import torch

from scopa_agents.seats import Seats
from scopa_env import network_inputs
from scopa_env.engine import core
from scopa_env.engine.cards import DECK_SIZE, NO_MOVE
from scopa_env.engine.state import Array, States
from scopa_env.features.encode import describe_states
from scopa_env.observations import MOVERS
from scopa_train import kernels
from scopa_train.collector import Collector
from scopa_train.config import TrainConfig
from scopa_train.experience import Decisions, Rounds, Turn


class SelfPlay(Collector):
    """One batch. `opponent` plays the other sides of the first `contested` games."""

    def __init__(
        self,
        config: TrainConfig,
        network: Any,
        games: int,
        seed: int,
        opponent: Seats | None,
        contested: int,
    ) -> None:
        super().__init__(config, network, games, seed)
        self._opponent, self._contested = opponent, np.arange(contested)

    @torch.no_grad()
    def run(self) -> Rounds:
        rules, states, sees_moves = self._rules, self._states, self._network.sees == "moves"
        plays, games = rules.plays_per_round, len(states)
        size = self._sizes.state if sees_moves else self._sizes.observation
        inputs = np.empty((plays, games, size), np.float32)
        margins = np.empty((plays + 1, games, rules.players), np.float32)
        by_learner = np.ones((plays, games), np.bool_)
        moves = np.empty(games, np.int64)
        self._deal()
        for play in range(plays):
            kernels.write_margins(states, False, margins[play])
            by_learner[play, self._let_opponent_move(play % rules.players, moves)] = False
            rows = np.flatnonzero(by_learner[play])
            if sees_moves:
                describe_states(states, inputs[play])
                self._choose_moves(play, rows, moves)
            else:
                inputs[play] = self._observe(np.arange(games))[0]
                self._choose_actions(play, rows, moves)
            core.make_moves(np.arange(games), states, moves)
        kernels.write_margins(states, True, margins[plays])
        # In pieces that stay in the processor's cache.
        pieces = np.array_split(inputs.reshape(-1, size), -(-plays * games // 1024))
        to_come = np.concatenate([self._estimate(piece) for piece in pieces])
        return Rounds(self._turns, inputs, to_come.reshape(plays, games, -1), margins, by_learner)

    def _deal(self) -> None:
        super()._deal()
        if self._opponent:
            slots = len(self._contested) * self._rules.players
            self._opponent.begin(np.arange(slots), self._seeds(slots))

    def _let_opponent_move(self, seat: int, moves: Array) -> Array:
        """Fill in the opponent's moves, and return their rows. Sides go by the row."""
        sides = self._rules.sides
        rows: Array = self._contested[(self._contested + self._seed % sides - seat) % sides != 0]
        if self._opponent and len(rows):
            moves[rows] = self._opponent.moves(
                self._states, rows, rows * self._rules.players + seat
            )
        return rows

    def _choose_moves(self, play: int, rows: Array, moves: Array) -> None:
        starts, codes = network_inputs.list_moves(self._states)
        moves[rows] = codes[starts[rows]]
        rows = rows[np.diff(starts)[rows] > 1]  # a forced move teaches the policy nothing
        if not len(rows):
            return
        states = self._states
        if len(rows) < len(states):
            states = states.take(rows)
            starts, codes = network_inputs.list_moves(states)
        position, options = network_inputs.describe(self._sizes, states, starts, codes)
        turn = self._decide(play, rows, starts, position, options)
        moves[rows] = codes[turn.chosen]
        if self._config.lookahead and play + 1 < self._rules.plays_per_round:
            self._look_ahead(turn, states, codes)

    def _choose_actions(self, play: int, rows: Array, moves: Array) -> None:
        while len(rows):
            observation, mask = self._observe(rows)
            actions, has_choice = mask.argmax(axis=1), mask.sum(axis=1) > 1
            if has_choice.any():
                owner, options = np.nonzero(mask[has_choice])
                starts = np.searchsorted(owner, np.arange(has_choice.sum() + 1))
                options = np.ascontiguousarray(options)
                turn = self._decide(
                    play, rows[has_choice], starts, observation[has_choice], options
                )
                actions[has_choice] = options[turn.chosen]
            core.name_moves(rows, self._states, actions, 0, moves)
            rows = rows[moves[rows] == NO_MOVE]

    def _observe(self, rows: Array) -> tuple[Array, Array]:
        observation = np.empty((len(rows), self._sizes.observation), np.int8)
        mask = np.empty((len(rows), DECK_SIZE), np.int8)
        core.show_cards(rows, self._states, MOVERS, np.empty_like(rows), observation, mask)
        return observation, mask

    def _decide(
        self, play: int, rows: Array, starts: Array, context: Array, options: Array
    ) -> Turn:
        chances, chosen = self._draw(starts, context, options, self._seeds(len(rows)))
        decisions = Decisions(context, options, np.diff(starts), chances, np.zeros_like(chances))
        self._turns.append(Turn(play, rows, starts, chosen, decisions))
        return self._turns[-1]

    def _look_ahead(self, turn: Turn, states: States, codes: Array) -> None:
        """Let the critic judge every move, not just the one that was drawn.

        The drawn move is later credited only with what the critic did not foresee. The gradient
        keeps its mean and loses much of its variance.
        """
        owner = network_inputs.owners(turn.starts)
        inputs = np.empty((len(codes), self._sizes.state), np.float32)
        values = np.empty(len(codes), np.float32)
        kernels.describe_outcomes(states, owner, codes, inputs, values)
        turn.credit(values + self._estimate(inputs)[:, -1])
        turn.looked_ahead = True
