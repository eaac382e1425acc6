"""From the agents that a user names to entrants, each with its own files and no other's."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scopa_agents.agent import plays_batches
from scopa_agents.arena.bot_files import (
    TooLargeError,
    has_foreign_code,
    normal,
    places_of,
    with_files,
)
from scopa_agents.arena.entrants import (
    Entrant,
    Member,
    Seat,
    member_for,
    read_team,
    spec_of,
    storable,
)
from scopa_agents.arena.fingerprints import OBJECT_MARK, Fingerprint, object_digest, pickle_of
from scopa_agents.arena.submissions import read_pattern, warn_of_left_out
from scopa_agents.external.agent import Limits, ProcessAgent
from scopa_agents.external.errors import BotError, unreadable
from scopa_agents.external.program import Program
from scopa_agents.loading import Team
from scopa_agents.specs import Spec
from scopa_agents.stand_ins import rules_for, stand_in_label
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, show, wrong_type


@dataclass(frozen=True)
class _Entry:
    """An entrant whose files have yet to be found. One of a pattern `is_hand_in`."""

    name: str
    members: tuple[Member, ...] = ()
    places: tuple[Path, ...] = ()
    is_hand_in: bool = False
    root: Path | None = None
    shared_code: tuple[Path, ...] = ()
    failure: ScopaError | None = None
    marks: tuple[Path, ...] = ()  # the tables that lie beside the hand-ins


def tournament_rules(
    agents: Iterable[Team] | Mapping[str, Team], variant: str | Rules | None, /, **fields: Any
) -> Rules:
    """As `rules_for`, with the runs that a pattern matches too."""
    teams: list[Any] = []
    if variant is None:
        for team in agents.values() if isinstance(agents, Mapping) else agents:
            matches = read_pattern(team)
            teams += [each.found for each in matches.hand_ins.values()] if matches else [team]
    return rules_for(teams, variant, **fields)


def read_entrants(
    agents: Iterable[Team] | Mapping[str, Team],
    rules: Rules,
    outputs: Collection[Path] = (),
    trust: bool = False,
    as_in_a_match: bool = False,
) -> list[Entrant]:
    """For a tournament, in which all code that is not ours gets a process. So does an object."""
    teams: Iterable[tuple[str | None, Team]]
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str) or not name:
                raise wrong_type("an agent's name", "text", name)
        teams = agents.items()
    else:
        teams = [(None, team) for team in check_list("agents", agents)]
    entries = [each for name, team in teams for each in _entries(name, team, rules)]
    for name, count in Counter(each.name for each in entries).items():
        if count > 1:
            raise ScopaError(f"two agents are called {show(name)}: name one, as in other=SPEC")
    if len(entries) < 2:
        raise ScopaError(f"a tournament needs at least two agents, not {len(entries)}")
    places = {place for each in entries for place in each.places}
    entrants = []
    for entry in entries:
        try:
            others = places - {*entry.places} | {*outputs, *entry.marks}
            entrant = _watched(entry, rules, others, trust)
            entrants.append(entrant if as_in_a_match else _hosted(entrant))
        except ScopaError as error:
            if not entry.is_hand_in:
                raise
            failure = BotError("exit", str(error))
            entrants.append(Entrant(entry.name, rules, failure=failure, places=entry.places))
    return entrants


def read_opponents(
    teams: Iterable[Team], rules: Rules, outputs: Collection[Path], trust: bool, is_watched: bool
) -> list[Entrant]:
    """For a match, in which only a bot's file or command gets a process.

    Two bots in one folder may be versions of each other, so neither loses the other's file.
    """
    entries = [_entry(*read_team(team, rules)) for team in teams]
    folders = {place for each in entries for place in each.places if place.is_dir()}
    entrants = []
    for entry in entries:
        others = folders - {*entry.places} | {*outputs}
        if is_watched:
            entrants.append(_watched(entry, rules, others, trust))
        else:
            members = (
                _with_files(each, entry, others, trust) if isinstance(each, Program) else each
                for each in entry.members
            )
            entrants.append(_entrant(entry, tuple(members), rules))
    return entrants


def read_program(team: Team, rules: Rules, trust: bool) -> tuple[Entrant, Program]:
    """One bot as a tournament would run it. One of our own agents gets a process too."""
    entry = _entry(*read_team(team, rules))
    if len(entry.members) > 1:
        raise ScopaError("check one bot at a time")
    entrant = _watched(entry, rules, (), trust)
    (member,) = entrant.watched
    if isinstance(member, Spec):
        member = _with_files(Program.hosting(member), entry, (), trust)
    return entrant, member


def _entry(name: str, members: tuple[Member, ...]) -> _Entry:
    members = tuple(each.program if type(each) is ProcessAgent else each for each in members)
    places = [
        place for each in members if isinstance(each, Spec | Program) for place in places_of(each)
    ]
    return _Entry(storable(name), members, tuple(places))


def _entries(name: str | None, team: Team, rules: Rules) -> Iterator[_Entry]:
    """One for a team, and one for each hand-in of a pattern, however broken it is."""
    submissions = read_pattern(team)
    if submissions is None:
        own_name, members = read_team(team, rules)
        yield _entry(name or own_name, members)
        return
    warn_of_left_out(submissions)
    entries = []
    for own_name, hand_in in submissions.hand_ins.items():
        root = hand_in.root and normal(hand_in.root)
        place = root if root and hand_in.place.parent == hand_in.root else normal(hand_in.place)
        places = normal(submissions.folder), place, root or place
        entry = _Entry(storable(f"{name}/{own_name}" if name else own_name), (), places, True, root)
        try:
            if isinstance(hand_in.found, ScopaError):
                raise hand_in.found
            entries.append(replace(entry, members=(member_for(hand_in.found),)))
        except ScopaError as error:
            entries.append(replace(entry, failure=error))
    code = _shared_code(entries)
    marks = tuple(normal(each) for each in submissions.left_out if each.suffix.lower() == ".csv")
    yield from (replace(each, shared_code=code, marks=marks) for each in entries)


def _shared_code(entries: list[_Entry]) -> tuple[Path, ...]:
    """What most of a class's start scripts name is the course's own. No one can add to it."""
    programs = [each for entry in entries for each in entry.members if isinstance(each, Program)]
    uses = Counter(path for each in programs for path in set(map(normal, each.more_sources)))
    return tuple(path for path, count in uses.items() if count > max(1, len(programs) / 2))


def _watched(entry: _Entry, rules: Rules, others: Collection[Path], trust: bool) -> Entrant:
    """One that other processes can seat, and that is known again later."""
    if entry.failure:
        raise entry.failure
    portable = (_portable(member, entry.name, rules) for member in entry.members)
    watched = tuple(
        _with_files(each, entry, others, trust) if isinstance(each, Program) else each
        for each in portable
    )
    playing = zip(entry.members, watched, strict=True)
    members = tuple(new if isinstance(old, Program) else old for old, new in playing)
    return replace(
        _entrant(entry, members, rules),
        watched=watched,
        fingerprint=Fingerprint.of(watched, rules),
        spec=storable(spec_of(watched)),
        may_remember=any(isinstance(each, Program) for each in members),
    )


def _hosted(entrant: Entrant) -> Entrant:
    """An object that plays batches has no memory, so it can have paired decks."""
    may_remember = any(
        isinstance(new, Program) and not plays_batches(old)
        for old, new in zip(entrant.members, entrant.watched, strict=True)
    )
    return replace(entrant, members=entrant.watched, may_remember=may_remember)


def _entrant(entry: _Entry, members: tuple[Member, ...], rules: Rules) -> Entrant:
    name, spec, stand_in = entry.name, spec_of(members), storable(stand_in_label(members, rules))
    return Entrant(
        name, rules, members, spec=spec, player=name, stand_in=stand_in, places=entry.places
    )


def _with_files(program: Program, entry: _Entry, others: Collection[Path], trust: bool) -> Program:
    try:
        return with_files(program, entry.root, others, entry.shared_code)
    except TooLargeError:
        if not trust:
            raise
        return program
    except OSError as error:
        raise unreadable(error) from None


def _portable(member: Member, name: str, rules: Rules) -> Spec | Program:
    """What any worker can seat."""
    if isinstance(member, Spec) and has_foreign_code(member):
        return Program.hosting(member)
    if isinstance(member, Spec):
        # Its mistakes and warnings show once, before anything is written.
        Seat(member, rules, Limits())
    if isinstance(member, Spec | Program):
        return member
    try:
        pickled = pickle_of(member)
    except Exception as error:
        raise ScopaError(
            f"{show(name)} cannot be sent to another process ({error}): give its spec instead"
        ) from error
    text = f"{spec_of([member])} {OBJECT_MARK}{object_digest(member, rules)}"
    return Program(name, text, Path.cwd(), agent=pickled)
