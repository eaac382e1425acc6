"""The agent that a training run made. The two built-in networks play without torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from scopa_agents.base import Agent
from scopa_agents.networks.packing import PackedNetwork, checked_tensor
from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_agents.networks.torch_networks import OwnNetwork, own_network_maker
from scopa_agents.policy import PolicyAgent
from scopa_agents.scorers import ScoringAgent, check_temperature
from scopa_env import Rules, ScopaError
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array, States


def load_run(
    folder: Path | str, /, checkpoint: str | int = "latest", temperature: float = 0.0
) -> Agent:
    run = Run.open(folder)
    tensors = run.read(checkpoint).part(NETWORK_PREFIX)
    check_temperature(temperature)
    with reading(run.checkpoint_path(checkpoint)):
        return agent_of(run, tensors, temperature)


def agent_of(
    run: Run,
    tensors: dict[str, Array],
    temperature: float = 0.0,
    make_network: Callable[[], Any] | None = None,
) -> Agent:
    """Without `make_network`, a user's own network is looked up in its file anew."""
    if run.info.network == "moves":
        return _MoveAgent(run, pack_run(run, tensors), temperature)
    if run.info.network == "mlp":
        return _ActionAgent(run, _Mlp(run, tensors), temperature)
    network = OwnNetwork(run, (make_network or own_network_maker(run))(), tensors)
    if network.sees == "observation":
        return _ActionAgent(run, network.score_actions, temperature)
    return _MoveAgent(run, network.score_moves, temperature)


def pack_run(run: Run, tensors: dict[str, Array]) -> PackedNetwork:
    return PackedNetwork.pack(tensors, run.sizes, run.info.hidden)


def check_players(run: Run, rules: Rules) -> None:
    if rules.players != run.rules.players:
        raise ScopaError(
            f"{run.folder} was trained for {run.rules.players} players, "
            f"and cannot play with {rules.players}"
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ScopaError as error:
        raise type(error)(f"cannot use {path}: {error}") from None


class _MoveAgent(ScoringAgent):
    def __init__(
        self, run: Run, score: Callable[[States, Array, Array], Array], temperature: float
    ) -> None:
        super().__init__(temperature)
        self._run, self._score = run, score

    def _logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        check_players(self._run, rules)
        return self._score(views, starts, codes)


class _ActionAgent(PolicyAgent):
    def __init__(self, run: Run, score: Callable[[Array], Array], temperature: float) -> None:
        version = run.info.environment_version
        super().__init__(self._policy, version=version, batched=True, sample=temperature > 0)
        self._run, self._score, self._temperature = run, score, temperature

    def _policy(self, observation: Array, mask: Array) -> Array:
        logits = np.where(mask, self._score(observation), -np.inf)
        answer: Array = logits.argmax(axis=1)
        if self.sample:
            answer = np.exp((logits - logits.max(axis=1, keepdims=True)) / self._temperature)
        return answer

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        check_players(self._run, rules)
        return super()._choose(rules, views, seeds)


class _Mlp:
    def __init__(self, run: Run, tensors: dict[str, Array]) -> None:
        widths = run.sizes.observation, *run.info.hidden, DECK_SIZE
        self._scale = checked_tensor(tensors, "scale", widths[:1])
        self._layers = [
            (
                checked_tensor(tensors, f"actor.{index}.weight", (outputs, inputs)).T,
                checked_tensor(tensors, f"actor.{index}.bias", (outputs,)),
            )
            for index, (inputs, outputs) in enumerate(pairwise(widths))
        ]

    def __call__(self, observation: Array) -> Array:
        values: Array = observation * self._scale
        for index, (weight, bias) in enumerate(self._layers):
            values = (np.maximum(values, 0) if index else values) @ weight + bias
        return values
