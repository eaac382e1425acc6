"""Who sits where in each game, and the moves of everyone but the caller."""

from typing import Any

import numpy as np

from scopa_agents.one_seat.kernels import draw_lineups
from scopa_agents.one_seat.pools import Entries, Pool, weighted_entries
from scopa_agents.seats import Seats
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_int
from scopa_env.engine.state import Array, States

ARGUMENTS = ["opponent", "partner", "seat", "render_mode", "render_seat", "render_deck"]

_CALLER = -1


class Lineup:
    """The seating of B games. It follows from each game's seed and the pools, and nothing else."""

    def __init__(
        self, rules: Rules, games: int, opponent: Entries, partner: Entries | None, seat: int | None
    ) -> None:
        self._rules = rules
        self._fixed_seat = None if seat is None else check_int("seat", seat, 0, rules.players - 1)
        self.seats = np.zeros(games, np.int64)  # the caller's
        self.opponents = np.zeros(games, np.int64)  # places in the pool that they were drawn from
        # Agents are numbered, so that a game can finish with one whose pool has been replaced.
        self._agents: dict[int, Seats] = {}
        self._next_number = 0
        self._occupants = np.full((games, rules.players), _CALLER)
        self.set_opponent(opponent)
        self.set_partner(partner)

    def set_opponent(self, opponent: Entries) -> None:
        self._opponent_pool, self._opponent_pairs = self._enrol("opponent", opponent)

    def set_partner(self, partner: Entries | None) -> None:
        if partner is not None and not self._rules.teams:
            raise ScopaError("a partner needs rules with teams, such as variant='scopone'")
        self._partners = None if partner is None else self._enrol("partner", partner)
        self._has_leavers = True

    def begin(self, rows: Array, game_seeds: Array) -> None:
        """Seat everyone for the new games in `rows` [N], whose int64 seeds [N] these are."""
        players, games = self._rules.players, np.arange(len(rows))
        fractions, seeds = np.empty((3, len(rows))), np.empty((len(rows), players), np.int64)
        draw_lineups(game_seeds, fractions, seeds)
        seats = (fractions[0] * players).astype(np.int64)
        if self._fixed_seat is not None:
            seats[:] = self._fixed_seat
        opponents = self._opponent_pool.draw(fractions[1])
        pairs = self._opponent_pairs[opponents]
        occupants = pairs[:, np.arange(players) // 2]
        if self._partners is not None:
            pool, partners = self._partners
            occupants[games, seats ^ 2] = partners[pool.draw(fractions[2]), 0]
        occupants[games, seats] = _CALLER
        self.seats[rows], self.opponents[rows], self._occupants[rows] = seats, opponents, occupants
        if self._has_leavers:
            self._drop_leavers()
        slots = rows[:, None] * players + np.arange(players)
        for number, agent in self._agents.items():
            seated = occupants == number
            agent.begin(slots[seated], seeds[seated])

    def moves(self, states: States, rows: Array) -> Array:
        """A legal move's code [N] for the agent that is to move in each of `rows` [N]."""
        slots = rows * self._rules.players + states["seat"][rows]
        if len(self._agents) == 1:
            (agent,) = self._agents.values()
            return agent.moves(states, rows, slots)
        numbers = self._occupants.reshape(-1)[slots]
        codes = np.empty(len(rows), np.int64)
        for number in np.unique(numbers).tolist():
            theirs = numbers == number
            codes[theirs] = self._agents[number].moves(states, rows[theirs], slots[theirs])
        return codes

    def close(self) -> None:
        for agent in self._agents.values():
            agent.close()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        if "_crowds" in saved:  # the name in pickles of 0.2.0
            self._agents = vars(self).pop("_crowds")

    def _enrol(self, role: str, entries: Entries) -> tuple[Pool, Array]:
        """A pool, and the numbers [entries, 2] of its pairs of agents."""
        pool = Pool(role, weighted_entries(role, entries), self._rules, self._occupants.size)
        first = self._next_number
        self._agents.update(enumerate(pool.agents, first))
        self._next_number += len(pool.agents)
        self._has_leavers = True
        return pool, first + pool.pairs

    def _drop_leavers(self) -> None:
        """Let go of the agents that are in no pool, once their last games have ended."""
        pooled = set(self._opponent_pairs.flat)
        if self._partners is not None:
            pooled.update(self._partners[1].flat)
        self._agents = {
            number: agent
            for number, agent in self._agents.items()
            if number in pooled or number in self._occupants
        }
        self._has_leavers = len(self._agents) > len(pooled)
