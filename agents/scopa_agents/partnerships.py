"""A side given as one agent, or as the two of a mixed partnership."""

import re
from typing import TypeAlias

from scopa_agents.loading import AgentOrSpec
from scopa_env import Rules, ScopaError

Team: TypeAlias = AgentOrSpec | tuple[AgentOrSpec, AgentOrSpec] | list[AgentOrSpec]

PAIR_SIGN = " + "
# Within quotes it belongs to a command's argument.
_UNQUOTED_PAIR_SIGN = re.compile(r""" \+ (?=(?:[^"']|"[^"]*"|'[^']*')*$)""")


def members_of(team: Team, rules: Rules) -> tuple[AgentOrSpec, ...]:
    """One agent, or two. In text, a pair is written `a + b`, with the spaces."""
    if isinstance(team, str) and _UNQUOTED_PAIR_SIGN.search(team):
        team = _UNQUOTED_PAIR_SIGN.split(team)
    if not isinstance(team, tuple | list):
        return (team,)
    if len(team) != 2:
        raise ScopaError(f"a mixed partnership is a pair of agents, not {len(team)}")
    if not rules.teams:
        raise ScopaError("a pair of agents needs rules with partnerships, such as scopone")
    return tuple(team)
