"""Who enters a match or a tournament, and their seats at the table."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import cloudpickle
import numpy as np

from scopa_agents.agent import Agent, name_of
from scopa_agents.arena.fingerprints import (
    OBJECT_MARK,
    fingerprint,
    is_unchanged,
    is_watched,
    object_digest,
)
from scopa_agents.arena.play import BATCH
from scopa_agents.arena.submissions import read_pattern
from scopa_agents.external.agent import Limits, ProcessAgent
from scopa_agents.external.errors import BotError
from scopa_agents.external.program import OUTSIDE_KINDS, Program, program_for
from scopa_agents.loading import PAIR_SIGN, AgentOrSpec, Team, load, load_spec, members_of
from scopa_agents.seats import Seats
from scopa_agents.specs import Spec, parse_spec
from scopa_agents.stand_ins import rules_for, stand_in_label
from scopa_agents.versions import VERSIONS, Versioned, pinned
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, check_path, show, wrong_type
from scopa_env.engine import core
from scopa_env.rules import blank_states

# One of our own agents, a bot for a process of its own, or the caller's object.
Member: TypeAlias = Spec | Program | Agent

# A search may begin only once its hand is this short.
_SHORT_HAND = 3

AnyMember = TypeVar("AnyMember", bound=Member)


def read_team(team: Team, rules: Rules) -> tuple[str, tuple[Member, ...]]:
    """A team's name and members. A `name=` in front of a pair's text names the pair."""
    given = members_of(team, rules)
    names, members = zip(*map(_read_member, given), strict=True)
    is_named = isinstance(team, str) and team.lstrip().startswith(f"{names[0]}=")
    return names[0] if is_named else PAIR_SIGN.join(names), members


def _read_member(agent: AgentOrSpec) -> tuple[str, Member]:
    if not isinstance(agent, str | Path):
        return name_of(agent), load(agent)
    spec = parse_spec(agent)
    return spec.name, member_for(spec)


def member_for(spec: Spec) -> Member:
    if spec.kind == "module" and spec.target == "__main__":  # no other process could import it
        return load_spec(spec)
    return program_for(spec) if spec.kind in OUTSIDE_KINDS else _with_absolute_paths(spec)


def _with_absolute_paths(spec: Spec) -> Spec:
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
            self._warm_up()

    def close(self) -> None:
        super().close()
        if self.process:
            self.process.close()

    def _new_member(self) -> Agent:
        return self.process or super()._new_member()

    def _warm_up(self) -> None:
        """Make a move off the clock, so that no timed one pays for compiling or loading."""
        rules, row = self._rules, np.zeros(1, np.int64)
        states, stand_in = blank_states(rules), Seats("greedy", rules, 1)
        core.start_games(row, states, np.zeros(1, np.int64))
        for _ in range(rules.players * (rules.hand_size - _SHORT_HAND)):
            core.make_moves(row, states, stand_in.moves(states, row, row))
        self.moves(states, row, row)


@dataclass(frozen=True)
class Entrant:
    name: str
    rules: Rules
    members: tuple[Member, ...] = ()
    watched: tuple[Spec | Program, ...] = ()  # what the fingerprint is taken of
    fingerprint: str = ""
    spec: str = ""  # for people to read; nothing is ever loaded from it
    player: str = ""  # its name in records, where two may have the same
    failure: BotError | None = None  # why a hand-in has no members
    stand_in: str = ""  # what results add to `spec`, if a network stands in

    @property
    def is_outside(self) -> bool:
        return any(isinstance(member, Program) for member in self.members)

    def check_unchanged(self) -> None:
        if self.watched and fingerprint(self.watched, self.rules) != self.fingerprint:
            raise ScopaError(
                f"the files of {show(self.name)} are not those that it began to play with: "
                "restore them, or replace the bot (in a tournament, --replace NAME)"
            )

    def as_it_began(self, stored: str) -> "Entrant":
        """With the latest version of `ppo` and `champion` that has this fingerprint, if one has."""
        for version in reversed(VERSIONS):
            watched = _pinned(self.watched, version)
            if watched != self.watched and is_unchanged(
                found := fingerprint(watched, self.rules), stored
            ):
                members, spec = _pinned(self.members, version), _storable(spec_of(watched))
                began = replace(self, members=members, watched=watched, fingerprint=found)
                stand_in = stand_in_label(members, self.rules) or self.stand_in
                return replace(began, spec=spec, stand_in=stand_in)
        return self


def _pinned(members: tuple[AnyMember, ...], version: str) -> tuple[AnyMember | Spec, ...]:
    return tuple(pinned(each, version) if isinstance(each, Spec) else each for each in members)


def tournament_rules(
    agents: Iterable[Team] | Mapping[str, Team], variant: str | Rules | None, /, **fields: Any
) -> Rules:
    """As `rules_for`, with the runs that a pattern matches too."""
    teams: list[Any] = []
    if variant is None:
        for team in agents.values() if isinstance(agents, Mapping) else agents:
            matches = read_pattern(team)
            teams += matches.values() if matches else [team]
    return rules_for(teams, variant, **fields)


def read_entrants(agents: Iterable[Team] | Mapping[str, Team], rules: Rules) -> list[Entrant]:
    teams: Iterable[tuple[str | None, Team]]
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str) or not name:
                raise wrong_type("an agent's name", "text", name)
        teams = agents.items()
    else:
        teams = [(None, team) for team in check_list("agents", agents)]
    entrants: dict[str, Entrant] = {}
    for entrant in (each for name, team in teams for each in _entrants(name, team, rules)):
        if entrant.name in entrants:
            raise ScopaError(
                f"two agents are called {show(entrant.name)}: name one, as in other=SPEC"
            )
        entrants[entrant.name] = entrant
    if len(entrants) < 2:
        raise ScopaError(f"a tournament needs at least two agents, not {len(entrants)}")
    return list(entrants.values())


def _entrants(name: str | None, team: Team, rules: Rules) -> Iterator[Entrant]:
    """One for a team, and one for each hand-in of a pattern, however broken it is."""
    hand_ins = read_pattern(team)
    if hand_ins is None:
        own_name, members = read_team(team, rules)
        yield _in_own_processes(watched_entrant(name or own_name, members, rules))
        return
    for own_name, found in hand_ins.items():
        full_name = _storable(f"{name}/{own_name}" if name else own_name)
        try:
            if isinstance(found, ScopaError):
                raise found
            yield watched_entrant(full_name, (member_for(found),), rules)
        except ScopaError as error:
            yield Entrant(full_name, rules, failure=BotError("exit", str(error)))


def _in_own_processes(entrant: Entrant) -> Entrant:
    """An object could hang like any bot, so in a tournament it too gets a process."""
    return replace(entrant, members=entrant.watched)


def watched_entrant(name: str, members: tuple[Member, ...], rules: Rules) -> Entrant:
    """One that other processes can seat, and that is known again later."""
    watched = tuple(portable(member, name, rules) for member in members)
    spec, name = _storable(spec_of(watched)), _storable(name)
    found, stand_in = fingerprint(watched, rules), _storable(stand_in_label(members, rules))
    return Entrant(name, rules, members, watched, found, spec, name, stand_in=stand_in)


def unwatched_entrant(name: str, members: tuple[Member, ...], rules: Rules) -> Entrant:
    """One that plays in this process alone."""
    spec, stand_in = spec_of(members), _storable(stand_in_label(members, rules))
    return Entrant(name, rules, members, spec=spec, player=name, stand_in=stand_in)


def warn_of_unwatched(entrants: Iterable[Entrant]) -> None:
    for entrant in entrants:
        if not all(map(is_watched, entrant.watched)):
            message = "%s is not watched for changes, since its command names no file of its own."
            logging.getLogger(__name__).warning(message, show(entrant.name))


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def portable(member: Member, name: str, rules: Rules) -> Spec | Program:
    """What any worker can seat."""
    if isinstance(member, Spec):
        # Its mistakes and warnings show once, before anything is written.
        Seat(member, rules, Limits())
    if isinstance(member, ProcessAgent):
        return member.program
    if isinstance(member, Spec | Program):
        return member
    try:
        pickled = cloudpickle.dumps(member)
    except Exception as error:
        raise ScopaError(
            f"{show(name)} cannot be sent to another process ({error}): give its spec instead"
        ) from error
    text = f"{spec_of([member])} {OBJECT_MARK}{object_digest(member, rules)}"
    return Program(name, text, Path.cwd(), agent=pickled)
