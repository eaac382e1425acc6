"""The suit signs, centred on the origin: round ones are 30 units tall, swords and batons 56."""

from scopa_env.drawing.shapes import (
    BLUE,
    BROWN,
    DARK_GOLD,
    DARK_RED,
    GOLD,
    GREEN,
    PALE_GOLD,
    PALE_GREEN,
    PALE_STEEL,
    RED,
    STEEL,
    Shape,
    oval,
    path,
    placed,
    star,
    stroke,
    symmetric,
)

BLACK = "#23232b"
_WOOD = "#b5713a"

LEAF = Shape(symmetric("M0 0 C4 -2 4 -8 0 -12"), PALE_GREEN, width=0.6)

_BEAD = [Shape(oval(0, -12.4, 0.8), DARK_GOLD, None)]
_COIN = [
    Shape(oval(0, 0, 14.5), GOLD),
    *(bead for step in range(16) for bead in placed(_BEAD, degrees=22.5 * step)),
    Shape(oval(0, 0, 10.2), PALE_GOLD, DARK_GOLD, 0.7),
    *placed([Shape(star(8, 8.2, 4), GOLD, DARK_GOLD, 0.3)], degrees=22.5),
    Shape(star(8, 9.6, 3.4), RED, None),
    Shape(oval(0, 0, 2.7), GOLD, DARK_RED, 0.5),
]

_CUP = [
    Shape(symmetric("M0 2 L2 2 L1.8 9 C3 12 8 12 8.5 15 L0 15"), GOLD),
    Shape(oval(0, 6.6, 3.6, 2), RED),
    Shape(symmetric("M0 -12 L11.5 -12 C12 -3 7 3 0 3.4"), RED),
    Shape(path("M7 -8 L10.6 -8 C9.6 -2 6 2.2 1 2.8 C4.6 0.4 6.6 -3 7 -8"), DARK_RED, None),
    stroke("M-7.6 -5.6 Q-6.6 -1.6 -3.8 0.2", "#f3a08c", 1.1),
    Shape(symmetric("M0 -12.5 L12 -12.5 L11.4 -8.6 Q6 -6.6 0 -6.6"), GOLD),
    Shape(oval(0, -12.6, 12, 2.4), PALE_GOLD),
    Shape(oval(0, -12.4, 9.2, 1.2), DARK_RED, None),
    Shape(symmetric("M0 -5.2 L2 -2.4 L0 0.6"), PALE_GOLD, None),
]

_SWORD = [
    Shape(symmetric("M0 -28 C3 -24 4.2 -20 4 -14 L3 13 L0 13"), PALE_STEEL, None),
    Shape(path("M0 -28 C3 -24 4.2 -20 4 -14 L3 13 L0 13"), STEEL, None),
    Shape(symmetric("M0 -28 C3 -24 4.2 -20 4 -14 L3 13 L0 13"), "none"),
    stroke("M0 -21 L0 12", BLUE, 0.9),
    Shape(symmetric("M0 14 L1.7 14 Q2.6 19 1.7 24 L0 24"), BLUE),
    Shape(symmetric("M0 10.4 Q4 13.4 7.6 10 Q10.2 10.6 9 13.2 Q5 16.4 0 15.6"), GOLD),
    Shape(oval(0, 13.2, 1.2), RED, None),
    Shape(oval(0, 25.4, 2.8), GOLD),
]

_BATON = [
    *placed([LEAF._replace(fill=GREEN)], -2, 6, 0.95, -36),
    *placed([LEAF], 1.6, 15, 0.8, 38),
    *placed([LEAF._replace(fill=GREEN)], 4.6, -8, 0.62, 30),
    Shape(path("M3 -6 L5.8 -10.4 L7.4 -8.6 L3 -1"), _WOOD),
    Shape(
        path(
            "M-2 27 C-1.6 16 -3 6 -3.2 -3 C-3.4 -7 -4 -9 -4.4 -11 L-7.6 -15 L-5.6 -17 "
            "C-7 -22 -6 -28 0 -28 C6 -28 7 -23 5.8 -18 C5 -13 3.6 -9 3.4 -3 C3.2 6 1.8 16 2.2 27 "
            "Q0 28.6 -2 27"
        ),
        _WOOD,
    ),
    stroke("M-3 -24 C-3.6 -18 -1.6 -12 -1.3 -5 L-0.7 10", "#e0a866", 1.3),
    stroke("M3.4 -14 Q1.6 -8 1.6 -2 M1.2 6 L0.8 13", BROWN, 0.6),
    Shape(oval(1.8, -20.4, 1.4, 2.1), BROWN, None),
    Shape(symmetric("M0 18.4 L2.7 18.4 L2.8 27.4 Q1.4 28.4 0 28.4"), GREEN),
    Shape(symmetric("M0 16.6 L3.2 16.6 L3.2 19.4 L0 19.4"), GOLD, width=0.6),
]

_STALK = Shape(symmetric("M0 0 L0.8 0 Q1 10 5 14 L0 14"), BLACK, None)
_DIAMOND = [Shape(symmetric("M0 -15 Q5 -6.4 11.4 0 Q5 6.4 0 15"), RED, None)]
_HEART = [Shape(symmetric("M0 -6.4 C2 -16 13 -15 13 -5.4 C13 1 4 7 0 14"), RED, None)]
_SPADE = [Shape(symmetric("M0 -15 C4 -8 12.4 -4 12.4 2.6 C12.4 10 3 11 0 4"), BLACK, None), _STALK]
_CLUB = [
    *(Shape(oval(x, y, 6.3), BLACK, None) for x, y in ((0, -7.8), (-7, 3), (7, 3))),
    Shape(oval(0, 0, 3.4), BLACK, None),
    _STALK,
]

SIGNS = {"italian": (_COIN, _CUP, _SWORD, _BATON), "french": (_DIAMOND, _HEART, _SPADE, _CLUB)}
COLOURS = {"italian": (DARK_GOLD, RED, BLUE, GREEN), "french": (RED, RED, BLACK, BLACK)}


def is_long(suit: int, deck: str) -> bool:
    return deck == "italian" and suit >= 2
