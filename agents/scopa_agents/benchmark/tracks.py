"""Version 1 of the benchmark. It is frozen: a change here is a new version beside it."""

from itertools import product
from typing import NamedTuple

BENCHMARK_VERSION = 1
DIVISIONS = ("moves", "cards")
BUDGETS = {"500k": 500_000, "50M": 50_000_000}  # in cards played
LAST_BATCH = 0.02  # the share by which a run may go over its budget
HELD_OUT = ("heuristic", "ismcts", "ppo", "champion")  # no part of an entry's training
OTHER_DEALS_SHARE = 10  # the other columns, and a curve's earlier points, get 1 deal in so many

SEED = 161_803
PPO = "ppo:version=0.3.0"
STRANGERS = ("heuristic", "ismcts:iterations=100", "ppo:version=0.2.0", PPO)
OTHER_OPPONENTS = ("random", "greedy", "heuristic")


class Match(NamedTuple):
    opponent: str
    seed: int = SEED
    partner: str | None = None  # by default the agent's own copy, where there are teams
    is_second: bool = False  # whether the agent has the later of its team's two seats


class Track(NamedTuple):
    variant: str
    measure: str
    deals: int = 0  # of all its matches together
    matches: tuple[Match, ...] = ()  # the score is their mean margin
    other_opponents: tuple[str, ...] = ()


TRACKS = {
    "duel": Track("scopa", f"margin against {PPO}", 10_000, (Match(PPO),), OTHER_OPPONENTS),
    "partners": Track("scopetta", f"margin against {PPO}", 4000, (Match(PPO),), OTHER_OPPONENTS),
    "stranger": Track(
        "scopetta",
        "mean margin beside four strangers, against heuristic",
        8000,
        tuple(
            Match("heuristic", seed, *seating)
            for seed, seating in enumerate(product(STRANGERS, (False, True)), SEED + 1)
        ),
    ),
    "exact": Track("scopa_mini", "exploitability"),
}


def budget_for(cards: int) -> str | None:
    """The smallest budget that holds a run of so many cards."""
    return next((name for name, most in BUDGETS.items() if cards <= most * (1 + LAST_BATCH)), None)
