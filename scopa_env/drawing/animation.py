"""A record as pictures, move by move."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from PIL import Image

from scopa_env.cards import CARDS
from scopa_env.checks import check_path, wrong_type
from scopa_env.drawing.faces import sprite
from scopa_env.drawing.table import draw_table
from scopa_env.errors import ScopaError
from scopa_env.files import check_replaceable
from scopa_env.game import Game
from scopa_env.game_record import Record
from scopa_env.text import final_view, side_names
from scopa_env.view import View

_MOVE_MS, _NOTE_MS, _SCORE_MS = 1400, 3500, 4000


def save_gif(
    record: Record,
    path: str | Path,
    seat: int | None = None,
    deck: str = "italian",
    notes: Mapping[int, str] | None = None,
) -> None:
    """Write a game as a looping GIF, as `seat` saw it or with all cards open.

    `notes` gives a caption to some moves, by their index in `record.moves`. The file may replace
    only a GIF.
    """
    if not isinstance(record, Record):
        raise wrong_type("record", "a Record", record)
    path = check_path("the file", path)
    check_replaceable(path, "GIF")
    frames, durations = [], []
    palette = None
    for picture, milliseconds in _frames(record, seat, deck, notes or {}):
        palette = palette or _palette(picture, deck)
        frames.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
        durations.append(milliseconds)
    data = io.BytesIO()
    frames[0].save(data, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    try:
        path.write_bytes(data.getvalue())
    except OSError as error:
        raise ScopaError(f"cannot write {path}: {error.strerror}") from None


def _frames(
    record: Record, seat: int | None, deck: str, notes: Mapping[int, str]
) -> Iterator[tuple[Image.Image, int]]:
    game, names, rules = record.game(0), record.players, record.rules

    def shown() -> Game | View:
        return game if seat is None else game.view(seat)

    for index, move in enumerate(record.moves):
        picture = draw_table(shown(), deck, names, move, notes.get(index))
        yield picture, _NOTE_MS if index in notes else _MOVE_MS
        game.play(move)
        if (index + 1) % rules.plays_per_round == 0:
            yield draw_table(final_view(game.rounds[-1], seat or 0), deck, names), _SCORE_MS
    if not record.finished:
        caption = "The game was left unfinished"
        if record.forfeit is not None:
            caption = f"Forfeited by {side_names(names, rules)[record.forfeit.side]}"
        yield draw_table(shown(), deck, names, caption=caption), _SCORE_MS


def _palette(first: Image.Image, deck: str) -> Image.Image:
    """One palette for all frames, so that nothing flickers and each holds only what changed."""
    sample = Image.new("RGB", (first.width, first.height * 2), "#0a3324")
    sample.paste(first)
    for card in CARDS:
        face = sprite(card, deck, 84)
        sample.paste(face, (96 * (card % 10), first.height + 150 * card.suit), face)
    return sample.quantize(255, Image.Quantize.MEDIANCUT)
