"""What peers.py measures beyond `scopa bench`: start-up, training, Gymnasium, parts of a step."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np

from scopa_cli.benchmark import GAMES_PER_BATCH, Rate, Workload, batch_steps, measure
from scopa_env import BatchEnv, Rules
from scopa_env.features.slots import show_slots

GYMNASIUM_ID = "scopa_agents:Scopa-v1"
SCOPA = [sys.executable, "-m", "scopa_cli"]
FIRST_STEP = """
import scopa_env
env = scopa_env.env()
env.reset(seed=1)
env.step(env.last()[0]["action_mask"].argmax())
"""
TRAINING = """
import sys, scopa_train
settings = dict(games=1024, seed=1, evaluations=1)
result = scopa_train.train(out=sys.argv[1], minutes=float(sys.argv[2]), **settings)
print(result.steps / result.seconds)
"""


def start_up_seconds() -> dict[str, float]:
    """Whole processes on the wall clock, with a cache of their own that starts empty."""
    with tempfile.TemporaryDirectory() as cache:

        def seconds(command: list[str]) -> float:
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        first_step = [sys.executable, "-c", FIRST_STEP]
        return {
            "cold": seconds(first_step),
            "warm": median(seconds(first_step) for _ in range(5)),
            "help": median(seconds([*SCOPA, "--help"]) for _ in range(5)),
        }


def training_rate(seconds: float) -> float:
    """Cards played per second by the whole PPO loop, with the batch of a long run."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", TRAINING, str(Path(folder, "run")), str(seconds / 60)]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def parts_of_a_step(seconds: float) -> dict[str, Rate]:
    """On positions from every turn of a round. A seat that waits is shown no moves."""
    batch = BatchEnv(GAMES_PER_BATCH, seed=1, threads=1)
    out, rounds = batch.reset(), []
    for _ in range(batch.rules.plays_per_round):
        rounds.append(batch.started_states().copy())
        out = batch.step(batch.sample_actions())
    rows, legal = np.arange(GAMES_PER_BATCH), np.empty(GAMES_PER_BATCH, np.int64)

    def show(turns_to_wait: int) -> int:
        for states in rounds:
            seats = (states["seat"] ^ turns_to_wait).astype(np.int64)
            show_slots(rows, states, seats, legal, out.observation, out.action_mask)
        return len(rounds) * GAMES_PER_BATCH

    def fill() -> int:
        out.observation.view(np.int8).fill(0)
        return GAMES_PER_BATCH

    parts = {"whole": batch_steps(Rules()), "show": lambda: show(0), "position": lambda: show(1)}
    return measure(parts | {"fill": fill}, seconds)


def gymnasium_rates(seconds: float) -> dict[str, Rate]:
    """A step is one action of the caller's, with the replies. One that only resets is left out."""
    workloads = {
        "`make`": _single_steps(),
        "`make_vec`, 64 games": _vector_steps(64),
        "`make_vec`, 1,024 games": _vector_steps(1024),
        "`make_vec`, 1,024 games, `compact`": _vector_steps(1024, observation="compact"),
        "`make_vec`, 1,024 games of `scopone`": _vector_steps(1024, variant="scopone"),
    }
    return measure(workloads, seconds / 2)


def _vector_steps(num_envs: int, **options: object) -> Workload:
    envs = gymnasium.make_vec(GYMNASIUM_ID, num_envs, **options)
    _, info = envs.reset(seed=1)

    def run() -> int:
        nonlocal info
        steps = 0
        for _ in range(40):
            _, _, done, _, info = envs.step(info["action_mask"].argmax(axis=1))
            steps += num_envs - np.count_nonzero(done)
        return steps

    return run


def _single_steps() -> Workload:
    env = gymnasium.make(GYMNASIUM_ID)
    env.reset(seed=1)

    def run() -> int:
        (_, info), steps, done = env.reset(), 0, False
        while not done:
            _, _, done, _, info = env.step(info["action_mask"].argmax())
            steps += 1
        return steps

    return run
