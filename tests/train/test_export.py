"""`scopa export`, in onnxruntime."""

import json
import os
import sys

import pytest
from scipy.special import softmax

import scopa_agents
from scopa_env import BatchEnv, ScopaError, observe
from scopa_train import export_onnx, train
from tests.support.arena import ROOT
from tests.support.games import played
from tests.support.onnx import onnx_session
from tests.support.terminal import run_scopa
from tests.support.training import NETWORKS, TINY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("spec", "variant", "features"),
    [
        ("ppo", "scopone", "2+belief"),
        ("ppo:version=0.2.0", "scopetta", 1),
        (f"{NETWORKS}:Attending", "scopa", 1),
    ],
)
def test_the_file_scores_any_number_of_moves_as_the_agent_does(
    spec, variant, features, tmp_path, monkeypatch, capsys
):
    file = tmp_path / "policy.onnx"
    if not spec.startswith("ppo"):
        settings = TINY | {"reward": "win", "features": features}
        spec = str(train(out=tmp_path / "run", network=spec, steps=1, **settings).folder)
    run_scopa(monkeypatch, capsys, ["export", spec, f"--onnx={file}", f"--variant={variant}"])
    session, agent = onnx_session(file), scopa_agents.load(spec)
    about = json.loads(session.get_modelmeta().custom_metadata_map["scopa"])
    assert about["features_version"] == features
    views = [played(variant, seed=moves, moves=moves).view() for moves in range(30)]
    seen = scopa_agents.move_features(views, features, about["score"])
    inputs = vars(seen) | {"history": scopa_agents.history_features(views)}
    (logits,) = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    for index, view in enumerate(views):
        expected = list(agent.move_probabilities(view).values())
        assert softmax(logits[seen.owner == index]) == pytest.approx(expected, abs=1e-3)
    for local in (ROOT, tmp_path, sys.prefix, ".py"):
        assert os.fsencode(local) not in file.read_bytes()


def test_the_belief_is_refused_where_it_was_not_learned():
    views = [played(variant, moves=1).view() for variant in ("scopone", "scopa_a_coppie")]
    with pytest.raises(ScopaError, match="for scopetta and scopone only"):
        scopa_agents.move_features(views, "2+belief")
    with pytest.raises(ScopaError, match="without a device"):
        scopa_agents.move_features(BatchEnv(1, "scopone", device="cpu"), "2+belief")


def test_a_network_of_the_observation(tmp_path):
    run = train(out=tmp_path / "run", network="mlp", steps=1, **TINY).folder
    session = onnx_session(export_onnx(f"{run}:checkpoint=best", tmp_path / "policy.onnx"))
    view = played(moves=0).view()
    seen = observe(view, "compact")
    (logits,) = session.run(None, {"observation": seen["observation"][None].astype("float32")})
    best = max(view.hand, key=lambda card: logits[0, card])
    assert scopa_agents.load(run).act(view).card == best


@pytest.mark.parametrize(
    ("network", "cause"), [("Branching", "must not branch"), ("Noisy", "must not draw numbers")]
)
def test_a_network_that_a_trace_would_spoil_is_refused(network, cause, tmp_path):
    run = train(out=tmp_path / "run", network=f"{NETWORKS}:{network}", steps=1, **TINY).folder
    with pytest.raises(ScopaError, match=cause):
        export_onnx(run, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()


def test_a_refusal_gives_its_cause_and_leaves_the_run_as_it_was(tmp_path):
    run, good = train(out=tmp_path / "run", steps=1, **TINY).folder, tmp_path / "policy.onnx"
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for *arguments, cause in [
        *((run, path, "must end in .onnx") for path in files),
        (run, tmp_path, "is a folder"),
        (run, tmp_path / "absent" / "policy.onnx", "there is no folder"),
        (run, good, "scopone", "was trained for scopa,.*only ppo takes a variant"),
        ("champion", good, "only a training run or ppo"),
        ("runs/absent", good, "there is no training run at"),
    ]:
        with pytest.raises(ScopaError, match=cause):
            export_onnx(*arguments)
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_telemetry_is_off_before_onnxruntime_starts(tmp_path, monkeypatch):
    probe = "import os; raise SystemExit(os.environ.get('ORT_DISABLE_TELEMETRY'))"
    (tmp_path / "onnxruntime.py").write_text(probe)  # the real one would report, if this failed
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    with pytest.raises(SystemExit, match="1"):
        export_onnx("ppo", tmp_path / "policy.onnx")
