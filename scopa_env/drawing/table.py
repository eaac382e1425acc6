"""A picture of the whole table. Places are in pixels, and name centres."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from scopa_env.cards import Card, Move
from scopa_env.checks import check_choice, check_list, wrong_type
from scopa_env.drawing.faces import HEIGHT_PER_WIDTH, sprite
from scopa_env.drawing.shapes import FONTS, GOLD, SERIF, Shape, paint, rounded_box
from scopa_env.errors import ScopaError
from scopa_env.game import Game, Round
from scopa_env.scoring import score_of, side_ahead
from scopa_env.text import (
    DECKS,
    as_text,
    counted,
    final_view,
    score_lines,
    side_names,
    tell_move,
    tell_opening,
)
from scopa_env.view import View, state_of

# Multiples of 16, which video encoders want.
WIDTH, HEIGHT = 960, 640

CREAM, FADED = "#f8f1dc", "#b5cfb9"

_MARGIN = 12  # around a card, for its shadow or its glow

_MIDDLE = WIDTH / 2


class Canvas:
    def __init__(self, deck: str) -> None:
        self.deck = deck
        self.image = _cloth().copy()
        self._pen = ImageDraw.Draw(self.image)

    def card(
        self, card: Card | None, x: float, y: float, width: int, glows: bool = False, lean: int = 0
    ) -> None:
        """None lies face down. `lean` is in degrees, clockwise."""
        self._paste(_lying(card, self.deck, width, glows, lean), x, y)

    def plate(self, x: float, y: float, width: int, height: int, lit: bool = False) -> None:
        self._paste(_plate(width, height, lit), x, y)

    def text(
        self,
        text: str,
        x: float,
        y: float,
        size: int = 14,
        colour: str = CREAM,
        bold: bool = False,
        widest: float = WIDTH - 80,
        anchor: str = "mm",
    ) -> None:
        """On one line, and cut short to fit."""
        font = _font(size, bold)
        text = "".join(each if each.isprintable() else " " for each in text[:200])
        while font.getlength(text) > widest and len(text) > 1:
            text = text[:-2] + "…"
        self._pen.text((round(x), round(y)), text, colour, font, anchor)

    def _paste(self, picture: Image.Image, x: float, y: float) -> None:
        corner = round(x - picture.width / 2), round(y - picture.height / 2)
        self.image.paste(picture, corner, picture)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(SERIF if bold else FONTS / "DejaVuSans.ttf", size)


@cache
def _cloth() -> Image.Image:
    down, across = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    gloom = ((across**2 + down**2) / 2)[..., None]
    felt = (1 - gloom) * (38, 118, 78) + gloom * (12, 58, 40)
    cloth = Image.fromarray(felt.astype(np.uint8))
    rim = [
        Shape(rounded_box(WIDTH / 2 + 10, HEIGHT / 2 + 10, 48), None, "#4a2c18", 40),
        Shape(rounded_box(WIDTH / 2 - 6, HEIGHT / 2 - 6, 32), None, "#74482a", 5),
        Shape(rounded_box(WIDTH / 2 - 10, HEIGHT / 2 - 10, 28), None, "#c99a45", 1.4),
    ]
    edge = paint(rim, (WIDTH + 80, HEIGHT + 80), 1)  # whole, since clipping bends curves
    cloth.paste(edge, (-40, -40), edge)
    return cloth


@lru_cache(maxsize=64)
def _plate(width: int, height: int, lit: bool) -> Image.Image:
    box = Shape(rounded_box(width / 2, height / 2, 12), "#06261bc0", GOLD if lit else None, 1.6)
    return paint([box], (width + 4, height + 4), 1)


@lru_cache(maxsize=512)
def _lying(card: Card | None, deck: str, width: int, glows: bool, lean: int) -> Image.Image:
    if lean:  # turned at twice the size, to stay sharp
        face = sprite(card, deck, 2 * width).rotate(-lean, Image.Resampling.BICUBIC, True).reduce(2)
    else:
        face = sprite(card, deck, width)
    size = face.width + 2 * _MARGIN, face.height + 2 * _MARGIN
    outline = Image.new("L", size)
    outline.paste(face.getchannel("A"), (_MARGIN, _MARGIN + (0 if glows else 2)))
    blurred = outline.filter(ImageFilter.GaussianBlur(3.5 if glows else 2.5))
    picture = Image.new("RGBA", size, "#ffd84d" if glows else "black")
    picture.putalpha(blurred.point(lambda level: min(255, level * (5 if glows else 0.55))))
    picture.alpha_composite(face, (_MARGIN, _MARGIN))
    return picture


class _Place(NamedTuple):
    """Where a seat has its things."""

    hand: tuple[float, float]
    hand_span: int
    card_width: int
    plate: tuple[float, float]
    pile: tuple[float, float]


_BOTTOM = _Place((_MIDDLE, 516), 540, 84, (_MIDDLE, 606), (850, 532))
_RIGHT = _Place((856, 312), 164, 60, (856, 432), (850, 80))
_TOP = _Place((_MIDDLE, 110), 500, 60, (_MIDDLE, 36), (110, 80))
_LEFT = _Place((104, 312), 164, 60, (104, 432), (110, 532))
# From the nearest seat. In Italy the play goes anticlockwise.
_PLACES = {2: (_BOTTOM, _TOP), 3: (_BOTTOM, _RIGHT, _LEFT), 4: (_BOTTOM, _RIGHT, _TOP, _LEFT)}


@dataclass(frozen=True)
class _Scene:
    view: View  # of the nearest seat
    hands: Sequence[Sequence[Card | None]]  # by seat; None lies face down
    names: Sequence[str]
    lit: frozenset[Card]

    def place(self, seat: int) -> _Place:
        players = self.view.rules.players
        return _PLACES[players][(seat - self.view.seat) % players]


def draw_table(
    source: Game | View | Round,
    deck: str = "italian",
    names: Iterable[str] | None = None,
    move: Move | None = None,
    caption: str | None = None,
) -> Image.Image:
    """An RGB picture of 960 by 640: a view as its seat sees it, or a game with all cards open.

    A finished round shows its score. `move` lights up its cards, and `caption` replaces the words
    about the last move.
    """
    scene = _scene_of(source, names, move)
    view, canvas = scene.view, Canvas(check_choice("deck", deck, DECKS))
    if not isinstance(caption, str | None):
        raise wrong_type("caption", "text", caption)
    for seat in range(view.rules.players):
        _draw_hand(canvas, scene, seat)
        _draw_plate(canvas, scene, seat)
    for turn in range(view.rules.sides):
        _draw_pile(canvas, scene, (view.seat + turn) % view.rules.players)
    if any(view.hand_counts):
        _draw_stock(canvas, view)
        _draw_centre(canvas, scene)
        canvas.text(
            _last_move(scene, deck) if caption is None else caption, _MIDDLE, 424, 15, widest=560
        )
    else:
        _draw_score(canvas, scene, caption)
    return canvas.image


def _scene_of(source: object, names: Iterable[str] | None, move: object) -> _Scene:
    if isinstance(source, Round):
        source = final_view(source)
    hands: list[Sequence[Card | None]]
    if isinstance(source, Game):
        view = source.view(0)
        hands = [source.view(seat).hand for seat in range(view.rules.players)]
    elif isinstance(source, View):
        view = source
        hands = [[None] * count for count in view.hand_counts]
        hands[view.seat] = view.hand
    else:
        raise wrong_type("what is drawn", "a Game, a View or a Round", source)
    if not isinstance(move, Move | None):
        raise wrong_type("move", "a Move", move)
    seats = [f"Seat {seat}" for seat in range(len(hands))]
    labels = seats if names is None else [str(name) for name in check_list("names", names)]
    if len(labels) != len(hands):
        raise ScopaError(f"names must name each of the {len(hands)} seats, not {len(labels)}")
    return _Scene(view, hands, labels, frozenset([move.card, *move.taken] if move else []))


def _draw_hand(canvas: Canvas, scene: _Scene, seat: int) -> None:
    place, hand = scene.place(seat), scene.hands[seat]
    width, (x, y) = place.card_width, place.hand
    in_a_row = 5 if place in (_LEFT, _RIGHT) else 20
    rows = [hand[start : start + in_a_row] for start in range(0, len(hand), in_a_row)]
    for number, row in enumerate(rows):
        step = min(width + 6, (place.hand_span - width) / max(len(row) - 1, 1))
        row_y = y + 44 - 46 * (len(rows) - 1 - number) if in_a_row == 5 else y
        for index, card in enumerate(row):
            lit = card in scene.lit
            canvas.card(card, x + step * (index - (len(row) - 1) / 2), row_y - 6 * lit, width, lit)


def _draw_plate(canvas: Canvas, scene: _Scene, seat: int) -> None:
    view, (x, y) = scene.view, scene.place(seat).plate
    on_turn = seat == view.to_move and any(view.hand_counts)
    half = 82 if scene.place(seat) in (_LEFT, _RIGHT) else 120
    canvas.plate(x, y, 2 * half, 30, on_turn)
    colour = GOLD if on_turn else CREAM
    if view.rules.target is None:
        canvas.text(scene.names[seat], x, y, 15, colour, bold=True, widest=2 * half - 20)
        return
    points = f"{view.totals[view.rules.side_of(seat)]}/{view.rules.target}"
    canvas.text(scene.names[seat], x - half + 12, y, 15, colour, True, 2 * half - 72, "lm")
    canvas.text(points, x + half - 12, y, 14, FADED, anchor="rm")


def _draw_pile(canvas: Canvas, scene: _Scene, seat: int) -> None:
    """A side's captures, with a card crosswise for each scopa and the latest capture face up."""
    view, (x, y) = scene.view, scene.place(seat).pile
    side = view.rules.side_of(seat)
    count, scope = len(view.piles[side]), view.scope[side]
    latest = view.history[-view.rules.players :]
    captures = [move for by, move in latest if move.taken and view.rules.side_of(by) == side]
    shown = (captures[-1].card, *captures[-1].taken)[:5] if captures else ()
    if count and not view.history:
        shown = view.opening_sweep[:5]
    stack_x = x - 22 if shown else x
    for index in range(min(scope, 4)):
        canvas.card(None, stack_x, y + 14 - 9 * index, 46, lean=90)
    for layer in range(math.ceil(count / 6)):
        canvas.card(None, stack_x - layer, y - layer, 50)
    for index, card in enumerate(shown):
        turn = index - (len(shown) - 1) / 2
        canvas.card(card, x + 22 + 13 * turn, y - 2, 50, lean=round(6 + 7 * turn))
    if count:
        words = counted(count, "card") + (f", {counted(scope, 'scopa', 'scope')}" if scope else "")
        canvas.text(words, x, y + 56, 13, FADED)
        if view.rules.players > 2:
            owner = side_names(scene.names, view.rules)[side]
            canvas.text(owner, x, y + 73, 13, FADED, widest=150)


