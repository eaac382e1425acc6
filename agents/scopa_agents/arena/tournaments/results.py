"""What a tournament shows. Margins and points are per game, and intervals are 95%."""

from dataclasses import dataclass, field

from scopa_agents.arena.statistics import Interval
from scopa_env import Rules

# Of results.json and of what --json prints.
JSON_VERSION = 1


@dataclass(frozen=True)
class Standing:
    """One bot against all of its opponents. A forfeit is the worst loss that the rules allow."""

    name: str
    rating: float
    rating_interval: Interval
    margin: float
    interval: Interval
    win_rate: float
    win_rate_interval: Interval
    wins: int
    ties: int
    losses: int
    games: int
    forfeits: int
    points: dict[str, float]  # by category
    points_by_side: tuple[float, ...]  # side 0 leads the first round
    seconds_per_move: float = field(compare=False)
    spec: str = field(compare=False)


@dataclass(frozen=True)
class Pairing:
    """One cell of the cross-table, as the higher-rated bot sees it."""

    first: str
    second: str
    margin: float
    interval: Interval
    win_rate: float
    win_rate_interval: Interval
    wins: int
    ties: int
    losses: int
    games: int
    deals: int
    forfeited_deals: int  # with a forfeit by either
    deals_needed: int | None
    verdict: str


@dataclass(frozen=True)
class GroupComparison:
    """The mean margin of one group's runs against another's, with an interval over the runs."""

    first: str
    second: str
    runs: tuple[int, int]
    margin: float
    interval: Interval
    verdict: str


@dataclass(frozen=True)
class ForfeitedGame:
    bot: str
    opponent: str
    deal: int
    game: int
    seat: int
    kind: str  # crash, exit, time, output, answer or illegal
    reason: str
    output: str = field(compare=False)  # the end of what the bot printed


@dataclass(frozen=True)
class Withdrawal:
    bot: str
    reason: str
    output: str = field(compare=False)


@dataclass(frozen=True)
class TournamentResult:
    rules: Rules
    seed: int
    deals: int  # for each pairing
    games: int
    complete: bool
    standings: tuple[Standing, ...]  # the best first
    pairings: tuple[Pairing, ...]
    groups: tuple[GroupComparison, ...]
    forfeits: tuple[ForfeitedGame, ...]  # a withdrawn bot's too, up to its withdrawal
    withdrawn: tuple[Withdrawal, ...]
    notes: tuple[str, ...]  # what a reader of the figures should be told
    version: int = JSON_VERSION
    fresh_decks: bool = False
