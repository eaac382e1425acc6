"""What peers.py measures beyond `scopa bench`: start-up, training, and the parts of a step."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from scopa_cli.benchmark import GAMES_PER_BATCH, Rate, batch_steps, measure
from scopa_env import BatchEnv, Rules

SCOPA = [sys.executable, "-m", "scopa_cli"]
FIRST_STEP = """
import scopa_env
env = scopa_env.env(observation="compact")
env.reset(seed=1)
env.step(env.last()[0]["action_mask"].argmax())
"""
TRAINING = """
import sys, scopa_train
result = scopa_train.train(out=sys.argv[1], minutes=float(sys.argv[2]), seed=1, evaluations=1)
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
    """Cards played per second by the whole PPO loop, with the default network and batch."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", TRAINING, str(Path(folder, "run")), str(seconds / 60)]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def parts_of_a_step(seconds: float) -> dict[str, Rate]:
    batch = BatchEnv(GAMES_PER_BATCH, seed=1, observation="compact", threads=1)
    no_actions = np.empty(0, np.int64)
    out = batch.reset()
    for _ in range(20):
        out = batch.step(batch.sample_actions())
    buffers = [np.hstack([out.observation, out.action_mask]) for _ in range(2)]

    def show() -> int:
        nonlocal out
        out = batch._advance(batch.started_states(), no_actions)
        return GAMES_PER_BATCH

    def fill() -> int:
        for buffer in buffers:
            buffer.fill(0)
        return len(buffers) * GAMES_PER_BATCH

    def sample() -> int:
        return len(batch.sample_actions())

    parts = {"whole": batch_steps(Rules()), "show": show, "sample": sample, "fill": fill}
    return measure(parts, seconds / 2)
