"""Random legal play through each interface, and a fair way to time it. `scopa bench` runs this."""

import platform
import random
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

import numpy as np

from scopa_env import __version__
from scopa_env.aec import ScopaEnv
from scopa_env.batch import BatchEnv
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.playouts import play_random_games
from scopa_env.engine.state import STATE
from scopa_env.game import Game
from scopa_env.rules import PRESETS, Rules, blank_states, changed_fields
from scopa_env.threads import default_threads, usable_cores

Workload = Callable[[], int]  # plays for a moment, and returns the number of steps taken
Clock = Callable[[], float]

FORMAT_VERSION = 2
GAMES_PER_BATCH = 4096
GAMES_FOR_THREADS = 16_384
BATCH_SIZES = (1, 64, 1024, GAMES_PER_BATCH, GAMES_FOR_THREADS)
INTERFACES = {
    "batch_moves": f"BatchEnv, {GAMES_PER_BATCH:,} games",
    "batch": "BatchEnv, observation compact",
    "aec_moves": "AEC env, agent_iter loop",
    "aec": "AEC env, observation compact",
    "game": "Game, legal_moves and play",
    "playouts": "Compiled random playouts",
}


class Rate(TypedDict):
    """Steps per second over several repeats."""

    median: float
    lowest: float
    highest: float


def measure(
    workloads: Mapping[str, Workload],
    seconds: float,
    repeats: int = 5,
    clock: Clock = time.process_time,
) -> dict[str, Rate]:
    """Run each workload for about `seconds` in all, by turns, so that all meet the same noise."""
    for workload in workloads.values():
        workload()  # compiles it
    rates: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(repeats):
        for name, workload in workloads.items():
            steps, start = 0, clock()
            while (elapsed := clock() - start) < seconds / repeats or not steps:
                steps += workload()
            rates[name].append(steps / elapsed)
    return {name: summarize(each) for name, each in rates.items()}


def summarize(values: list[float]) -> Rate:
    return Rate(median=median(values), lowest=min(values), highest=max(values))


def spell_rate(rate: float) -> str:
    """Three significant figures, as in 11.6M or 297k."""
    rate = float(f"{rate:.3g}")
    scale, unit = (1e6, "M") if rate >= 1e6 else (1e3, "k") if rate >= 1e3 else (1, "")
    return f"{rate / scale:#.3g}".rstrip(".") + unit


def batch_steps(
    rules: Rules, num_envs: int = GAMES_PER_BATCH, threads: int = 1, observation: str = "moves"
) -> Workload:
    batch = BatchEnv(num_envs, rules, seed=1, threads=threads, observation=observation)
    out = batch.reset()

    def run() -> int:
        nonlocal out
        # About a round, so that dealing and scoring have their share.
        for _ in range(DECK_SIZE):
            out = batch.step(batch.sample_actions())  # as a user would, it holds the last step
        return DECK_SIZE * num_envs

    return run


def aec_steps(env: Any) -> Workload:
    """PettingZoo's usual loop, for any environment with masks. Only real actions are counted."""
    choice = random.Random(1).choice
    env.reset(seed=1)

    def run() -> int:
        steps = 0
        while steps < 200:
            env.reset()
            for _ in env.agent_iter():
                seen, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    env.step(choice(seen["action_mask"].nonzero()[0]))
                    steps += 1
        return steps

    return run


def game_moves(rules: Rules) -> Workload:
    choice, seeds = random.Random(1).choice, count()

    def run() -> int:
        rounds = 0
        while rounds < 20:
            game = Game(rules, next(seeds))
            while not game.over:
                game.play(choice(game.legal_moves()))
            rounds += len(game.rounds)
        return rounds * rules.plays_per_round

    return run


def playouts(rules: Rules) -> Workload:
    state, totals, seeds = blank_states(rules), np.empty((1000, rules.sides), np.int64), count()
    return lambda: play_random_games(state, next(seeds), totals)


def interfaces(rules: Rules) -> dict[str, Workload]:
    """One workload for each way to play, each on one core."""
    return {
        "batch_moves": batch_steps(rules),
        "batch": batch_steps(rules, observation="compact"),
        "aec_moves": aec_steps(ScopaEnv(rules)),
        "aec": aec_steps(ScopaEnv(rules, observation="compact")),
        "game": game_moves(rules),
        "playouts": playouts(rules),
    }


def run_benchmark(rules: Rules, seconds: float, full: bool) -> dict[str, Any]:
    """Rates are per second of CPU time, but those in `threads` per second on the wall clock."""
    teams = sorted({1, default_threads()})
    by_threads = {str(team): batch_steps(rules, GAMES_FOR_THREADS, team) for team in teams}
    result = {
        "version": FORMAT_VERSION,
        "machine": describe_machine(),
        "rules": changed_fields(rules),
        "bytes_per_game": bytes_per_game(rules),
        "interfaces": measure(interfaces(rules), seconds),
        "threads": measure(by_threads, seconds, clock=time.perf_counter),
    }
    if full:
        by_size = {str(size): batch_steps(rules, size) for size in BATCH_SIZES}
        result["batch_sizes"] = measure(by_size, seconds, repeats=3)
        by_preset = {name: batch_steps(Rules.preset(name)) for name in PRESETS}
        result["presets"] = measure(by_preset, seconds / 2)
    return result


def bytes_per_game(rules: Rules) -> dict[str, int]:
    """What `BatchEnv` keeps for each game, and what each step returns for it."""
    returned = sum(array.nbytes for array in BatchEnv(1, rules).reset())
    return {"kept": STATE.itemsize + np.int64().itemsize, "returned": returned}


def describe_machine() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        lines = [line for line in listing.read_text().splitlines() if line.startswith("model name")]
        processor = lines[0].partition(":")[2].strip() if lines else processor
    return {
        "processor": processor,
        "cores": usable_cores(),
        "system": platform.system(),
        "versions": {"python": platform.python_version(), "scopa-env": __version__}
        | {name: version(name) for name in ("numpy", "numba", "pettingzoo")},
    }
