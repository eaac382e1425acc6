"""The speed of the Gymnasium environments against greedy, on one core.

A step is one action of the caller's, with the replies. A step that only resets is not counted.
"""

import gymnasium
import numpy as np

from scopa_cli.benchmark import Workload, batch_steps, measure, spell_rate
from scopa_env import Rules

ID = "scopa_agents:Scopa-v1"


def vector_steps(num_envs: int, **options: object) -> Workload:
    envs = gymnasium.make_vec(ID, num_envs, **options)
    _, info = envs.reset(seed=1)

    def run() -> int:
        nonlocal info
        steps = 0
        for _ in range(40):
            _, _, done, _, info = envs.step(info["action_mask"].argmax(axis=1))
            steps += num_envs - np.count_nonzero(done)
        return steps

    return run


def single_steps() -> Workload:
    env = gymnasium.make(ID)
    env.reset(seed=1)

    def run() -> int:
        (_, info), steps, done = env.reset(), 0, False
        while not done:
            _, _, done, _, info = env.step(info["action_mask"].argmax())
            steps += 1
        return steps

    return run


if __name__ == "__main__":
    workloads = {
        "make": single_steps(),
        "make_vec, 64 games": vector_steps(64),
        "make_vec, 1,024 games": vector_steps(1024),
        "make_vec, 1,024 games, compact": vector_steps(1024, observation="compact"),
        "make_vec, 1,024 games of scopone": vector_steps(1024, variant="scopone"),
        "BatchEnv, 1,024 games, for comparison": batch_steps(Rules(), 1024, observation="moves"),
    }
    for name, rate in measure(workloads, seconds=1).items():
        median, lowest, highest = map(spell_rate, rate.values())
        print(f"{name:<40}{median:>6} steps/s ({lowest} to {highest})")
