"""Outlines written as SVG path data, and painting them. Y points down."""

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from PIL import Image

INK = "#33241c"
PAPER = "#fbf5e4"
GOLD, PALE_GOLD, DARK_GOLD = "#f0b429", "#fbdf8a", "#b4740a"
RED, DARK_RED = "#c9332b", "#96201d"
BLUE, STEEL, PALE_STEEL = "#22589b", "#5b94cf", "#c4def3"
GREEN, PALE_GREEN = "#2b7a43", "#7dba5c"
BROWN, SKIN = "#7a4a26", "#f6d3ae"

# matplotlib ships these, so pictures are the same on every machine.
FONTS = FilePath(matplotlib.get_data_path(), "fonts", "ttf")
SERIF = FONTS / "DejaVuSerif-Bold.ttf"

_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4}


class Shape(NamedTuple):
    path: Path
    fill: str | None
    line: str | None = INK
    width: float = 0.8


def path(data: str, closed: bool = True) -> Path:
    """The absolute commands M, L, Q and C."""
    points, codes = [], []
    for command, numbers in re.findall(r"([MLQC])([^MLQC]+)", data):
        pairs = np.array(re.findall(r"-?[\d.]+", numbers), float).reshape(-1, 2)
        points += list(pairs)
        codes += [_CODES[command]] * len(pairs)
    return Path([*points, points[0]], [*codes, Path.CLOSEPOLY]) if closed else Path(points, codes)


def symmetric(right_half: str) -> Path:
    """A closed outline from its half, which starts and ends on the vertical axis."""
    half = path(right_half, closed=False)
    points, codes = np.asarray(half.vertices), np.asarray(half.codes)
    mirrored = points[-2::-1] * (-1, 1)
    return Path([*points, *mirrored, points[0]], [*codes, *codes[:0:-1], Path.CLOSEPOLY])


def oval(x: float, y: float, across: float, down: float | None = None) -> Path:
    return Affine2D().scale(across, down or across).translate(x, y).transform_path(Path.circle())


def star(points: int, outer: float, inner: float) -> Path:
    angles = np.arange(2 * points + 1) * math.pi / points
    radii = np.resize([outer, inner], len(angles))
    return Path(np.column_stack([radii * np.sin(angles), -radii * np.cos(angles)]), closed=True)


def rounded_box(across: float, down: float, radius: float) -> Path:
    """Centred, reaching this far to each side."""
    x, y = across - radius, down - radius
    return symmetric(
        f"M0 {-down} L{x} {-down} Q{across} {-down} {across} {-y} L{across} {y} "
        f"Q{across} {down} {x} {down} L0 {down}"
    )


def stroke(data: str, colour: str = INK, width: float = 0.8) -> Shape:
    return Shape(path(data, closed=False), None, colour, width)


def limb(data: str, colour: str, width: float) -> list[Shape]:
    """A thick line with an outline."""
    return [stroke(data, INK, width + 1.6), stroke(data, colour, width)]


@cache
def lettering(text: str, size: float, widest: float = math.inf) -> Path:
    """Centred on the origin, and narrowed to fit."""
    outline = TextPath((0, 0), text, size, FontProperties(fname=SERIF))
    box = outline.get_extents()
    centred = Affine2D().translate(-box.x0 - box.width / 2, -0.365 * size)
    return centred.scale(min(1, widest / box.width), -1).transform_path(outline)


def placed(
    shapes: Iterable[Shape], x: float = 0, y: float = 0, scale: float = 1, degrees: float = 0
) -> list[Shape]:
    """Scaled, turned clockwise and moved. Lines change less than shapes, so small ones show."""
    move = Affine2D().scale(scale).rotate_deg(degrees).translate(x, y)
    return [
        each._replace(
            path=move.transform_path(each.path),
            width=each.width * (scale if each.fill is None else scale**0.7),
        )
        for each in shapes
    ]


def paint(shapes: Iterable[Shape], size: tuple[int, int], scale: float) -> Image.Image:
    """An RGBA picture with the origin at its centre."""
    canvas: Any = RendererAgg(*size, dpi=72)  # type: ignore[no-untyped-call]
    to_pixels = Affine2D().scale(scale, -scale).translate(size[0] / 2, size[1] / 2)
    for shape in shapes:
        pen = canvas.new_gc()
        pen.set_foreground(shape.line or INK)
        pen.set_linewidth(shape.width * scale if shape.line else 0)
        pen.set_joinstyle("round")
        pen.set_capstyle("round")
        pen.set_snap(False)
        canvas.draw_path(pen, shape.path, to_pixels, to_rgba(shape.fill) if shape.fill else None)
    return Image.fromarray(np.array(canvas.buffer_rgba()))
