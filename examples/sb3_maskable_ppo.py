"""Stable-Baselines3's MaskablePPO against greedy. The saved model is the agent sb3:FILE."""

import argparse
import time

import torch
from sb3_contrib import MaskablePPO

from scopa_agents import arena
from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv


def make_model(policy: str | type, seed: int, observation: str = "moves") -> MaskablePPO:
    return MaskablePPO(
        policy,
        ScopaVecEnv(256, opponent="greedy", observation=observation, on_illegal="raise"),
        policy_kwargs={"net_arch": [128, 64], "activation_fn": torch.nn.ReLU},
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_500_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--out", default="maskable_ppo.zip")
    parser.add_argument("--scorer", action="store_true", help="MoveScorerPolicy, not MlpPolicy")
    args = parser.parse_args()
    torch.set_num_threads(1)
    model = make_model(MoveScorerPolicy if args.scorer else "MlpPolicy", args.seed)
    model.learn(args.steps).save(args.out)
    agent = f"sb3:{args.out}"
    print(f"trained in {time.process_time():.0f} CPU seconds")
    for baseline in ("random", "greedy"):
        result = arena.match(agent, baseline, deals=args.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
