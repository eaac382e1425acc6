"""The 40 faces and the back, on a card of 100 by 160 units centred on the origin."""

import base64
import io
from functools import lru_cache

from PIL import Image

from scopa_env.cards import Card, as_card
from scopa_env.checks import check_choice, check_int
from scopa_env.drawing.art import (
    COLOURS,
    HAND,
    LEAF,
    SIGNS,
    holding,
    is_long,
    king,
    knave,
    knight,
    queen,
)
from scopa_env.drawing.shapes import (
    BLUE,
    DARK_GOLD,
    DARK_RED,
    GOLD,
    GREEN,
    PALE_GOLD,
    PAPER,
    RED,
    Shape,
    lettering,
    oval,
    paint,
    placed,
    rounded_box,
    star,
    stroke,
)
from scopa_env.text import DECKS, rank_name

HEIGHT_PER_WIDTH = 1.6

_BLANK = Shape(rounded_box(49.5, 79.5, 9), PAPER, "#a89b7c", 0.9)

_CORNERS = ((-16, -38), (16, -38), (-16, 38), (16, 38))
_SIX = ((-16, -42), (16, -42), (-16, 0), (16, 0), (-16, 42), (16, 42))
_SEVEN = ((0, -17), *((x, y) for y in (-45, 11, 45) for x in (-16, 16)))
# By rank: the scale of the signs, and the x and y of each.
_ROUND_SIGNS = {
    2: (1.65, ((0, -31), (0, 31))),
    3: (1.3, ((0, -44), (0, 0), (0, 44))),
    4: (1.04, tuple((x * 1.1, y * 0.75) for x, y in _CORNERS)),
    5: (1.02, (*_CORNERS, (0, 0))),
    6: (1.02, _SIX),
    7: (0.92, _SEVEN),
}
_LONG_SIGNS = {
    2: (1.65, ((-16, 0), (16, 0))),
    3: (1.3, ((-22, 12), (0, -16), (22, 12))),
    4: (1.12, tuple((x * 0.95, y * 0.9) for x, y in _CORNERS)),
    5: (1.05, (*((x * 1.3, y * 0.92) for x, y in _CORNERS), (0, 0))),
    6: (1.05, tuple((x, y) for y in (-34, 34) for x in (-21, 0, 21))),
    7: (0.83, ((0, 0), *((x, y) for y in (-27, 27) for x in (-22, 22)), (0, -49), (0, 49))),
}
_COSTUMES = {
    "italian": ((GOLD, RED), (RED, BLUE), (BLUE, RED), (GREEN, RED)),
    "french": ((RED, BLUE), (RED, GREEN), (BLUE, RED), (GREEN, BLUE)),
}


def card_image(card: int | str | None, deck: str = "italian", width: int = 200) -> Image.Image:
    """One card as an RGBA picture, 1.6 times as tall as it is wide. None gives the back."""
    checked = None if card is None else as_card(card)
    return sprite(
        checked, check_choice("deck", deck, DECKS), check_int("width", width, 20, 2000)
    ).copy()


def card_uri(card: int | str | None, deck: str = "italian", width: int = 160) -> str:
    """The same picture as a small `data:` URI, for a page that must stand alone."""
    return _data_uri(card_image(card, deck, width), quality=85)


def sign_uri(suit: int, deck: str, width: int = 48) -> str:
    sign = SIGNS[deck][suit]
    upright = placed(sign, scale=0.7, degrees=40) if is_long(suit, deck) else sign
    return _data_uri(paint(upright, (width, width), width / 32), quality=90)


def _data_uri(image: Image.Image, quality: int) -> str:
    data = io.BytesIO()
    image.save(data, "WEBP", quality=quality)
    return f"data:image/webp;base64,{base64.b64encode(data.getvalue()).decode()}"


@lru_cache(maxsize=512)
def sprite(card: Card | None, deck: str, width: int) -> Image.Image:
    """Shared between callers, so not to be drawn on."""
    shapes = _back() if card is None else [*_centre(card, deck), *_indices(card, deck)]
    return paint([_BLANK, *shapes], (width, round(width * HEIGHT_PER_WIDTH)), width / 100)


def _indices(card: Card, deck: str) -> list[Shape]:
    """The rank in two corners and the sign in one, so that a fanned hand can be read."""
    rank = Shape(lettering(rank_name(card, deck), 18, 16), COLOURS[deck][card.suit], None)
    sign = SIGNS[deck][card.suit]
    small = placed(sign, 0, 21 if is_long(card.suit, deck) else 17.5, 0.42)
    return placed([rank, *small], -38.5, -67) + placed([rank], 38.5, 66.5)


def _centre(card: Card, deck: str) -> list[Shape]:
    sign, long = SIGNS[deck][card.suit], is_long(card.suit, deck)
    if card.rank == 1:
        return [*_wreath(), *placed(sign, 0, -4, 2.2 if long else 1.9)]
    if card.rank >= 8:
        middle = knight if deck == "italian" else queen
        figure = (knave, middle, king)[card.rank - 8]
        x, y = HAND
        held = placed(sign, x + 2, y - 19, 1, 6) if long else placed(sign, x + 1, y - 15, 0.95)
        return holding(figure(*_COSTUMES[deck][card.suit]), held)
    scale, places = (_LONG_SIGNS if long else _ROUND_SIGNS)[card.rank]
    signs = [shape for x, y in places for shape in placed(sign, x, y, scale)]
    is_settebello = card == Card.parse("7d")
    frame = [Shape(rounded_box(47, 77, 7), "#fdf0c2", GOLD, 1.4)] if is_settebello else []
    return frame + signs


def _wreath() -> list[Shape]:
    shapes = [stroke("M-38 -14 C-42 20 -22 38 6 42 M38 -14 C42 20 22 38 -6 42", GREEN, 1)]
    sprigs = (
        (38, -13, -6),
        (38.4, -1, 2),
        (36.4, 11, 18),
        (31.4, 22, 34),
        (23, 31, 52),
        (12, 37.4, 68),
    )
    for x, y, lean in sprigs:
        for side in (-1, 1):
            for spread in (-28, 28):
                shapes += placed([LEAF], side * x, y, 0.8, side * (lean + spread))
    return [*shapes, Shape(oval(0, 41, 2.6), RED, width=0.6)]


def _back() -> list[Shape]:
    flower = [Shape(star(4, 5.4, 1.7), "#c4524a", None)]
    lattice = [
        shape
        for row in range(-8, 9)
        for column in range(-4, 5)
        if (row + column) % 2 == 0
        for shape in placed(flower, 8 * column, 7.8 * row)
    ]
    return [
        Shape(rounded_box(44.5, 74.5, 6), DARK_RED, None),
        *lattice,
        Shape(rounded_box(40.5, 70.5, 4), None, GOLD, 1),
        Shape(oval(0, 0, 22), DARK_RED, GOLD, 1.4),
        Shape(star(16, 19, 12), GOLD, None),
        Shape(oval(0, 0, 10.4), DARK_RED, None),
        Shape(star(8, 8.6, 3.4), PALE_GOLD, DARK_GOLD, 0.3),
    ]
