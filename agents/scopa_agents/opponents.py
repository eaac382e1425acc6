"""Pools of opponents, who sits where in each game, and the moves of everyone but the learner."""

import math
from collections.abc import Mapping
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from scopa_agents.loading import AgentOrSpec, members_of
from scopa_agents.opponent_kernels import draw_lineups
from scopa_agents.seats import Seats
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_int, show, wrong_type
from scopa_env.engine.state import Array, States
from scopa_env.versions import VERSIONS, check_version

Entry: TypeAlias = AgentOrSpec | tuple[AgentOrSpec, AgentOrSpec]
Entries: TypeAlias = Entry | list[Any] | Mapping[Any, float]

_LEARNER = -1


class WeightedEntries(list[tuple[Any, float]]):
    """A pool that has been checked: each entry with its weight."""


def list_entries(*pools: Any) -> list[Any]:
    """Each pool is one entry, a list of them, or a mapping from entry to weight."""
    return list(chain(*(each if isinstance(each, list | Mapping) else [each] for each in pools)))


def weighted_entries(role: str, entries: Entries) -> WeightedEntries:
    if isinstance(entries, WeightedEntries):
        return entries
    listed = list_entries(entries)
    if not listed:
        raise ScopaError(f"the pool of {role}s is empty")
    given = entries.values() if isinstance(entries, Mapping) else [1.0] * len(listed)
    weights = [_check_weight(weight) for weight in given]
    if not any(weights):
        raise ScopaError("every weight in the pool is 0")
    return WeightedEntries(zip(listed, (each / max(weights) for each in weights), strict=True))


def default_rules(version: int, *roles: Entries | None) -> Rules:
    """Those of an environment that is given these agents, and no variant."""
    follows_runs = VERSIONS[check_version(version)].follows_runs
    return rules_for(list_entries(*roles) if follows_runs else ())


class _Pool(NamedTuple):
    bounds: Array  # [entries]: the running share of the weights
    pairs: Array  # [entries, 2]: the number of each partner's agent. A single agent is both

    def draw(self, fractions: Array) -> Array:
        """The entry [N] that each uniform fraction [N] falls on."""
        return self.bounds.searchsorted(fractions, side="right")


