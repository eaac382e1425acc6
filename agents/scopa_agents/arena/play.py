"""Playing deals between two teams, and recording them.

In game k of a deal the first team has side k, and the second has every other side.
Axes: D deals, G games of a deal (one for each side), S sides, C categories of points.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from scopa_agents.arena.kernels import LOSS, WIN, book_rounds
from scopa_agents.arena.seeds import game_seeds, player_seeds
from scopa_agents.external.errors import BatchError, BotError
from scopa_agents.replies import ReplyCounts
from scopa_env import Rules
from scopa_env.cards import decode_move
from scopa_env.checks import public_seed
from scopa_env.engine import core
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.state import CATEGORY_COUNT, Array, States
from scopa_env.records import Forfeit, Record
from scopa_env.rules import blank_states

# Enough games to hide the cost of a Python call, and few enough to stay in the processor's cache.
BATCH = 1024


class Player(Protocol):
    """What a table needs of `Seats`."""

    last_reply_counts: ReplyCounts | None

    @property
    def is_batched(self) -> bool: ...

    @property
    def is_program(self) -> bool: ...

    def begin(self, slots: Array, seeds: Array) -> None: ...

    def moves(self, states: States, rows: Array, slots: Array) -> Array: ...


@dataclass(frozen=True)
class Fault:
    """The failure that forfeited a game."""

    deal: int
    game: int
    seat: int
    team: int  # 0 for the first, 1 for the second
    error: BotError
    moves: list[int]  # those made before it


@dataclass
class Outcomes:
    """What became of a run of deals, as the first team sees it."""

    rules: Rules
    deals: range
    decks: Array  # [D, G] their seeds
    seeds: Array  # [D, G, seats] the players'
    points: Array  # [D, G, S, C]
    leads: Array  # [D, G] margins times the number of other sides, so that they are whole numbers
    results: Array  # [D, G] LOSS, TIE or WIN
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # by team
    plays: list[int] = field(default_factory=lambda: [0, 0])  # by team
    replies: list[ReplyCounts] = field(default_factory=lambda: [ReplyCounts()] * 2)  # by team
    faults: list[Fault] = field(default_factory=list)
    moves: dict[tuple[int, int], list[int]] = field(default_factory=dict)  # by deal and game

    def first(self, count: int) -> Self:
        """Of the first so many deals. Seconds and plays stay those of all."""
        deals = self.deals[:count]
        return replace(
            self,
            deals=deals,
            decks=self.decks[:count],
            seeds=self.seeds[:count],
            points=self.points[:count],
            leads=self.leads[:count],
            results=self.results[:count],
            faults=[fault for fault in self.faults if fault.deal in deals],
            moves={game: moves for game, moves in self.moves.items() if game[0] in deals},
        )


@dataclass(frozen=True)
class Table:
    """Two teams under one seed. Each has a player for every seat that it ever fills at once.

    A `BotError` costs its team the game. Without `forfeits` it ends the play too.
    """

    rules: Rules
    seed: int
    teams: Sequence[tuple[Sequence[Player], Sequence[Player]]]  # for each game of a deal, or all
    forfeits: bool = False
    label: str = ""  # sets its players' seeds apart from those of other tables
    fresh_decks: bool = False

    def play(self, deals: range, keep_moves: bool = False) -> Outcomes:
        sides = self.rules.sides
        outcomes = Outcomes(
            self.rules,
            deals,
            decks=game_seeds(self.seed, deals, sides, self.label, self.fresh_decks),
            seeds=player_seeds(self.seed, deals, self.rules, self.label),
            points=np.zeros((len(deals), sides, sides, CATEGORY_COUNT), np.int16),
            leads=np.zeros((len(deals), sides), np.int16),
            results=np.zeros((len(deals), sides), np.int8),
        )
        players = (each for teams in self.teams for team in teams for each in team)
        at_once = BATCH if all(each.is_batched for each in players) else 1
        for start in range(0, len(deals), at_once):
            part = slice(start, start + at_once)
            for game in range(sides):
                self._play_games(outcomes, part, game, keep_moves)
                if outcomes.faults and not self.forfeits:
                    return outcomes
        return outcomes

    def _seating(self, game: int) -> list[tuple[int, Player]]:
        """Each seat's team and player."""
        waiting = list(map(iter, self.teams[game % len(self.teams)]))
        teams = [int(seat % self.rules.sides != game) for seat in range(self.rules.players)]
        return [(team, next(waiting[team])) for team in teams]

    def _play_games(self, outcomes: Outcomes, part: slice, game: int, keep: bool) -> None:
        deals, rules, seating = outcomes.deals[part], self.rules, self._seating(game)
        states = blank_states(rules, len(deals))
        rows = np.arange(len(deals))
        core.start_games(rows, states, outcomes.decks[part, game].copy())
        points = np.zeros_like(outcomes.points[part, game], order="C")
        leads, results = np.zeros(len(deals), np.int16), np.zeros(len(deals), np.int8)
        may_forfeit = len(deals) == 1 or any(player.is_program for _, player in seating)
        moves: list[list[int]] = [[] for _ in deals] if keep or may_forfeit else []

        def forfeit(row: int, seat: int, error: BotError) -> None:
            if not may_forfeit:
                raise error
            _add_moves(moves, states, np.array([row]))
            team = seating[seat][0]
            outcomes.faults.append(Fault(deals[row], game, seat, team, error, moves[row]))
            results[row] = WIN if team else LOSS

        seat = leader = 0
        try:
            for seat, (_, player) in enumerate(seating):
                player.begin(rows, outcomes.seeds[part, game, seat])
            while len(rows):
                for play in range(rules.plays_per_round):
                    seat = (leader + play) % rules.players
                    team, player = seating[seat]
                    started = time.perf_counter()
                    try:
                        chosen = player.moves(states, rows, rows)
                    except BatchError as batch:
                        for at, error in batch.errors.items():
                            forfeit(int(rows[at]), seat, error)
                        rows, chosen = (np.delete(a, [*batch.errors]) for a in (rows, batch.codes))
                        if not len(rows):
                            break
                    outcomes.seconds[team] += time.perf_counter() - started
                    outcomes.plays[team] += len(rows)
                    if counts := player.last_reply_counts:  # such a player has one game at a time
                        outcomes.replies[team] = outcomes.replies[team].plus(counts)
                    core.make_moves(rows, states, chosen)
                if moves:
                    _add_moves(moves, states, rows)
                rows = rows[: book_rounds(states, rows, game, points, leads, results)]
                core.start_next_rounds(rows, states)
                leader += 1
        except BotError as error:  # in the only game that was left
            forfeit(int(rows[0]), seat, error)
        outcomes.points[part, game], outcomes.results[part, game] = points, results
        outcomes.leads[part, game] = leads
        if keep:
            outcomes.moves.update(zip(((deal, game) for deal in deals), moves, strict=True))


def _add_moves(moves: list[list[int]], states: States, rows: Array) -> None:
    for row, codes in zip(rows.tolist(), states["moves"][rows].tolist(), strict=True):
        moves[row] += (code for code in codes if code != NO_MOVE)


def seats_of_teams(rules: Rules) -> tuple[int, int]:
    """How many seats the first team fills in a game, and how many the second."""
    per_side = rules.players // rules.sides
    return per_side, rules.players - per_side


def record_of(outcomes: Outcomes, names: Sequence[str], deal: int, game: int) -> Record:
    """One game whose moves were kept, with each seat's seed, so that it can be played again."""
    rules, row = outcomes.rules, deal - outcomes.deals.start
    faults = (each for each in outcomes.faults if (each.deal, each.game) == (deal, game))
    fault = next(faults, None)
    return Record(
        rules,
        decks=[],
        moves=map(decode_move, fault.moves if fault else outcomes.moves[deal, game]),
        players=[names[seat % rules.sides != game] for seat in range(rules.players)],
        seed=public_seed(outcomes.decks[row, game]),
        forfeit=Forfeit(rules.side_of(fault.seat), fault.error.reason) if fault else None,
        metadata={"deal": deal, "game": game, "seeds": outcomes.seeds[row, game]},
    )
