"""The cloth, and laying cards and words on it. Places are pixels, and name centres."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from scopa_env.cards import Card
from scopa_env.drawing.faces import sprite
from scopa_env.drawing.shapes import FONTS, GOLD, SERIF, Shape, paint, rounded_box

# Multiples of 16, which video encoders want.
WIDTH, HEIGHT = 960, 640

CREAM, FADED = "#f8f1dc", "#b5cfb9"

_MARGIN = 12  # around a card, for its shadow or its glow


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
