"""The files that a match or a tournament leaves beside its database."""

import csv
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from scopa_agents.arena.results import ForfeitedGame, Pairing, Standing, Summary, plain
from scopa_agents.arena.store import Store
from scopa_env import ScopaError
from scopa_env.files import replacing

PAGE = "report.html"
RESULTS = "results.json"
REPORT_FILES = (
    PAGE,
    RESULTS,
    "standings.csv",
    "pairings.csv",
    "forfeits.csv",
    "forfeits.jsonl",
    "games.jsonl",
)
# What makes a spreadsheet take a cell for a formula.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_reports(summary: Summary, store: Store, folder: Path, record: bool) -> None:
    from scopa_agents.arena.html_report import render_page

    result = summary.result
    with report_file(folder / RESULTS) as file:
        json.dump(plain(result), file, indent=1)
    _write_csv(folder / "standings.csv", Standing, result.standings)
    _write_csv(folder / "pairings.csv", Pairing, result.pairings)
    _write_csv(folder / "forfeits.csv", ForfeitedGame, result.forfeits)
    with report_file(folder / "forfeits.jsonl") as file:
        file.writelines(f"{row.record}\n" for row in summary.forfeit_rows)
    if record or (store.has_recorded() and (folder / "games.jsonl").exists()):
        _write_games(folder / "games.jsonl", summary, store)
    with report_file(folder / PAGE) as file:
        file.write(render_page(summary, store))


def _write_games(path: Path, summary: Summary, store: Store) -> None:
    written = 0
    with report_file(path) as file:
        for fixture in summary.scoreboard.active_fixtures():
            for line in store.records(fixture, summary.plan.deals):
                file.write(f"{line}\n")
                written += 1
    if missing := summary.result.games - written:
        message = "%s lacks %d games, which were played without asking for records."
        logging.getLogger(__name__).warning(message, path.name, missing)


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
