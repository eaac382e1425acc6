"""Self-play by PettingZoo's usual recipe: SuperSuit's vector wrappers under one plain SB3 PPO."""

import argparse
import time

import supersuit
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

import scopa_env
from scopa_agents import arena

GAMES = 128


def make_model(seed: int) -> PPO:
    env = scopa_env.parallel_env()
    # SuperSuit cannot pass on a seed that is given to PPO, so the two are seeded here.
    env.reset(seed=seed)
    set_random_seed(seed)
    seats = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return PPO(
        "MlpPolicy",
        supersuit.concat_vec_envs_v1(seats, GAMES, base_class="stable_baselines3"),
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        learning_rate=lambda remaining: 2e-3 * max(remaining, 0.0),
        n_steps=16,
        batch_size=1024,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.5,
        ent_coef=0.01,
        device="cpu",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_500_000, help="each seat counts as one")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--out", default="self_play.zip")
    args = parser.parse_args()
    torch.set_num_threads(1)
    make_model(args.seed).learn(args.steps).save(args.out)
    print(f"trained in {time.process_time():.0f} CPU seconds")
    for baseline in ("random", "greedy"):
        result = arena.match(f"sb3:{args.out}", baseline, deals=args.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
