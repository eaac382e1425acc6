"""`MoveScorerPolicy`. Stable-Baselines3 is imported inside the tests."""

import gymnasium
import numpy as np
import pytest

import scopa_agents
from scopa_env import Layout, ScopaError
from tests.support.onnx import onnx_session
from tests.support.sb3 import assert_plays_as

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("options", [{}, {"variant": "scopone"}, {"slots": 40}, {"slots": 2}])
def test_the_scorer_survives_saving_and_plays_as_it_predicts(options, tmp_path):
    from sb3_contrib import MaskablePPO

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv, model_agent

    envs = ScopaVecEnv(2, observation="moves", on_illegal="raise", **options)
    small = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    model = MaskablePPO(MoveScorerPolicy, envs, seed=1, **small).learn(32)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded = MaskablePPO.load(tmp_path / "model", env=envs)
    agents = [scopa_agents.load(f"sb3:{tmp_path / 'model'}"), model_agent(model)]
    for policy in (loaded.policy, MoveScorerPolicy.load(tmp_path / "policy")):
        assert_plays_as(agents, policy, envs)
    loaded.learn(32)


def test_the_scorer_judges_a_move_the_same_in_any_slot():
    import torch

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv

    envs = ScopaVecEnv(8, observation="moves")
    policy = MoveScorerPolicy(envs.observation_space, envs.action_space, lambda _: 0.0)
    seen = torch.from_numpy(envs.reset())
    flipped, split = seen.clone(), envs.vector_env.layout.split
    split(flipped)["moves"][:] = split(seen)["moves"].flip(1)
    probabilities = [policy.get_distribution(each).distribution.probs for each in (seen, flipped)]
    assert np.array_equal(probabilities[0] > 0, envs.action_masks())
    torch.testing.assert_close(probabilities[0], probabilities[1].flip(1))
    torch.testing.assert_close(policy.predict_values(seen), policy.predict_values(flipped))
    with pytest.raises(ScopaError, match="needs observation='moves', not 'compact'"):
        MoveScorerPolicy(Layout(2, "compact").space(), gymnasium.spaces.Discrete(40), lambda _: 0.0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_the_scorer_goes_to_onnx_for_any_batch_size(dynamo, tmp_path):
    import torch

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv

    envs = ScopaVecEnv(7)
    scorer = MoveScorerPolicy(envs.observation_space, envs.action_space, lambda _: 0).mlp_extractor
    seen, file = torch.from_numpy(envs.reset()), tmp_path / "policy.onnx"
    free = {"input_names": ["seen"], "dynamic_axes": {"seen": {0: "batch"}}}
    torch.onnx.export(scorer.eval(), (seen[:3],), file, dynamo=dynamo, **free)
    for count in (1, 7):
        found = onnx_session(file).run(None, {"seen": seen[:count].numpy()})
        for ours, theirs in zip(scorer(seen[:count]), found, strict=True):
            assert theirs == pytest.approx(ours.detach().numpy(), abs=1e-4)
