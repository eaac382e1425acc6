"""A record as one line of JSON. Reading one builds data only: nothing named in it is loaded."""

import json
import re
from typing import Any

from scopa_env.cards import spell
from scopa_env.checks import check_int, show, unknown, wrong_type
from scopa_env.errors import ScopaError
from scopa_env.records.record import Forfeit, Record
from scopa_env.rules import Rules, changed_fields

VERSION = 1

_KEYS = ("version", "rules", "players", "seed", "decks", "moves", "result", "metadata")
_RESULT_KEYS = ("end", "totals", "winner", "side", "reason")
_ARRAY_OF_RECORDS = re.compile(r"\s*\[\s*(\{|$)")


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
