"""Tianshou's DQN against greedy, on the one-seat environment."""

import argparse
import time

import gymnasium
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import MLP
from tianshou.utils.torch_utils import policy_within_training_step

from scopa_agents import PolicyAgent, arena
from scopa_env import Layout

LAYOUT = Layout()
NUM_ENVS = 256


class QNetwork(torch.nn.Module):
    """One small scorer, shared by the slots, values each move by the position that it leaves."""

    def __init__(self) -> None:
        super().__init__()
        size = (LAYOUT["moves"].stop - LAYOUT["moves"].start) // LAYOUT.slots
        self.scorer = MLP(input_dim=size, output_dim=1, hidden_sizes=[64, 64], flatten_input=False)

    def forward(self, observation: np.ndarray, state: None = None, info: object = None) -> tuple:
        return self.scorer(LAYOUT.split(observation)["moves"]).squeeze(-1), state


class WithMask(gymnasium.Wrapper):
    """Tianshou looks for the mask inside the observation. It is also much faster without infos."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        mask = gymnasium.spaces.MultiBinary(LAYOUT.slots)
        self.observation_space = gymnasium.spaces.Dict(obs=env.observation_space, mask=mask)

    def reset(self, **arguments: object) -> tuple:
        observation, info = self.env.reset(**arguments)
        return {"obs": observation, "mask": info["action_mask"]}, {}

    def step(self, action: int) -> tuple:
        observation, *outcome, info = self.env.step(action)
        return {"obs": observation, "mask": info["action_mask"]}, *outcome, {}


def make_env() -> gymnasium.Env:
    options = {"opponent": "greedy", "on_illegal": "raise"}
    return WithMask(gymnasium.make("scopa_agents:Scopa-v1", **options))


def train(steps: int, seed: int) -> PolicyAgent:
    np.random.seed(seed)
    torch.manual_seed(seed)
    envs = DummyVectorEnv([make_env] * NUM_ENVS)
    envs.seed(seed)
    policy = DiscreteQLearningPolicy(
        model=QNetwork(), action_space=envs.action_space[0], eps_training=0.2
    )
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=1.0,
        n_step_return_horizon=1,
        target_update_freq=10,
    )
    buffer = VectorReplayBuffer(100_000, NUM_ENVS)
    collector = Collector(dqn, envs, buffer, exploration_noise=True)
    collector.reset()
    # Tianshou's own trainer copies the whole buffer after each collection, to look for NaN.
    with policy_within_training_step(policy):
        for _ in range(steps // NUM_ENVS):
            collector.collect(n_step=NUM_ENVS)
            dqn.update(buffer, sample_size=512)

    @torch.no_grad()
    def best_actions(observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return policy(Batch(obs=Batch(obs=observation, mask=mask), info={})).act

    return PolicyAgent(best_actions, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=5000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    agent = train(args.steps, args.seed)
    print(f"trained in {time.process_time():.0f} CPU seconds")
    for baseline in ("random", "greedy"):
        result = arena.match(agent, baseline, deals=args.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
