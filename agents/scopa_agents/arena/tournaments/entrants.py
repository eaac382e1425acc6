"""Who enters a tournament."""

import hashlib
import inspect
import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

from scopa_agents.arena.teams import Member, Seat, read_team
from scopa_agents.arena.tournaments.fingerprints import fingerprint
from scopa_agents.outside.agent import Limits, ProcessAgent
from scopa_agents.outside.program import Program
from scopa_agents.partnerships import PAIR_SIGN, Team
from scopa_agents.specs import Spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, show, wrong_type


@dataclass(frozen=True)
class Entrant:
    name: str
    members: tuple[Spec | Program, ...]
    spec: str  # for people to read; nothing is ever loaded from it
    fingerprint: str
    rules: Rules

    @property
    def is_outside(self) -> bool:
        return any(isinstance(member, Program) for member in self.members)

    def check_unchanged(self) -> None:
        if fingerprint(self.members, self.rules) != self.fingerprint:
            raise ScopaError(
                f"the files of {show(self.name)} are not those that this tournament began with: "
                "restore them, or replace the bot (--replace NAME)"
            )


def read_entrants(agents: Iterable[Team] | Mapping[str, Team], rules: Rules) -> list[Entrant]:
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str) or not name:
                raise wrong_type("an agent's name", "text", name)
        teams = [(name, read_team(team, rules)[1]) for name, team in agents.items()]
    else:
        teams = [read_team(team, rules) for team in check_list("agents", agents)]
    if len(teams) < 2:
        raise ScopaError(f"a tournament needs at least two agents, not {len(teams)}")
    entrants: dict[str, Entrant] = {}
    for name, given in teams:
        if name in entrants:
            raise ScopaError(f"two agents are called {show(name)}: name one, as in other=SPEC")
        members = tuple(portable(member, name, rules) for member in given)
        spec = PAIR_SIGN.join(member.text for member in members)
        name, spec = (text.encode(errors="replace").decode() for text in (name, spec))
        entrants[name] = Entrant(name, members, spec, fingerprint(members, rules), rules)
    return list(entrants.values())


def portable(member: Member, name: str, rules: Rules) -> Spec | Program:
    """What any worker can seat. An object could hang like any bot, so it too gets a process."""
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
    text = f"{type(member).__name__} object {hashlib.sha256(identity).hexdigest()[:16]}"
    return Program(name, text, Path.cwd(), agent=pickled)
