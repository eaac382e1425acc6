"""Trying a bot on awkward positions, as a tournament would run it.

Every position arises in a real game from its first card, so a bot that keeps notes is not misled.
"""

import contextlib
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from scopa_agents.arena.plan import Plan
from scopa_agents.arena.roster import read_program
from scopa_agents.arena.settings import Settings
from scopa_agents.external.agent import ProcessAgent
from scopa_agents.external.confinement import TRUSTED
from scopa_agents.external.errors import BotError
from scopa_agents.loading import AgentOrSpec
from scopa_agents.stand_ins import rules_for, stand_in_notes
from scopa_env import Card, Game, Move, Rules, ScopaError
from scopa_env.positions import to_position
from scopa_env.rules import resolve_rules

WHOLE_GAMES = 12

# What each tries, the bot's hand and the table. A larger hand is filled up, and a smaller one cut.
_OPENINGS = (
    ("nothing to capture", "1d 2c 3s", "8b 9c 10d 10s"),
    ("every card must capture", "8d 9s 10c", "8b 9c 10d 7s"),
    ("two cards of its own rank to choose from", "7s 7b 1c", "7d 7c 9b 10s"),
    ("a card of its own rank beside a sum", "6s 6c 6b", "6d 4c 2s 10b"),
    ("several sums to choose from", "6d 6c 7b", "1c 2c 4c 5s"),
    ("a sweep of four cards", "10d 10c 10s", "1c 2s 3b 4d"),
    ("an ace that has no ace to take", "1d 1c 1s", "4c 5s 9b 10b"),
    ("a crowded table with dozens of captures", "10d 10c 10s", "1d 2d 3d 3c 3s 3b 4c 5s 7b 8c"),
)


@dataclass(frozen=True)
class Trial:
    """One thing tried. It has passed if there is no `problem`."""

    title: str
    problem: str | None = None
    position: str | None = None
    legal_moves: tuple[str, ...] = ()
    output: str = ""
    """The end of what the bot printed."""


@dataclass(frozen=True)
class CheckResult:
    """What `check` found. `slowest_move` is in seconds."""

    name: str
    rules: Rules
    passed: bool
    trials: tuple[Trial, ...]
    warnings: tuple[str, ...]
    slowest_move: float = field(compare=False)
    confinement: str = field(default="", compare=False)
    """A sentence that says how the bot was confined, or that it was not."""


def check(
    agent: AgentOrSpec,
    rules: Rules | str | None = None,
    *,
    move_time: float = 5.0,
    start_time: float = 60.0,
    memory: int = Settings.memory,
    trust: bool = False,
) -> CheckResult:
    """Start a bot as a tournament would, confined unless `trust` is set, and try it.

    It is shown awkward openings, plays whole games from every seat, and plays one again to see that
    it repeats. An opening is left out if the rules cannot deal it: `scopone`, which opens with an
    empty table, gets whole games only.
    """
    rules = rules_for([agent], rules)
    settings = Settings(move_time=move_time, start_time=start_time, memory=memory, trust=trust)
    entrant, program = read_program(agent, rules, trust)
    name, plan = entrant.name, Plan.of(settings, [entrant], rules=rules)
    bot = cast(ProcessAgent, plan.seat(program, quiet=True).process)
    checker = _BotChecker(bot, rules)
    checker.warnings += stand_in_notes([(name, entrant.members)], rules)
    conditions = plan.confinement.describe() if plan.confinement else TRUSTED
    with contextlib.closing(bot):
        trials = tuple(checker.trials())
    if move_time / 2 < checker.slowest <= move_time:
        checker.warnings.append(
            f"Its slowest move took {checker.slowest:.2f} s of the {move_time:g} s allowed: "
            "on a busy machine it may forfeit."
        )
    passed = not any(trial.problem for trial in trials)
    warnings = tuple(checker.warnings)
    return CheckResult(name, rules, passed, trials, warnings, checker.slowest, conditions)


class _BotChecker:
    def __init__(self, bot: ProcessAgent, rules: Rules) -> None:
        self._bot, self._rules = bot, rules
        self.slowest = 0.0
        self.warnings: list[str] = []

    def trials(self) -> Iterator[Trial]:
        try:
            self._bot.start()
        except BotError as error:
            yield Trial("starting", error.reason, output=error.output)
            return
        yield Trial("starting")
        for title, hand, table in _OPENINGS:
            if game := _opening(self._rules, hand, table):
                yield self._play(title, game, seat=0, moves=1)[0]
        first_game: list[Move] = []
        for seat in range(self._rules.players):
            for seed in range(seat, WHOLE_GAMES, self._rules.players):
                title = f"whole games from seat {seat}, with empty tables and last cards"
                trial, made = self._play(title, Game(self._rules, seed), seat)
                first_game = first_game or made
                if trial.problem:
                    break
            yield trial
            if trial.problem:
                return
        trial, made = self._play("the same game again", Game(self._rules, 0), seat=0)
        yield trial
        if not trial.problem and made != first_game:
            self.warnings.append(
                "Given the same game and seed again it played differently, so its results will "
                "not repeat. Draw random numbers from the seed, and forget the last game."
            )

    def _play(self, title: str, game: Game, seat: int, moves: int = -1) -> tuple[Trial, list[Move]]:
        """Against random play, to the end or for so many of the bot's moves."""
        rng, made = random.Random(game.seed), list[Move]()
        try:
            self._bot.reset(game.seed)
        except BotError as error:
            return Trial(title, f"before the game: {error.reason}", output=error.output), made
        while not game.over and len(made) != moves:
            if game.seat != seat:
                game.play(rng.choice(game.legal_moves()))
                continue
            view, started = game.view(), time.monotonic()
            try:
                made.append(self._bot.act(view))
            except BotError as error:
                legal = tuple(map(str, view.legal_moves))
                return Trial(title, error.reason, to_position(view), legal, error.output), made
            self.slowest = max(self.slowest, time.monotonic() - started)
            game.play(made[-1])
        return Trial(title), made


def _opening(rules: Rules, hand: str, table: str) -> Game | None:
    """A game that opens so; None if these cards cannot be dealt under these rules."""
    cards = [Card.parse(name) for name in f"{table} {hand}".split()]
    try:
        rules = resolve_rules(rules, table_size=len(table.split()))
        return Game(rules, 0, [[*cards, *(card for card in rules.cards if card not in cards)]])
    except ScopaError:
        return None
