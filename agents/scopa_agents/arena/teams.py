"""The members of a team, and their places at the arena's table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from scopa_agents.arena.playing import BATCH
from scopa_agents.base import Agent
from scopa_agents.loading import AgentOrSpec, load, load_spec
from scopa_agents.outside.agent import Limits, ProcessAgent
from scopa_agents.outside.program import OUTSIDE_KINDS, Program, program_for
from scopa_agents.partnerships import PAIR_SIGN, Team, members_of
from scopa_agents.seats import Seats
from scopa_agents.specs import Spec, parse_spec
from scopa_agents.versions import Versioned, pinned
from scopa_env import Rules
from scopa_env.checks import check_path
from scopa_env.engine import core
from scopa_env.rules import blank_states

# One of our own agents, a bot for a process of its own, or the caller's object.
Member: TypeAlias = Spec | Program | Agent

# A search may begin only once its hand is this short.
_SHORT_HAND = 3


def read_team(team: Team, rules: Rules) -> tuple[str, tuple[Member, ...]]:
    """A team's name and members. A `name=` in front of a pair's text names the pair."""
    given = members_of(team, rules)
    names, members = zip(*map(_read_member, given), strict=True)
    is_named = isinstance(team, str) and team.lstrip().startswith(f"{names[0]}=")
    return names[0] if is_named else PAIR_SIGN.join(names), members


def _read_member(agent: AgentOrSpec) -> tuple[str, Member]:
    if not isinstance(agent, str | Path):
        return type(agent).__name__, load(agent)
    spec = parse_spec(agent)
    return spec.name, member_for(spec)


def member_for(spec: Spec) -> Member:
    if spec.kind == "module" and spec.target == "__main__":  # no other process could import it
        return load_spec(spec)
    return program_for(spec) if spec.kind in OUTSIDE_KINDS else _anchored(spec)


def _anchored(spec: Spec) -> Spec:
    """With absolute paths, since a worker may have another working folder."""
    if spec.kind != "built_in":
        spec = replace(spec, target=str(check_path("an agent's path", spec.target).absolute()))
    paths = {name: str(path.absolute()) for name, path in spec.option_paths().items()}
    return replace(spec, options=spec.options | paths)


def spec_of(members: Sequence[Member]) -> str:
    """What played, for people to read, with the version of each `ppo` and `champion`."""

    def text(member: Member) -> str:
        if isinstance(member, Spec):
            return pinned(member).text
        if isinstance(member, Program):
            return member.text
        version = f" version={member.version}" if isinstance(member, Versioned) else ""
        return f"{type(member).__name__} object{version}"

    return PAIR_SIGN.join(map(text, members))


def fill_seats(members: Sequence[Member], seats: int) -> list[Member]:
    """A member for each of a team's seats, in seat order."""
    return [members[seat % len(members)] for seat in range(seats)]


class Seat(Seats):
    """A member's place at the table. A bot in another process plays one game at a time."""

    def __init__(self, member: Member, rules: Rules, limits: Limits, quiet: bool = False) -> None:
        self.process: ProcessAgent | None = None
        if isinstance(member, Program):
            member = self.process = ProcessAgent(member, limits, quiet)
        super().__init__(load_spec(member) if isinstance(member, Spec) else member, rules, BATCH)
        if self.is_batched:
            self._rehearse()

    def close(self) -> None:
        super().close()
        if self.process:
            self.process.close()

    def _new_member(self) -> Agent:
        return self.process or super()._new_member()

    def _rehearse(self) -> None:
        """Make a move off the clock, so that no timed one pays for compiling or loading."""
        rules, row = self._rules, np.zeros(1, np.int64)
        states, stand_in = blank_states(rules), Seats("greedy", rules, 1)
        core.start_games(row, states, np.zeros(1, np.int64))
        for _ in range(rules.players * (rules.hand_size - _SHORT_HAND)):
            core.make_moves(row, states, stand_in.moves(states, row, row))
        self.moves(states, row, row)
