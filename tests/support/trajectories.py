"""Print a hash of all that the environments show over seeded games, for each of several rules.

The output is kept in tests/env/trajectories_v0.json. Version 0 is frozen: no hash there changes.
"""

import hashlib
import json

import gymnasium
import numpy as np

import scopa_env

SETTINGS = {name: {"variant": name} for name in scopa_env.PRESETS} | {
    "three to 21": {"players": 3, "target": 21, "reward": "win", "observation": "history"},
    "four alone": {"players": 4, "teams": False, "capture": "fifteen", "observation": "history"},
}


def pick(mask, step):
    """A legal action, chosen without any library's random numbers."""
    legal = np.flatnonzero(mask)
    return legal[step * step // 3 % len(legal)]


def aec_arrays(options):
    env = scopa_env.env(version=0, **options)
    for seed in (1, None):
        env.reset(seed=seed)
        for step, _ in enumerate(env.agent_iter()):
            seen, reward, ended, _, _ = env.last()
            yield from (seen["observation"], seen["action_mask"], env.state(), reward, ended)
            env.step(None if ended else pick(seen["action_mask"], step))


def batch_arrays(options):
    batch = scopa_env.BatchEnv(4, seed=1, version=0, **options)
    out = batch.reset()
    for step in range(100):
        out = batch.step([pick(mask, step + row) for row, mask in enumerate(out.action_mask)])
        yield from (out.observation, out.action_mask, out.seat, out.rewards, out.done, out.choosing)


def one_seat_arrays(options, version):
    """Every ninth action is 39, which is mostly outside the mask."""
    name, options = f"scopa_agents:Scopa-v{version}", {"observation": "compact"} | options
    env, envs = (
        gymnasium.make(name, render_mode="ansi", **options),
        gymnasium.make_vec(name, 4, **options),
    )
    (_, info), (_, infos) = env.reset(seed=1), envs.reset(seed=1)
    for step in range(1, 80):
        *shown, ended, _, info = env.step(pick(info["action_mask"], step) if step % 9 else 39)
        yield from (*shown, ended, shown[0].itemsize, list(env.render().encode()))
        if ended:
            _, info = env.reset()
        *shown, infos = envs.step(
            [pick(mask, step) if step % 9 else 39 for mask in infos["action_mask"]]
        )
        yield from (*shown, shown[0].itemsize)


def digest(arrays):
    values = b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)
    return hashlib.sha256(values).hexdigest()[:16]


if __name__ == "__main__":
    hashes = {
        name: {"aec": digest(aec_arrays(options)), "batch": digest(batch_arrays(options))}
        for name, options in SETTINGS.items()
    }
    print(json.dumps(hashes, indent=2))
