"""PPO by self-play on `BatchEnv`, in one file, to copy and change.

One network plays every seat. Only `advantages` differs from single-agent PPO: a seat's next state
is its own next turn, and its reward is all that it is paid until then, on anyone's move.

    python examples/single_file_ppo.py --steps 4000000 --variant scopa
"""

import argparse
import time
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor, nn

import scopa_env
from scopa_agents import PolicyAgent, arena


@dataclass
class Config:
    variant: str = "scopa"
    steps: int = 4_000_000
    seed: int = 1
    num_envs: int = 512
    rollout: int = 32
    minibatch: int = 1024
    epochs: int = 1
    width: int = 128
    learning_rate: float = 3e-3
    gae_lambda: float = 0.6
    clip: float = 0.2
    entropy_weight: float = 0.02
    value_weight: float = 0.5
    max_grad_norm: float = 1.0
    deals: int = 5000


class Network(nn.Module):
    """One small scorer, shared by the slots, gives each legal move a logit and a value."""

    def __init__(self, layout: scopa_env.Layout, width: int) -> None:
        super().__init__()
        self.start = layout["moves"].start  # the position and the score come before the moves
        self.position = nn.Linear(self.start, width)
        self.move = nn.Linear((layout.size - self.start) // layout.slots, width)
        self.scorer = nn.Sequential(nn.ReLU(), nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities [N, slots] and values [N]."""
        moves = observation[:, self.start :].unflatten(1, (mask.shape[1], -1))
        legal = games, _ = mask.nonzero(as_tuple=True)
        position = self.position(observation[:, : self.start]).index_select(0, games)
        scores = self.scorer(position + self.move(moves[legal]))
        logits, values = torch.zeros(*mask.shape, 2).index_put(legal, scores).unbind(-1)
        log_probs = logits.masked_fill(mask == 0, -1e9).log_softmax(-1)
        return log_probs, (log_probs.detach().exp() * values).sum(-1)


def advantages(
    value: Tensor, seat: Tensor, rewards: Tensor, done: Tensor, gae_lambda: float
) -> Tensor:
    """GAE [T, B] along each seat's own turns. `rewards` is [T, B, players], the rest [T, B].

    Games are short, so nothing is discounted. A seat's last turn in an unfinished game has no
    outcome yet: it lends its value to the turns before it, and its own advantage is 0.
    """
    games = torch.arange(value.shape[1])
    future = torch.zeros_like(rewards[0])  # by seat: the λ-return from here on
    known = torch.zeros_like(future, dtype=torch.bool)
    advantage = torch.zeros_like(value)
    for t in reversed(range(len(value))):
        future[done[t]], known[done[t]] = 0.0, True
        future += rewards[t]
        mover = games, seat[t]
        advantage[t] = (future[mover] - value[t]) * known[mover]
        future[mover], known[mover] = value[t] + gae_lambda * advantage[t], True
    return advantage


@torch.no_grad()
def collect(
    batch: scopa_env.BatchEnv, out: scopa_env.BatchStep, network: Network, config: Config
) -> tuple[scopa_env.BatchStep, list[Tensor]]:
    """Play on from `out`. Returns where play stopped, and the steps to learn from."""
    steps = []
    for _ in range(config.rollout):
        observation, mask, seat = map(torch.from_numpy, out[:3])
        log_probs, value = network(observation, mask)
        action = torch.multinomial(log_probs.exp(), 1)
        out = batch.step(action.squeeze(1).numpy())  # raises if an action is illegal
        rewards, done = torch.from_numpy(out.rewards), torch.from_numpy(out.done)
        log_prob = log_probs.gather(1, action).squeeze(1)
        steps.append((observation, mask, action, log_prob, value, seat, rewards, done))
    *choices, value, seat, rewards, done = map(torch.stack, zip(*steps, strict=True))
    advantage = advantages(value, seat, rewards, done, config.gae_lambda)
    return out, [each.flatten(0, 1) for each in (*choices, advantage, advantage + value)]


def update(
    network: Network, optimizer: torch.optim.Optimizer, steps: list[Tensor], config: Config
) -> None:
    for _ in range(config.epochs):
        for rows in torch.randperm(len(steps[0])).split(config.minibatch):
            observation, mask, action, old_log_prob, advantage, target = (s[rows] for s in steps)
            log_probs, value = network(observation, mask)
            ratio = (log_probs.gather(1, action).squeeze(1) - old_log_prob).exp()
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
            value_loss = (value - target).square().mean()
            entropy = -(log_probs.exp() * log_probs).sum(-1).mean()
            loss = policy_loss + config.value_weight * value_loss - config.entropy_weight * entropy
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), config.max_grad_norm)
            optimizer.step()


def train(config: Config) -> PolicyAgent:
    torch.manual_seed(config.seed)
    batch = scopa_env.BatchEnv(config.num_envs, config.variant, config.seed)
    network = Network(batch.layout, config.width)
    optimizer = torch.optim.Adam(network.parameters(), config.learning_rate, fused=True)
    out = batch.reset()
    updates = max(1, config.steps // (config.num_envs * config.rollout))
    for index in range(updates):
        optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - index / updates)
        out, steps = collect(batch, out, network, config)
        update(network, optimizer, steps, config)

    @torch.no_grad()
    def best_actions(observation: np.ndarray, mask: np.ndarray) -> Tensor:
        return network(torch.from_numpy(observation), torch.from_numpy(mask))[0].argmax(-1)

    return PolicyAgent(best_actions, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="PPO by self-play on BatchEnv")
    for field in fields(Config):
        parser.add_argument("--" + field.name.replace("_", "-"), type=field.type)
    config = parser.parse_args(namespace=Config())
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    agent = train(config)
    print(f"trained in {time.process_time():.0f} CPU seconds")
    rules = scopa_env.Rules.preset(config.variant)
    for baseline in ("random", "greedy"):
        result = arena.match(agent, baseline, rules=rules, deals=config.deals, seed=2024)
        low, high = result.interval
        print(f"against {baseline}: margin {result.margin:+.2f} ({low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
