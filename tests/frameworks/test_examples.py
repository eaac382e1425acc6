"""Each example, briefly, on the real library.

Every example with masks sets on_illegal="raise", which the tests confirm, so a run that ends took
no illegal action. That every reward arrived is checked where the learner reads it, against the
final scores.
"""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import scopa_agents
from scopa_env import BatchEnv, Layout
from scopa_env.options import Options

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
RESULT = re.compile(r"against (\w+): margin \S+ \((\S+) to (\S+)\)")


@pytest.fixture
def spy(monkeypatch):
    """Watch a method: returns the list that gets `note(self, result, *arguments)` of each call."""

    def watch(kind, name, note):
        notes, method = [], getattr(kind, name)

        def watched(self, *arguments, **keywords):
            result = method(self, *arguments, **keywords)
            notes.append(note(self, result, *arguments))
            return result

        monkeypatch.setattr(kind, name, watched)
        return notes

    return watch


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, spy):
    """Run an example as a script. Returns the interval of its margin against greedy."""

    def run_example(name, steps, deals, *flags, on_illegal="raise"):
        modes = spy(Options, "__post_init__", lambda options, _: options.on_illegal)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, f"--steps={steps}", f"--deals={deals}", *flags])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert set(modes) == {on_illegal}
        results = RESULT.findall(capsys.readouterr().out)
        assert [baseline for baseline, *_ in results] == ["random", "greedy"]
        return float(results[1][1]), float(results[1][2])

    return run_example


def assert_paid(rewards, done, last_observations):
    """The rewards are the margins that the ended games show, and 0 on all other steps."""
    totals = (10 * Layout(observation="moves").split(last_observations)["totals"]).round()
    assert len(totals) >= 100
    assert np.array_equal(rewards[done], totals[:, 0] - totals[:, 1])
    assert not rewards[~done].any()


@pytest.mark.parametrize(("steps", "flags"), [(120_000, []), (40_000, ["--scorer"])])
def test_maskable_ppo_beats_greedy(run, spy, steps, flags):
    from sb3_contrib import MaskablePPO

    from scopa_agents.sb3 import ScopaVecEnv

    outs = spy(ScopaVecEnv, "step_wait", lambda _, result: result[2:])
    rewards = spy(MaskablePPO, "collect_rollouts", lambda m, *_: m.rollout_buffer.rewards.copy())
    assert run("sb3_maskable_ppo.py", steps, 1000, *flags)[0] > 0
    done, infos = map(np.array, zip(*outs, strict=True))
    last = [info["terminal_observation"] for info in infos[done]]
    assert_paid(np.concatenate(rewards), done, last)
    assert isinstance(scopa_agents.load("sb3:maskable_ppo.zip"), scopa_agents.PolicyAgent)


def test_supersuit_self_play_pays_every_seat(run, spy):
    from stable_baselines3 import PPO
    from supersuit.vector.sb3_vector_wrapper import SB3VecEnvWrapper

    outs = spy(SB3VecEnvWrapper, "step_wait", lambda _, result: result[2:])
    rewards = spy(PPO, "collect_rollouts", lambda m, *_: m.rollout_buffer.rewards.copy())
    run("supersuit_self_play.py", steps=20_000, deals=20, on_illegal="wrap")
    done, infos = map(np.array, zip(*outs, strict=True))
    done = done.astype(bool)
    assert_paid(
        np.concatenate(rewards), done, [each["terminal_observation"] for each in infos[done]]
    )
    assert scopa_agents.load("sb3:self_play.zip").on_illegal == "wrap"


def test_tianshou_dqn(run, spy):
    from tianshou.data import VectorReplayBuffer

    buffers = spy(VectorReplayBuffer, "__init__", lambda buffer, *_: buffer)
    run("tianshou_dqn.py", steps=5120, deals=20)
    stored, _ = buffers[0].sample(0)
    assert len(stored) == 5120
    assert stored.obs.mask[np.arange(5120), stored.act].all()
    assert_paid(stored.rew, stored.terminated, stored.obs_next.obs[stored.terminated])


def test_torchrl_ppo(run, spy):
    from torchrl.objectives.value import GAE

    batches = spy(GAE, "forward", lambda _, batch, *__: batch["next"].clone().reshape(-1))
    run("torchrl_ppo.py", steps=25_000, deals=20)
    rewards, done, observations = (
        np.concatenate([batch[key].squeeze(-1).numpy() for batch in batches])
        for key in ("reward", "terminated", "observation")
    )
    assert_paid(rewards, done, observations[done])


def test_single_file_ppo_beats_greedy(run):
    assert run("single_file_ppo.py", steps=150_000, deals=1000)[0] > 0.2


@pytest.mark.parametrize("variant", ["scopa_a_15", "scopetta"])
def test_single_file_ppo_credits_every_reward_to_every_turn_of_its_seat(variant, spy):
    example = runpy.run_path(str(EXAMPLES / "single_file_ppo.py"))
    config = example["Config"](rollout=100, gae_lambda=1.0)
    batch = BatchEnv(8, variant, seed=1, observation="moves")
    outs = spy(BatchEnv, "step", lambda _, out, *__: out)
    first = batch.reset()
    _, steps = example["collect"](batch, first, example["Network"](batch.layout, 8), config)
    returns = steps[-1].reshape(100, 8).numpy()
    seats = [out.seat for out in (first, *outs)]
    for row in range(8):
        ends = [t for t, out in enumerate(outs) if out.done[row]]
        for t in range(ends[-1] + 1):
            paid = outs[min(end for end in ends if end >= t)].rewards[row]
            assert returns[t, row] == pytest.approx(paid[seats[t][row]], abs=1e-4)


def test_torchrl_s_checker_accepts_the_example_s_environment():
    from torchrl.envs import ActionMask, TransformedEnv, check_env_specs

    env = runpy.run_path(str(EXAMPLES / "torchrl_ppo.py"))["make_env"]()
    check_env_specs(TransformedEnv(env, ActionMask()))
