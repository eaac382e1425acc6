"""Agents to draw from, anew for each game."""

import math
from collections.abc import Mapping
from itertools import chain
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from scopa_agents.loading import AgentOrSpec, members_of
from scopa_agents.seats import Seats
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules, ScopaError
from scopa_env.checks import show, wrong_type
from scopa_env.engine.state import Array
from scopa_env.versions import VERSIONS, check_version

Entry: TypeAlias = AgentOrSpec | tuple[AgentOrSpec, AgentOrSpec]
Entries: TypeAlias = Entry | list[Any] | Mapping[Any, float]


def weighted_entries(role: str, entries: Entries) -> list[tuple[Any, float]]:
    """From one entry, a list of them, or a mapping from entry to weight."""
    listed = list(entries) if isinstance(entries, list | Mapping) else [entries]
    if not listed:
        raise ScopaError(f"the pool of {role}s is empty")
    given = entries.values() if isinstance(entries, Mapping) else [1.0] * len(listed)
    weights = [_check_weight(weight) for weight in given]
    if not any(weights):
        raise ScopaError("every weight in the pool is 0")
    return [(entry, weight / max(weights)) for entry, weight in zip(listed, weights, strict=True)]


def default_rules(version: int, *roles: Entries | None) -> Rules:
    """Those of an environment that is given these agents, and no variant."""
    pools = (each if isinstance(each, list | Mapping) else [each] for each in roles)
    follows_runs = VERSIONS[check_version(version)].follows_runs
    return rules_for(chain(*pools) if follows_runs else ())


class Pool:
    """Entries with their weights. An entry is an agent, or a pair of them."""

    def __init__(
        self, role: str, entries: list[tuple[Any, float]], rules: Rules, slots: int
    ) -> None:
        running = np.cumsum([weight for _, weight in entries])
        self._bounds: Array = running / running[-1]
        self.agents: list[Seats] = []
        pairs = []
        for entry, _ in entries:
            first = len(self.agents)
            self.agents += (Seats(each, rules, slots) for each in _members(role, entry, rules))
            pairs.append((first, len(self.agents) - 1))
        # [entries, 2]: the place in `agents` of each partner. A single agent is both.
        self.pairs = np.array(pairs, np.int64)

    def draw(self, fractions: Array) -> Array:
        """The entry [N] that each uniform fraction [N] falls on."""
        return self._bounds.searchsorted(fractions, side="right")


def _members(role: str, entry: Any, rules: Rules) -> tuple[AgentOrSpec, ...]:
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
