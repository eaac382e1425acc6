"""Fill the kernel cache, so that the tests' processes do not each compile the same kernels."""

import tempfile

import gymnasium

import scopa_env
import scopa_train
from scopa_agents import arena

if __name__ == "__main__":
    for observation in ("moves", "compact"):
        table = scopa_env.env(observation=observation)
        table.reset(seed=1)
        table.step(table.last()[0]["action_mask"].argmax())
        batch = scopa_env.BatchEnv(2, seed=1, observation=observation)
        batch.reset()
        batch.step(batch.sample_actions())
        seats = gymnasium.make_vec("scopa_agents:Scopa-v1", 2, observation=observation)
        seats.step(seats.reset(seed=1)[1]["action_mask"].argmax(axis=1))
    for rules in ("scopa", "scopetta"):
        for agent in ("heuristic", "ismcts:iterations=10", "ppo", "champion:effort=50"):
            arena.match(agent, "random", rules, deals=1, seed=1, workers=1)
    with tempfile.TemporaryDirectory() as folder:
        scopa_train.train(out=folder, steps=1, seed=1, evaluations=1, eval_deals=2)
