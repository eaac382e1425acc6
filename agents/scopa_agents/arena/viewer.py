"""A page that steps through games card by card. All play is worked out here, none in the page."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs

import scopa_env
from scopa_agents.arena.pages import render
from scopa_agents.arena.wording import describe_rules
from scopa_env import Game, ScopaError
from scopa_env.cards import CARDS
from scopa_env.checks import check_choice, check_list, check_path, wrong_type
from scopa_env.narration import DECKS, card_name, score_lines, tell_move
from scopa_env.records import Record

__all__ = ["render_viewer", "write_viewer"]

Notes: TypeAlias = Sequence[str | None]


def render_viewer(
    records: Iterable[Record],
    notes: Iterable[Notes | None] | None = None,
    title: str = "Scopa games",
    deck: str = "italian",
) -> str:
    """The page. `notes` has, for each record, None or a text (or None) for each of its moves."""
    return render("viewer.html", title=title, viewer=viewer_data(records, notes, deck))


def write_viewer(
    path: str | Path,
    records: Iterable[Record],
    notes: Iterable[Notes | None] | None = None,
    title: str = "Scopa games",
    deck: str = "italian",
) -> None:
    """Write the page of `render_viewer` to a file."""
    page = render_viewer(records, notes, title, deck)
    try:
        check_path("the file", path).write_text(page, encoding="utf-8", newline="")
    except OSError as error:
        raise ScopaError(f"cannot write {path}: {error.strerror}") from None


def viewer_data(
    records: Iterable[Record], notes: Iterable[Notes | None] | None = None, deck: str = "italian"
) -> dict[str, Any]:
    games = check_list("records", records)
    remarks = [None] * len(games) if notes is None else check_list("notes", notes)
    if len(remarks) != len(games):
        raise ScopaError(f"there are {len(games)} records, but notes for {len(remarks)}")
    check_choice("deck", deck, DECKS)
    return {
        "games": [_game(*both, deck) for both in zip(games, remarks, strict=True)],
        "names": [card_name(card, deck) for card in CARDS],
        "faces": _faces(deck),
    }


def _game(record: Record, notes: Notes | None, deck: str) -> dict[str, Any]:
    if not isinstance(record, Record):
        raise wrong_type("each of the records", "a Record", record)
    notes = [None] * len(record.moves) if notes is None else check_list("a game's notes", notes)
    if len(notes) != len(record.moves):
        raise ScopaError(f"a game has {len(record.moves)} moves, but {len(notes)} notes")
    count = record.rules.sides
    sides = [" & ".join(dict.fromkeys(record.players[side::count])) for side in range(count)]
    score = "\N{EN DASH}".join(map(str, record.totals))
    ending = "forfeit" if record.forfeit else score if record.finished else "unfinished"
    return {
        "label": f"{' v '.join(sides)} ({ending})",
        "rules": describe_rules(record.rules),
        "players": record.players,
        "sides": sides,
        "frames": list(_frames(record, sides, notes, deck)),
    }


def _frames(record: Record, sides: list[str], notes: Notes, deck: str) -> Iterator[dict[str, Any]]:
    """The position before each move, with the move marked, and the score after each round."""
    game = record.game(0)
    for move, note in zip(record.moves, notes, strict=True):
        frame, rounds, side = _position(game), len(game.rounds), game.view().side
        game.play(move)
        has_ended = len(game.rounds) > rounds
        scope = game.rounds[-1].score.scope if has_ended else game.view().scope
        told = tell_move(record.players[frame["seat"]], move, deck)
        yield frame | {
            "card": move.card,
            "taken": move.taken,
            "text": f"{told}. Scopa!" if scope[side] > frame["scope"][side] else f"{told}.",
            "note": str(note or ""),
        }
        if has_ended:
            yield _round_end(game, sides)
    if record.forfeit:
        reason = record.forfeit.reason
        text = f"{sides[record.forfeit.side]} forfeits{': ' if reason else '.'}{reason}"
        yield _position(game) | {"text": text}
    elif not game.over:
        yield _position(game) | {"text": "The record ends here."}


def _position(game: Game) -> dict[str, Any]:
    view = game.view()
    return {
        "round": len(game.rounds) + 1,
        "seat": game.seat,
        "hands": [game.view(seat).hand for seat in range(game.rules.players)],
        "table": view.table,
        "stock": view.stock,
        "piles": [len(pile) for pile in view.piles],
        "scope": view.scope,
        "totals": view.totals,
    }


def _round_end(game: Game, sides: list[str]) -> dict[str, Any]:
    score = game.rounds[-1].score
    rows = [
        [
            line.category,
            *(
                f"{points} ({amount})" if amount else str(points)
                for points, amount in zip(line.points, line.amounts, strict=True)
            ),
        ]
        for line in score_lines(score, game.rules)
    ]
    text = f"Round {len(game.rounds)} is over."
    if game.over:
        text = "The game is a tie." if game.winner is None else f"{sides[game.winner]} wins."
    return {
        "round": len(game.rounds),
        "hands": [[]] * game.rules.players,
        "table": [],
        "stock": 0,
        "piles": score.cards,
        "scope": score.scope,
        "totals": game.totals,
        "score": [["", *sides], *rows, ["Points", *map(str, score.points)]],
        "text": text,
    }


@cache
def _faces(deck: str) -> list[str]:
    """The cards as `data:` URIs. Drawing them outlasts a small tournament, so they are cached."""
    sources = sorted(Path(scopa_env.__file__).with_name("drawing").glob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    file = Path(platformdirs.user_cache_dir("scopa-env"), f"faces-{deck}-{digest}.json")
    with contextlib.suppress(OSError, ValueError):
        return list(json.loads(file.read_bytes()))
    from scopa_env.drawing import card_uri

    faces = [card_uri(card, deck, width=150) for card in CARDS]
    partial = file.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(faces))
        partial.replace(file)
    return faces
