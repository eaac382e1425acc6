"""The tables and charts that these scripts put in the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def table(heading: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def save_chart(figure: Any, path: Path) -> None:
    """As an SVG file that stays the same, byte for byte, while its figures do."""
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": path.stem, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
