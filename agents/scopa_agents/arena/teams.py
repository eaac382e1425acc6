"""Who fills a side: one agent, or the two of a mixed partnership."""

from pathlib import Path
from typing import TypeAlias

from scopa_agents.loading import AgentOrSpec
from scopa_agents.specs import parse_spec
from scopa_env import Rules, ScopaError

Team: TypeAlias = AgentOrSpec | tuple[AgentOrSpec, AgentOrSpec] | list[AgentOrSpec]


def members_of(team: Team, rules: Rules) -> tuple[AgentOrSpec, ...]:
    """One agent, or two. In text, a pair is written `a + b`, with the spaces."""
    if isinstance(team, str) and " + " in team:
        team = list(team.split(" + "))
    if not isinstance(team, tuple | list):
        return (team,)
    if len(team) != 2:
        raise ScopaError(f"a mixed partnership is a pair of agents, not {len(team)}")
    if not rules.teams:
        raise ScopaError("a pair of agents needs rules with partnerships, such as scopone")
    return tuple(team)


def name_of(members: tuple[AgentOrSpec, ...]) -> str:
    return " + ".join(
        parse_spec(each).name if isinstance(each, str | Path) else type(each).__name__
        for each in members
    )


def fill_seats(members: tuple[AgentOrSpec, ...], seats: int) -> list[AgentOrSpec]:
    """An agent for each of a team's seats, in seat order."""
    return [members[seat % len(members)] for seat in range(seats)]
