"""Who enters a match or a tournament, and their seats at the table."""

import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from scopa_agents import PolicyAgent, history_features, move_features
from scopa_agents.agent import Agent, name_of
from scopa_agents.arena.bot_files import with_files
from scopa_agents.arena.fingerprints import Fingerprint, file_keys
from scopa_agents.arena.play import BATCH
from scopa_agents.bot_host import load_kernels
from scopa_agents.external.agent import Limits, ProcessAgent
from scopa_agents.external.confinement import Confinement
from scopa_agents.external.errors import BotError
from scopa_agents.external.program import CODE, OUTSIDE_KINDS, Program, program_for
from scopa_agents.loading import PAIR_SIGN, AgentOrSpec, Team, load, load_spec, members_of
from scopa_agents.seats import Seats
from scopa_agents.specs import BUILT_IN, Spec, parse_spec
from scopa_agents.stand_ins import stand_in_label
from scopa_agents.versions import VERSIONS, Versioned, pinned
from scopa_env import Game, Rules, ScopaError, observe
from scopa_env.checks import check_path, show
from scopa_env.engine import core
from scopa_env.rules import blank_states
from scopa_env.versions import OBSERVATIONS

# One of our own agents, a bot for a process of its own, or the caller's object.
Member: TypeAlias = Spec | Program | Agent

# A search may begin only once its hand is this short.
_SHORT_HAND = 3
# Names in a bot's code that call for the kernels of the features, and of the observations.
_FEATURES = ("move_features", "history_features", "MoveNetworkAgent", "run")
_OBSERVING = ("PolicyAgent", "observe", "ActionNetworkAgent", "run", "sb3")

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
    """A member's place at the table. A program gets a process of its own."""

    def __init__(
        self,
        member: Member,
        rules: Rules,
        limits: Limits,
        quiet: bool = False,
        confinement: Confinement | None = None,
    ) -> None:
        self.process: ProcessAgent | None = None
        if isinstance(member, Program):
            for name in _names_of_kernels(member) if confinement else ():
                _compile(name, rules)
            member = self.process = ProcessAgent(member, limits, quiet, confinement)
        super().__init__(load_spec(member) if isinstance(member, Spec) else member, rules, BATCH)
        if not self.process and self.is_batched:
            self._warm_up()

    @property
    def is_batched(self) -> bool:
        return self.process.plays_batches() if self.process else super().is_batched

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


def _names_of_kernels(program: Program) -> list[str]:
    """A confined bot can only read the cache of kernels, and compiles any others at every start."""
    files = program.sources if program.is_home_shared else program.files
    texts = [each.read_bytes() for each in files if each.suffix == ".py" and each.is_file()]
    texts += [program.agent] if isinstance(program.agent, bytes) else []
    ours = b" ".join(text for text in texts if b"scopa_env" in text or b"scopa_agents" in text)
    words = {each.decode() for each in re.findall(rb"[A-Za-z][\w]+", ours)} - {"run"}
    if isinstance(program.agent, Spec):
        words |= {program.agent.kind, program.agent.target}
    names = sorted(words & {*BUILT_IN, *_FEATURES, *_OBSERVING})
    return ["", *names] if ours or not program.command else []


@cache
def _compile(name: str, rules: Rules) -> None:
    view = Game(rules, 0).view()
    with (
        suppress(ScopaError),
        warnings.catch_warnings(action="ignore"),
    ):  # it may not suit the rules
        if not name:
            load_kernels()
        if name in (*BUILT_IN, "MoveNetworkAgent"):
            Seat(parse_spec(name if name in BUILT_IN else "ppo"), rules, Limits())
        if name in _FEATURES:
            move_features(view), history_features(view)
        for observation in OBSERVATIONS if name in _OBSERVING else ():
            observe(view, observation)
            PolicyAgent(lambda _, mask: mask.argmax(), observation).act(view)


