"""Magnetic mirror descent by self-play, from import to benchmark score.

It is a policy gradient with two pulls: towards the last policy, and towards a uniform magnet.
"""

import torch

from scopa_agents import evaluate
from scopa_env import BatchEnv
from scopa_train import ActionScorer, collect_rollout, network_agent


def train(seed, variant="scopa", observation="moves", budget=500_000, learning_rate=9e-3):
    torch.manual_seed(seed)
    env = BatchEnv(128, variant, seed, observation=observation)
    network = ActionScorer(env.layout)
    optimizer = torch.optim.Adam(network.parameters())
    cards, checkpoints = 0, {}
    while (left := 1 - cards / budget) > 0:
        optimizer.param_groups[0]["lr"] = left * learning_rate
        rollout = collect_rollout(env, network)
        targets = rollout.lambda_returns(0.5)
        for rows in torch.randperm(len(targets)).chunk(8):
            logits, values = network(rollout.observation[rows], rollout.mask[rows])
            new, old = logits.log_softmax(1), rollout.scores[rows].log_softmax(1)
            ratio = (new - old).gather(1, rollout.action[rows, None])[:, 0].exp()
            gain = ratio * (targets[rows] - rollout.values[rows])
            # The KL divergences from the magnet, but for a constant, and from the last policy.
            pulls = (new.exp() * (0.05 * left * new + 0.1 * (new - old))).sum(1)
            optimizer.zero_grad()
            (pulls - gain + 0.5 * (values - targets[rows]).square()).mean().backward()
            optimizer.step()
        cards += rollout.cards
        checkpoints[cards] = network_agent(network, env, "magnetic mirror descent")
    return checkpoints


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(evaluate([train(seed) for seed in (1, 2, 3)], track="duel", out="results/mmd"))
