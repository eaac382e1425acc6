"""An agent's policy as an ONNX file, which is checked in onnxruntime before it is written."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

from scopa_agents.loading import load_spec
from scopa_agents.networks.agents import agent_of
from scopa_agents.networks.features import WITH_BELIEF, move_features
from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.networks.pretrained import PpoAgent, learned_belief
from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_agents.specs import parse_spec
from scopa_agents.viewer.formatting import describe_rules
from scopa_env import Game, Rules, ScopaError, observe
from scopa_env.checks import check_path, require, show
from scopa_env.engine.state import Array
from scopa_env.files import replacing
from scopa_env.network_inputs import history_features, list_moves, rules_and_states
from scopa_env.rules import changed_fields, resolve_rules
from scopa_train.checkpoints import find_checkpoint
from scopa_train.networks import load_weights, network_maker

_TRACED_GAMES, _CHECKED_GAMES = 5, (1, 2, 64)
_BY_MOVE = ("moves", "owner")


def export_onnx(run: str | Path, file: str | Path, rules: Rules | str | None = None) -> Path:
    """Write the policy of a run's folder, of `runs/a:checkpoint=best`, or of `ppo` for `rules`.

    The file's name ends in `.onnx`. It is written only if it scores the moves of whole rounds as
    the agent does. This turns off onnxruntime's telemetry for the rest of the process.
    """
    path = _check_file(file)
    runtime = _import_runtime()
    source = _find(run, rules)
    data = _trace(source).SerializeToString()
    try:
        session = runtime.InferenceSession(data, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise _refusal(f"onnxruntime cannot load the export: {_first_line(error)}") from error
    _check(session, source)
    with replacing(path) as out:
        out.write(data)
    return path


@dataclass(frozen=True)
class _Source:
    """An agent, and its network in torch."""

    agent: Any
    network: Any
    run: Run
    rules: Rules
    features: int | str

    def positions(self, count: int) -> Iterator[tuple[dict[str, Array], Array]]:
        """Through a round of random play: the inputs as a user makes them, and the agent's logits.

        A forced move has NaN, since an agent need not score it.
        """
        version, kind = self.run.info.environment_version, INPUTS[self.network.sees]
        games, random = [Game(self.rules, seed) for seed in range(count)], Random(count)
        for _ in range(self.rules.plays_per_round):
            views = [game.view() for game in games]
            if kind.scores_moves:
                seen = move_features(views, self.features, self.run.plays_to_win)
                inputs = Inputs(seen.position, history_features(views), seen.moves)
                states = rules_and_states(views)[1]
                logits = self.agent.move_logits(self.rules, states, *list_moves(states))
                logits[np.diff(seen.starts)[seen.owner] == 1] = np.nan
                yield kind.arguments(inputs, seen.owner), logits
            else:
                shown = np.stack(
                    [observe(view, "compact", version=version)["observation"] for view in views]
                )
                inputs = Inputs(shown, None, None)
                yield kind.arguments(inputs, None), self.agent.network.score_actions(shown)
            for game in games:
                game.play(random.choice(game.legal_moves()))


class _Policy(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.network.policy(*inputs)


def _check_file(file: str | Path) -> Path:
    path = check_path("the file", file)
    if path.is_dir():
        raise ScopaError(f"{path} is a folder: name a file, such as policy.onnx")
    if path.suffix.lower() != ".onnx":  # so that a slip cannot replace a file of a run
        raise ScopaError(f"cannot write {path}: its name must end in .onnx")
    if not path.parent.is_dir():
        raise ScopaError(f"cannot write {path}: there is no folder {path.parent}")
    return path


def _import_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to Microsoft as it starts
    runtime: Any = require("onnxruntime", "onnx")
    runtime.disable_telemetry_events()  # all that can be done if the caller has started it
    require("onnxscript", "onnx")
    return runtime


def _find(name: str | Path, given_rules: Rules | str | None) -> _Source:
    spec, rules = parse_spec(name), resolve_rules(given_rules)
    checkpoint: str | int = "latest"
    if spec.kind == "run":
        text = str(name.absolute()) if isinstance(name, Path) else spec.text
        run, checkpoint = find_checkpoint(text, rules, None)
        if given_rules is not None and not run.is_trained_for(rules):
            raise ScopaError(
                f"{run.folder} was trained for {describe_rules(run.rules)}: "
                "only ppo takes a variant"
            )
        agent: Any = None
        rules = run.rules
    elif (spec.kind, spec.target) == ("built_in", "ppo"):
        agent = load_spec(spec)
        run = agent.network_run(rules)
    else:
        raise ScopaError(
            f"{show(spec.text)} does not play by a network of scopa train alone: "
            "only a training run or ppo can be exported"
        )
    make_network, weights = network_maker(run), run.read(checkpoint).part(NETWORK_PREFIX)
    network = make_network().eval()
    load_weights(network, weights, run.checkpoint_path(checkpoint))
    has_belief = isinstance(agent, PpoAgent) and learned_belief(rules, agent.version)
    features = WITH_BELIEF if has_belief else run.info.features_version
    agent = agent or agent_of(run, weights, make_network=make_network)
    return _Source(agent, network, run, rules, features)


def _trace(source: _Source) -> Any:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    run, (inputs, _) = source.run, next(source.positions(_TRACED_GAMES))
    lengths = tuple({0: "moves" if name in _BY_MOVE else "decisions"} for name in inputs)
    log = logging.getLogger("torch")
    level = log.level
    log.setLevel(logging.CRITICAL)  # it reports on every optional library that is missing
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _Policy(source.network).eval(),
                tuple(map(torch.from_numpy, inputs.values())),
                input_names=list(inputs),
                output_names=["logits"],
                dynamic_shapes=(lengths,),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise _refusal(f"torch cannot export {run.info.network}: {_first_line(cause)}") from error
    finally:
        log.setLevel(level)
    ClearMetadataAndDocStringPass()(program.model)  # each node has the paths of its source code
    described = {
        "rules": changed_fields(run.rules),
        "features_version": source.features,
        "score": run.plays_to_win,
        "environment_version": run.info.environment_version,
    }
    program.model.metadata_props["scopa"] = json.dumps(described)
    return program.model_proto


def _check(session: Any, source: _Source) -> None:
    # The very first position is the traced one, where no branch can have been lost.
    cause = "on the position that was traced: policy() must not draw numbers or keep a memory"
    for games in (_TRACED_GAMES, *_CHECKED_GAMES):
        for inputs, expected in source.positions(games):
            try:
                given = {each.name: inputs[each.name] for each in session.get_inputs()}
                (found,) = session.run(None, given)
            except Exception as error:
                message = f"onnxruntime cannot run the export on {games} decisions"
                raise _refusal(f"{message}: {_first_line(error)}") from error
            scored = ~np.isnan(expected)
            if found.shape != expected.shape or not np.allclose(
                found[scored], expected[scored], rtol=1e-3, atol=1e-3
            ):
                raise _refusal(f"the export does not agree with the agent {cause}")
            cause = (
                "on another position than the traced one: policy() must not branch on the sizes "
                "or values of its inputs, or take len() of them"
            )


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _refusal(cause: str) -> ScopaError:
    return ScopaError(f"nothing was written, since {cause}")
