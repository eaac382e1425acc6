"""What a match shows."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

import numpy as np

from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.results import plain
from scopa_agents.arena.stats import Interval, verdict
from scopa_agents.arena.store import Store
from scopa_agents.arena.tally import Totals
from scopa_agents.replies import ReplyCounts
from scopa_agents.versions import version_notes
from scopa_env import Rules
from scopa_env.engine.state import CATEGORIES, Array

# Of results.json and of what --json prints.
JSON_VERSION = 1


@dataclass(frozen=True)
class MatchResult:
    """From the first agent's point of view. Margins and points are per game, intervals 95%."""

    names: tuple[str, str]
    rules: Rules
    seed: int
    deals: int
    games: int
    margin: float
    """Its points a game, less the mean of the other sides' points."""
    interval: Interval
    """The 95% interval of the margin."""
    wins: int
    ties: int
    losses: int
    win_rate: float
    """Wins over games. A tie is not a win."""
    win_rate_interval: Interval
    points: dict[str, tuple[float, float]]
    """For each category, its own points a game and those of an opposing side."""
    margin_by_side: tuple[float, ...]
    """Its margin from each side. Side 0 leads the first round."""
    seconds_per_move: tuple[float, float] = field(compare=False)
    """For both agents. Starting, compiling and loading are left out."""
    deals_needed: int | None
    """If these deals do not tell the two apart, about how many would."""
    sprt: str | None
    """`better`, `worse`, `equal` or `undecided`; None without the sequential test."""
    verdict: str
    """The result in a sentence."""
    # Compressed, so that ten million deals take megabytes until `margins` is asked for.
    _leads: tuple[bytes, ...] = field(repr=False, compare=False)
    fresh_decks: bool = False
    version: int = JSON_VERSION
    """The version of this layout, in JSON."""
    specs: tuple[str, str] = field(default=("", ""), compare=False)
    """What played, with the version of each `ppo` and `champion`, and any stand-in network."""
    confinement: tuple[str, ...] = field(default=(), compare=False)
    """Sentences that say how outside bots were confined, or that they were not."""
    replies: tuple[ReplyCounts, ReplyCounts] = (ReplyCounts(), ReplyCounts())
    """For each that is a `TextAgent`: its `moves`, `retries` and `failures`."""

    @property
    def notes(self) -> list[str]:
        """Sentences on the version of `ppo` or `champion`, any stand-in, and any `replies`."""
        notes = version_notes(zip(self.names, self.specs, strict=True))
        return sum(map(ReplyCounts.notes, self.replies, self.names), notes)

    @cached_property
    def margins(self) -> Array:
        """[deals, sides]: the first agent's margin in each deal, from each side."""
        return np.concatenate(list(_margins_in_parts(self)))


def summarise_match(plan: Plan, store: Store, names: Pair, decision: str | None) -> MatchResult:
    (fixture,), rules = plan.fixtures, plan.rules
    totals, others = Totals(plan, store, [fixture]), rules.sides - 1
    tally, (own, opposing) = totals.pairs[fixture], (totals.player_stats[name] for name in fixture)
    deals, games = tally.margin.deals, tally.margin.count
    points = own.points.sum(axis=0) / games, opposing.points.sum(axis=0) / others / games
    leads, lead_by_side = [], np.zeros(rules.sides, np.int64)
    for block in store.blocks(fixture, range(deals)):
        part = block.unpack(rules)["lead"]
        leads.append(zlib.compress(part.tobytes(), level=1))
        lead_by_side += part.sum(axis=0)
    specs = store.bots("spec")
    sentence = verdict(*names, tally.interval, tally.deals_needed)
    if plan.sprt and decision:
        sentence = _verdict_of_test(*names, decision, plan.sprt.difference)
    return MatchResult(
        names=names,
        rules=rules,
        seed=plan.seed,
        deals=deals,
        **tally.figures(),
        points=dict(zip(CATEGORIES, map(tuple, np.transpose(points).tolist()), strict=True)),
        margin_by_side=tuple((lead_by_side / (deals * others)).tolist()),
        seconds_per_move=(own.seconds_per_move, opposing.seconds_per_move),
        deals_needed=tally.deals_needed,
        sprt=decision,
        verdict=sentence,
        _leads=tuple(leads),
        fresh_decks=plan.fresh_decks,
        specs=(specs[fixture[0]], specs[fixture[1]]),
        confinement=(store.plan() or plan).conditions,
        replies=(own.replies, opposing.replies),
    )


def write_match_json(result: MatchResult, file: IO[str]) -> None:
    """One object. `margins` comes last and in parts, so that it is never all in memory."""
    file.write(json.dumps(plain(result)).removesuffix("}") + ', "margins": [')
    for index, margins in enumerate(_margins_in_parts(result)):
        file.write(", " * bool(index) + json.dumps(margins.tolist())[1:-1])
    file.write("]}\n")


def _margins_in_parts(result: MatchResult) -> Iterator[Array]:
    sides = result.rules.sides
    for packed in result._leads:
        yield np.frombuffer(zlib.decompress(packed), np.int16).reshape(-1, sides) / (sides - 1)


def _verdict_of_test(first: str, second: str, decision: str, difference: float) -> str:
    return {
        "better": f"{first} is stronger than {second}.",
        "worse": f"{second} is stronger than {first}.",
        "equal": f"{first} and {second} cannot be told apart: "
        f"they differ by less than {difference:g} points a game.",
        "undecided": f"The test has not told {first} and {second} apart: it needs more deals.",
    }[decision]
