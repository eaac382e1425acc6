"""Results in SQLite. It holds numbers and text only: reading it runs nothing."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import numpy as np

from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.plan import TRIAL_OPPONENT, Pair, Plan
from scopa_agents.arena.play import Outcomes
from scopa_agents.locking import DATABASE
from scopa_env import Rules, ScopaError
from scopa_env.engine.state import Array
from scopa_env.scoring import widest_margin

# `lead` is the margin times the number of other sides, and `result` is the first bot's.
GAME = np.dtype([("lead", "<i2"), ("result", "i1"), ("forfeited", "?")])

VERSION = 3
_APPLICATION_ID = int.from_bytes(b"SCPA")

# Each table's columns and key. Since version 2, which added `defeats`, a checksum comes last.
_GAME = "first TEXT, second TEXT, deal INTEGER, game INTEGER"
_TABLES = {
    "plan": ("json TEXT NOT NULL", "json"),
    "bots": (
        "name TEXT, spec TEXT NOT NULL, fingerprint TEXT NOT NULL, "
        "being_replaced INTEGER NOT NULL DEFAULT 0, start_failure TEXT, start_output TEXT",
        "name",
    ),
    "blocks": (
        "first TEXT, second TEXT, start INTEGER, stop INTEGER, "
        "wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT",
        "first, second, start",
    ),
    "forfeits": (
        f"{_GAME}, bot TEXT, seat INTEGER, kind TEXT, reason TEXT, output TEXT, record TEXT",
        "first, second, deal, game",
    ),
    "records": (f"{_GAME}, record TEXT", "first, second, deal, game"),
    "defeats": (f"{_GAME}, bot TEXT, lead INTEGER, record TEXT", "first, second, deal, game"),
}
_TABLES_OF_VERSION_1 = ("plan", "bots", "blocks", "forfeits", "records")
_NO_LOCKS = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_CHECKRESERVEDLOCK")


@dataclass(frozen=True)
class Block:
    """It is stored whole or not at all. A forfeited game is read as the worst loss."""

    first: str
    second: str
    start: int
    stop: int
    wins: int
    ties: int
    losses: int
    games: bytes  # zlib of GAME [D, G]
    sums: str  # JSON: points [G, S, C] over `scored` [G] games; seconds and plays by team

    @classmethod
    def pack(cls, fixture: Pair, outcomes: Outcomes) -> Self:
        games = np.zeros(outcomes.results.shape, GAME)
        games["lead"], games["result"] = outcomes.leads, outcomes.results
        points = outcomes.points.sum(axis=0)
        for fault in outcomes.faults:
            at = fault.deal - outcomes.deals.start, fault.game
            games["forfeited"][at] = True
            points[fault.game] -= outcomes.points[at]
        sums = {
            "points": points.tolist(),
            "scored": (~games["forfeited"]).sum(axis=0).tolist(),
            "seconds": outcomes.seconds,
            "plays": outcomes.plays,
        }
        if any(counts.moves for counts in outcomes.replies):
            sums["replies"] = outcomes.replies
        wins, ties, losses = _counts(games)
        packed = zlib.compress(games.tobytes(), level=1)
        start, stop = outcomes.deals.start, outcomes.deals.stop
        return cls(*fixture, start, stop, wins, ties, losses, packed, json.dumps(sums))

    def unpack(self, rules: Rules) -> Array:
        """GAME [D, G]."""
        shape = self.stop - self.start, rules.sides
        inflater = zlib.decompressobj()
        raw = inflater.decompress(self.games, shape[0] * shape[1] * GAME.itemsize + 1)
        games = np.frombuffer(bytearray(raw), GAME).reshape(shape)
        if not inflater.eof or _counts(games) != (self.wins, self.ties, self.losses):
            raise ValueError("a block's games are not those that it counts")
        forfeited = games["forfeited"]
        signs = np.where(games["result"][forfeited] == WIN, 1, -1)
        games["lead"][forfeited] = signs * widest_margin(rules) * (rules.sides - 1)
        return games

    def points(self, games: Array) -> tuple[Array, Array]:
        """The points [G, S, C], and how many games [G] they were scored in: all but forfeits."""
        sums = json.loads(self.sums)
        # Version 1 left out the other games of a deal with a forfeit too.
        scored = sums.get("scored", (~games["forfeited"].any(axis=1)).sum())
        return np.array(sums["points"], np.int64), np.broadcast_to(scored, games.shape[1:])


def _counts(games: Array) -> tuple[int, ...]:
    return tuple(int(np.count_nonzero(games["result"] == result)) for result in (WIN, TIE, LOSS))


@dataclass(frozen=True)
class _BotsGame:
    first: str
    second: str
    deal: int
    game: int
    bot: str

    @property
    def opponent(self) -> str:
        return self.second if self.bot == self.first else self.first


@dataclass(frozen=True)
class ForfeitRow(_BotsGame):
    seat: int
    kind: str
    reason: str
    output: str
    record: str


@dataclass(frozen=True)
class DefeatRow(_BotsGame):
    lead: int  # the loser's margin, times the number of other sides
    record: str


RecordRow = tuple[str, str, int, int, str]


class Rows(NamedTuple):
    """All that is kept of one job."""

    block: Block
    forfeits: list[ForfeitRow]
    records: list[RecordRow]
    defeats: list[DefeatRow]


class Store:
    """With no folder, the results stay in memory. A file is checked whole when it is opened."""

    def __init__(self, folder: Path | None, create: bool = True) -> None:
        self.path = None if folder is None else folder / DATABASE
        self._version = VERSION
        if self.path and not create and not self.path.is_file():
            raise ScopaError(f"there are no tournament results in {folder}")
        with self.explaining_errors():
            try:
                self._open(create)
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorname", "") not in _NO_LOCKS:
                    raise
                # The folder's own lock keeps other writers out, and a reader must then not write.
                self._open(create, "?nolock=1" if create else "?nolock=1&mode=ro")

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
            raise self._damaged(error) from error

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
            db.execute("BEGIN")
            if self._version < VERSION:
                self._upgrade()
            self._write_plan(plan)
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
                for table in ("blocks", "forfeits", "records", "defeats"):
                    db.execute(f"DELETE FROM {table} WHERE ? IN (first, second)", [name])
            self._update_checksums("bots")

    def finish(self) -> None:
        with self._db as db:
            db.execute("UPDATE bots SET being_replaced = 0")
            self._update_checksums("bots")

    def set_plan(self, plan: Plan) -> None:
        with self._db:
            self._write_plan(plan)

    def set_fingerprint(self, name: str, fingerprint: str) -> None:
        with self._db as db:
            db.execute("UPDATE bots SET fingerprint = ? WHERE name = ?", [fingerprint, name])
            self._update_checksums("bots")

    def note_start(
        self, name: str, failure: str | None, output: str | None, forfeits: Iterable[ForfeitRow]
    ) -> None:
        """`forfeits` are those of a trial that it failed."""
        with self._db as db:
            db.execute(
                "DELETE FROM forfeits WHERE first = ? AND second = ?", [name, TRIAL_OPPONENT]
            )
            self._insert("forfeits", map(astuple, forfeits))
            db.execute(
                "UPDATE bots SET start_failure = ?, start_output = ? WHERE name = ?",
                [failure, output, name],
            )
            self._update_checksums("bots")

    def add(self, rows: Rows, is_match: bool) -> None:
        """A match has a file for its records, so only those of its last block are needed."""
        with self._db:
            if is_match:
                self._db.execute("DELETE FROM records WHERE deal > 0")
            self._insert("blocks", [astuple(rows.block)])
            self._insert("forfeits", map(astuple, rows.forfeits))
            self._insert("records", rows.records)
            self._insert("defeats", map(astuple, rows.defeats))

    def last_deal(self) -> int:
        """One more than the number of the last deal that any fixture has played."""
        return int(self._db.execute("SELECT coalesce(max(stop), 0) FROM blocks").fetchone()[0])

    def coverage(self) -> Iterator[tuple[str, str, int, int, int, int, int]]:
        """Each block's first, second, start, stop, wins, ties and losses."""
        return self._db.execute("SELECT first, second, start, stop, wins, ties, losses FROM blocks")

    def blocks(self, fixture: Pair, deals: range) -> Iterator[Block]:
        """Those that hold any of these deals, in order."""
        rows = self._db.execute(
            "SELECT * FROM blocks WHERE first = ?1 AND second = ?2 AND start < ?4 AND stop > ?3 "
            "AND start >= (SELECT coalesce(max(start), 0) FROM blocks "
            "WHERE first = ?1 AND second = ?2 AND start <= ?3) ORDER BY start",
            [*fixture, deals.start, deals.stop],
        )
        return (Block(*row[:9]) for row in rows)

    def forfeits(self) -> Iterator[ForfeitRow]:
        rows = self._db.execute("SELECT * FROM forfeits ORDER BY deal, first, second, game")
        return (ForfeitRow(*row[:10]) for row in rows)

    def defeats(self, bot: str) -> Iterator[DefeatRow]:
        """The heaviest first."""
        if self._version == 1:
            return iter(())
        rows = self._db.execute(
            "SELECT * FROM defeats WHERE bot = ? ORDER BY lead, deal, game, first, second", [bot]
        )
        return (DefeatRow(*row[:7]) for row in rows)

    def records(self, fixture: Pair, deals: range) -> Iterator[str]:
        rows = self._db.execute(
            "SELECT record FROM records WHERE first = ? AND second = ? AND deal >= ? AND deal < ? "
            "ORDER BY deal, game",
            [*fixture, deals.start, deals.stop],
        )
        return (record for (record,) in rows)

    def has_recorded(self) -> bool:
        """For plans up to version 2, which do not say. The records of deal 0 are always kept."""
        return bool(self._db.execute("SELECT 1 FROM records WHERE deal > 0").fetchone())

    def _write_plan(self, plan: Plan) -> None:
        self._db.execute("DELETE FROM plan")
        self._insert("plan", [[json.dumps(plan.to_json())]])

    def _open(self, create: bool, options: str = "") -> None:
        address = uri_of(self.path.absolute()) + options if self.path else ":memory:"
        self._db = sqlite3.connect(address, timeout=60, uri=True)
        try:
            self._db.execute("PRAGMA trusted_schema = OFF")
            with self._db as db:
                db.execute("BEGIN")
                if create and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
                    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self._create_tables()
                else:
                    self._check_format()
                    self._check_contents()
        except BaseException:
            self._db.close()
            raise

    def _check_format(self) -> None:
        ((application,),) = self._db.execute("PRAGMA application_id")
        ((self._version,),) = self._db.execute("PRAGMA user_version")
        if application != _APPLICATION_ID:
            raise ScopaError(f"{self.path} does not hold a tournament's results")
        if self._version > VERSION:
            raise ScopaError(
                f"{self.path} has format version {self._version}, and this release reads up to "
                f"{VERSION}: upgrade scopa-env"
            )

    def _check_contents(self) -> None:
        ((finding,),) = self._db.execute("PRAGMA integrity_check(1)")
        if finding != "ok" or self._version < 1:
            raise self._damaged("its tables are not whole")
        if self._version > 1:
            for table in _TABLES:
                for *values, checksum in self._db.execute(f"SELECT * FROM {table}"):
                    if checksum != _checksum(values):
                        raise self._damaged(f"a row of {table} is not as it was written")
        elif plan := self.plan():  # zlib has a checksum of its own, and the counts must agree
            for row in self._db.execute("SELECT * FROM blocks"):
                Block(*row).unpack(plan.rules)

    def _create_tables(self) -> None:
        for table, (columns, key) in _TABLES.items():
            layout = f"{columns}, checksum INTEGER, PRIMARY KEY ({key})"
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({layout})")
        self._db.execute(f"PRAGMA user_version = {VERSION}")
        self._version = VERSION

    def _upgrade(self) -> None:
        """Version 3 has the tables of version 2, with more in the plan and the fingerprints."""
        for table in _TABLES_OF_VERSION_1 if self._version == 1 else ():
            self._db.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
            self._update_checksums(table)
        self._create_tables()

    def _insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            marks = "?, " * len(row)
            self._db.execute(f"REPLACE INTO {table} VALUES ({marks}?)", [*row, _checksum(row)])

    def _update_checksums(self, table: str) -> None:
        rows = self._db.execute(f"SELECT rowid, * FROM {table}")
        checksums = [(_checksum(values), rowid) for rowid, *values, _ in rows]
        self._db.executemany(f"UPDATE {table} SET checksum = ? WHERE rowid = ?", checksums)

    def _damaged(self, cause: object) -> ScopaError:
        return ScopaError(
            f"{self.path} is damaged ({cause}): restore it from a copy, or use another folder"
        )

    def _explain(self, error: sqlite3.Error) -> ScopaError:
        name = getattr(error, "sqlite_errorname", None)  # which text that is no UTF-8 lacks
        if name is None or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return self._damaged(str(error)[:200])
        if name in _NO_LOCKS:
            return ScopaError(f"cannot lock {self.path}: choose a folder on another file system")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return ScopaError(
                f"cannot write {self.path} ({error}): make room on the disk, "
                "and the same command will resume"
            )
        return ScopaError(f"cannot use {self.path}: {error}")


def uri_of(path: PurePath) -> str:
    """`as_uri` makes the server of a network path a host, which SQLite refuses."""
    text = path.as_posix()
    return f"file://{'/' * (not text.startswith('/'))}{quote(os.fsencode(text), safe='/:')}"


def _checksum(values: Sequence[object]) -> int:
    return zlib.crc32(json.dumps(values, default=zlib.crc32).encode())
