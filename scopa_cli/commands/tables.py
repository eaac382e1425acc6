"""A tournament's tables in the terminal. Names and reasons are shown, never interpreted."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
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


def live_leaderboard(progress: TournamentProgress) -> Text:
    rows = [
        [name, f"{rating:+.0f}", f"{wins:,}", f"{ties:,}", f"{losses:,}"]
        for name, rating, wins, ties, losses in progress.leaders[:LIVE_ROWS]
    ]
    lines = list(_ranked(["rating", "won", "tied", "lost"], rows))
    if progress.withdrawn:
        lines.append(printable(f"Withdrawn: {', '.join(progress.withdrawn)}"))
    return Text("\n".join(lines), no_wrap=True, overflow="ellipsis")


def show(result: TournamentResult) -> None:
    heading = [
        describe_rules(result.rules),
        f"{result.deals:,} deals for each pairing, {result.games:,} games, seed {result.seed}"
        + ", fresh decks" * result.fresh_decks,
    ]
    tables = [_ratings, _cross_table, _points] if result.standings else []
    for section in (heading, *(table(result) for table in tables), _remarks(result)):
        if lines := list(map(printable, section)):
            print(*lines, sep="\n", end="\n\n")


def _ratings(result: TournamentResult) -> Iterator[str]:
    rows = [
        [
            bot.name,
            f"{bot.rating:+.0f}",
            span(bot.rating_interval, "+.0f"),
            figure(bot.margin),
            span(bot.interval),
            figure(bot.win_rate, ".1%"),
            span(bot.win_rate_interval, ".1%"),
            f"{bot.forfeits:,}",
        ]
        for bot in result.standings
    ]
    return _ranked(["rating", "95%", "margin", "95%", "win rate", "95%", "forfeits"], rows)


def _cross_table(result: TournamentResult) -> Iterator[str]:
    names = [bot.name for bot in result.standings]
    if len(names) > WIDEST_CROSS_TABLE:
        return
    cells = {}
    for each in result.pairings:
        form = "({})" if each.interval[0] <= 0 <= each.interval[1] else "{} "
        cells[each.first, each.second] = form.format(figure(each.margin))
        cells[each.second, each.first] = form.format(figure(0 - each.margin))
    yield "Margin of the row against the column; in brackets if it cannot be told from 0"
    yield from _ranked(
        [f"{rank} " for rank in range(1, len(names) + 1)],
        [[row, *(cells.get((row, column), "") for column in names)] for row in names],
    )


def _points(result: TournamentResult) -> Iterator[str]:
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
    yield from _ranked([*categories, *sides, "time a move"], rows)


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
            yield f"First forfeit of {forfeit.bot}: {forfeit.reason}"
    yield from result.notes


def _ranked(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Numbered rows, each a name and then figures."""
    table = [["", "", *headings]]
    table += ([str(rank), *map(printable, row)] for rank, row in enumerate(rows, 1))
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [gap + cell for gap, cell in zip(gaps, row, strict=True)]
        cells[1] = row[1] + gaps[1]
        yield "  ".join(cells).rstrip()
