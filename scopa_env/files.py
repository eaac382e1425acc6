"""Reading text as people save it, and replacing a file so that it is always whole."""

import codecs
import io
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, TextIO

from scopa_env.errors import ScopaError

NOT_TEXT = "not UTF-8 text; save the file as UTF-8"
# Stands for bytes that are no text. No valid file can hold it, unlike the usual U+FFFD.
UNDECODED = "\udcff"

_SIGNATURES = {"page": b"<!doctype html", "GIF": b"gif8"}
_MARK_UNDECODED = "scopa-env.mark"
# Windows cannot replace a file while a reader or a virus scanner has it open.
_WAITS_FOR_READERS = (0.01, 0.03, 0.1, 0.3, 1.0)

codecs.register_error(_MARK_UNDECODED, lambda error: (UNDECODED, error.end))


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """UTF-8, or whatever a byte-order mark says, with any line ends. Look for `UNDECODED` in it."""
    with path.open("rb") as file:
        yield io.TextIOWrapper(file, json.detect_encoding(file.peek(3)[:3]), _MARK_UNDECODED)


def check_replaceable(path: Path, kind: Literal["page", "GIF"]) -> None:
    """Output may take the place of its own kind of file, but a mistyped name must cost nothing."""
    with suppress(OSError):  # writing will say what is wrong
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if file.read(len(_SIGNATURES[kind])).lower() != _SIGNATURES[kind]:
                    raise ScopaError(f"{path} exists and is not a {kind}: choose another name")


@contextmanager
def replacing(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """A file to write, binary without an `encoding`, that takes the place of `path` once whole."""
    partial = path.with_name(f"{path.name}.partial")
    mode, newline = ("w", "") if encoding else ("wb", None)
    try:
        with partial.open(mode, encoding=encoding, newline=newline) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        for seconds in _WAITS_FOR_READERS:
            try:
                partial.replace(path)
                return
            except PermissionError:
                time.sleep(seconds)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
