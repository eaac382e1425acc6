"""TorchRL's PPO against greedy, on the one-seat vector environment."""

import argparse
import time

import gymnasium
import numpy as np
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import GymWrapper, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from scopa_agents import PolicyAgent, arena

NUM_ENVS, ROLLOUT, MINIBATCH, LEARNING_RATE = 512, 16, 1024, 3e-3


def make_env() -> GymWrapper:
    envs = gymnasium.make_vec(
        "scopa_agents:Scopa-v1",
        num_envs=NUM_ENVS,
        opponent="greedy",
        on_illegal="raise",
        autoreset_mode="Disabled",  # TorchRL resets finished games itself
    )
    env = GymWrapper(envs, categorical_action_encoding=True)
    mask = Binary(shape=(NUM_ENVS, envs.layout.slots), dtype=torch.int8)
    spec = Composite(action_mask=mask, shape=env.batch_size)
    return env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec))


def train(steps: int, seed: int) -> PolicyAgent:
    torch.manual_seed(seed)
    env = make_env()
    env.set_seed(seed)
    layout = env.unwrapped.layout
    network = MLP(layout.size, layout.slots, num_cells=[128, 64], activation_class=torch.nn.ReLU)
    actor = ProbabilisticActor(
        TensorDictSequential(
            TensorDictModule(network, ["observation"], ["logits"]),
            TensorDictModule(torch.Tensor.bool, ["action_mask"], ["mask"]),
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(layout.size, 1, num_cells=[64], activation_class=torch.nn.ReLU))
    advantage = GAE(gamma=1.0, lmbda=0.4, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02, loss_critic_type="l2")
    optimizer = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)
    frames = NUM_ENVS * ROLLOUT
    updates = max(1, steps // frames)
    collector = Collector(
        env,
        actor,
        frames_per_batch=frames,
        total_frames=frames * updates,
        auto_register_policy_transforms=True,
    )
    for update, batch in enumerate(collector):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        with torch.no_grad():
            samples = advantage(batch).exclude("next").reshape(-1)
        for rows in torch.randperm(frames).split(MINIBATCH):
            losses = ppo(samples[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(ppo.parameters(), 1.0)
            optimizer.step()
    collector.shutdown()

    @torch.no_grad()
    def best_actions(observation: np.ndarray, mask: np.ndarray) -> torch.Tensor:
        logits = network(torch.from_numpy(observation))
        return logits.masked_fill(torch.from_numpy(mask == 0), -torch.inf).argmax(-1)

    return PolicyAgent(best_actions, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_500_000)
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
