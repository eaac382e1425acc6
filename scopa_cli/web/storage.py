"""The folder of games. Each is a file with one record, which `scopa replay` reads as it is."""

import hashlib
import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Any, TypeAlias

import platformdirs
from filelock import FileLock

from scopa_agents.viewer.formatting import rules_title
from scopa_agents.viewer.page import label_of
from scopa_env import ScopaError, records
from scopa_env.checks import check_int, check_list, check_path
from scopa_env.files import open_text, replacing
from scopa_env.records import Record
from scopa_env.records.jsonl import MAX_LINE_BYTES

VERSION = 1
MOST_UNFINISHED = 20
MOST_WATCHED = 20

Stamp: TypeAlias = tuple[int, int, int]
Row: TypeAlias = dict[str, Any]

_ID = re.compile(r"[0-9a-f]{16}")
_TOKEN = re.compile(r"[0-9a-f]{48}")
_WAIT_FOR_THE_LOCK = 10


class RefusalError(ScopaError):
    status: int


class NoSuchGameError(RefusalError):
    status = 404


class NotNowError(RefusalError):
    """The game does not stand where the request takes it to."""

    status = 409


class TooManyGamesError(RefusalError):
    status = 429


@dataclass(frozen=True)
class SavedGame:
    """A game with its session's seed and specs. One that was opened from a file has no specs."""

    record: Record
    specs: tuple[str | None, ...] = ()
    seed: int = 0

    @property
    def is_played(self) -> bool:
        return None in self.specs

    @property
    def is_over(self) -> bool:
        return self.record.finished or self.record.forfeit is not None or not self.specs


class GameStore:
    """Several servers may share the folder: none writes over a change that it has not read."""

    def __init__(self, folder: Path | None) -> None:
        usual = platformdirs.user_data_path("scopa-env") / "games"
        self.folder = check_path("the folder of games", folder or usual).absolute()
        # By game, its row in the listing, or what is wrong with its file.
        self._rows: dict[str, tuple[Stamp, Row | str]] = {}
        try:
            with self._locked(f"keep games in {self.folder}"):
                TemporaryFile(dir=self.folder).close()
                self.token = _token_in(self.folder / ".token")
        except ScopaError as error:
            raise ScopaError(f"{error}; choose another folder with --games") from None

    def add(self, saved: SavedGame) -> str:
        """A person's own games are never removed to make room. Those only watched are."""
        game, rows = secrets.token_hex(8), self._scan()[0]
        if not saved.specs:  # the same record, opened again, is the same game
            game = hashlib.sha256(_line(saved).encode()).hexdigest()[:16]
        if not saved.is_played:
            watched = [row["id"] for row in rows if not row["isPlayed"] and row["id"] != game]
            for old in watched[MOST_WATCHED - 1 :]:
                self.remove(old)
        elif sum(map(_awaits_the_person, rows)) >= MOST_UNFINISHED:
            raise TooManyGamesError(
                f"you have {MOST_UNFINISHED} unfinished games: finish or delete one first"
            )
        self.write(game, saved, self.stamp(game))
        return game

    def write(self, game: str, saved: SavedGame, last_read: Stamp | None) -> Stamp | None:
        """Returns the new stamp."""
        with self._locked(f"save the game in {self.folder}"):
            if self.stamp(game) != last_read:
                raise NotNowError("the game has moved on, perhaps on another server")
            with replacing(self._path(game), "utf-8") as file:
                file.write(f"{_line(saved)}\n")
            return self.stamp(game)

    def read(self, game: str) -> SavedGame:
        path = self._path(game)
        with self._locked(f"read {path}"):  # on Windows, reading and replacing a file clash
            if self.stamp(game) is None:
                raise NoSuchGameError(
                    f"this game is not in {self.folder}: it may have been deleted"
                )
            with open_text(path) as file:
                line = file.readline(MAX_LINE_BYTES)
        return _parse(path, line)

    def stamp(self, game: str) -> Stamp | None:
        """Changes whenever the game's file does. None if there is no file."""
        try:
            status = self._path(game).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def remove(self, game: str) -> None:
        with self._locked(f"delete {self._path(game)}"):
            self._path(game).unlink(missing_ok=True)

    def listing(self, count: int) -> dict[str, Any]:
        """Games that wait for the person, then the latest others. No card and no seed is in it."""
        rows, damaged = self._scan()
        return {
            "games": sorted(rows, key=_awaits_the_person, reverse=True)[:count],
            "total": len(rows),
            "ended": sum(row["isPlayed"] and row["isOver"] for row in rows),
            "damaged": damaged,
        }

    def played_to_the_end(self) -> list[Record]:
        """The oldest first."""
        rows = reversed(self._scan()[0])
        return [self.read(row["id"]).record for row in rows if row["isPlayed"] and row["isOver"]]

    def _scan(self) -> tuple[list[Row], list[str]]:
        """The latest first, and what is wrong with the rest. Only sound rows are cached."""
        known, rows = self._rows, {}
        for game in (path.stem for path in self.folder.glob("*.jsonl")):
            if _ID.fullmatch(game) and (stamp := self.stamp(game)):
                known_stamp, row = known.get(game, (None, ""))
                is_known = known_stamp == stamp and not isinstance(row, str)
                rows[game] = known[game] if is_known else (stamp, self._row(game, stamp))
        self._rows = rows
        latest = [row for _, row in sorted(rows.values(), key=lambda each: each[0], reverse=True)]
        damaged = [row for row in latest if isinstance(row, str)]
        return [row for row in latest if not isinstance(row, str)], damaged

    def _row(self, game: str, stamp: Stamp) -> Row | str:
        try:
            saved = self.read(game)
        except ScopaError as error:
            return str(error)
        return {
            "id": game,
            "label": label_of(saved.record),
            "rules": rules_title(saved.record.rules),
            "time": stamp[0] // 1_000_000,
            "isPlayed": saved.is_played,
            "isOver": saved.is_over,
        }

    @contextmanager
    def _locked(self, action: str) -> Iterator[None]:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock", _WAIT_FOR_THE_LOCK):
                yield
        except OSError as error:
            raise ScopaError(f"cannot {action}: {error.strerror or error}") from None

    def _path(self, game: str) -> Path:
        if not _ID.fullmatch(game):
            raise NoSuchGameError("there is no game at this address")
        return self.folder / f"{game}.jsonl"


