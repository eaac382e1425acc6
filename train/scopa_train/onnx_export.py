"""A run's policy as an ONNX file, which is checked in onnxruntime before it is written."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_env import BatchEnv, Rules, ScopaError
from scopa_env.checks import check_path, require
from scopa_env.engine.state import Array
from scopa_env.files import replacing
from scopa_env.network_inputs import list_moves, owners
from scopa_env.rules import changed_fields, resolve_rules
from scopa_train.checkpoints import find_checkpoint
from scopa_train.networks import load_weights, network_maker

_TRACED_GAMES, _CHECKED_GAMES = 5, (1, 2, 64)
_BY_MOVE = ("moves", "owner")


def export_onnx(run: str | Path, file: str | Path, rules: Rules | str | None = None) -> Path:
    """Write the policy of a run's folder, of `runs/a:checkpoint=best`, or of `ppo` for `rules`."""
    path = check_path("the file", file)
    runtime: Any = require("onnxruntime", "onnx")
    require("onnxscript", "onnx")
    spec = str(run.absolute()) if isinstance(run, Path) else run
    found, checkpoint = find_checkpoint(spec, resolve_rules(rules), None)
    if path.suffix == ".safetensors" or path.is_dir() or not path.parent.is_dir():
        raise ScopaError(
            f"cannot write {path}: name a file such as policy.onnx, in a folder that exists"
        )
    network = network_maker(found)().eval()
    weights = found.read(checkpoint).part(NETWORK_PREFIX)
    load_weights(network, weights, found.checkpoint_path(checkpoint))
    policy = _Policy(network).eval()
    data = _traced(policy, found).SerializeToString()
    session = runtime.InferenceSession(data, providers=["CPUExecutionProvider"])
    for games in _CHECKED_GAMES:
        _check(session, policy, _inputs(found, network.sees, games))
    with replacing(path) as out:
        out.write(data)
    return path


class _Policy(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.network.policy(*inputs)


def _inputs(run: Run, sees: str, games: int) -> dict[str, Array]:
    """Real positions, from a little way into a round."""
    batch = BatchEnv(games, run.rules, seed=games, observation="compact")
    out = batch.reset()
    for _ in range(run.rules.players):
        out = batch.step(batch.sample_actions())
    kind, states = INPUTS[sees], batch.started_states()
    starts, codes = list_moves(states)
    inputs = Inputs(out.observation, None, None)
    if kind.scores_moves:
        inputs = kind.describe(run.sizes, run.rules, states, starts, codes)
    return dict(kind.arguments(inputs, owners(starts)))


def _traced(policy: _Policy, run: Run) -> Any:
    inputs = _inputs(run, policy.network.sees, _TRACED_GAMES)
    lengths = tuple({0: "moves" if name in _BY_MOVE else "decisions"} for name in inputs)
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)  # it reports on every optional library that is missing
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                policy,
                tuple(map(torch.from_numpy, inputs.values())),
                input_names=list(inputs),
                output_names=["logits"],
                dynamic_shapes=(lengths,),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ScopaError(f"torch cannot export {run.info.network}: {cause}") from error
    finally:
        log.setLevel(level)
    described = {
        "rules": changed_fields(run.rules),
        "features_version": run.info.features_version,
        "score": run.plays_to_win,
        "environment_version": run.info.environment_version,
    }
    program.model.metadata_props["scopa"] = json.dumps(described)
    return program.model_proto


def _check(session: Any, policy: _Policy, inputs: dict[str, Array]) -> None:
    with torch.no_grad():
        expected = policy(*map(torch.from_numpy, inputs.values())).numpy()
    try:
        (found,) = session.run(
            None, {each.name: inputs[each.name] for each in session.get_inputs()}
        )
    except Exception:  # onnxruntime's errors share no base class
        found = np.empty(0)
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
        raise ScopaError(
            "the exported policy does not agree with the network on another number of moves, so "
            "nothing was written: policy() must not branch on the sizes or values of its inputs"
        )
