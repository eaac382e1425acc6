"""Deep Monte Carlo by self-play, from import to benchmark score.

Every seat plays ε-greedily, and the score of each action taken is fitted to the round's margin.
"""

import torch

from scopa_agents import evaluate
from scopa_env import BatchEnv
from scopa_train import ActionScorer, collect_rollout, network_agent


def train(seed, variant="scopa", observation="moves", budget=500_000, learning_rate=1e-3):
    torch.manual_seed(seed)
    env = BatchEnv(128, variant, seed, observation=observation)
    network = ActionScorer(env.layout)
    optimizer = torch.optim.Adam(network.parameters())
    cards, checkpoints = 0, {}
    while (left := 1 - cards / budget) > 0:
        optimizer.param_groups[0]["lr"] = left * learning_rate
        rollout = collect_rollout(env, network, epsilon=0.1)
        for rows in torch.randperm(len(rollout.returns)).chunk(8):
            q_values, _ = network(rollout.observation[rows], rollout.mask[rows])
            taken = q_values.gather(1, rollout.action[rows, None])[:, 0]
            optimizer.zero_grad()
            (taken - rollout.returns[rows]).square().mean().backward()
            optimizer.step()
        cards += rollout.cards
        checkpoints[cards] = network_agent(network, env, "Deep Monte Carlo")
    return checkpoints


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(evaluate([train(seed) for seed in (1, 2, 3)], track="duel", out="results/dmc"))