def _awaits_the_person(row: Row) -> bool:
    return bool(row["isPlayed"] and not row["isOver"])


def _token_in(path: Path) -> str:
    """It lasts, so that an open page outlives a restart, unless another user could know it."""
    with suppress(FileNotFoundError, PermissionError):
        status, token = path.stat(), path.read_text("ascii", "replace").strip()
        if _TOKEN.fullmatch(token) and _is_private(status):
            return token
    token = secrets.token_hex(24)
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # for its owner alone
        file.write(token)
    Path(file.name).replace(path)
    return token


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # a file takes its folder's access list, and the mode says nothing
        return True
    return status.st_uid == os.getuid() and not status.st_mode & 0o77


def _line(saved: SavedGame) -> str:
    session = {"version": VERSION, "specs": saved.specs, "seed": saved.seed}
    return records.dumps(with_metadata(saved.record, {"serve": session}))


def with_metadata(record: Record, metadata: dict[str, Any] | None) -> Record:
    whole = record.rules, record.decks, record.moves, record.players, record.seed, record.forfeit
    return Record(*whole, metadata)


def _parse(path: Path, line: str) -> SavedGame:
    try:
        record = records.loads(line)
        session = record.metadata["serve"]
        version = check_int("version", session["version"], 1)
        if version <= VERSION:
            specs = check_list("specs", session["specs"])
            if len(specs) not in (0, record.rules.players):
                raise ScopaError("it does not name an agent for each seat")
            texts = tuple(spec if spec is None else str(spec) for spec in specs)
            return SavedGame(
                with_metadata(record, None), texts, check_int("seed", session["seed"], 0)
            )
    except (ScopaError, KeyError, TypeError):
        # The cause could name a hidden card.
        raise ScopaError(f"{path} is damaged, or was not written by scopa serve") from None
    raise ScopaError(f"{path} was written by a later scopa-env, in version {version}: upgrade it")
