"""The files that a match or a tournament leaves beside its database."""

import csv
import itertools
import json
import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from scopa_agents.arena.bot_files import normal
from scopa_agents.arena.jobs import DEFEATS_SHOWN
from scopa_agents.arena.match_result import MatchResult, write_match_json
from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.results import ForfeitedGame, Pairing, Standing, Summary, plain
from scopa_agents.arena.store import DefeatRow, ForfeitRow, Store
from scopa_agents.external.confinement import NOT_CONFINED
from scopa_agents.locking import LOCK_FILE, REPORT_FILES
from scopa_agents.viewer.formatting import describe_rules, scoring_categories
from scopa_env import ScopaError, records
from scopa_env.checks import check_path
from scopa_env.files import replacing

PAGE, RESULTS = "report.html", "results.json"
MOST_SAMPLE_PAIRINGS = 10
FORFEITS_SHOWN = 3
# What makes a spreadsheet take a cell for a formula.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def outputs_in(out: Path | None) -> set[Path]:
    """What no bot may be given, even one whose own folder this is."""
    if out is None:
        return set()
    folder = normal(check_path("out", out))
    return {folder, *(folder / name for name in (*REPORT_FILES, LOCK_FILE))}


def write_reports(summary: Summary, store: Store, folder: Path) -> None:
    result = summary.result
    with report_file(folder / RESULTS) as file:
        json.dump(plain(result), file, indent=1)
    _write_csv(folder / "standings.csv", Standing, result.standings)
    _write_csv(folder / "pairings.csv", Pairing, result.pairings)
    _write_csv(folder / "forfeits.csv", ForfeitedGame, result.forfeits)
    with report_file(folder / "forfeits.jsonl") as file:
        file.writelines(f"{row.record}\n" for row in summary.forfeit_rows)
    if summary.plan.record:
        _write_games(folder / "games.jsonl", summary, store)
    _write_page(summary, store, folder)


def _write_games(path: Path, summary: Summary, store: Store) -> None:
    written = 0
    with report_file(path) as file:
        for fixture in summary.scoreboard.active_fixtures():
            for line in store.records(fixture, range(summary.plan.deals)):
                file.write(f"{line}\n")
                written += 1
    if missing := summary.result.games - written:
        message = "%s lacks %d games, which were played without asking for records."
        logging.getLogger(__name__).warning(message, path.name, missing)


def _write_csv(path: Path, kind: type[Any], items: Iterable[object]) -> None:
    rows = [dict(_cells(plain(item))) for item in items]
    columns = list(rows[0]) if rows else [each.name for each in fields(kind)]
    # Excel needs the byte-order mark to read UTF-8.
    with report_file(path, "utf-8-sig") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)


def _cells(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from ((f"{name}_{key}", each) for key, each in value.items())
        elif isinstance(value, list):
            keys = ("low", "high") if name.endswith("interval") else range(len(value))
            yield from ((f"{name}_{key}", each) for key, each in zip(keys, value, strict=True))
        else:
            yield name, as_text(value) if isinstance(value, str) else value


def as_text(text: str) -> str:
    """A cell that no spreadsheet will calculate, even one that splits rows at semicolons."""
    line = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part
        for part in line.split(";")
    )


