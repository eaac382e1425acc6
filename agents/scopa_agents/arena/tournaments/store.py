"""A tournament's results in SQLite. It holds numbers and text only: reading it runs nothing."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from scopa_agents.arena.tournaments.plan import Pair, Plan
from scopa_env import ScopaError
from scopa_env.engine.state import Array

VERSION = 1
FILE_NAME = "results.sqlite"
_APPLICATION_ID = int.from_bytes(b"SCPA")

# `lead` is the margin times the number of other sides, and `result` is the first bot's.
GAME = np.dtype([("lead", "<i2"), ("result", "i1"), ("forfeited", "?")])

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE plan (json TEXT NOT NULL);
CREATE TABLE bots (
    name TEXT PRIMARY KEY, spec TEXT NOT NULL, fingerprint TEXT NOT NULL,
    being_replaced INTEGER NOT NULL DEFAULT 0, start_failure TEXT, start_output TEXT);
CREATE TABLE blocks (
    first TEXT, second TEXT, start INTEGER, stop INTEGER,
    wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT,
    PRIMARY KEY (first, second, start));
CREATE TABLE forfeits (
    first TEXT, second TEXT, deal INTEGER, game INTEGER,
    bot TEXT, seat INTEGER, kind TEXT, reason TEXT, output TEXT, record TEXT,
    PRIMARY KEY (first, second, deal, game));
CREATE TABLE records (
    first TEXT, second TEXT, deal INTEGER, game INTEGER, record TEXT,
    PRIMARY KEY (first, second, deal, game));
COMMIT;
"""


@dataclass(frozen=True)
class Block:
    """A run of one fixture's deals. It is stored whole or not at all."""

    first: str
    second: str
    start: int
    stop: int
    wins: int
    ties: int
    losses: int
    games: bytes  # zlib of GAME [D, G]
    sums: str  # JSON: points [G, S, C] over the deals without a forfeit; seconds and plays by team

    def unpack(self, sides: int) -> Array:
        shape = self.stop - self.start, sides
        raw = zlib.decompressobj().decompress(self.games, shape[0] * sides * GAME.itemsize)
        return np.frombuffer(raw, GAME).reshape(shape)


@dataclass(frozen=True)
class ForfeitRow:
    first: str
    second: str
    deal: int
    game: int
    bot: str
    seat: int
    kind: str
    reason: str
    output: str
    record: str

    @property
    def opponent(self) -> str:
        return self.second if self.bot == self.first else self.first


RecordRow = tuple[str, str, int, int, str]


