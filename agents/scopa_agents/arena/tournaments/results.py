"""The result of a tournament, and its parts."""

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
    """On the Elo scale, with a mean of 0."""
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
    points: dict[str, float]
    """Its points a game, by category."""
    points_by_side: tuple[float, ...]
    """Its points a game from each side. Side 0 leads the first round."""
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
    forfeited_deals: int
    """The deals in which either bot forfeited a game."""
    deals_needed: int | None
    """If these deals do not tell the two apart, about how many would."""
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
    """Who forfeited a game, and why."""

    bot: str
    opponent: str
    deal: int
    game: int
    seat: int
    kind: str
    """`crash`, `exit`, `time`, `output`, `answer` or `illegal`."""
    reason: str
    output: str = field(compare=False)
    """The end of what the bot printed."""


@dataclass(frozen=True)
class Withdrawal:
    """A bot whose games are left out of all figures, and why."""

    bot: str
    reason: str
    output: str = field(compare=False)


@dataclass(frozen=True)
class TournamentResult:
    """What a tournament shows. Margins and points are per game, and intervals are 95%."""

    rules: Rules
    seed: int
    deals: int
    """The deals of each pairing."""
    games: int
    complete: bool
    """Whether all of them have been played."""
    standings: tuple[Standing, ...]
    """Each bot against all of its opponents, the best first."""
    pairings: tuple[Pairing, ...]
    """The cross-table."""
    groups: tuple[GroupComparison, ...]
    forfeits: tuple[ForfeitedGame, ...]
    """These include a withdrawn bot's, up to its withdrawal."""
    withdrawn: tuple[Withdrawal, ...]
    notes: tuple[str, ...]
    """Neighbours in the ranking that cannot be told apart, and what the figures leave out."""
    version: int = JSON_VERSION
    """The version of this layout, in JSON."""
    fresh_decks: bool = False
