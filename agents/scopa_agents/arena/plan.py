"""What a tournament or a match is to play."""

import itertools
import json
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

from scopa_agents.arena.entrants import Entrant, Member, Seat
from scopa_agents.arena.settings import DEFAULT_DEALS, Settings
from scopa_agents.arena.sprt import Sprt
from scopa_agents.external.agent import Limits
from scopa_agents.external.confinement import Confinement
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_choice, check_list, check_path, check_seed, show
from scopa_env.settings import field_types, validate_all

# Settings that say where and how one command plays, which the next may do otherwise.
_NOT_STORED = ("out", "workers", "scheduler", "trust", "hidden")

# The opponent in a trial, under a name that no entrant has.
TRIAL_OPPONENT = "random (trial)"

# Two names. In a fixture the first has one side, and the second all the others.
Pair: TypeAlias = tuple[str, str]

# Bots with this many processes in all meet each other bot in turn, and stay running meanwhile.
_SEATS_KEPT_RUNNING = 7


@dataclass(frozen=True, kw_only=True)
class Plan(Settings):
    """The settings, with none left open, and who plays."""

    rules: Rules
    names: tuple[str, ...]
    deals: int
    seed: int
    gauntlet: tuple[str, ...] = ()  # these play all the others; if empty, everyone plays everyone
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    fresh_decks: bool = False
    is_match: bool = False
    sprt: Sprt | None = None
    # These have the defaults that results from 0.3.0 and earlier need.
    has_trials: bool = False  # else a bot is withdrawn by its games against the other entrants
    is_seed_given: bool = False
    conditions: tuple[str, ...] = ()  # sentences on how the bots have been confined so far
    renewals: dict[str, int] = field(default_factory=dict)  # how often each bot has changed
    hidden: tuple[Path, ...] = ()  # from confined bots

    def __post_init__(self) -> None:
        """Its settings have been validated."""

    @classmethod
    def of(cls, settings: Settings, entrants: Sequence[Entrant], **more: Any) -> Self:
        names = tuple(each.name for each in entrants)
        out = settings.out and check_path("out", settings.out).absolute()
        places = [*(place for each in entrants for place in each.places), Path.cwd()]
        places += [out] if out else []
        if (script := Path(sys.argv[0])).suffix == ".py" and "site-packages" not in script.parts:
            places.append(script.absolute())  # it may hold the seed
        is_fresh = any(each.may_remember for each in entrants) and not more.get("is_match")
        settled: dict[str, Any] = {
            "fresh_decks": is_fresh if settings.fresh_decks is None else settings.fresh_decks,
            "has_trials": True,
            "is_seed_given": settings.seed is not None,
            "hidden": tuple(dict.fromkeys(places)),
            "deals": settings.deals or DEFAULT_DEALS,
            "seed": check_seed(settings.seed),
            "gauntlet": _check_gauntlet(settings.gauntlet, names),
            "groups": _check_groups(settings.groups, names),
            "out": out,
        }
        return cls(names=names, **vars(settings) | settled | more)

    @property
    def limits(self) -> Limits:
        return Limits(self.move_time, self.game_time, self.start_time)

    @property
    def confinement(self) -> Confinement | None:
        return None if self.trust else Confinement(self.memory, self.hidden)

    def seat(self, member: Member, quiet: bool = False) -> Seat:
        return Seat(member, self.rules, self.limits, quiet, self.confinement)

    @property
    def trial_deals(self) -> int:
        """What each outside bot first plays against `random`, to show that it is sound."""
        deals = min(self.deals, -(-4 * self.withdraw_after // self.rules.sides))
        return deals if self.has_trials and deals * self.rules.sides >= self.withdraw_after else 0

    @property
    def kind(self) -> str:
        return "match" if self.is_match else "tournament"

    @cached_property
    def pairings(self) -> list[Pair]:
        """A tournament's are in the order of the names, so the order of entry changes no game."""
        names = self.names if self.is_match else sorted(self.names)
        kept = _SEATS_KEPT_RUNNING // (self.rules.players - self.rules.players // self.rules.sides)
        pairs = sorted(
            itertools.combinations(range(len(names)), 2),
            key=lambda pair: (pair[0] // kept, pair[1]),
        )
        return [
            (names[first], names[second])
            for first, second in pairs
            if not self.gauntlet
            or (names[first] in self.gauntlet) != (names[second] in self.gauntlet)
        ]

    @cached_property
    def fixtures(self) -> list[Pair]:
        return [fixture for pairing in self.pairings for fixture in self.fixtures_of(pairing)]

    def fixtures_of(self, pairing: Pair) -> list[Pair]:
        """Among three or four sides one bot is outnumbered; in a tournament, each in turn."""
        takes_turns = self.rules.sides > 2 and not self.is_match
        return [pairing, pairing[::-1]] if takes_turns else [pairing]

    def label_of(self, fixture: Pair) -> str:
        """It sets a fixture's seeds apart, also from those that a bot's earlier version had."""
        renewals = [self.renewals.get(name, 0) for name in fixture]
        return "" if self.is_match else json.dumps([*fixture, *renewals * any(renewals)])

    def renewing(self, changed: Iterable[str]) -> Self:
        """A report shows decks, so a changed bot gets others. A given seed is no secret anyway."""
        if self.is_seed_given or not self.fresh_decks:
            return self
        counts = {name: self.renewals.get(name, 0) + 1 for name in changed}
        return replace(self, renewals=self.renewals | counts)

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that results depend on, which no later run may change."""
        settings = asdict(self.rules) | {"seed": self.seed, "fresh_decks": self.fresh_decks}
        if self.is_match:  # it has no forfeits, so a bot that ran out of time may be given more
            return settings | {"agents": " against ".join(self.names), "sprt": self.sprt}
        return settings | asdict(self.limits)

    def to_json(self) -> dict[str, Any]:
        values = {key: value for key, value in asdict(self).items() if key not in _NOT_STORED}
        limits = {key: values.pop(key) for key in field_types(Limits)}
        return values | {"limits": limits}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        values |= values.pop("limits")
        rules, sprt = Rules(**values.pop("rules")), values.pop("sprt", None)
        return cls(
            rules=rules, sprt=sprt and Sprt(**sprt), **validate_all(values, field_types(cls))
        )


def find_name(what: str, given: str, names: Sequence[str]) -> str:
    """A keyboard composes accents, and a Mac's file names keep them apart."""
    composed = {unicodedata.normalize("NFC", name): name for name in names}
    if isinstance(given, str) and given not in names:
        given = composed.get(unicodedata.normalize("NFC", given), given)
    return check_choice(what, given, names)


def _check_gauntlet(gauntlet: bool | tuple[str, ...], names: Sequence[str]) -> tuple[str, ...]:
    if isinstance(gauntlet, bool):
        return tuple(names[:gauntlet])
    runners = _check_names("gauntlet", gauntlet, names)
    if len(runners) == len(names):
        raise ScopaError("every agent runs the gauntlet, which leaves them nobody to play")
    return runners


def _check_groups(
    groups: Mapping[str, Iterable[str]] | None, names: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    if groups is None:
        return {}
    checked = {
        str(group): _check_names(f"group {show(group)}", members, names)
        for group, members in groups.items()
    }
    if len(checked) == 1 or any(len(members) < 2 for members in checked.values()):
        raise ScopaError("comparing groups takes at least two groups, of at least two runs each")
    everyone = [name for members in checked.values() for name in members]
    for name in everyone:
        if everyone.count(name) > 1:
            raise ScopaError(f"{show(name)} is in two groups")
    return checked


def _check_names(what: str, given: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    listed = (find_name(f"agent in {what}", name, names) for name in check_list(what, given))
    return tuple(dict.fromkeys(listed))