class Store:
    """With no folder, the results stay in memory."""

    def __init__(self, folder: Path | None, create: bool = True) -> None:
        self.path = None if folder is None else folder / FILE_NAME
        if self.path and not create and not self.path.is_file():
            raise ScopaError(f"there are no tournament results in {folder}")
        with self.explaining_errors():
            self._db = sqlite3.connect(self.path or ":memory:", timeout=60)
            try:
                self._check_format(create)
            except BaseException:
                self._db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._db.close()
        if isinstance(error, sqlite3.Error):
            raise self._explain(error) from error

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """For reading: whatever is wrong with the file's contents becomes one clear error."""
        try:
            yield
        except ScopaError:
            raise
        except sqlite3.Error as error:
            raise self._explain(error) from error
        except (zlib.error, ValueError, TypeError, LookupError, AttributeError) as error:
            raise ScopaError(f"{self.path} is damaged: {error}") from error

    def plan(self) -> Plan | None:
        with self.explaining_errors():
            row = self._db.execute("SELECT json FROM plan").fetchone()
            return Plan.from_json(json.loads(row[0])) if row else None

    def bots(self, column: str) -> dict[str, Any]:
        """A column of ours, by name, for the bots that have it."""
        return dict(self._db.execute(f"SELECT name, {column} FROM bots WHERE {column} NOT NULL"))

    def begin(self, plan: Plan, bots: Iterable[tuple[str, str, str]], replaced: set[str]) -> None:
        """Set the plan and each bot's name, spec and fingerprint; drop the games of `replaced`."""
        with self._db as db:
            db.execute("DELETE FROM plan")
            db.execute("INSERT INTO plan VALUES (?)", [json.dumps(asdict(plan))])
            db.executemany(
                "INSERT INTO bots (name, spec, fingerprint) VALUES (?, ?, ?) ON CONFLICT (name) "
                "DO UPDATE SET spec = excluded.spec, fingerprint = excluded.fingerprint",
                bots,
            )
            for name in replaced:
                db.execute(
                    "UPDATE bots SET being_replaced = 1, start_failure = NULL WHERE name = ?",
                    [name],
                )
                for table in ("blocks", "forfeits", "records"):
                    db.execute(f"DELETE FROM {table} WHERE ? IN (first, second)", [name])

    def finish(self) -> None:
        with self._db as db:
            db.execute("UPDATE bots SET being_replaced = 0")

    def note_start(self, name: str, failure: str | None, output: str | None) -> None:
        with self._db as db:
            db.execute(
                "UPDATE bots SET start_failure = ?, start_output = ? WHERE name = ?",
                [failure, output, name],
            )

    def add(self, block: Block, forfeits: list[ForfeitRow], records: list[RecordRow]) -> None:
        with self._db as db:
            db.execute(_insert("blocks", len(fields(Block))), astuple(block))
            db.executemany(_insert("forfeits", len(fields(ForfeitRow))), map(astuple, forfeits))
            db.executemany(_insert("records", 5), records)

    def coverage(self) -> Iterator[tuple[str, str, int, int, int, int, int]]:
        """Each block's first, second, start, stop, wins, ties and losses."""
        return self._db.execute("SELECT first, second, start, stop, wins, ties, losses FROM blocks")

    def blocks(self, fixture: Pair, deals: range) -> Iterator[Block]:
        """Those that hold any of these deals."""
        rows = self._db.execute(
            "SELECT * FROM blocks WHERE first = ?1 AND second = ?2 AND start < ?4 AND stop > ?3 "
            "AND start >= (SELECT coalesce(max(start), 0) FROM blocks "
            "WHERE first = ?1 AND second = ?2 AND start <= ?3)",
            [*fixture, deals.start, deals.stop],
        )
        return (Block(*row) for row in rows)

    def forfeits(self) -> Iterator[ForfeitRow]:
        rows = self._db.execute("SELECT * FROM forfeits ORDER BY deal, first, second, game")
        return (ForfeitRow(*row) for row in rows)

    def records(self, fixture: Pair, deals: int) -> Iterator[str]:
        rows = self._db.execute(
            "SELECT record FROM records WHERE first = ? AND second = ? AND deal < ? "
            "ORDER BY deal, game",
            [*fixture, deals],
        )
        return (record for (record,) in rows)

    def has_recorded(self) -> bool:
        """Whether records were ever asked for. Those of deal 0 are always kept, for the report."""
        return bool(self._db.execute("SELECT 1 FROM records WHERE deal > 0").fetchone())

    def _check_format(self, create: bool) -> None:
        self._db.execute("PRAGMA trusted_schema = OFF")
        ((application,),) = self._db.execute("PRAGMA application_id")
        ((version,),) = self._db.execute("PRAGMA user_version")
        if create and not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            self._db.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise ScopaError(f"{self.path} does not hold a tournament's results")
        elif version > VERSION:
            raise ScopaError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{VERSION}: upgrade scopa-env"
            )

    def _explain(self, error: sqlite3.Error) -> ScopaError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return ScopaError(
                f"cannot write {self.path} ({error}): make room on the disk, "
                "and the same command will resume"
            )
        return ScopaError(f"cannot use {self.path}: {error}")


def _insert(table: str, columns: int) -> str:
    return f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})"
