"""Stable-Baselines3's MaskablePPO against greedy. The saved model is the agent sb3:FILE."""

import argparse
import time

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecMonitor

from scopa_agents import arena
from scopa_agents.sb3 import ScopaVecEnv
from scopa_env import Layout

LAYOUT = Layout(players=2)
EMPHASIS = torch.tensor([[5], [5], [5], [5], [1], [1]])  # hand, table, pending, picks, two piles
FEATURES = 133


def by_rank(observation: torch.Tensor) -> torch.Tensor:
    """Captures go by rank, so a network learns far sooner from counts by rank, plus the coins."""
    values = observation.float()
    cards = values[..., : LAYOUT["piles"].stop].unflatten(-1, (6, 4, 10))
    ranks = torch.cat([cards.sum(-2), cards[..., 0, :]], -1) * EMPHASIS
    return torch.cat([ranks.flatten(-2), values[..., LAYOUT["scope"].start :].log1p()], -1)


class ByRank(BaseFeaturesExtractor):
    def __init__(self, observation_space: gymnasium.Space) -> None:
        super().__init__(observation_space, FEATURES)

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return by_rank(observation)


def train(steps: int, seed: int) -> MaskablePPO:
    envs = VecMonitor(ScopaVecEnv(num_envs=256, opponent="greedy", on_illegal="raise"))
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        policy_kwargs={
            "features_extractor_class": ByRank,
            "net_arch": {"pi": [128, 128], "vf": [64]},
            "activation_fn": torch.nn.ReLU,
        },
        learning_rate=lambda remaining: 3e-3 * max(remaining, 0.0),
        n_steps=16,
        batch_size=512,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.4,
        ent_coef=0.02,
        seed=seed,
        device="cpu",
    )
    return model.learn(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--out", default="maskable_ppo.zip")
    args = parser.parse_args()
    torch.set_num_threads(1)
    train(args.steps, args.seed).save(args.out)
    agent = f"sb3:{args.out}"
    print(f"trained in {time.process_time():.0f} CPU seconds")
    for baseline in ("random", "greedy"):
        result = arena.match(agent, baseline, deals=args.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