@dataclass(frozen=True)
class Entrant:
    name: str
    rules: Rules
    members: tuple[Member, ...] = ()
    watched: tuple[Spec | Program, ...] = ()  # what the fingerprint is taken of
    fingerprint: Fingerprint = field(default_factory=Fingerprint)
    spec: str = ""  # for people to read; nothing is ever loaded from it
    player: str = ""  # its name in records, where two may have the same
    failure: BotError | None = None  # why a hand-in has no members
    stand_in: str = ""  # what results add to `spec`, if a network stands in
    places: tuple[Path, ...] = ()  # where its files are, which no other bot may read
    may_remember: bool = False  # what it saw in earlier games

    @property
    def is_outside(self) -> bool:
        return any(isinstance(member, Program) for member in self.members)

    def check_unchanged(self, may_write: bool = False) -> None:
        """A bot that `may_write` to its own files can be held only to its code."""
        if not self.watched:
            return
        found = Fingerprint.of(self.watched, self.rules)
        changed = found.changed_files(self.fingerprint)
        changed = [each for each in changed if not may_write or CODE.fullmatch(Path(each).suffix)]
        if changed or found.identity != self.fingerprint.identity:
            raise ScopaError(
                f"the files of {show(self.name)} are not those that it began to play with"
                f"{self.naming(changed)}: restore them, or replace the bot (in a tournament, "
                "--replace NAME)"
            )

    def as_it_began(self, stored: Fingerprint) -> "Entrant":
        """With the version of `ppo` and `champion` that it had then, and without later files.

        New files keep turning up in a folder that a bot shares, and they are no part of it.
        """
        shared = [
            each for each in self.watched if isinstance(each, Program) and each.is_home_shared
        ]
        later = {path for key, path in file_keys(self.watched).items() if key not in stored.files}
        began = self
        if shared and stored.files:
            began = self._watching(
                replace(each, files=tuple(path for path in each.files if path not in later))
                if isinstance(each, Program) and each in shared
                else each
                for each in self.watched
            )
        for version in reversed(VERSIONS):
            watched = _pinned(began.watched, version)
            if watched != began.watched:
                pinned_to = replace(began, members=_pinned(began.members, version))._watching(
                    watched
                )
                if pinned_to.fingerprint.identity == stored.identity:
                    stand_in = stand_in_label(pinned_to.members, self.rules) or self.stand_in
                    return replace(pinned_to, spec=storable(spec_of(watched)), stand_in=stand_in)
        return began

    def changes_since(self, stored: Fingerprint) -> list[str] | None:
        """None if it is the same. A file that now belongs to another entrant is not missed."""
        homes = [
            each.home for each in self.watched if isinstance(each, Program) and each.is_home_shared
        ]
        changed = [
            key
            for key in self.fingerprint.changed_files(stored)
            if key in self.fingerprint.files
            or not any(
                home and (home / key).is_file() and (home / key).stat().st_size for home in homes
            )
        ]
        return changed if changed or self.fingerprint.identity != stored.identity else None

    def with_new_files(self, others: Collection[Path]) -> "Entrant":
        """With those that have turned up in a folder of its own."""
        return self._watching(
            replace(each, files=tuple(sorted({*each.files, *with_files(each, None, others).files})))
            if isinstance(each, Program) and each.home and not each.is_home_shared
            else each
            for each in self.watched
        )

    def naming(self, files: list[str]) -> str:
        """Changed files, to follow a message."""
        shares = any(isinstance(each, Program) and each.is_home_shared for each in self.watched)
        hint = "; a folder of its own would keep other files out of it" * shares
        return f" ({', '.join(files[:3])}{', ...' * (len(files) > 3)}{hint})" if files else ""

    def _watching(self, members: Iterable[Spec | Program]) -> "Entrant":
        watched = tuple(members)
        playing = zip(self.members, watched, strict=True)
        return replace(
            self,
            members=tuple(new if isinstance(old, Program) else old for old, new in playing),
            watched=watched,
            fingerprint=Fingerprint.of(watched, self.rules),
        )


def _pinned(members: tuple[AnyMember, ...], version: str) -> tuple[AnyMember | Spec, ...]:
    return tuple(pinned(each, version) if isinstance(each, Spec) else each for each in members)


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()
