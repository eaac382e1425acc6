"""Each example, briefly, on the real library.

Every example sets on_illegal="raise", which the tests confirm, so a run that ends took no illegal
action. That every reward arrived is checked where the learner reads it, against the final scores.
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
    """Run an example as a script. Returns the interval of its margin against random."""

    def run_example(name, steps, deals):
        forfeits = spy(Options, "__post_init__", lambda options, _: options.forfeits)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, "--steps", str(steps), "--deals", str(deals)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert set(forfeits) == {False}
        results = RESULT.findall(capsys.readouterr().out)
        assert [baseline for baseline, *_ in results] == ["random", "greedy"]
        return float(results[0][1]), float(results[0][2])

    return run_example


def assert_learned(untrained, trained):
    """An arbitrary fixed policy can be a little better than random, so that is no proof alone."""
    assert trained[0] > max(untrained[1], 0) + 0.1, (untrained, trained)


def assert_paid(rewards, done, last_observations):
    """The rewards are the margins that the ended games show, and 0 on all other steps."""
    totals = Layout().split(last_observations)["totals"]
    assert len(totals) >= 100
    assert np.array_equal(rewards[done], totals[:, 0] - totals[:, 1])
    assert not rewards[~done].any()


def test_maskable_ppo(run, spy):
    from sb3_contrib import MaskablePPO

    from scopa_agents.sb3 import ScopaVecEnv

    untrained = run("sb3_maskable_ppo.py", steps=0, deals=2000)
    steps = spy(ScopaVecEnv, "step_wait", lambda _, result: result[2:])
    rewards = spy(MaskablePPO, "collect_rollouts", lambda m, *_: m.rollout_buffer.rewards.copy())
    assert_learned(untrained, run("sb3_maskable_ppo.py", steps=300_000, deals=2000))
    done, infos = map(np.array, zip(*steps, strict=True))
    last = [info["terminal_observation"] for info in infos[done]]
    assert_paid(np.concatenate(rewards), done, last)
    assert isinstance(scopa_agents.load("sb3:maskable_ppo.zip"), scopa_agents.PolicyAgent)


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


def test_single_file_ppo(run):
    assert_learned(*(run("single_file_ppo.py", steps, deals=2000) for steps in (0, 1_000_000)))


@pytest.mark.parametrize("variant", ["scopa_a_15", "scopetta"])
def test_single_file_ppo_credits_every_reward_to_every_turn_of_its_seat(variant, spy):
    example = runpy.run_path(str(EXAMPLES / "single_file_ppo.py"))
    config = example["Config"](rollout=100, gae_lambda=1.0)
    batch = BatchEnv(8, variant, seed=1)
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
