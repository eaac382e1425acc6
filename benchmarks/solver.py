"""Take the figures of docs/solving.md, and print its tables.

python benchmarks/solver.py [PATTERN]     # measures what solver.jsonl lacks
cog -r -I benchmarks docs/solving.md

PATTERN is a regular expression over "kind name". Several runs may share the file.
"""

import json
import random
import re
import sys
import time
from pathlib import Path
from typing import Any

from publishing import table
from strength import LADDER, SEED

from scopa_agents import solving
from scopa_env import Game, Rules

RESULTS = Path(__file__).with_suffix(".jsonl")
VARIANT = "scopa_mini"
TOLERANCE = 1e-3
SAMPLED = ("ismcts", "champion")  # they draw without telling their probabilities
# Each one's seed. SEED served to choose the default effort in `scopa`.
SEARCHED = {"heuristic scopa_mini": SEED, "ppo scopa_mini": SEED, "ppo scopa": SEED + 2}


def late_in_a_round() -> Game:
    game, chance = Game("scopa", SEED), random.Random(SEED)
    while game.view().stock > 6:
        game.play(chance.choice(game.legal_moves()))
    return game


GAMES = {
    "`scopa_tiny`": lambda: Rules.preset("scopa_tiny"),
    "`scopa_mini`": lambda: Rules.preset("scopa_mini"),
    "the last two deals of one game of `scopa`": late_in_a_round,
}


def solve(name: str) -> dict[str, Any]:
    solving.solve("scopa_tiny")  # loads the kernels
    started = time.process_time()
    found = solving.solve(GAMES[name](), TOLERANCE)
    figures = {key: value for key, value in vars(found).items() if key != "agent"}
    return figures | {"seconds": time.process_time() - started}


def exact(agent: str) -> dict[str, Any]:
    started = time.process_time()
    found = solving.exploitability(agent, VARIANT, samples=1 if agent in SAMPLED else None)
    return {"exploitability": found, "seconds": time.process_time() - started}


def searched(name: str) -> dict[str, Any]:
    from scopa_train import exploit

    agent, variant = name.split()
    exploit(agent, 2, variant=variant, seed=0)  # loads the kernels
    started = time.process_time()
    found = vars(exploit(agent, variant=variant, seed=SEARCHED[name]))
    figures = {key: found[key] for key in ("margin", "interval", "deals", "match_margin")}
    return figures | {"seconds": time.process_time() - started}


def load() -> dict[tuple[str, str], dict[str, Any]]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(row["kind"], row["name"]): row for row in map(json.loads, lines)}


def solver_table() -> str:
    forms = "{value:+.3f}", "{decisions:,}", "{iterations:,}", "{seconds:.2g}"
    rows = [[name, *(form.format(**load()["solve", name]) for form in forms)] for name in GAMES]
    return table(["game", "the leader's margin", "decisions", "iterations", "seconds"], rows)


def ladder_table() -> str:
    rows = []
    for agent in LADDER:
        true = load()["exact", agent]
        figure = f"{'about ' * (agent in SAMPLED)}{true['exploitability']:.3f}"
        rows.append([f"`{agent}`", figure, f"{true['seconds']:.0f}"])
    return table(["agent", "exploitability", "seconds"], rows)


def search_table() -> str:
    rows = []
    for name in SEARCHED:
        found = load()["searched", name]
        margin = f"{found['margin']:+.3f} ± {found['interval'][1] - found['margin']:.3f}"
        cells = margin, f"{found['deals']:,}", f"{found['seconds']:.0f}"
        rows.append([*(f"`{word}`" for word in name.split()), *cells])
    return table(["agent", "rules", "the search wins", "deals", "seconds"], rows)


def main(pattern: str = "") -> None:
    for measure, names in ((solve, GAMES), (exact, LADDER), (searched, SEARCHED)):
        for name in names:
            kind = measure.__name__
            if re.search(pattern, f"{kind} {name}") and (kind, name) not in load():
                line = json.dumps({"kind": kind, "name": name} | measure(name))
                with RESULTS.open("a") as file:
                    file.write(line + "\n")
                print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
