"""Who enters a match or a tournament."""

import hashlib
import inspect
import logging
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cloudpickle

from scopa_agents.arena.teams import Member, Seat, member_for, read_team, spec_of
from scopa_agents.arena.tournaments.fingerprints import fingerprint, is_unchanged, is_watched
from scopa_agents.arena.tournaments.hand_ins import read_pattern
from scopa_agents.outside.agent import Limits, ProcessAgent
from scopa_agents.outside.errors import BotError
from scopa_agents.outside.program import Program
from scopa_agents.partnerships import Team
from scopa_agents.specs import BUILT_IN, Spec
from scopa_agents.versions import FIRST, VERSIONS, pinned
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, show, wrong_type

AnyMember = TypeVar("AnyMember", bound=Member)
_BUILT_IN_OBJECT = re.compile(rf"built-in (\w+ object)(?: version={FIRST})? \w+")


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
                return replace(self, members=members, watched=watched, fingerprint=found, spec=spec)
        return self

    def is_as_stored(self, spec: str, stored: str) -> bool:
        """0.2.0 knew an object by its class's source, so for our own classes the name must do."""
        own = _BUILT_IN_OBJECT.fullmatch(self.spec)
        is_our_class = own is not None and spec.rpartition(" ")[0] == own[1]
        return is_our_class or is_unchanged(self.fingerprint, stored)


def _pinned(members: tuple[AnyMember, ...], version: str) -> tuple[AnyMember | Spec, ...]:
    return tuple(pinned(each, version) if isinstance(each, Spec) else each for each in members)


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
    return Entrant(name, rules, members, watched, fingerprint(watched, rules), spec, name)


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
    # cloudpickle's bytes for a script's own class differ from run to run; pickle's do not.
    identity = pickled
    with suppress(Exception):
        identity = pickle.dumps(member) + inspect.getsource(type(member)).encode()
    is_ours = f"{type(member).__module__}:{type(member).__name__}" in BUILT_IN.values()
    text = f"{'built-in ' * is_ours}{spec_of([member])} {hashlib.sha256(identity).hexdigest()[:16]}"
    return Program(name, text, Path.cwd(), agent=pickled)