@contextmanager
def report_file(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    try:
        with replacing(path, encoding) as file:
            yield file
    except OSError as error:
        raise ScopaError(
            f"cannot write {path}: {error.strerror}; the games are stored, "
            "and the same command will write the reports"
        ) from None


@dataclass
class _Game:
    """Where `scopa replay` finds a game of the page. Its address is `#PREFIX-NUMBER`."""

    file: str = ""
    number: int = 0
    address: str = ""


class EmbeddedGames:
    """The games that a page's viewer can show."""

    def __init__(self, store: Store, fixtures: Iterable[Pair]) -> None:
        self._store, self._active = store, set(fixtures)
        self._games: dict[str, _Game] = {}  # by their records

    def add(self, line: str) -> _Game:
        return self._games.setdefault(line, _Game())

    def add_defeats(self, bot: str) -> list[tuple[DefeatRow, _Game]]:
        rows = (row for row in self._store.defeats(bot) if (row.first, row.second) in self._active)
        return [(row, self.add(row.record)) for row in itertools.islice(rows, DEFEATS_SHOWN)]

    def find_in(self, path: Path, prefix: str) -> None:
        """Give each game that has no number yet its number in this file of records."""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(filter(None, map(str.strip, file)), 1):
                if (game := self._games.get(line)) and not game.number:
                    game.file, game.number, game.address = path.name, number, f"{prefix}-{number}"

    def write(self, folder: Path, template: str, plan: Plan, **values: Any) -> None:
        """The page, and beside it the records of its games that no other file has."""
        from scopa_agents.viewer.page import render, viewer_data

        with report_file(folder / "samples.jsonl") as file:
            file.writelines(f"{line}\n" for line, game in self._games.items() if not game.number)
        self.find_in(folder / "samples.jsonl", "sample")
        with self._store.explaining_errors():
            viewer = viewer_data([records.loads(line) for line in self._games])
        for shown, game in zip(viewer["games"], self._games.values(), strict=True):
            shown |= vars(game)
        conditions = (self._store.plan() or plan).conditions
        page = render(
            template,
            title=f"Scopa {plan.kind}",
            written=datetime.now().astimezone().strftime("%Y-%m-%d at %H:%M %Z"),
            seed=plan.seed if plan.is_seed_given else None,  # it gives away every deck
            warnings=[each for each in conditions if each.startswith(NOT_CONFINED)],
            conditions=[each for each in conditions if not each.startswith(NOT_CONFINED)],
            rules=describe_rules(plan.rules),
            categories=scoring_categories(plan.rules),
            viewer=viewer,
            **values,
        )
        with report_file(folder / PAGE) as file:
            file.write(page)


def _write_page(summary: Summary, store: Store, folder: Path) -> None:
    result = summary.result
    embedded = EmbeddedGames(store, summary.scoreboard.active_fixtures())
    for line in _samples(summary, store):
        embedded.add(line)
    names = sorted(summary.plan.names, key=str.casefold)
    entrants = {name: _part(name, summary, embedded) for name in names}
    totals = [sum(standing.points.values()) for standing in result.standings]
    embedded.find_in(folder / "forfeits.jsonl", "forfeit")
    if summary.plan.record:
        embedded.find_in(folder / "games.jsonl", "game")
    embedded.write(
        folder,
        "report.html",
        summary.plan,
        result=result,
        axis=_RatingAxis(result.standings),
        cells=_heat_map(result.pairings),
        most_points=max((total for total in totals if total > 0), default=1),
        entrants=entrants,
    )


def _part(name: str, summary: Summary, embedded: EmbeddedGames) -> dict[str, Any]:
    """One entrant's part of the page."""
    result = summary.result
    forfeits = [row for row in summary.forfeit_rows if row.bot == name]
    by_reason: dict[str, ForfeitRow] = {}
    for row in forfeits:
        by_reason.setdefault(row.reason, row)
    shown = list(dict.fromkeys([*by_reason.values(), *forfeits]))[:FORFEITS_SHOWN]
    return {
        "anchor": f"bot-{quote(name, safe='')}",
        "rank": next((n for n, each in enumerate(result.standings, 1) if each.name == name), None),
        "withdrawal": next((each for each in result.withdrawn if each.bot == name), None),
        "forfeit_count": len(forfeits),
        "causes": Counter(row.kind for row in forfeits).most_common(),
        "forfeits": [(row, embedded.add(row.record)) for row in shown],
        "defeats": embedded.add_defeats(name),
    }


def _samples(summary: Summary, store: Store) -> Iterator[str]:
    """The first deal of the pairings between near neighbours in the ranking."""
    rank = {standing.name: index for index, standing in enumerate(summary.result.standings)}
    closest = sorted(summary.result.pairings, key=lambda pair: rank[pair.second] - rank[pair.first])
    for pairing in closest[:MOST_SAMPLE_PAIRINGS]:
        for fixture in ((pairing.first, pairing.second), (pairing.second, pairing.first)):
            yield from store.records(fixture, range(1))


class _RatingAxis:
    """Ratings as percentages of a chart's width."""

    def __init__(self, standings: Sequence[Standing]) -> None:
        ends = [0.0, *(end for each in standings for end in (each.rating, *each.rating_interval))]
        rough = max(max(ends) - min(ends), 10) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.floor(min(ends) / step), math.ceil(max(ends) / step)
        self.ticks: list[float] = [step * index for index in range(first, max(last, first + 1) + 1)]

    def at(self, rating: float) -> float:
        return round(100 * (rating - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def _heat_map(pairings: Sequence[Pairing]) -> dict[tuple[str, str], dict[str, Any]]:
    """Its cells, by row and column."""
    widest = max((abs(each.margin) for each in pairings if abs(each.margin) > 0), default=1)
    cells = {}
    for each in pairings:
        low, high = each.interval
        heat = math.sqrt(abs(each.margin) / widest) if math.isfinite(each.margin) else 0
        both = {
            "heat": round(0.6 * heat, 2),
            "is_real": low > 0 or high < 0,
            "verdict": each.verdict,
        }
        cells[each.first, each.second] = both | {
            "margin": each.margin,
            "interval": (low, high),
            "record": (each.wins, each.ties, each.losses),
        }
        cells[each.second, each.first] = both | {
            "margin": 0 - each.margin,
            "interval": (0 - high, 0 - low),
            "record": (each.losses, each.ties, each.wins),
        }
    return cells


def write_match_reports(
    result: MatchResult, plan: Plan, store: Store, folder: Path, record: Path | None
) -> None:
    with report_file(folder / RESULTS) as file:
        write_match_json(result, file)
    embedded = EmbeddedGames(store, plan.fixtures)
    for line in store.records(plan.fixtures[0], range(1)):
        embedded.add(line)
    defeats = [embedded.add_defeats(name) for name in plan.names]
    if record and record.is_file():
        embedded.find_in(record, "game")
    embedded.write(folder, "match.html", plan, result=result, defeats=defeats)
