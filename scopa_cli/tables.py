"""Tables of results in the terminal. Names and reasons are shown, never interpreted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from scopa_agents.arena import TournamentResult
from scopa_agents.arena.scheduler import TournamentProgress
from scopa_agents.viewer.formatting import (
    describe_rules,
    duration,
    figure,
    scoring_categories,
    span,
)
from scopa_cli.output import printable

LIVE_ROWS = 15
WIDEST_CROSS_TABLE = 10


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 0) -> Table:
    """Figures, and one column of names, whose number is `left`."""
    grid = Table(box=None, pad_edge=False, header_style=None)
    for index, heading in enumerate(headings):
        grid.add_column(_text(heading), justify="left" if index == left else "right", no_wrap=True)
    for row in rows:
        grid.add_row(*map(_text, row))
    return grid


def print_all(parts: Iterable[str | Table]) -> None:
    """No line is cut or wrapped, however narrow the terminal is."""
    console = Console(file=StringIO(), width=10_000)
    for part in parts:
        with console.capture() as captured:
            console.print(_text(part) if isinstance(part, str) else part, soft_wrap=True)
        print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


def _text(text: str) -> Text:
    return Text(printable(text))


def live_leaderboard(progress: TournamentProgress) -> Group:
    rows = [
        [name, f"{rating:+z.0f}", f"{wins:,}", f"{ties:,}", f"{losses:,}"]
        for name, rating, wins, ties, losses in progress.leaders[:LIVE_ROWS]
    ]
    withdrawn = [_text(f"Withdrawn: {', '.join(progress.withdrawn)}")] if progress.withdrawn else []
    return Group(_ranked(["rating", "won", "tied", "lost"], rows), *withdrawn)


def show(result: TournamentResult) -> None:
    heading = [
        describe_rules(result.rules),
        f"{result.deals:,} deals for each pairing, {result.games:,} games, seed {result.seed}"
        + ", fresh decks" * result.fresh_decks,
        *result.confinement,
    ]
    tables = [_ratings, _cross_table, _points] if result.standings else []
    for section in (heading, *(each(result) for each in tables), _remarks(result)):
        if parts := list(section):
            print_all([*parts, ""])


def _ratings(result: TournamentResult) -> Iterator[str | Table]:
    rows = [
        [
            bot.name,
            f"{bot.rating:+z.0f}",
            span(bot.rating_interval, "+z.0f"),
            figure(bot.margin),
            span(bot.interval),
            figure(bot.win_rate, ".1%"),
            span(bot.win_rate_interval, ".1%"),
            f"{bot.forfeits:,}",
        ]
        for bot in result.standings
    ]
    yield _ranked(["rating", "95%", "margin", "95%", "win rate", "95%", "forfeits"], rows, result)


def _cross_table(result: TournamentResult) -> Iterator[str | Table]:
    names = [bot.name for bot in result.standings]
    if len(names) > WIDEST_CROSS_TABLE:
        return
    cells = {}
    for each in result.pairings:
        form = "({})" if each.interval[0] <= 0 <= each.interval[1] else "{}"
        cells[each.first, each.second] = form.format(figure(each.margin))
        cells[each.second, each.first] = form.format(figure(0 - each.margin))
    yield "Margin of the row against the column; in brackets if it cannot be told from 0"
    yield _ranked(
        [str(rank) for rank in range(1, len(names) + 1)],
        [[row, *(cells.get((row, column), "") for column in names)] for row in names],
    )


def _points(result: TournamentResult) -> Iterator[str | Table]:
    categories = scoring_categories(result.rules)
    sides = [f"as side {side}" for side in range(result.rules.sides)]
    rows = [
        [
            bot.name,
            *(figure(bot.points[category], ".2f") for category in categories),
            *(figure(points, ".2f") for points in bot.points_by_side),
            duration(bot.seconds_per_move),
        ]
        for bot in result.standings
    ]
    yield "Points a game"
    yield _ranked([*categories, *sides, "time a move"], rows, result)


def _remarks(result: TournamentResult) -> Iterator[str]:
    for pair in result.groups:
        yield (
            f"{pair.verdict} Margin {figure(pair.margin)} "
            f"(95% over {pair.runs[0]} and {pair.runs[1]} runs: {span(pair.interval)})."
        )
    told = {each.bot for each in result.withdrawn}
    for each in result.withdrawn:
        yield f"Withdrawn: {each.bot} {each.reason}"
    for forfeit in result.forfeits:
        if forfeit.bot not in told:
            told.add(forfeit.bot)
            causes = Counter(each.kind for each in result.forfeits if each.bot == forfeit.bot)
            counts = ", ".join(f"{kind} {count:,}" for kind, count in causes.most_common())
            yield f"First forfeit of {forfeit.bot}: {forfeit.reason} (all, by cause: {counts})"
    yield from result.notes


def _ranked(
    headings: Sequence[str], rows: Sequence[Sequence[str]], result: TournamentResult | None = None
) -> Table:
    """Numbered rows, each a name and then figures. In a result, equal bots share a number."""
    places = [each.place for each in result.standings] if result else range(1, len(rows) + 1)
    numbered = ([str(place), *row] for place, row in zip(places, rows, strict=True))
    return table(["", "", *headings], numbered, left=1)
