"""The tables and the chart of docs/performance.md, from the results.json that peers.py writes.

`python benchmarks/report.py` rewrites them without measuring again.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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
        "batch": INTERFACES["batch"],
        "batch_moves": INTERFACES["batch_moves"],
        "pgx_kuhn": "Pgx, Kuhn poker",
        "pgx_leduc": "Pgx, Leduc hold'em",
    },
    "One game, from Python": {
        "aec": INTERFACES["aec"],
        "aec_moves": INTERFACES["aec_moves"],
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


def table(heading: str, rows: Iterable[Iterable[object]]) -> str:
    names = heading.split(" | ")
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def medians(rates: Results) -> dict[str, float]:
    return {name: rate["median"] for name, rate in rates.items()}


def headline(results: Results) -> str:
    rate = medians(results["peers"])
    return (
        "On one core, with an observation and a mask at every step, `BatchEnv` takes "
        f"{spell_rate(rate['batch'])} steps a second:\n"
        f"{rate['batch'] / rate['pgx_kuhn']:.1f} times Pgx's Kuhn poker and "
        f"{rate['batch'] / rate['pgx_leduc']:.1f} times its Leduc hold'em. "
        f"The PettingZoo env takes {spell_rate(rate['aec'])},\n"
        f"{rate['aec'] / rate['pettingzoo_bare']:.0f} times PettingZoo's own Leduc."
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
    return table("Interface | Environment | Steps/s | Range | Values observed", rows)


def goals(results: Results) -> str:
    rate, threads = medians(results["peers"]), medians(results["threads"])
    presets, start_up = medians(results["presets"]), results["start_up"]
    most_threads, slowest = max(threads, key=int), min(presets, key=presets.__getitem__)
    at_least = [
        ("`BatchEnv` over Pgx's Kuhn poker", rate["batch"] / rate["pgx_kuhn"], 5),
        ("`BatchEnv` over Pgx's Leduc hold'em", rate["batch"] / rate["pgx_leduc"], 5),
        ("The AEC env over PettingZoo's bare Leduc", rate["aec"] / rate["pettingzoo_bare"], 8),
        ("`Game` over OpenSpiel's hearts", rate["game"] / rate["hearts_moves"], 1),
        ("`BatchEnv` with `moves`, thousands of steps a second", rate["batch_moves"] / 1e3, 500),
        ("The AEC env with `moves`, thousands of steps a second", rate["aec_moves"] / 1e3, 60),
        ("Compiled playouts, millions of plays a second", rate["playouts"] / 1e6, 15),
        (
            f"{most_threads} threads over one, {GAMES_FOR_THREADS:,} games",
            threads[most_threads] / threads["1"],
            1.6,
        ),
        (
            f"The slowest preset, `{slowest}`, over `scopa`",
            presets[slowest] / presets["scopa"],
            0.5,
        ),
    ]
    if "training" in results:
        at_least.append(("PPO, thousands of moves a second", results["training"] / 1e3, 120))
    at_most = [
        ("`scopa --help`, seconds", start_up["help"], 0.3),
        ("A new process to its first step, seconds", start_up["warm"], 1.5),
        ("The same on the very first run, which compiles", start_up["cold"], 15),
    ]
    rows = [(what, value, f"{goal} or more", value >= goal) for what, value, goal in at_least]
    rows += [(what, value, f"{goal} or less", value <= goal) for what, value, goal in at_most]
    cells = ([what, f"{n:.3g}", goal, "yes" if met else "**no**"] for what, n, goal, met in rows)
    return table("Figure | Measured | Goal | Met", cells)


def batch_sizes(results: Results) -> str:
    rates = medians(results["batch_sizes"]).items()
    rows = ([f"{int(games):,}", spell_rate(rate), f"{1e9 / rate:,.0f}"] for games, rate in rates)
    return table("Games | Steps/s | Nanoseconds a step", rows)


def memory(results: Results) -> str:
    kept, returned = (results["bytes_per_game"][name] for name in ("kept", "returned"))
    return f"`BatchEnv` keeps {kept} bytes a game. A `scopa` step returns {returned} bytes a game."


def presets(results: Results) -> str:
    rates = medians(results["presets"])
    rows = (
        [f"`{name}`", spell_rate(rate), f"{rate / rates['scopa']:.2f}"]
        for name, rate in rates.items()
    )
    return table(f"Preset | Steps/s, {GAMES_PER_BATCH:,} games | Over `scopa`", rows)


def parts(results: Results) -> str:
    cost = {name: 1e9 / rate for name, rate in medians(results["parts"]).items()}
    rows = {
        "Drawing a random action": cost["sample"],
        "Checking it, capturing, dealing and scoring (the remainder)": (
            cost["whole"] - cost["show"] - cost["sample"]
        ),
        "Reading the game, writing the observation and the mask": cost["show"],
        "**A step**": cost["whole"],
        "For comparison: filling as many bytes with zeros": cost["fill"],
        "For comparison: a fifth of a step of Pgx's Kuhn poker": (
            1e9 / results["peers"]["pgx_kuhn"]["median"] / 5
        ),
    }
    return table("Part | Nanoseconds", ([name, f"{value:.0f}"] for name, value in rows.items()))


def machine(results: Results) -> str:
    about = results["machine"]
    versions = ", ".join(f"{name} {number}" for name, number in about["versions"].items())
    return f"{about['processor']}, {about['cores']} cores, {about['system']}.\n{versions}."


def draw_chart(results: Results, path: Path) -> None:
    import matplotlib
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
    with matplotlib.rc_context({"svg.hashsalt": "scopa", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def rewrite_docs() -> None:
    draw_chart(load(), CHART)
    cog = [sys.executable, "-m", "cogapp", "-r", "-U", "-I", "benchmarks"]
    subprocess.run([*cog, "README.md", "docs/performance.md"], cwd=ROOT, check=True)


if __name__ == "__main__":
    rewrite_docs()
