"""The suit signs and the court figures, in a card's own units.

Signs are centred on the origin: round ones are 30 units tall, swords and batons 56. Each figure
holds up its sign with the hand at `HAND`.
"""

from scopa_env.drawing.shapes import (
    BLUE,
    BROWN,
    DARK_GOLD,
    DARK_RED,
    GOLD,
    GREEN,
    INK,
    PALE_GOLD,
    PALE_GREEN,
    PALE_STEEL,
    RED,
    SKIN,
    STEEL,
    Shape,
    limb,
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

HAND = (27, -22)

_WHITE, _GREY, _BLUSH = "#fffdf6", "#d9d2c3", "#eea78c"

_FACE = [
    Shape(symmetric("M0 6 L3 6 L3.4 13 L0 14"), SKIN),
    Shape(symmetric("M0 -9 C6 -9 7.6 -4 7.4 1 C7 6 3.6 9.4 0 9.4"), SKIN),
    *(Shape(oval(x, 3.2, 1.7, 1.3), _BLUSH, None) for x in (-4.3, 4.3)),
    *(Shape(oval(x, -0.4, 0.85, 1.05), INK, None) for x in (-3, 3)),
    stroke("M-4.8 -2.6 Q-3 -3.6 -1.4 -2.7 M4.8 -2.6 Q3 -3.6 1.4 -2.7", width=0.5),
    stroke("M0.2 0 L1 3 L-0.3 3.2", width=0.45),
    stroke("M-1.9 5.5 Q0 6.7 1.9 5.5", RED, 0.8),
]
_RAISED_HAND = Shape(oval(*HAND, 3.1), SKIN)


def is_long(suit: int, deck: str) -> bool:
    return deck == "italian" and suit >= 2


def _youth(main: str, second: str) -> list[Shape]:
    """From the cap to the hem of the tunic."""
    head = [
        Shape(symmetric("M0 -10 C9 -10 10 -2 10.4 4 C12 9 7 10 5 9 L0 9"), BROWN),
        *_FACE,
        Shape(path("M2 -11 C-2 -21 -12 -23 -19 -18 C-14 -17 -8 -14 -4 -9"), _WHITE),
        Shape(path("M-10 -5 C-13 -12 -3 -16 5 -15 C13 -14 14 -8 9 -5 Q0 -8 -10 -5"), second),
        Shape(path("M-9.4 -4.2 L-9.6 -7 Q0 -10.4 9.2 -7 L9 -4.2 Q0 -7.2 -9.4 -4.2"), GOLD),
    ]
    tunic = [
        Shape(path("M-11 -28 C-24 -20 -25 4 -27 20 Q-12 26 4 20 L8 -26"), second),
        Shape(symmetric("M0 -2 L9 -2 C13 6 15 13 16 19 Q8 22 0 22"), main),
        stroke("M-5 2 L-8 18 M0 2 L0 19 M5 2 L8 18", width=0.5),
        Shape(symmetric("M0 18.4 Q8 18.4 15.2 15.6 L16.2 19.4 Q8 22.4 0 22.4"), GOLD),
        Shape(symmetric("M0 -29 L5 -29 L12 -26 C12 -16 10 -8 9 -1 L0 -1"), main),
        *(Shape(oval(0, y, 1.1), PALE_GOLD, width=0.4) for y in (-18, -13, -8)),
        Shape(symmetric("M0 -3.4 L9.6 -3.6 L9.8 0.6 L0 1"), BROWN),
        Shape(oval(0, -1.2, 2.4), GOLD),
        *limb("M-13 -23 L-21 -11 L-13 -4", main, 5),
        Shape(oval(-11, -2.6, 2.8), SKIN),
        *limb("M13 -23 L20 -11 L26 -19", main, 5),
        *(Shape(oval(x, -23, 5.2, 5.6), GOLD) for x in (-13, 13)),
        stroke("M-14.6 -27 L-15.4 -19 M-11.6 -27 L-12 -19", second, 1.1),
        stroke("M14.6 -27 L15.4 -19 M11.6 -27 L12 -19", second, 1.1),
    ]
    collar = Shape(symmetric("M0 -26.4 L4 -30.4 L8 -27.6 L4.6 -22 L0 -25"), _WHITE)
    return [*tunic, *placed(head, 0, -41, 1.08), collar]


def knave(main: str, second: str) -> list[Shape]:
    return [
        Shape(path("M-12 18 C-12 30 -10 36 -10.4 44 L-5 44 C-4 36 -2 30 -1.6 18"), second),
        Shape(path("M12 18 C12 30 11 36 12 44 L6.6 44 C5 36 2 30 1.6 18"), _WHITE),
        Shape(path("M-11.6 42 L-4 42 L-4.6 60 L-18 60 Q-18 57 -10.4 54.4"), BROWN),
        Shape(path("M13 42 L5.4 42 L6.4 60 L19.6 60 Q19.6 57 12 54.4"), BROWN),
        *limb("M-11.4 42.4 L-4.2 42.4 M5.6 42.4 L12.8 42.4", GOLD, 2),
        *_youth(main, second),
    ]


def knight(main: str, second: str) -> list[Shape]:
    horse = path(
        "M-43 -1 C-43 -6 -38 -16 -34 -21 L-35 -29 L-29 -23 C-18 -23 -13 -6 -7 6 C2 10 12 8 22 7 "
        "C33 7 37 16 34 26 C33 32 31 35 35 43 L34 57 L29.4 57 L29.4 45 C25 41 21 37 19 33 "
        "C10 37 -4 37 -11 35 L-12.4 47 L-13 57 L-17.6 57 L-18 46 L-21 32 C-28 25 -28 15 -27 7 "
        "C-27 2 -28 -2 -29.6 -6 C-32 -2 -35 -1 -37 2 C-39 4 -43 2 -43 -1"
    )
    scale = 0.8
    rider_x, rider_y = 5.4, -4.4  # so that the smaller rider's hand is at HAND too
    return [
        Shape(path("M30 10 C44 6 44 24 42 34 Q41 42 44 47 C34 43 39 24 32 18"), BROWN),
        *limb("M-20 27 L-34 32 L-31 43", _GREY, 4),
        Shape(path("M-33.8 43 L-28.4 42 L-26 47 L-32.6 48"), INK),
        *limb("M23 32 L23 44 L17 56", _GREY, 4.4),
        Shape(path("M14.6 55 L19.6 56.6 L18.6 60 L11.6 60"), INK),
        Shape(
            path("M-31 -24 C-22 -30 -15 -22 -14 -17 Q-8 -14 -8 -7 Q-2 -2 -3 8 L-12 6 L-26 -16"),
            BROWN,
        ),
        Shape(horse, _WHITE),
        Shape(path("M-17.8 56 L-12.8 56 L-12.4 60 L-20 60"), INK),
        Shape(path("M29.2 56 L34.2 56 L34.6 60 L27 60"), INK),
        Shape(path("M-30 -23 Q-38 -23 -38.4 -15 Q-33 -17 -30 -23"), BROWN),
        Shape(oval(-34, -13, 1.05), INK, None),
        Shape(oval(-40.8, -1, 0.6), INK, None),
        stroke("M-41.6 -6 L-35.6 0 M-38 -3 L-28 -19", RED, 1.2),
        *limb("M-26.6 17 Q-18 21 -8 16", main, 2.2),
        Shape(path("M-9 7 L22 7 L23 29 Q7 34 -10 29"), second),
        stroke("M-8.6 27.4 Q7 32 21.6 27.4", GOLD, 1.8),
        *limb("M4 12 L-3 22 L0 30", _WHITE, 5.4),
        Shape(path("M-4.4 27 L3 25.4 L4.6 41 L-7 42 Q-7 39 -1.6 37"), BROWN),
        *placed(_youth(main, second), rider_x, rider_y, scale),
        stroke("M-36 -1 Q-20 8 -4 -6", RED, 1),
    ]


def _crown(height: float) -> list[Shape]:
    top = -7 - height
    outline = f"M0 {top - 2} L3 -11 L5.4 {top} L7 -10.6 L11 {top + 0.6} L8.4 -5 Q4 -6.4 0 -6.4"
    tips = ((0, top - 2), (-5.4, top), (5.4, top), (-11, top + 0.6), (11, top + 0.6))
    return [
        Shape(symmetric(outline), GOLD),
        *(Shape(oval(x, y, 1.2), _WHITE, width=0.5) for x, y in tips),
        *(Shape(oval(x, -8.2, 1), RED, None) for x in (-5, 0, 5)),
    ]


def queen(main: str, second: str) -> list[Shape]:
    hair = symmetric("M0 -10 C10 -10 10 0 11 8 C12 14 15 18 11 22 L0 20")
    return [
        *placed([Shape(hair, DARK_GOLD)], 0, -41, 1.08),
        Shape(symmetric("M0 -6 L7 -6 C20 8 24 36 27 57 Q14 61 0 61"), main),
        Shape(symmetric("M0 -4 L2 -4 C8 16 11 40 12 60 L0 61"), PALE_GOLD),
        *(Shape(symmetric(f"M0 {y - 4} L2.6 {y} L0 {y + 4}"), second, None) for y in (18, 31, 44)),
        stroke("M-25 53 Q0 60 25 53", GOLD, 2),
        Shape(symmetric("M0 -29 L4 -29 L11 -26 C11 -16 8 -10 7 -5 L0 1"), second),
        stroke("M-7 -5 L0 1 L7 -5", GOLD, 1.8),
        Shape(symmetric("M0 -30 L4 -29 L8 -27 Q6 -20 0 -20"), SKIN),
        *limb("M-12 -23 L-18 -8 L-8 -2", main, 4.4),
        Shape(oval(-5.4, -1, 2.6), SKIN),
        *limb("M12 -23 L19 -11 L26 -19", main, 4.4),
        *(Shape(oval(x, -23.6, 4.6, 5), _WHITE) for x in (-12.4, 12.4)),
        *placed([*_FACE, *_crown(7)], 0, -41, 1.05),
        stroke("M-4 -27.6 Q0 -23 4 -27.6", DARK_GOLD, 1.2),
    ]


def king(main: str, second: str) -> list[Shape]:
    head = [
        Shape(symmetric("M0 -9 C9 -9 10 -2 10.4 4 C12 9 8 11 5 10 L0 10"), _GREY),
        *_FACE,
        Shape(symmetric("M0 7.4 Q5 7.4 7.3 2 C9 10 4 15 0 19"), _GREY),
        Shape(symmetric("M0 3.8 Q3 3 5.6 6.4 Q2 6.6 0 5"), _WHITE, width=0.5),
        *_crown(10),
    ]
    ermine = [(-12, -22), (12, -22), (-6, -17), (6, -17), (0, -15)]
    ermine += [(side * (12 + y // 11), y) for y in (0, 13, 26, 39, 51) for side in (-1, 1)]
    return [
        *(Shape(oval(x, 58, 5.4, 2.8), BROWN) for x in (-7, 7)),
        Shape(symmetric("M0 -28 L16 -26 C24 -4 27 30 30 56 Q22 59 14 57 L0 50"), main),
        Shape(symmetric("M0 -24 L12 -24 L19.4 57.6 L0 55"), _WHITE),
        Shape(symmetric("M0 -24 L7 -24 L12.6 55 Q6 56.4 0 56.4"), second),
        Shape(symmetric("M0 51 Q6 51 12.2 49.8 L12.6 55 Q6 56.4 0 56.4"), GOLD),
        Shape(symmetric("M0 3 L8.8 2 L9.2 6.4 L2 7.4 L2.6 30 L0 34"), GOLD),
        Shape(oval(0, 5.2, 1.6), RED, None),
        *limb("M-16 -20 L-22 -4 L-13 1", main, 7),
        Shape(oval(-9, 2.6, 3), SKIN),
        *limb("M15 -20 L21 -9 L26 -17", main, 6.6),
        Shape(symmetric("M0 -31 C10 -31 19 -28 20 -19 Q12 -11 0 -11"), _WHITE),
        *(Shape(oval(x, y, 0.7, 1.5), INK, None) for x, y in ermine),
        *placed(head, 0, -40, 1.1),
    ]


def holding(figure: list[Shape], sign: list[Shape]) -> list[Shape]:
    ground = Shape(oval(0, 60.4, 31, 3.6), "#e3d8b4", None)
    return [ground, *figure, *sign, _RAISED_HAND]
