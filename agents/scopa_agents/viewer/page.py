"""Self-contained HTML pages that step through games. Every value in them is escaped."""

import base64
import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import jinja2
import platformdirs

import scopa_env
from scopa_agents.locking import check_not_results
from scopa_agents.viewer import formatting
from scopa_agents.viewer.formatting import describe_rules
from scopa_agents.viewer.frames import FrameBuilder
from scopa_env import ScopaError
from scopa_env.cards import CARDS, SUIT_NAMES, Card
from scopa_env.checks import check_choice, check_list, check_path, wrong_type
from scopa_env.files import check_replaceable
from scopa_env.records import Record
from scopa_env.text import DECKS, rank_name, side_names

_SUITS = {"italian": SUIT_NAMES, "french": ("diamonds", "hearts", "spades", "clubs")}
_FIGURES = {
    "italian": {1: "ace", 8: "knave", 9: "knight", 10: "king"},
    "french": {1: "ace", 8: "jack", 9: "queen", 10: "king"},
}

TEMPLATES = Path(__file__).with_name("templates")

__all__ = ["render_viewer", "write_viewer"]

Notes: TypeAlias = Sequence[str | None]

_CARD_PIXELS = 150


def deck_data(deck: str, width: int) -> dict[str, Any]:
    """By card: `faces` of this width, the `ranks` written on them, and `names` to be read out."""
    check_choice("deck", deck, DECKS)
    return _pictures(deck, width) | {
        "ranks": [rank_name(card, deck) for card in CARDS],
        "suits": _SUITS[deck],
        "names": [_spoken_name(card, deck) for card in CARDS],
    }


def _spoken_name(card: Card, deck: str) -> str:
    name = f"{_FIGURES[deck].get(card.rank, card.rank)} of {_SUITS[deck][card.suit]}"
    return f"{name} ({card.rank})" if card.rank >= 8 else name


@cache
def _pictures(deck: str, width: int) -> dict[str, Any]:
    """As `data:` URIs. Drawing them outlasts a small tournament, so they are cached."""
    sources = [Path(__file__), *sorted(Path(scopa_env.__file__).with_name("drawing").glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    file = Path(platformdirs.user_cache_dir("scopa-env"), f"faces-{deck}-{width}-{digest}.json")
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    from scopa_env.drawing.faces import card_uri, sign_uri

    pictures = {
        "faces": [card_uri(card, deck, width) for card in CARDS],
        "back": card_uri(None, deck, width),
        "signs": [sign_uri(suit, deck) for suit in range(len(SUIT_NAMES))],
    }
    partial = file.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(pictures))
        partial.replace(file)
    return pictures


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": formatting.figure,
        "span": formatting.span,
        "without_folders": formatting.without_folders,
        "duration": formatting.duration,
    }
    script = "".join((TEMPLATES / name).read_text("utf-8") for name in ("table.js", "viewer.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(values, script=script, script_hash=digest)
    return page.encode(errors="replace").decode()


def render_viewer(
    records: Iterable[Record],
    notes: Iterable[Notes | None] | None = None,
    title: str = "Scopa games",
    deck: str = "italian",
    numbers: Iterable[int] = (),
) -> str:
    """The page. `notes` has, for each record, None or a text (or None) for each of its moves.

    `numbers` are those of the records in their file, if they are not its first.
    """
    viewer = viewer_data(records, notes, deck)
    for game, number in zip(viewer["games"], list(numbers) or itertools.count(1), strict=False):
        game |= {"number": number, "address": f"game-{number}"}
    return render("viewer.html", title=title, viewer=viewer)


def write_viewer(
    path: str | Path,
    records: Iterable[Record],
    notes: Iterable[Notes | None] | None = None,
    title: str = "Scopa games",
    deck: str = "italian",
    numbers: Iterable[int] = (),
) -> None:
    """Write the page of `render_viewer` to a file, which may replace only a page."""
    path = check_path("the file", path)
    check_not_results(path)
    check_replaceable(path, "page")
    page = render_viewer(records, notes, title, deck, numbers)
    try:
        path.write_text(page, encoding="utf-8", newline="")
    except OSError as error:
        raise ScopaError(f"cannot write {path}: {error.strerror}") from None


def viewer_data(
    records: Iterable[Record], notes: Iterable[Notes | None] | None = None, deck: str = "italian"
) -> dict[str, Any]:
    games = check_list("records", records)
    remarks = [None] * len(games) if notes is None else check_list("notes", notes)
    if len(remarks) != len(games):
        raise ScopaError(f"there are {len(games)} records, but notes for {len(remarks)}")
    return {
        "deck": deck_data(deck, _CARD_PIXELS),
        "games": [_game(*both) for both in zip(games, remarks, strict=True)],
    }


def label_of(record: Record) -> str:
    """Who played, and how it ended."""
    score = "\N{EN DASH}".join(map(str, record.totals))
    ending = "forfeit" if record.forfeit else score if record.finished else "unfinished"
    return f"{' v '.join(side_names(record.players, record.rules))} ({ending})"


def _game(record: Record, notes: Notes | None) -> dict[str, Any]:
    if not isinstance(record, Record):
        raise wrong_type("each of the records", "a Record", record)
    notes = [None] * len(record.moves) if notes is None else check_list("a game's notes", notes)
    if len(notes) != len(record.moves):
        raise ScopaError(f"a game has {len(record.moves)} moves, but {len(notes)} notes")
    board = FrameBuilder(record.game(0), record.players, record.moves)
    return {
        "label": label_of(record),
        "rules": describe_rules(record.rules),
        "seating": board.seating(),
        "frames": board.frames + ([] if record.finished else [board.ending(record.forfeit)]),
        "notes": [str(note or "") for note in notes],
    }
