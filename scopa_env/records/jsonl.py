"""Records as lines of JSON, streamed to and from files. Reading one loads nothing that it names."""

import codecs
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

from scopa_env.cards import spell
from scopa_env.checks import (
    check_bool,
    check_int,
    check_list,
    check_path,
    show,
    unknown,
    wrong_type,
)
from scopa_env.errors import ScopaError
from scopa_env.files import NOT_TEXT, UNDECODED, open_text
from scopa_env.game_record import Forfeit, Record
from scopa_env.rules import Rules, changed_fields

VERSION = 1

_KEYS = ("version", "rules", "players", "seed", "decks", "moves", "result", "metadata")
_RESULT_KEYS = ("end", "totals", "winner", "side", "reason")
_ARRAY_OF_RECORDS = re.compile(r"\s*\[\s*(\{|$)")

MAX_LINE_BYTES = 1_000_000

FileName = str | os.PathLike[str]

_TOO_LONG = "the line is over 1 MB, too long to be a record"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BLANK = " \t\r\n\ufeff\xa0"


class CutOffError(ScopaError):
    """The line begins as a record does, and stops short."""


def dumps(record: Record) -> str:
    """The record's line, in ASCII and without a line break."""
    if not isinstance(record, Record):
        raise wrong_type("a record", "a Record, such as Record.from_game(game)", record)
    values = {
        "version": VERSION,
        "rules": changed_fields(record.rules),
        "players": record.players,
        "seed": record.seed,
        "decks": [spell(deck) for deck in record.decks],
        "moves": [str(move) for move in record.moves],
        "result": _result_of(record),
        "metadata": record.metadata,
    }
    return json.dumps(values, separators=(",", ":"))


def loads(line: str) -> Record:
    """Read one line, replay its moves, and check the result that it claims."""
    if not isinstance(line, str):
        raise wrong_type("a record's line", "text", line)
    if _ARRAY_OF_RECORDS.match(line):
        raise ScopaError(
            "this is a JSON array, but records are JSON Lines: "
            "write each record on a line of its own, with no brackets or commas around it"
        )
    values = _check_object("a record", _decode(line.strip()))
    _check_version(values)
    _check_keys(values, "key", _KEYS, required=("rules", "moves"))
    claimed = _check_object("result", values.get("result", {}))
    _check_keys(claimed, "key of result", _RESULT_KEYS)
    is_forfeit = claimed.get("end") == "forfeit"
    record = Record(
        _rules_in(values["rules"]),
        _check_array("decks", values.get("decks", [])),
        _check_array("moves", values["moves"]),
        _check_array("players", values["players"]) if "players" in values else None,
        values.get("seed"),
        Forfeit(claimed.get("side", "missing"), claimed.get("reason", "")) if is_forfeit else None,
        values.get("metadata"),
    )
    actual = _result_of(record)
    for key, value in claimed.items():
        if value != actual.get(key):
            given, found = show(value), show(actual.get(key))
            raise ScopaError(f"the result has {key} {given}, but the moves give {found}")
    return record


def _result_of(record: Record) -> dict[str, Any]:
    end = "finished" if record.finished else "unfinished"
    result = {"end": end, "totals": list(record.totals), "winner": record.winner}
    if record.forfeit is not None:
        result |= {"end": "forfeit", "side": record.forfeit.side, "reason": record.forfeit.reason}
    return result


