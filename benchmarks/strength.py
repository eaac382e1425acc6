"""Play the matches of docs/strength.md, and print its tables.

python benchmarks/strength.py [PATTERN]     # plays the matches that strength.jsonl lacks
make pages

PATTERN is a regular expression over "variant target first second". Several runs may share the file.
"""

import json
import re
import sys
import time
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from publishing import table

import scopa_agents
from scopa_agents import arena
from scopa_env import Game, Rules

RESULTS = Path(__file__).with_suffix(".jsonl")
# No agent was tuned or chosen on this seed's deals.
SEED = 271828
LADDER = ("random", "greedy", "heuristic", "ismcts", "ppo", "champion")
CAREFUL = "ismcts:playouts=careful"
MAIN = {
    "scopa": "`scopa`: 3 cards each, 4 on the table",
    "scopetta": "`scopetta`: 9 cards each, 4 on the table",
    "scopone": "`scopone`: 10 cards each, none on the table",
}
OTHERS = (
    "hoyles",
    "scopa_a_coppie",
    "scopa_d_assi",
    "asso_pigliatutto",
    "napola",
    "re_bello",
    "scopa_a_15",
    "scopa_a_perdere",
    "escoba",
    "three players",
)


class Match(NamedTuple):
    variant: str
    target: int | None
    first: str
    second: str

    def rules(self) -> Rules:
        if self.variant == "three players":
            return Rules(players=3)
        if self.variant == "paper":
            return Rules.preset("scopetta", redeal="three_kings")
        return Rules.preset(self.variant, target=self.target)


HEADLINES = {
    Match("scopa", None, "heuristic", "greedy"): 20_000,
    Match("scopa", None, "ismcts", "greedy"): 4000,
    Match("scopa", None, "ppo", "ismcts"): 10_000,
    Match("scopa", None, "champion", "ismcts:iterations=10000"): 2500,
    Match("scopetta", None, "heuristic", "greedy"): 20_000,
    Match("scopetta", None, "ismcts", "greedy"): 2400,
    Match("scopetta", None, "ppo", "ismcts"): 4000,
    Match("scopetta", None, "ppo", "ppo:version=0.2.0"): 20_000,
    Match("scopone", None, "ppo", "ppo:version=0.2.0"): 20_000,
    Match("scopetta", None, "champion", "ismcts:iterations=4000"): 1400,
}
PAPER = Match("paper", None, "ismcts:iterations=4000", "greedy")
RUNGS = (*pairwise(LADDER[:-1]), ("ismcts", "champion"))


def plan() -> dict[Match, int]:
    """Each match and its deals: fewer, the slower its agents are."""

    def deals(pair: tuple[str, str], fast: int, search: int, champion: int) -> int:
        return champion if "champion" in pair else search if "ismcts" in pair else fast

    matches = {PAPER: 300}
    for variant in MAIN:
        for pair in combinations(LADDER, 2):
            if pair[1] != "champion" or pair[0] in LADDER[2:]:
                of_champion = 1200 if variant == "scopa" else 300
                matches[Match(variant, None, *pair[::-1])] = deals(pair, 10_000, 1500, of_champion)
        for name in LADDER[2:]:
            matches[Match(variant, None, name, CAREFUL)] = 300 if name == "champion" else 1000
        for pair in RUNGS:
            matches[Match(variant, 11, *pair[::-1])] = deals(pair, 1000, 300, 80)
    for variant in OTHERS:
        matches |= {Match(variant, None, "ppo", rival): 5000 for rival in ("greedy", "heuristic")}
    return matches | HEADLINES


def play(match: Match, deals: int) -> dict[str, Any]:
    result = arena.match(match.first, match.second, match.rules(), deals, SEED)
    return {
        "match": match,
        "deals": deals,
        "margin": result.margin,
        "interval": result.interval,
        "win_rate": result.win_rate,
        "win_rate_interval": result.win_rate_interval,
        "wins_by_side": (result.margins > 0).mean(axis=0).tolist(),
    }


