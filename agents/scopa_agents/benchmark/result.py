"""An evaluation's figures, their intervals, and the files that hold them."""

import base64
import io
import json
import math
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from scopa_agents.arena.stats import Interval, t_quantile
from scopa_agents.benchmark.tracks import TRACKS
from scopa_agents.settings import parse_versioned, read_text
from scopa_agents.viewer.formatting import span
from scopa_env import ScopaError
from scopa_env.checks import check_path, show
from scopa_env.engine.state import Array
from scopa_env.files import replacing

FORMAT, FORMAT_VERSION = "scopa-evaluation", 1
_DECIMALS = 5
_MOST_NAME_BYTES = 150


@dataclass(frozen=True)
class Estimate:
    """A mean over training seeds, with its 95% interval."""

    score: float
    interval: Interval
    deals: int
    """The deals that each seed played, from both sides. An exact figure has 0."""


def estimate(values: Array) -> Estimate:
    """From each seed's margins in the same deals [seeds, matches, deals], or [seeds, 1, 1] exactly.

    Seeds and deals are crossed random effects. The deals' part of the variance is that of their
    means. The seeds' part is what their means vary beyond the luck that each has on its own. Each
    part takes the t quantile of its own count, so a few seeds are not trusted as if they were many.
    """
    table = values.mean(axis=1)
    (seeds, deals), mean = table.shape, float(table.mean())
    by_seed, by_deal, squared = table.mean(axis=1), table.mean(axis=0), 0.0
    if deals > 1:
        squared += t_quantile(deals - 1) ** 2 * by_deal.var(ddof=1) / deals
    if seeds > 1:
        residuals = table - by_seed[:, None] - by_deal + mean
        luck = (residuals**2).sum() / ((seeds - 1) * max(deals - 1, 1) * deals)
        squared += t_quantile(seeds - 1) ** 2 * max(by_seed.var(ddof=1) - luck, 0) / seeds
    score, low, high = (round(mean + sign * math.sqrt(squared), _DECIMALS) for sign in (0, -1, 1))
    return Estimate(score, (low, high), values[0].size if deals > 1 else 0)


@dataclass(frozen=True, kw_only=True)
class Evaluation(Estimate):
    """The score in one track of the benchmark. Its JSON file has the same fields."""

    format: str = FORMAT
    version: int = FORMAT_VERSION
    """The version of this layout."""
    benchmark: int
    """The version of the benchmark. Scores compare only within one."""
    track: str
    name: str
    agents: tuple[str, ...]
    """What played, for each seed."""
    division: str | None
    """`moves` or `cards`, or None if it is not known."""
    cards: int | None
    """The most cards that any seed played in training, or None if that is not known."""
    budget: str | None
    """The protocol's budget that those fit in. None also if a run is known to be outside it."""
    seed_scores: tuple[float, ...]
    columns: dict[str, Estimate]
    """The margins against the other opponents or, in `stranger`, beside each partner."""
    curve: dict[int, Estimate]
    """The score by the cards played, which are a mean over the seeds."""
    notes: tuple[str, ...]
    versions: dict[str, str]
    """Of this package, Python and the libraries that computed the moves."""

    def __str__(self) -> str:
        form = "+.3f" if self.deals else ".3f"
        interval = f" (95%: {span(self.interval, form)})" * (self.interval[0] < self.interval[1])
        score = f"{self.track} score of {self.name}: {self.score:{form}}{interval}"
        return "\n".join([score, *self.conditions(), *self.notes])

    def conditions(self) -> list[str]:
        """Sentences that say what was measured, and on what."""
        track, seeds = TRACKS[self.track], len(self.seed_scores)
        counted = [f"{seeds} seeds"] * (seeds > 1) + [f"{self.deals:,} deals"] * bool(self.deals)
        training = [f"division {self.division}"] * bool(self.division)
        training += [f"{self.cards or 0:,} cards played"] * (self.cards is not None)
        training += [f"budget {self.budget}"] * bool(self.budget)
        return [
            f"Benchmark version {self.benchmark}: the {track.measure} in {track.variant}, "
            "in points a round.",
            *[f"The interval counts {' and '.join(counted)}."] * bool(counted),
            *[f"Training: {', '.join(training)}."] * bool(training),
        ]

    def to_json(self) -> str:
        """One field to a line, so that the files are short and their changes easy to read."""
        fields = {"format": self.format, "version": self.version} | asdict(self)
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, folder: str | Path) -> Path:
        """Write the JSON file and, beside it, the page. Returns the first one's path."""
        from scopa_agents.viewer.page import render

        path = result_path(self, make_folder(folder))
        with replacing(path, "utf-8") as file:
            file.write(self.to_json())
        page = render("evaluation.html", result=self, chart=self.curve and _chart_uri(self))
        with replacing(path.with_suffix(".html"), "utf-8") as file:
            file.write(page)
        return path

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """The result in a JSON file."""
        path = check_path("the result's file", path)
        fields = parse_versioned(path, read_text(path), FORMAT, FORMAT_VERSION)
        if (track := fields.get("track")) not in list(TRACKS):
            raise ScopaError(
                f"{path} has the unknown track {show(track)}: correct it, or upgrade scopa-env"
            )
        try:
            return TypeAdapter(cls).validate_python(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ScopaError(f"{path} is damaged: {problem['loc'][0]}: {problem['msg']}") from None

    def plot(self, axes: Any, **style: Any) -> None:
        """Draw the learning curve and its interval on matplotlib axes."""
        if not (points := self.curve):
            raise ScopaError(
                f"{self.name} has no curve: evaluate a run, or a series of checkpoints"
            )
        scores, bounds = zip(
            *((each.score, each.interval) for each in points.values()), strict=True
        )
        (line,) = axes.plot(list(points), scores, **{"marker": ".", "label": self.name} | style)
        low, high = zip(*bounds, strict=True)
        axes.fill_between(list(points), low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.set(xlabel="cards played in training", ylabel=f"{self.track} score")


def file_stem(track: str, division: str | None, name: str) -> str:
    words = re.sub(r"\W+", "-", name.lower()).encode()[-_MOST_NAME_BYTES:].decode(errors="ignore")
    return "-".join(filter(None, [track, division, words.strip("-")]))


def result_path(result: Evaluation, folder: Path) -> Path:
    """Where a result is saved: beside any other of its name, so that none is lost."""
    stem, data = file_stem(result.track, result.division, result.name), result.to_json().encode()
    path, number = folder / f"{stem}.json", 1
    while path.exists() and not (path.is_file() and path.read_bytes() == data):
        number += 1
        path = folder / f"{stem}-{number}.json"
    return path


def make_folder(folder: str | Path) -> Path:
    folder = check_path("out", folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ScopaError(f"cannot make the folder {folder}: {error.strerror}") from None
    return folder


def _chart_uri(result: Evaluation) -> str:
    from matplotlib.figure import Figure

    figure, data = Figure(figsize=(7, 3.5), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.8)
    result.plot(axes)
    figure.savefig(data, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(data.getvalue()).decode()}"
