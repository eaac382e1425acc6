"""RLlib's PPO by self-play on the PettingZoo environment: one module plays every seat."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

# Ray reads these on import. Despite its name, the first keeps it on loopback on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import Tensor, nn

import scopa_env
from scopa_agents import PolicyAgent, arena

LAYOUT = scopa_env.Layout()
BATCH = 2048


class MoveScorer(TorchRLModule, ValueFunctionAPI):
    """One small scorer, shared by the slots, gives each move a logit and a value."""

    def setup(self) -> None:
        parts = LAYOUT.split(np.zeros(LAYOUT.size))
        self.position = nn.Linear(parts["position"].shape[-1], 128)
        self.move = nn.Linear(parts["moves"].shape[-1], 128)
        self.scorer = nn.Sequential(nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 2))

    def score(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        parts = LAYOUT.split(observation)
        hidden = self.position(parts["position"])[:, None] + self.move(parts["moves"])
        logits, values = self.scorer(hidden).unbind(-1)
        logits = logits.masked_fill(action_mask == 0, -1e9)
        return logits, (logits.detach().softmax(-1) * values).sum(-1)

    def _forward(self, batch: dict, **_: object) -> dict:
        return {"action_dist_inputs": self.score(**batch["obs"])[0]}

    def compute_values(self, batch: dict, embeddings: None = None) -> Tensor:
        return self.score(**batch["obs"])[1]


def start_ray(home: str) -> None:
    """Without this file, Ray asks the clouds' metadata servers where it runs, statistics or not."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    with mock.patch.dict(os.environ, HOME=home, USERPROFILE=home):
        ray.init(address="local", num_cpus=0, include_dashboard=False)


def train(steps: int, seed: int) -> PolicyAgent:
    register_env("scopa", lambda _: PettingZooEnv(scopa_env.env()))
    ppo = (
        PPOConfig()
        .environment("scopa", disable_env_checking=True)  # the check plays outside the mask
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MoveScorer))
        .training(
            lr=[[0, 3e-3], [max(steps, 1), 1e-4]],
            train_batch_size_per_learner=BATCH,
            minibatch_size=256,
            num_epochs=2,
            gamma=1.0,
            lambda_=0.4,
            entropy_coeff=0.02,
            vf_loss_coeff=0.5,
            use_kl_loss=False,
        )
        .debugging(seed=seed)
        .build_algo()
    )
    for _ in range(steps // BATCH):
        ppo.train()
    module = ppo.get_module("shared")
    ppo.stop()

    @torch.no_grad()
    def best_actions(observation: np.ndarray, mask: np.ndarray) -> Tensor:
        return module.score(torch.from_numpy(observation), torch.from_numpy(mask))[0].argmax(-1)

    return PolicyAgent(best_actions, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=5000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as home:
        start_ray(home)
        agent = train(args.steps, args.seed)
        ray.shutdown()
    print(f"trained in {time.process_time():.0f} CPU seconds")
    for baseline in ("random", "greedy"):
        result = arena.match(agent, baseline, deals=args.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
