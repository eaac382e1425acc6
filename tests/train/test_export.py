"""`scopa export`, in onnxruntime."""

import json

import pytest

import scopa_agents
from scopa_env import ScopaError, observe
from scopa_train import export_onnx, train
from tests.support.games import played
from tests.support.terminal import run_scopa
from tests.support.training import NETWORKS, TINY

pytestmark = pytest.mark.slow


def session_of(file):
    import onnxruntime

    return onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("network", ["ppo", f"{NETWORKS}:Attending"])
def test_the_file_scores_any_number_of_moves_as_the_agent_does(
    network, tmp_path, monkeypatch, capsys
):
    from scipy.special import softmax

    run = network
    if network != "ppo":
        run = str(
            train(out=tmp_path / "run", network=network, reward="win", steps=1, **TINY).folder
        )
    run_scopa(monkeypatch, capsys, ["export", run, f"--onnx={tmp_path / 'policy.onnx'}"])
    session, agent = session_of(tmp_path / "policy.onnx"), scopa_agents.load(run)
    about = json.loads(session.get_modelmeta().custom_metadata_map["scopa"])
    views = [played(seed=moves, moves=moves).view() for moves in range(30)]
    seen = scopa_agents.move_features(views, about["features_version"], about["score"])
    inputs = vars(seen) | {"history": scopa_agents.history_features(views)}
    (logits,) = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    for index, view in enumerate(views):
        expected = list(agent.move_probabilities(view).values())
        assert softmax(logits[seen.owner == index]) == pytest.approx(expected, abs=1e-3)


def test_a_network_of_the_observation(tmp_path):
    run = train(out=tmp_path / "run", network="mlp", steps=1, **TINY).folder
    session = session_of(export_onnx(f"{run}:checkpoint=best", tmp_path / "policy.onnx"))
    view = played(moves=0).view()
    seen = observe(view, "compact")
    (logits,) = session.run(None, {"observation": seen["observation"][None].astype("float32")})
    best = max(view.hand, key=lambda card: logits[0, card])
    assert scopa_agents.load(run).act(view).card == best


def test_a_network_that_a_trace_would_spoil_is_refused(tmp_path):
    run = train(out=tmp_path / "run", network=f"{NETWORKS}:Branching", steps=1, **TINY).folder
    with pytest.raises(ScopaError, match="does not agree with the network on another number"):
        export_onnx(run, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()
    with pytest.raises(ScopaError, match="name a file such as"):
        export_onnx(run, run / "latest.safetensors")
