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
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import MLP

from scopa_agents import PolicyAgent, arena
from scopa_env import Layout

LAYOUT = Layout(players=2)
EMPHASIS = torch.tensor([[5], [5], [5], [5], [1], [1]])  # hand, table, pending, picks, two piles
FEATURES = 133
NUM_ENVS, EPOCHS = 128, 10


def by_rank(observation: torch.Tensor) -> torch.Tensor:
    """Captures go by rank, so a network learns far sooner from counts by rank, plus the coins."""
    values = observation.float()
    cards = values[..., : LAYOUT["piles"].stop].unflatten(-1, (6, 4, 10))
    ranks = torch.cat([cards.sum(-2), cards[..., 0, :]], -1) * EMPHASIS
    return torch.cat([ranks.flatten(-2), values[..., LAYOUT["scope"].start :].log1p()], -1)


class QNetwork(torch.nn.Module):
    """Dueling: one value for the position, and for each card how much better it is."""

    def __init__(self) -> None:
        super().__init__()
        self.value = MLP(input_dim=FEATURES, output_dim=1, hidden_sizes=[64])
        self.advantage = MLP(input_dim=FEATURES, output_dim=40, hidden_sizes=[128, 128])

    def forward(self, observation: np.ndarray, state: None = None, info: object = None) -> tuple:
        features = by_rank(torch.as_tensor(observation))
        return self.value(features) + 0.1 * self.advantage(features), state


class WithMask(gymnasium.Wrapper):
    """Tianshou looks for the mask inside the observation. It is also much faster without infos."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        parts = {"obs": env.observation_space, "mask": gymnasium.spaces.MultiBinary(40)}
        self.observation_space = gymnasium.spaces.Dict(parts)

    def reset(self, **arguments: object) -> tuple:
        observation, info = self.env.reset(**arguments)
        return {"obs": observation, "mask": info["action_mask"]}, {}

    def step(self, action: int) -> tuple:
        observation, *outcome, info = self.env.step(action)
        return {"obs": observation, "mask": info["action_mask"]}, *outcome, {}


def make_env() -> gymnasium.Env:
    return WithMask(gymnasium.make("scopa_agents:Scopa-v0", opponent="greedy", on_illegal="raise"))


def train(steps: int, seed: int) -> PolicyAgent:
    np.random.seed(seed)
    torch.manual_seed(seed)
    envs = DummyVectorEnv([make_env] * NUM_ENVS)
    envs.seed(seed)
    policy = DiscreteQLearningPolicy(model=QNetwork(), action_space=envs.action_space[0])
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=3e-3),
        gamma=1.0,
        n_step_return_horizon=2,
        target_update_freq=25,
    )
    buffer = VectorReplayBuffer(100_000, NUM_ENVS)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
            max_epochs=EPOCHS,
            epoch_num_steps=steps // EPOCHS,
            collection_step_num_env_steps=4 * NUM_ENVS,
            update_step_num_gradient_steps_per_sample=1 / 128,
            batch_size=512,
            training_fn=lambda _, step: policy.set_eps_training(max(0.2, 1 - 2 * step / steps)),
            verbose=False,
            show_progress=False,
        )
    )

    @torch.no_grad()
    def best_actions(observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return policy(Batch(obs=Batch(obs=observation, mask=mask), info={})).act

    return PolicyAgent(best_actions, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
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
