"""Saving a run's state and restoring it, and starting from another run's weights."""

import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scopa_agents.networks.inputs import INPUTS
from scopa_agents.networks.pretrained import pretrained_run
from scopa_agents.networks.runs import NETWORK_PREFIX, Checkpoint, Run
from scopa_agents.settings import parse_options
from scopa_agents.specs import parse_spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_path, show
from scopa_env.engine.state import Array
from scopa_env.network_inputs import feature_sizes
from scopa_train.config import TrainConfig
from scopa_train.learner import Learner
from scopa_train.networks import load_weights, weights_of
from scopa_train.opponents import Opponents

_FIRST_LAYERS = {"position.weight": "position", "move.weight": "move", "critic.0.weight": "state"}


@dataclass
class TrainState:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_margin: float | None = None
    margin: float | None = None
    interval: tuple[float, float] | None = None
    opponents: dict[str, str] = field(default_factory=dict)  # their fingerprints, by name


class Checkpoints:
    """`latest` holds all that resuming needs. The others hold the network alone."""

    def __init__(self, run: Run, learner: Learner, opponents: Opponents) -> None:
        self._run, self._learner, self._opponents = run, learner, opponents
        self.saved_steps: int | None = None

    def save(self, name: str | int, state: TrainState) -> None:
        if not self._learner.group.is_main:
            return
        parts = {NETWORK_PREFIX: weights_of(self._learner.network)}
        if name == "latest":
            moments = self._learner.optimizer.tensors()
            parts["optimizer."] = {key: each.cpu().numpy() for key, each in moments.items()}
            pool = self._opponents.snapshots()
            parts |= {f"pool.{index}.": weights for index, weights in enumerate(pool)}
        tensors = {prefix + key: each[key] for prefix, each in parts.items() for key in each}
        try:
            self._run.write(name, Checkpoint(tensors, asdict(state)))
        except PermissionError:
            self._save_by_step(name, Checkpoint(tensors, asdict(state)))
            return
        if name == "latest":
            self.saved_steps = state.steps

    def _save_by_step(self, name: str | int, checkpoint: Checkpoint) -> None:
        """Windows will not replace a file that is open elsewhere, but it takes a new one."""
        steps = checkpoint.progress["steps"]
        aside = self._run.checkpoint_path(steps)
        try:
            self._run.write(steps, checkpoint)
            outcome = f"is saved as {aside}"
        except PermissionError:
            if not aside.exists():  # no reader is to blame: the folder cannot be written
                raise
            outcome = "is not saved"
        held = self._run.checkpoint_path(name)
        warnings.warn(f"another program holds {held} open, so step {steps} {outcome}", stacklevel=1)

    def restore(self) -> TrainState:
        checkpoint, path = self._newest()
        load_weights(self._learner.network, checkpoint.part(NETWORK_PREFIX), path)
        state, moments = TrainState(**checkpoint.progress), checkpoint.part("optimizer.")
        if state.steps and not moments:
            raise ScopaError(f"{path} holds weights only: start a new run from it with --init")
        self._learner.optimizer.restore({key: torch.tensor(each) for key, each in moments.items()})
        for index in range(self._learner.config.pool_size):
            if snapshot := checkpoint.part(f"pool.{index}."):
                self._opponents.add_snapshot(snapshot)
        self.saved_steps = state.steps
        return state

    def _newest(self) -> tuple[Checkpoint, Path]:
        """`latest`, unless a later one had to be set aside."""
        run = self._run
        latest = run.read("latest")
        for steps in reversed(run.kept_steps()):
            if steps > latest.progress["steps"] and (kept := run.read(steps)).part("optimizer."):
                return kept, run.checkpoint_path(steps)
        return latest, run.checkpoint_path("latest")

    def last_good(self) -> str:
        """For an error's message."""
        if self.saved_steps is None:
            return "No checkpoint has been saved"
        path = self._run.checkpoint_path("latest")
        return f"{path} holds the last good checkpoint, from step {self.saved_steps:,}"


def find_checkpoint(spec: str, rules: Rules, features: int | None) -> tuple[Run, str | int]:
    """The run and the checkpoint that `runs/a`, `runs/a:checkpoint=best` or `ppo` names."""
    if spec == "ppo":
        return pretrained_run(rules, features)[0], "latest"
    if "=" not in spec or check_path("the run", spec).is_dir():
        return Run.open(spec), "latest"
    parsed = parse_spec(spec)
    if parsed.kind != "run":
        raise ScopaError(f"{show(spec)} is not a training run")
    return _checkpoint_of(parsed.target, **parse_options(_checkpoint_of, parsed.options))


def _checkpoint_of(folder: str, /, checkpoint: str | int = "latest") -> tuple[Run, str | int]:
    return Run.open(folder), checkpoint


def initial_run(config: TrainConfig) -> tuple[Run, str | int]:
    """What the setting `init` names."""
    return find_checkpoint(config.init or "", config.game_rules, config.features or 1)


def start_from(network: Any, config: TrainConfig) -> None:
    run, checkpoint = initial_run(config)
    weights = run.read(checkpoint).part(NETWORK_PREFIX)
    if config.network != run.info.network and weights.keys() != network.state_dict().keys():
        raise ScopaError(
            f"init = {config.init!r} has the network {run.info.network!r}, "
            f"whose weights do not fit {config.network!r}"
        )
    own, wanted = run.info.features_version, config.features or 1
    if config.network == run.info.network == "moves" and own <= wanted:
        _add_inputs(weights, run, wanted, config.reward == "win")
    elif INPUTS[network.sees].scores_moves and own != wanted:
        raise ScopaError(
            f"init = {config.init!r} gives a network with features = {own}, not {wanted}"
        )
    load_weights(network, weights, run.checkpoint_path(checkpoint))


def _add_inputs(weights: dict[str, Array], run: Run, features: int, sees_score: bool) -> None:
    """Make room for later features, and after them for the score. Both count for nothing yet."""
    own, later = (feature_sizes(run.rules, each) for each in (run.info.features_version, features))
    whole = feature_sizes(run.rules, features, sees_score)
    for name, part in _FIRST_LAYERS.items():
        end = getattr(own, part)
        widened = np.insert(weights[name], [end] * (getattr(later, part) - end), 0, axis=1)
        score = max(getattr(whole, part) - widened.shape[1], 0)
        weights[name] = np.pad(widened, ((0, 0), (0, score)))
