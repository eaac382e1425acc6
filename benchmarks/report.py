"""The tables and the chart of docs/performance.md, from the results.json that peers.py writes.

`python benchmarks/report.py` rewrites them without measuring again.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from publishing import save_chart, table

from scopa_cli.benchmark import (
    FORMAT_VERSION,
    GAMES_FOR_THREADS,
    GAMES_PER_BATCH,
    INTERFACES,
    spell_rate,
)

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results.json"
CHART = ROOT / "docs" / "images" / "performance.svg"
GROUPS = {
    "Many games a call": {
        "batch_moves": INTERFACES["batch_moves"],
        "batch": INTERFACES["batch"],
        "pgx_kuhn": "Pgx, Kuhn poker",
        "pgx_leduc": "Pgx, Leduc hold'em",
        "envpool_leduc": "EnvPool, Leduc hold'em",
    },
    "One game, from Python": {
        "aec_moves": INTERFACES["aec_moves"],
        "aec": INTERFACES["aec"],
        "openspiel_leduc": "OpenSpiel, Leduc poker",
        "openspiel_hearts": "OpenSpiel, hearts",
        "pettingzoo_bare": "PettingZoo, Leduc hold'em, bare",
        "pettingzoo_wrapped": "PettingZoo, Leduc hold'em, wrapped",
    },
    "No observations": {
        "playouts": INTERFACES["playouts"],
        "game": INTERFACES["game"],
        "hearts_moves": "OpenSpiel, hearts",
        "hearts_actions": "OpenSpiel, hearts, dealt cards counted too",
    },
}

Results = dict[str, Any]


def load() -> Results:
    results: Results = json.loads(RESULTS.read_text())
    if results["version"] > FORMAT_VERSION:
        raise SystemExit(f"{RESULTS} has the format {results['version']}, newer than this script")
    return results


def medians(rates: Results) -> dict[str, float]:
    return {name: rate["median"] for name, rate in rates.items()}


def headline(results: Results) -> str:
    rate = medians(results["peers"])
    default, leduc = rate["batch_moves"], rate["pgx_leduc"]
    return (
        f"On one core, `BatchEnv` takes {spell_rate(default)} steps a second with the default "
        "observation, which describes\n"
        f"every legal move, and {spell_rate(rate['batch'])} with `compact`. That is "
        f"{default / leduc:.2f} and {rate['batch'] / leduc:.1f} times the speed of "
        "Pgx's Leduc hold'em.\n"
        f"The PettingZoo env takes {spell_rate(rate['aec_moves'])}, "
        f"{rate['aec_moves'] / rate['pettingzoo_bare']:.0f} times PettingZoo's own Leduc."
    )


def peers(results: Results) -> str:
    rows = []
    for group, labels in GROUPS.items():
        for place, (name, label) in enumerate(labels.items()):
            rate = results["peers"][name]
            rows.append(
                [
                    "" if place else group,
                    f"**{label}**" if name in INTERFACES else label,
                    spell_rate(rate["median"]),
                    f"{spell_rate(rate['lowest'])} to {spell_rate(rate['highest'])}",
                    f"{rate['observation']:,}" if rate["observation"] else "",
                ]
            )
    return table(["Interface", "Environment", "Steps/s", "Range", "Values observed"], rows)


def threads(results: Results) -> str:
    rates = medians(results["threads"])
    most = max(rates, key=int)
    gain = rates[most] / rates["1"]
    return f"With {GAMES_FOR_THREADS:,} games, {most} threads are {gain:.2f} times as fast as one."


def gymnasium(results: Results) -> str:
    rates = medians(results["gymnasium"]).items()
    return table(["Environment", "Steps/s"], ([name, spell_rate(rate)] for name, rate in rates))


def training(results: Results) -> str:
    rate = spell_rate(results["training"])
    return f"The built-in trainer plays and learns from {rate} cards a second, on all cores."


def start_up(results: Results) -> str:
    seconds = results["start_up"]
    return (
        f"A new process reaches its first step in {seconds['warm']:.1f} seconds, or in "
        f"{seconds['cold']:.0f} if it must compile."
    )


def batch_sizes(results: Results) -> str:
    rates = medians(results["batch_sizes"]).items()
    rows = ([f"{int(games):,}", spell_rate(rate), f"{1e9 / rate:,.0f}"] for games, rate in rates)
    return table(["Games", "Steps/s", "Nanoseconds a step"], rows)


def memory(results: Results) -> str:
    kept, returned = (results["bytes_per_game"][name] for name in ("kept", "returned"))
    return f"`BatchEnv` keeps {kept} bytes a game, and a `scopa` step returns {returned:,}."


def presets(results: Results) -> str:
    rates = medians(results["presets"])
    rows = (
        [f"`{name}`", spell_rate(rate), f"{rate / rates['scopa']:.2f}"]
        for name, rate in rates.items()
    )
    return table(["Preset", f"Steps/s, {GAMES_PER_BATCH:,} games", "Over `scopa`"], rows)


def parts(results: Results) -> str:
    cost = {name: 1e9 / rate for name, rate in medians(results["parts"]).items()}
    rows = {
        "Drawing an action, checking and playing it": cost["whole"] - cost["show"],
        "The position and the belief, and zeros for the unused slots": cost["position"],
        "Listing the legal moves and describing each": cost["show"] - cost["position"],
        "**A step**": cost["whole"],
        "For comparison: filling the observation with zeros": cost["fill"],
    }
    return table(["Part", "Nanoseconds"], ([name, f"{value:.0f}"] for name, value in rows.items()))


def machine(results: Results) -> str:
    about = results["machine"]
    versions = ", ".join(f"{name} {number}" for name, number in about["versions"].items())
    return f"{about['processor']}, {about['cores']} cores, {about['system']}.\n{versions}."


def draw_chart(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    rate = medians(results["peers"])
    figure = Figure(figsize=(8, 5.4), layout="constrained")
    panels = figure.subplots(len(GROUPS), height_ratios=[len(each) for each in GROUPS.values()])
    for panel, (group, labels) in zip(panels, GROUPS.items(), strict=True):
        bars = panel.barh(
            list(labels.values()),
            [rate[name] for name in labels],
            color=["#b3372b" if name in INTERFACES else "#a9b0b8" for name in labels],
        )
        panel.bar_label(bars, [spell_rate(rate[name]) for name in labels], padding=4)
        panel.set_title(group, loc="left", fontsize=11, fontweight="bold")
        panel.set_xticks([])
        panel.margins(x=0.12)
        panel.invert_yaxis()
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Steps a second on one core: Scopa in red. Each group has its own scale.")
    save_chart(figure, path)


def rewrite_docs() -> None:
    draw_chart(load(), CHART)
    cog = [sys.executable, "-m", "cogapp", "-r", "-U", "-I", "benchmarks"]
    subprocess.run([*cog, "README.md", "docs/performance.md"], cwd=ROOT, check=True)


if __name__ == "__main__":
    rewrite_docs()