def time_moves(match: Match) -> dict[str, Any]:
    """CPU time of `act`, one call at a time, forced moves included."""
    agent, seconds = scopa_agents.load(match.first), []
    for seed in range(11):
        game = Game(match.rules(), seed)
        while not game.over:
            view, started = game.view(), time.process_time()
            move = agent.act(view)
            seconds += [time.process_time() - started] * (seed > 0)  # the first game warms up
            game.play(move)
    return {"mean_ms": 1e3 * float(np.mean(seconds)), "slowest_ms": 1e3 * max(seconds)}


def load() -> dict[Match, dict[str, Any]]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {Match(*row["match"]): row for row in map(json.loads, lines)}


def margin_text(row: dict[str, Any]) -> str:
    return f"{row['margin']:+z.2f} ± {row['interval'][1] - row['margin']:.2f}"


def times_text(row: dict[str, Any]) -> str:
    mean, slowest = (float(f"{row[name]:.2g}") for name in ("mean_ms", "slowest_ms"))
    return f"{mean:g} ({slowest:g})"


def headline_table() -> str:
    results = load()
    rows = [
        [
            f"`{match.variant}`, {match.rules().hand_size} cards each",
            f"`{match.first}`",
            f"`{match.second}`",
            margin_text(results[match]),
            f"{results[match]['deals']:,}",
            times_text(results[match]),
        ]
        for match in HEADLINES
    ]
    return table(["rules", "agent", "against", "margin", "deals", "ms a move (slowest)"], rows)


def cross_tables() -> str:
    results, parts, columns = load(), [], (*LADDER[:4], CAREFUL, "ppo")
    for variant, title in MAIN.items():
        rows = [[f"`{first}`"] for first in LADDER[1:]]
        for row, first in zip(rows, LADDER[1:], strict=True):
            for second in columns:
                found = results.get(Match(variant, None, first, second))
                row.append(f"{margin_text(found)} ({found['deals']:,})" if found else "")
        parts += [f"### {title}", table(["", *(f"`{name}`" for name in columns)], rows)]
    return "\n\n".join(parts)


def games_table() -> str:
    results, rows = load(), []
    for second, first in RUNGS:
        rows.append([f"`{first}` against `{second}`"])
        for variant in MAIN:
            found = results[Match(variant, 11, first, second)]
            low, high = found["win_rate_interval"]
            rows[-1].append(
                f"{found['win_rate']:.0%} ({low:.0%} to {high:.0%}; {found['deals']:,})"
            )
    return table(["", *MAIN.values()], rows)


def paper_table() -> str:
    found = load()[PAPER]
    cells = [
        f"{share:.1%} ± {196 * (share * (1 - share) / found['deals']) ** 0.5:.1f}"
        for share in found["wins_by_side"][::-1]
    ]
    rows = [[f"here ({found['deals']} deals)", *cells], ["Di Palma and Lanzi", "66.6%", "53.0%"]]
    return table(["rounds won by ISMCTS", "as the dealer's side", "as the leader's side"], rows)


def others_table() -> str:
    results, rows = load(), []
    for variant in OTHERS:
        matches = [Match(variant, None, "ppo", rival) for rival in ("greedy", "heuristic")]
        name = variant if " " in variant else f"`{variant}`"
        rows.append([name, *(margin_text(results[match]) for match in matches)])
    return table(["3 cards each, 4 on the table", "against `greedy`", "against `heuristic`"], rows)


def main(pattern: str = "") -> None:
    for match, deals in plan().items():
        name = " ".join(map(str, match))
        if re.search(pattern, name) and match not in load():
            row = play(match, deals) | (time_moves(match) if match in HEADLINES else {})
            with RESULTS.open("a") as file:
                file.write(json.dumps(row) + "\n")
            print(f"{name}: {margin_text(row)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
