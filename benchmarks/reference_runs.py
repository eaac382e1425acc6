"""Train and evaluate the reference entries of docs/leaderboard.md.

python benchmarks/reference_runs.py                               # whatever evaluations/ lacks
python benchmarks/reference_runs.py duel-moves-deep-monte-carlo   # this row again
"""

import json
import runpy
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch
from leaderboard import EVALUATIONS, ROOT, TUNING, tuning_results

import scopa_train
from scopa_agents import Evaluation, arena, evaluate
from scopa_agents.benchmark.result import file_stem
from scopa_agents.benchmark.tracks import BUDGETS, DIVISIONS, PPO, TRACKS
from scopa_agents.networks.runs import Run
from scopa_env import Rules
from scopa_env.spelling import check_name

SEEDS = (1, 2, 3)
BUDGET = BUDGETS["500k"]
CURVE = (1 / 8, 1 / 4, 1 / 2, 1)  # shares of the budget
# Every algorithm gets one run at each multiple of its learning rate, in each division.
RATE_FACTORS = (1 / 3, 1, 3)
TUNING_SEED, TUNING_BUDGET, TUNING_DEALS = 100, BUDGET // 2, 2000
RATE = 3e-3  # the trainer's default, and that of SB3's example
OBSERVATIONS = {"moves": "moves", "cards": "compact"}
LADDER = ("random", "greedy", "heuristic", "ppo")
# The rows that play only the first deals. The searches draw their moves, so they have no `exact`.
SEARCH_DEALS = {
    "ismcts": {"duel": 500, "partners": 200, "stranger": 800},
    "champion": {"duel": 200, "partners": 100, "stranger": 160},
}
CARDS_DEALS = {"duel": 2000, "partners": 1000}

Series = dict[int, Any]


def built_in_trainer(
    seed: int, variant: str, observation: str, budget: int, rate: float, **settings: Any
) -> Series:
    out = Path(f"seed{seed}")
    scopa_train.train(
        out=out,
        seed=seed,
        variant=variant,
        network="moves" if observation == "moves" else "mlp",
        steps=budget,
        learning_rate=rate,
        muon_rate=scopa_train.TrainConfig.muon_rate * rate / RATE,
        threads=1,
        evaluations=8,
        eval_deals=2,
        **settings,
    )
    return {cards: f"{out}:checkpoint={cards}" for cards in Run.open(out).kept_steps()}


def sb3(seed: int, variant: str, observation: str, budget: int, rate: float) -> Series:
    """The example's settings, but every other seat is played by the latest copy of the model."""
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.callbacks import BaseCallback

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv, model_agent

    env = ScopaVecEnv(256, "random", variant=variant, observation=observation, on_illegal="raise")
    per_game, series = Rules.preset(variant).plays_per_round, {}

    class SelfPlay(BaseCallback):
        cards = env.num_envs * per_game  # a game counts in full once it is dealt

        def _on_rollout_start(self) -> None:
            series[self.cards] = model_agent(self.model)
            env.env_method("set_opponent", model_agent(self.model, deterministic=False))

        def _on_step(self) -> bool:
            if self.cards < budget:
                self.cards += per_game * int(self.locals["dones"].sum())
                return True
            series[self.cards] = model_agent(self.model)
            return False

    self_play = SelfPlay()
    MaskablePPO(
        MoveScorerPolicy if observation == "moves" else "MlpPolicy",
        env,
        policy_kwargs={"net_arch": [128, 64], "activation_fn": torch.nn.ReLU},
        learning_rate=lambda _: rate * max(1 - self_play.cards / budget, 0.0),
        n_steps=16,
        batch_size=512,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.4,
        ent_coef=0.02,
        seed=seed,
        device="cpu",
    ).learn(10 * budget, callback=self_play)
    return series


def example(file: str, *arguments: Any) -> Series:
    return runpy.run_path(str(ROOT / "examples" / file))["train"](*arguments)


TRAINER = "built-in trainer"
ALGORITHMS: dict[str, Callable[..., Series]] = {
    TRAINER: built_in_trainer,
    "magnetic mirror descent": partial(example, "magnetic_mirror_descent.py"),
    "Deep Monte Carlo": partial(example, "deep_monte_carlo.py"),
    "SB3 MaskablePPO": sb3,
}


class Row(NamedTuple):
    track: str
    division: str | None  # None for an agent of the ladder
    agent: str
    partner: str | None = None

    @property
    def name(self) -> str:
        return f"{self.agent}, partner={self.partner}" if self.partner else self.agent


def rows() -> Iterator[Row]:
    """The slowest come last."""
    for division, track, algorithm in product(DIVISIONS, ("duel", "partners"), ALGORITHMS):
        yield Row(track, division, algorithm)
    yield from (Row(track, None, agent) for track, agent in product(TRACKS, LADDER))
    yield from (Row("stranger", "moves", TRAINER, each) for each in (None, "pool"))
    yield Row("exact", "moves", TRAINER)
    yield from (Row(track, None, name) for name, deals in SEARCH_DEALS.items() for track in deals)


def best_rate(algorithm: str, division: str) -> float:
    """Tuned in `scopa`, on another seed and other deals than the benchmark's."""
    if division not in tuning_results().get(algorithm, {}):
        margins = {}
        for rate in (round(RATE * factor, 6) for factor in RATE_FACTORS):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                settings = "scopa", OBSERVATIONS[division], TUNING_BUDGET, rate
                series = ALGORITHMS[algorithm](TUNING_SEED, *settings)
                result = arena.match(series[max(series)], PPO, "scopa", TUNING_DEALS, TUNING_SEED)
            margins[rate] = result.margin
        known = tuning_results()
        known.setdefault(algorithm, {})[division] = margins
        TUNING.write_text(json.dumps(known, indent=1) + "\n")
    tried = tuning_results()[algorithm][division]
    return float(max(tried, key=tried.get))


def measure(row: Row) -> Evaluation:
    if row.division is None:
        return evaluate(row.agent, row.track, deals=SEARCH_DEALS.get(row.agent, {}).get(row.track))
    train = partial(ALGORITHMS[row.agent], **{"partner": row.partner} if row.partner else {})
    settings = TRACKS[row.track].variant, OBSERVATIONS[row.division], BUDGET
    rate, started = best_rate(row.agent, row.division), time.process_time()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        seeds = [along_curve(train(seed, *settings, rate)) for seed in SEEDS]
        print(f"{(time.process_time() - started) / len(SEEDS):.0f} CPU seconds of training a seed")
        points = len(CURVE) if row.track in ("duel", "partners") else 1
        deals = CARDS_DEALS[row.track] if row.division == "cards" else None
        return evaluate(seeds, row.track, name=row.name, deals=deals, points=points)


def along_curve(series: Series) -> Series:
    nearest = (min(series, key=lambda cards: abs(cards - share * max(series))) for share in CURVE)
    return {cards: series[cards] for cards in nearest}


def main(*names: str) -> None:
    torch.set_num_threads(1)
    EVALUATIONS.mkdir(exist_ok=True)
    planned = {file_stem(row.track, row.division, row.name): row for row in rows()}
    missing = [name for name in planned if not (EVALUATIONS / f"{name}.json").exists()]
    for name in [check_name("row", each, planned) for each in names] or missing:
        result = measure(planned[name])
        (EVALUATIONS / f"{name}.json").write_text(result.to_json())
        print(result, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
