"""The messages of docs/bot-protocol.md: writing a view, and reading a bot's answer."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

from scopa_agents.external.errors import BotError
from scopa_env import Move, Rules, ScopaError, View
from scopa_env.checks import show
from scopa_env.rules import protocol_fields

PROTOCOL_VERSION = 1


def view_as_json(view: View) -> dict[str, Any]:
    swept = {"opening_sweep": _names(view.opening_sweep)} if view.rules.opening_sweeps else {}
    return {
        "rules": rules_as_json(view.rules),
        "seat": view.seat,
        "side": view.side,
        "leader": view.leader,
        "hand": _names(view.hand),
        "table": _names(view.table),
        "unseen": _names(view.unseen),
        "piles": [_names(pile) for pile in view.piles],
        "scope": view.scope,
        "totals": view.totals,
        "hand_counts": view.hand_counts,
        "stock": view.stock,
        "last_capturer": view.last_capturer,
        "history": [(seat, _name(move)) for seat, move in view.history],
        "legal_moves": _names(view.legal_moves),
        **swept,
    }


rules_as_json = cache(protocol_fields)
_name = cache(str)


def _names(items: Iterable[object]) -> list[str]:
    return list(map(_name, items))


@cache
def rules_from_json(items: tuple[tuple[str, Any], ...]) -> Rules:
    return Rules(**dict(items))


def read_answer(line: bytes, key: str) -> Any:
    """The value under `key` in a bot's line."""
    text = line.decode(errors="replace").strip().removeprefix("\ufeff")
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        hint = "standard output is for answers; print anything else to standard error"
        raise BotError("answer", f"answered {show(text)}, which is not JSON ({hint})") from None
    if isinstance(answer, dict) and isinstance(answer.get("error"), str):
        kind = "answer" if answer.get("kind") == "answer" else "crash"
        raise BotError(kind, answer["error"], str(answer.get("detail", "")))
    if not isinstance(answer, dict) or key not in answer:
        raise BotError("answer", f'answered {show(text)}, not an object with the key "{key}"')
    return answer[key]


def read_move(written: object) -> Move:
    if not isinstance(written, str):
        raise BotError("answer", f'its move must be text such as "7dx3c+4s", not {show(written)}')
    try:
        return _parse_move(written) if len(written) < 100 else Move.parse(written)
    except ScopaError as error:
        raise BotError("answer", f"answered a move that cannot be read: {error}") from None


_parse_move = cache(Move.parse)