class Lineup:
    """The agents in the seats of B games, for the one-seat environments and for the trainer."""

    def __init__(
        self,
        rules: Rules,
        games: int,
        opponent: Entries,
        partner: Entries | None = None,
        seat: int | None = None,
    ) -> None:
        self._rules = rules
        self.fixed_seat = None if seat is None else check_int("seat", seat, 0, rules.players - 1)
        self.seats = np.zeros(games, np.int64)  # the learner's
        self.opponents = np.zeros(games, np.int64)  # places in the pool that they were drawn from
        # Agents are numbered, so that a game can finish with one whose pool has been replaced.
        self.agents: dict[int, Seats] = {}
        self._agent_of_seat = np.full((games, rules.players), _LEARNER)
        self.set_opponent(opponent)
        self.set_partner(partner)

    def set_opponent(self, opponent: Entries) -> None:
        self._opponent_pool = self._add_pool("opponent", opponent)

    def set_partner(self, partner: Entries | None) -> None:
        if partner is not None and not self._rules.teams:
            raise ScopaError("a partner needs rules with teams, such as variant='scopone'")
        self._partner_pool = None if partner is None else self._add_pool("partner", partner)
        self._may_have_unused = True

    def begin_around_learner(self, games: Array, game_seeds: Array) -> None:
        """Start `games` [N] with the learner in one seat. Their int64 seeds [N] fix all draws."""
        players = self._rules.players
        fractions, seeds = np.empty((3, len(games))), np.empty((len(games), players), np.int64)
        draw_lineups(game_seeds, fractions, seeds)
        seats = (fractions[0] * players).astype(np.int64)
        if self.fixed_seat is not None:
            seats[:] = self.fixed_seat
        self.seats[games] = seats
        self._draw_opponents(games, fractions[1])
        if pool := self._partner_pool:
            self._agent_of_seat[games, seats ^ 2] = pool.pairs[pool.draw(fractions[2]), 0]
        self._agent_of_seat[games, seats] = _LEARNER
        self._begin_agents(games, seeds)

    def begin_all_seats(self, games: Array, seeds: Array) -> None:
        """Start `games` [N] with an opponent ready in every seat, from int64 seeds [N, players]."""
        self._draw_opponents(games, (seeds[:, 0] >> 11 & (1 << 53) - 1) / 2**53)
        self._begin_agents(games, seeds)

    def moves(self, states: States, rows: Array, games: Array) -> Array:
        """A legal move's code [N] for the seat to move in `games` [N], which are in `rows` [N]."""
        slots = games * self._rules.players + states["seat"][rows]
        if len(self.agents) == 1:
            (agent,) = self.agents.values()
            return agent.moves(states, rows, slots)
        numbers = self._agent_of_seat.reshape(-1)[slots]
        codes = np.empty(len(rows), np.int64)
        for number in np.unique(numbers).tolist():
            theirs = numbers == number
            codes[theirs] = self.agents[number].moves(states, rows[theirs], slots[theirs])
        return codes

    def close(self) -> None:
        for agent in self.agents.values():
            agent.close()

    def state_dict(self) -> dict[str, Any]:
        """Plain values and agents, for an environment's pickle."""
        return {
            "seats": self.seats,
            "opponents": self.opponents,
            "agent_of_seat": self._agent_of_seat,
            "opponent_pool": tuple(self._opponent_pool),
            "partner_pool": self._partner_pool and tuple(self._partner_pool),
            "agents": {number: agent.state_dict() for number, agent in self.agents.items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seats[:], self.opponents[:] = state["seats"], state["opponents"]
        self._agent_of_seat[:] = state["agent_of_seat"]
        self._opponent_pool = _Pool(*state["opponent_pool"])
        self._partner_pool = state["partner_pool"] and _Pool(*state["partner_pool"])
        self.agents = {
            number: Seats.from_state_dict(each, self._rules)
            for number, each in state["agents"].items()
        }

    def _add_pool(self, role: str, entries: Entries) -> _Pool:
        weighted = weighted_entries(role, entries)
        first, added, pairs = max(self.agents, default=-1) + 1, list[Seats](), []
        for entry, _ in weighted:
            members = check_entry(role, entry, self._rules)
            pairs.append((len(added), len(added) + len(members) - 1))
            added += (Seats(each, self._rules, self._agent_of_seat.size) for each in members)
        self.agents.update(enumerate(added, first))
        self._may_have_unused = True
        running = np.cumsum([weight for _, weight in weighted])
        return _Pool(running / running[-1], first + np.array(pairs, np.int64))

    def _draw_opponents(self, games: Array, fractions: Array) -> None:
        self.opponents[games] = drawn = self._opponent_pool.draw(fractions)
        pairs = self._opponent_pool.pairs[drawn]
        self._agent_of_seat[games] = pairs[:, np.arange(self._rules.players) // 2]

    def _begin_agents(self, games: Array, seeds: Array) -> None:
        if self._may_have_unused:
            self._drop_unused()
        players, numbers = self._rules.players, self._agent_of_seat[games]
        slots = games[:, None] * players + np.arange(players)
        for number, agent in self.agents.items():
            seated = numbers == number
            agent.begin(slots[seated], seeds[seated])

    def _drop_unused(self) -> None:
        """Let go of the agents that are in no pool, once their last games have ended."""
        pooled = set(self._opponent_pool.pairs.flat)
        if self._partner_pool:
            pooled.update(self._partner_pool.pairs.flat)
        self.agents = {
            number: agent
            for number, agent in self.agents.items()
            if number in pooled or number in self._agent_of_seat
        }
        self._may_have_unused = len(self.agents) > len(pooled)


def check_entry(role: str, entry: Any, rules: Rules) -> tuple[AgentOrSpec, ...]:
    """The one or two agents of an entry in a pool."""
    if isinstance(entry, list):
        raise ScopaError("a pool cannot hold a list: write a mixed partnership as a tuple")
    if isinstance(entry, tuple) and (len(entry) != 2 or not rules.teams):
        raise ScopaError(
            "a tuple is a mixed partnership, which takes two agents and rules with teams: "
            "write a pool as a list"
        )
    members = members_of(entry, rules)
    if role == "partner" and len(members) > 1:
        raise ScopaError("the partner is one agent, not a pair: write a pool as a list")
    return members


def _check_weight(weight: object) -> float:
    if isinstance(weight, bool) or not isinstance(weight, Real):
        raise wrong_type("a weight in a pool", "a number", weight)
    if not 0 <= float(weight) < math.inf:
        raise ScopaError(f"a weight in a pool must be finite and at least 0, not {show(weight)}")
    return float(weight)