def _draw_stock(canvas: Canvas, view: View) -> None:
    if view.stock:
        x, y = {2: (104, 286), 3: (_MIDDLE, 84), 4: (110, 92)}[view.rules.players]
        if view.rules.sides == 4:
            x, y = 250, 84
        for layer in range(math.ceil(view.stock / 6)):
            canvas.card(None, x + 2 - 1.5 * layer, y - 1.5 * layer, 60)
        canvas.text(f"{view.stock} to deal", x, y + 64, 13, FADED)


def _draw_centre(canvas: Canvas, scene: _Scene) -> None:
    view = scene.view
    span = 560 if view.rules.players > 2 else 620
    rows = 1 if len(view.table) <= 7 else 2
    in_a_row = math.ceil(len(view.table) / rows)
    width = min(96 if rows == 1 else 68, span // max(in_a_row, 1) - 8)
    for index, card in enumerate(view.table):
        row, column = divmod(index, in_a_row)
        in_this_row = min(in_a_row, len(view.table) - row * in_a_row)
        x = _MIDDLE + (width + 8) * (column - (in_this_row - 1) / 2)
        y = 290 + (width * HEIGHT_PER_WIDTH + 8) * (row - (rows - 1) / 2)
        canvas.card(card, x, y, width, card in scene.lit)


def _last_move(scene: _Scene, deck: str) -> str:
    if not scene.view.history:
        return as_text(tell_opening(scene.view, scene.names), deck)
    seat, move = scene.view.history[-1]
    return as_text(tell_move(move, scene.names[seat]), deck)


def _draw_score(canvas: Canvas, scene: _Scene, caption: str | None) -> None:
    view, rules = scene.view, scene.view.rules
    score, names = score_of(state_of(view)), side_names(scene.names, rules)
    lines = score_lines(score, rules)
    height = 30 * len(lines) + 136
    top, column = HEIGHT / 2 - height / 2, 380 / rules.sides
    canvas.plate(_MIDDLE, HEIGHT / 2, 560, height)
    canvas.text(
        _outcome(view, names) if caption is None else caption,
        _MIDDLE,
        top + 28,
        20,
        GOLD,
        True,
        520,
    )
    for row, label in enumerate([*(line.category for line in lines), "Points"]):
        canvas.text(label, 228, top + 100 + 30 * row, 16, CREAM, row == len(lines), anchor="lm")
    for side, name in enumerate(names):
        x = 360 + column * (side + 0.5)
        canvas.text(name, x, top + 68, 14, CREAM, True, column - 10)
        for row, (_, amounts, points) in enumerate(lines):
            y = top + 100 + 30 * row
            canvas.text(amounts[side], x - 6, y, 15, FADED, anchor="rm")
            canvas.text(
                f"+{points[side]}" if points[side] else "", x + 6, y, 16, GOLD, True, anchor="lm"
            )
        canvas.text(str(score.points[side]), x, top + 102 + 30 * len(lines), 20, CREAM, True)


def _outcome(view: View, names: list[str]) -> str:
    if view.to_move is not None:
        return "End of the round"
    winner = side_ahead(state_of(view))
    return "A tie" if winner is None else f"Winner: {names[winner]}"
