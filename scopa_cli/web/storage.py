"""The folder of games. Each is a file with one record, which `scopa replay` reads as it is."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeAlias

import platformdirs

from scopa_agents.viewer.formatting import describe_rules
from scopa_agents.viewer.page import label_of
from scopa_env import ScopaError, records
from scopa_env.checks import check_int, check_list, check_path
from scopa_env.files import replacing
from scopa_env.records import Record

VERSION = 1
MOST_UNFINISHED = 20
MOST_WATCHED = 20

Stamp: TypeAlias = tuple[int, int]

_ID = re.compile(r"[0-9a-f]{16}")
_LISTED = 50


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
    def __init__(self, folder: Path | None) -> None:
        usual = platformdirs.user_data_path("scopa-env") / "games"
        self.folder = check_path("the folder of games", folder or usual).absolute()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.folder).close()
        except OSError as error:
            cause = f"cannot keep games in {self.folder}: {error.strerror}"
            raise ScopaError(f"{cause}; choose another folder with --games") from None

    def add(self, saved: SavedGame) -> str:
        """A person's own games are never removed to make room. Those only watched are."""
        games = self._games()[0]
        if saved.is_played:
            if (
                sum(each.is_played and not each.is_over for each in games.values())
                >= MOST_UNFINISHED
            ):
                raise TooManyGamesError(
                    f"you have {MOST_UNFINISHED} unfinished games: finish or delete one first"
                )
        else:
            watched = [game for game, each in games.items() if not each.is_played]
            for game in watched[MOST_WATCHED - 1 :]:
                self.remove(game)
        game = secrets.token_hex(8)
        self.write(game, saved)
        return game

    def write(self, game: str, saved: SavedGame) -> None:
        session = {"version": VERSION, "specs": saved.specs, "seed": saved.seed}
        line = records.dumps(with_metadata(saved.record, {"serve": session}))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(game), "utf-8") as file:
                file.write(f"{line}\n")
        except OSError as error:
            raise ScopaError(f"cannot save the game in {self.folder}: {error.strerror}") from None

    def read(self, game: str) -> SavedGame:
        stamp = self.stamp(game)
        if stamp is None:
            raise NoSuchGameError(f"this game is not in {self.folder}: it may have been deleted")
        return _read(self._path(game), stamp)

    def stamp(self, game: str) -> Stamp | None:
        """Changes whenever the game's file does. None if there is no file."""
        try:
            status = self._path(game).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def remove(self, game: str) -> None:
        try:
            self._path(game).unlink(missing_ok=True)
        except OSError as error:
            raise ScopaError(f"cannot delete {self._path(game)}: {error.strerror}") from None

    def listing(self) -> dict[str, Any]:
        """Games that wait for the person, then the latest others. No card and no seed is in it."""
        games, damaged = self._games()
        rows = [
            {
                "id": game,
                "label": label_of(saved.record),
                "rules": describe_rules(saved.record.rules),
                "time": (self.stamp(game) or (0,))[0] // 1_000_000,
                "isPlayed": saved.is_played,
                "isOver": saved.is_over,
            }
            for game, saved in sorted(
                games.items(), key=lambda each: each[1].is_over or not each[1].is_played
            )[:_LISTED]
        ]
        ended = sum(saved.is_played and saved.is_over for saved in games.values())
        return {"games": rows, "ended": ended, "damaged": damaged}

    def played_to_the_end(self) -> list[Record]:
        """The oldest first."""
        games = reversed(self._games()[0].values())
        return [saved.record for saved in games if saved.is_played and saved.is_over]

    def _games(self) -> tuple[dict[str, SavedGame], list[str]]:
        """The latest first, and what is wrong with each file that cannot be read."""
        names = [path.stem for path in self.folder.glob("*.jsonl") if _ID.fullmatch(path.stem)]
        games, damaged = {}, []
        for game in sorted(names, key=lambda game: self.stamp(game) or (0, 0), reverse=True):
            try:
                with suppress(NoSuchGameError):
                    games[game] = self.read(game)
            except ScopaError as error:
                damaged.append(str(error))
        return games, damaged

    def _path(self, game: str) -> Path:
        if not _ID.fullmatch(game):
            raise NoSuchGameError("there is no game at this address")
        return self.folder / f"{game}.jsonl"


def with_metadata(record: Record, metadata: dict[str, Any] | None) -> Record:
    whole = record.rules, record.decks, record.moves, record.players, record.seed, record.forfeit
    return Record(*whole, metadata)


@lru_cache(maxsize=4096)
def _read(path: Path, _stamp: Stamp) -> SavedGame:
    try:
        record = next(records.read(path))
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
    except (ScopaError, StopIteration, KeyError, TypeError):
        # The cause could name a hidden card.
        raise ScopaError(f"{path} is damaged, or was not written by scopa serve") from None
    raise ScopaError(f"{path} was written by a later scopa-env, in version {version}: upgrade it")
