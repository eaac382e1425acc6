"""The tables and the chart of docs/leaderboard.md, from the result files in evaluations/.

python benchmarks/leaderboard.py     # draws the chart; cog writes the tables
"""

import json
import re
from itertools import product
from pathlib import Path
from urllib.parse import quote

from publishing import save_chart, table

from scopa_agents import Evaluation
from scopa_agents.benchmark import Estimate
from scopa_agents.benchmark.tracks import DIVISIONS, TRACKS

ROOT = Path(__file__).resolve().parent.parent
EVALUATIONS = ROOT / "benchmarks" / "evaluations"
TUNING = ROOT / "benchmarks" / "tuning.json"
CHART = ROOT / "docs" / "images" / "leaderboard.svg"
GAMES = ("duel", "partners")


def tuning_results() -> dict[str, dict[str, dict[str, float]]]:
    """By algorithm, division and learning rate: the margin that it reached."""
    return json.loads(TUNING.read_text()) if TUNING.exists() else {}


def results(track: str) -> dict[Path, Evaluation]:
    """The best comes first."""
    found = {path: Evaluation.read(path) for path in sorted(EVALUATIONS.glob("*.json"))}
    own = [(path, each) for path, each in found.items() if each.track == track]
    return dict(sorted(own, key=lambda pair: pair[1].score * (1 if track == "exact" else -1)))


def score_text(estimate: Estimate) -> str:
    reach = estimate.interval[1] - estimate.score
    if estimate.deals:
        return f"{estimate.score:+z.2f} ± {reach:.2f}"
    return f"{estimate.score:.3f}" + f" ± {reach:.3f}" * (reach > 0)


def name_text(result: Evaluation) -> str:
    """An entry's name is its author's text, so nothing in it may pass for Markdown or HTML."""
    return re.sub(r"[^\w ,.:=-]|_", lambda found: f"&#{ord(found[0])};", result.name)


def tables() -> str:
    parts = []
    for name, track in TRACKS.items():
        rows = [
            [
                f"[{name_text(each)}](../benchmarks/evaluations/{quote(path.name)})",
                ", ".join(filter(None, [each.division, each.budget])),
                score_text(each),
                *[f"{each.deals:,}"] * bool(track.deals),
            ]
            for path, each in results(name).items()
        ]
        heading = ["entry", "division, budget", "score", *["deals"] * bool(track.deals)]
        parts += [f"## `{name}`", table(heading, rows)]
    return "\n\n".join(parts)


def headline_table() -> str:
    """For the README: both games, for the ladder and for the learners on `moves`."""
    duel, partners = (
        {each.name: each for each in results(track).values() if each.division != "cards"}
        for track in GAMES
    )
    rows = [
        [
            f"{name_text(each)}, {each.budget} cards" if each.budget else f"`{name}`",
            *(f"{score_text(one)} ({one.deals:,})" for one in (each, partners[name])),
        ]
        for name, each in duel.items()
        if name in partners
    ]
    return table(["entry", "`duel` (deals)", "`partners` (deals)"], rows)


def tuning_table() -> str:
    rows, rates = [], {}
    for algorithm, by_division in tuning_results().items():
        for division, rates in by_division.items():
            best = max(rates, key=rates.get)
            cells = (f"**{v:+.2f}**" if k == best else f"{v:+.2f}" for k, v in rates.items())
            rows.append([f"{algorithm}, {division}", *cells])
    return table(["margin against `ppo` at the rate", *rates], rows)


def draw() -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure, colours = Figure(figsize=(9, 5.6), layout="constrained"), {}
    panels = figure.subplots(2, 2, sharex=True)
    for axes, (track, division) in zip(panels.flat, product(GAMES, DIVISIONS), strict=True):
        for each in results(track).values():
            if each.division == division and each.budget == "500k" and each.curve:
                each.plot(axes, color=colours.setdefault(each.name, f"C{len(colours)}"))
        axes.set_title(f"{track}, {division}")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
    )
    save_chart(figure, CHART)


if __name__ == "__main__":
    draw()
