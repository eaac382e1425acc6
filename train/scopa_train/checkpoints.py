"""Saving a run's state in its folder, and taking it up again."""

import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from scopa_agents.networks.runs import NETWORK_PREFIX, Checkpoint, Run
from scopa_env import ScopaError
from scopa_train.learner import Learner
from scopa_train.opponents import Opponents
from scopa_train.weights import load_weights, weights_of


@dataclass
class Progress:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_margin: float | None = None
    margin: float | None = None
    interval: tuple[float, float] | None = None


class Checkpoints:
    """`latest` holds all that resuming needs. The others hold the network alone."""

    def __init__(self, run: Run, learner: Learner, opponents: Opponents) -> None:
        self._run, self._learner, self._opponents = run, learner, opponents
        self.saved_steps: int | None = None

    def save(self, name: str | int, state: Progress) -> None:
        if not self._learner.cluster.is_leader:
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
            self._set_aside(name, Checkpoint(tensors, asdict(state)))
            return
        if name == "latest":
            self.saved_steps = state.steps

    def _set_aside(self, name: str | int, checkpoint: Checkpoint) -> None:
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

    def restore(self) -> Progress:
        checkpoint, path = self._newest()
        load_weights(self._learner.network, checkpoint.part(NETWORK_PREFIX), path)
        state, moments = Progress(**checkpoint.progress), checkpoint.part("optimizer.")
        if state.steps and not moments:
            raise ScopaError(f"{path} holds weights only: start a new run from it with --init")
        self._learner.optimizer.restore({key: torch.tensor(each) for key, each in moments.items()})
        for index in range(self._learner.config.pool_size):
            if snapshot := checkpoint.part(f"pool.{index}."):
                self._opponents.remember(snapshot)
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
