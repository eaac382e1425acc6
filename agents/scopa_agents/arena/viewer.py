"""A page that stands alone, and steps through games card by card."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from scopa_agents.arena.decks import deck_data
from scopa_agents.arena.frames import Storyboard, distinct_sides
from scopa_agents.arena.pages import render
from scopa_agents.arena.wording import describe_rules
from scopa_env import ScopaError
from scopa_env.checks import check_list, check_path, wrong_type
from scopa_env.records import Record

__all__ = ["render_viewer", "write_viewer"]

Notes: TypeAlias = Sequence[str | None]

_CARD_PIXELS = 150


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
    return {
        "deck": deck_data(deck, _CARD_PIXELS),
        "games": [_game(*both) for both in zip(games, remarks, strict=True)],
    }


def label_of(record: Record) -> str:
    """Who played, and how it ended."""
    score = "\N{EN DASH}".join(map(str, record.totals))
    ending = "forfeit" if record.forfeit else score if record.finished else "unfinished"
    return f"{' v '.join(distinct_sides(record.players, record.rules))} ({ending})"


def _game(record: Record, notes: Notes | None) -> dict[str, Any]:
    if not isinstance(record, Record):
        raise wrong_type("each of the records", "a Record", record)
    notes = [None] * len(record.moves) if notes is None else check_list("a game's notes", notes)
    if len(notes) != len(record.moves):
        raise ScopaError(f"a game has {len(record.moves)} moves, but {len(notes)} notes")
    board = Storyboard(record.game(0), record.players)
    for move in record.moves:
        board.play(move)
    return {
        "label": label_of(record),
        "rules": describe_rules(record.rules),
        "seating": board.seating(),
        "frames": board.frames + ([] if record.finished else [board.ending(record.forfeit)]),
        "notes": [str(note or "") for note in notes],
    }
