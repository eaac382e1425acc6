"""Streaming records to and from files, a line at a time."""

import codecs
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Self

from scopa_env.checks import check_bool, check_list, check_path
from scopa_env.errors import ScopaError
from scopa_env.files import NOT_TEXT, UNDECODED, open_text
from scopa_env.records.lines import CutOffError, dumps, loads
from scopa_env.records.record import Record

MAX_LINE_BYTES = 1_000_000

FileName = str | os.PathLike[str]

_TOO_LONG = "the line is over 1 MB, too long to be a record"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BLANK = " \t\r\n\ufeff\xa0"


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