def _decode(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        stops_short = error.pos >= len(text) or error.msg.startswith("Unterminated string")
        if text.startswith("{") and error.msg != "Extra data" and (stops_short or text[-1] != "}"):
            raise CutOffError("the record is cut off (each must be whole on one line)") from None
        raise ScopaError(f"not JSON at column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise ScopaError("the JSON is nested too deeply") from None
    except ScopaError:
        raise
    except ValueError:
        raise ScopaError("a number has too many digits") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ScopaError(f"the key {show(key)} is given twice")
        values[key] = value
    return values


def _check_object(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise wrong_type(name, "a JSON object", value)
    return value


def _check_array(name: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise wrong_type(name, "a JSON array", value)
    return value


def _check_version(values: dict[str, Any]) -> None:
    if "version" not in values:
        raise ScopaError("not a game record: it has no 'version'")
    version = check_int("version", values["version"], 1)
    if version > VERSION:
        raise ScopaError(
            f"this record has format version {version}, and this release reads up to {VERSION}: "
            "upgrade scopa-env"
        )


def _check_keys(
    values: dict[str, Any], kind: str, known: tuple[str, ...], required: tuple[str, ...] = ()
) -> None:
    for key in values:
        if key not in known:
            raise ScopaError(unknown(kind, key, known))
    for key in required:
        if key not in values:
            raise ScopaError(f"the key {key!r} is missing")


def _rules_in(value: object) -> Rules:
    if isinstance(value, str):
        return Rules.preset(value)
    fields = _check_object("rules", value)
    _check_keys(fields, "rule", tuple(Rules.__dataclass_fields__))
    return Rules(**fields)


class RecordError(ScopaError):
    """A line of a file that is not a legal game. It has the `path`, the `line` and the `cause`."""

    def __init__(self, path: FileName, line: int, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = Path(path), line, cause

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.cause}"


class RecordWarning(UserWarning):
    """A line of a file was left out, and the others can be used."""


def read(path: FileName, skip_damaged: bool = False) -> Iterator[Record]:
    """The records of a file. Each is replayed as it is reached, so it is a legal game.

    A bad line raises `RecordError`, or with `skip_damaged` gives a `RecordWarning`. A last line
    that was cut off only warns, and a line of over 1 MB always raises. A byte-order mark, UTF-16,
    CRLF and blank lines make no difference. Nothing that the file names is loaded or run.
    """
    return _read(check_path("the file", path), check_bool("skip_damaged", skip_damaged))


def _read(path: Path, skip_damaged: bool) -> Iterator[Record]:
    for number, line in _lines(path):
        if not line.strip(_BLANK):
            continue
        try:
            record = _parse(line)
        except ScopaError as error:
            failure = RecordError(path, number, str(error))
            if not skip_damaged and not (isinstance(error, CutOffError) and line[-1] != "\n"):
                raise failure from None
            warnings.warn(f"{failure}; it is left out", RecordWarning, stacklevel=2)
        else:
            yield record


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with open_text(path) as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
                if len(line.removesuffix("\n").encode(errors="replace")) > MAX_LINE_BYTES:
                    raise RecordError(path, number, _TOO_LONG)
                yield number, line
    except OSError as error:
        raise ScopaError(f"cannot read {path}: {error.strerror}") from None


def _parse(line: str) -> Record:
    is_utf8 = UNDECODED not in line
    try:
        record = loads(line.strip(_BLANK))  # joining files leaves byte-order marks between lines
    except ScopaError as error:
        if is_utf8 or isinstance(error, CutOffError):
            raise
    if not is_utf8:
        raise ScopaError(NOT_TEXT)
    return record


class Writer:
    """Adds records to the end of a file, or with `overwrite` starts the file afresh.

    It refuses to add to a file that does not begin with a record. Each record is flushed as it is
    written, so a killed process leaves at most one cut-off line, which the next writer removes with
    a warning. Give each process a file of its own, and join the files afterwards.
    """

    def __init__(self, path: FileName, overwrite: bool = False) -> None:
        self.path = check_path("the file", path)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not check_bool("overwrite", overwrite) and self.path.is_file():
                with self.path.open("r+b") as file:
                    _prepare_to_append(self.path, file)
            self._file = self.path.open("wb" if overwrite else "ab")
        except OSError as error:
            raise ScopaError(f"cannot write {self.path}: {error.strerror}") from None

    def write(self, record: Record) -> None:
        line = dumps(record)
        if len(line) > MAX_LINE_BYTES:
            raise ScopaError(
                "the record is over 1 MB and could not be read back: trim its metadata"
            )
        if self._file.closed:
            raise ScopaError(f"the writer of {self.path} is closed")
        self._file.write(line.encode() + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()


def write(path: FileName, records: Record | Iterable[Record], overwrite: bool = False) -> None:
    """Add a record, or many, to a file."""
    if not isinstance(records, Iterator):
        records = [records] if isinstance(records, Record) else check_list("records", records)
    with Writer(path, overwrite) as writer:
        for record in records:
            writer.write(record)


def _prepare_to_append(path: Path, file: BinaryIO) -> None:
    """See that the file holds records, and that it ends where a line does."""
    head = file.read(MAX_LINE_BYTES)
    if head.startswith(_UTF16_MARKS):
        raise ScopaError(f"cannot add to {path}, which is UTF-16: save it as UTF-8")
    first = head.decode(errors="replace").lstrip(_BLANK).splitlines()[:1]
    if first and not _is_record(first[0]) and not _is_cut_off(first[0]):
        raise ScopaError(f"cannot add to {path}: it does not begin with a game record")
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - MAX_LINE_BYTES))
    unended = file.read().replace(b"\r", b"\n").rpartition(b"\n")[2]
    if _is_cut_off(unended.decode(errors="replace")):
        file.truncate(size - len(unended))
        warnings.warn(f"{path} ended in a cut-off record, now removed", RecordWarning, stacklevel=3)
    elif unended:
        file.write(b"\n")


def _is_record(line: str) -> bool:
    try:
        loads(line)
    except ScopaError:
        return False
    return True


def _is_cut_off(line: str) -> bool:
    """Whether this is the start of a line of ours, and so nobody's own text."""
    opening = '{"version":1,"rules":'
    if len(line) < 2 or not opening.startswith(line[: len(opening)]):
        return False
    try:
        loads(line)
    except ScopaError as error:
        return isinstance(error, CutOffError)
    return False
