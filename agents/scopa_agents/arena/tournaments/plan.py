"""What a tournament is to play."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

from scopa_agents.outside.agent import Limits
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_choice, check_list, show, wrong_type

# Two names. In a fixture the first has one side, and the second all the others.
Pair: TypeAlias = tuple[str, str]

# Pairings are taken a few bots at a time, so that their processes need not be started again.
_NEIGHBOURHOOD = 3


@dataclass(frozen=True)
class Plan:
    rules: Rules
    seed: int
    deals: int
    limits: Limits
    withdraw_after: int
    names: tuple[str, ...]
    gauntlet: tuple[str, ...]  # these play all the others; if empty, everyone plays everyone
    groups: dict[str, tuple[str, ...]]

    @cached_property
    def pairings(self) -> list[Pair]:
        """Each in the order of its names, so that the order of entry changes no game."""
        names = sorted(self.names)
        pairs = sorted(
            itertools.combinations(range(len(names)), 2),
            key=lambda pair: [index // _NEIGHBOURHOOD for index in pair],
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
        """Among three or four sides one bot is outnumbered, so each takes that part in turn."""
        return [pairing, pairing[::-1]] if self.rules.sides > 2 else [pairing]

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that games depend on, which no later run may change."""
        return asdict(self.rules) | {"seed": self.seed} | asdict(self.limits)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(
            rules=Rules(**values["rules"]),
            seed=int(values["seed"]),
            deals=int(values["deals"]),
            limits=Limits(**values["limits"]),
            withdraw_after=int(values["withdraw_after"]),
            names=tuple(map(str, values["names"])),
            gauntlet=tuple(values["gauntlet"]),
            groups={name: tuple(members) for name, members in values["groups"].items()},
        )


def check_gauntlet(gauntlet: bool | Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    if isinstance(gauntlet, bool):
        return tuple(names[:gauntlet])
    runners = _check_names("gauntlet", gauntlet, names)
    if len(runners) == len(names):
        raise ScopaError("every agent runs the gauntlet, which leaves them nobody to play")
    return runners


def check_groups(
    groups: Mapping[str, Iterable[str]] | None, names: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise wrong_type("groups", "a table of lists of names", groups)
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
    listed = (check_choice(f"agent in {what}", name, names) for name in check_list(what, given))
    return tuple(dict.fromkeys(listed))
