"""The agent that a training run made. The two built-in networks play without torch."""

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from scopa_agents.agent import Agent, ScoringAgent
from scopa_agents.external.errors import describe_exception
from scopa_agents.external.python_bots import find_class
from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.networks.kernels import BLOCK, MAX_WIDTH, score_batch
from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_agents.policy import PolicyAgent
from scopa_agents.settings import parse_user_options
from scopa_agents.specs import network_spec
from scopa_env import Layout, Rules, ScopaError
from scopa_env.checks import require, unknown
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array, States, aligned_empty
from scopa_env.network_inputs import Sizes, owners
from scopa_env.pickling import Picklable
from scopa_env.settings import NonNegative, validate

NO_BELIEF = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class PackedNetwork:
    weights: Array
    layers: Array

    @classmethod
    def pack(cls, tensors: dict[str, Array], sizes: Sizes, hidden: list[int]) -> Self:
        """Kernels trust these shapes, so every one is checked."""
        if not hidden or not all(0 < width <= MAX_WIDTH for width in hidden):
            raise ScopaError(f"hidden layers must be from 1 to {MAX_WIDTH} wide, not {hidden}")
        shapes = {"position": (sizes.position, hidden[0]), "move": (sizes.move, hidden[0])}
        for part, widths in (
            ("scorer", [*hidden, 1]),
            ("critic", [sizes.state, *hidden, sizes.players]),
        ):
            shapes |= {f"{part}.{index}": pair for index, pair in enumerate(pairwise(widths))}
        return cls(*pack_layers(tensors, shapes))

    def __call__(
        self, views: States, starts: Array, codes: Array, probs: Array = NO_BELIEF
    ) -> Array:
        """`probs` are a learned belief's, to be used in place of the clues'."""
        logits = np.zeros(len(codes), np.float32)
        score_batch(views, probs, starts, codes, self.weights, self.layers, logits)
        return logits


def pack_layers(
    tensors: dict[str, Array], shapes: dict[str, tuple[int, int]]
) -> tuple[Array, Array]:
    """The `weights` and `layers` of the named linear layers, each with its inputs and outputs."""
    blocks: list[Array] = []
    layers = []
    for name, (inputs, outputs) in shapes.items():
        block = np.zeros((inputs + 1, -(-outputs // BLOCK) * BLOCK), np.float32)
        block[0, :outputs] = checked_tensor(tensors, f"{name}.bias", (outputs,))
        block[1:, :outputs] = checked_tensor(tensors, f"{name}.weight", (outputs, inputs)).T
        layers.append((sum(map(len, blocks)), inputs, block.shape[1]))
        blocks.append(block.ravel())
    weights = np.concatenate(blocks, out=aligned_empty(sum(map(len, blocks)), np.float32))
    return weights, np.array(layers, np.int64)


def checked_tensor(
    tensors: dict[str, Array], name: str, shape: tuple[int, ...], finite: bool = True
) -> Array:
    if name not in tensors:
        raise ScopaError(f"it has no tensor {name!r}")
    if tensors[name].shape != shape:
        raise ScopaError(f"{name!r} has the shape {tensors[name].shape}, not {shape}")
    if finite and not np.isfinite(tensors[name]).all():
        raise ScopaError(f"{name!r} holds values that are not finite")
    return tensors[name]


def own_network_maker(run: Run) -> Callable[[], Any]:
    """Makes untrained networks of the class that the run names, as its file has it now."""
    torch: Any = require("torch", "train")
    name = run.info.network
    if not (spec := network_spec(name)):
        raise ScopaError(f"{unknown('network', name, ['moves', 'mlp'])} (or write net.py:MyNet)")
    kind = find_class(spec)
    options = parse_user_options(kind, spec.options)

    def make() -> Any:
        try:
            network = kind(run.sizes, tuple(run.info.hidden), **options)
        except Exception as error:
            raise ScopaError(f"cannot build {name}: {_describe(error, kind)}") from error
        has_methods = all(callable(getattr(network, each, None)) for each in ("policy", "value"))
        if not isinstance(network, torch.nn.Module) or not has_methods:
            raise ScopaError(f"{name} must be a torch.nn.Module with the methods policy and value")
        if getattr(network, "sees", None) not in list(INPUTS):
            raise ScopaError(f"{name} must set sees = 'moves', 'history' or 'observation'")
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise ScopaError(f"{name} has no parameters to train")
        return network

    return make


def load_state(network: Any, tensors: dict[str, Array]) -> None:
    torch: Any = require("torch", "train")
    shapes = {name: tuple(values.shape) for name, values in network.state_dict().items()}
    buffers = dict(network.named_buffers(remove_duplicate=False))  # a mask may hold -inf
    checked = {
        name: checked_tensor(tensors, name, shape, finite=name not in buffers)
        for name, shape in shapes.items()
    }
    if extra := tensors.keys() - shapes.keys():
        raise ScopaError(f"the network has no tensor {min(extra)!r}")
    network.load_state_dict({name: torch.tensor(values) for name, values in checked.items()})


def ask(network: Any, method: str, shape: tuple[int, ...], *inputs: Any) -> Any:
    """What `policy` or `value` returns, if it has this shape."""
    try:
        values = getattr(network, method)(*inputs)
    except Exception as error:
        cause = _describe(error, type(network))
        raise ScopaError(f"the network's {method}() failed: {cause}") from error
    if not hasattr(values, "detach"):
        raise ScopaError(f"the network's {method}() returned {type(values).__name__}, no tensor")
    if values.shape != shape:
        found = tuple(values.shape)
        raise ScopaError(f"the network's {method}() returned the shape {found}, not {shape}")
    return values


def _describe(error: Exception, kind: Any) -> str:
    module = sys.modules.get(getattr(kind, "__module__", ""))
    return describe_exception(error, Path(getattr(module, "__file__", None) or ".").parent)


class UntrainedRulesWarning(UserWarning):
    """A network is playing under rules that it was not trained for."""


class HasNetwork(ABC):
    """An agent that plays with the network of a training run."""

    @abstractmethod
    def network_run(self, rules: Rules | None) -> Run | None:
        """The run that plays under these rules. For None, the run that its user named, if any."""


def load_run(
    folder: Path | str, /, checkpoint: str | int = "latest", temperature: float = 0.0
) -> Agent:
    run = Run.open(folder)
    tensors = run.read(checkpoint).part(NETWORK_PREFIX)
    validate("temperature", temperature, NonNegative, "strict")
    with reading(run.checkpoint_path(checkpoint)):
        return agent_of(run, tensors, temperature)


def agent_of(
    run: Run,
    tensors: dict[str, Array],
    temperature: float = 0.0,
    make_network: Callable[[], Any] | None = None,
) -> Agent:
    """Without `make_network`, a user's own network is looked up in its file anew."""
    if run.info.network in ("moves", "mlp"):
        network = TrainedNetwork(run, tensors)
    else:
        module = (make_network or own_network_maker(run))().eval().requires_grad_(False)
        load_state(module, tensors)
        network = TrainedNetwork(run, {}, module)
    kind = MoveNetworkAgent if INPUTS[network.sees].scores_moves else ActionNetworkAgent
    return kind(network, temperature)


def latest_network(run: Run) -> "TrainedNetwork":
    tensors = run.read().part(NETWORK_PREFIX)
    with reading(run.checkpoint_path("latest")):
        return TrainedNetwork(run, tensors)


def check_players(run: Run, rules: Rules) -> None:
    if rules.players != run.rules.players:
        raise ScopaError(
            f"{run.folder} was trained for {run.rules.players} players, "
            f"and cannot play with {rules.players}"
        )


def check_rules(run: Run, rules: Rules) -> None:
    check_players(run, rules)
    if not run.is_trained_for(rules):
        message = f"{run.folder} was trained for {run.rules}, and plays under {rules}"
        warnings.warn(message, UntrainedRulesWarning, stacklevel=1)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ScopaError as error:
        raise type(error)(f"cannot use {path}: {error}") from None


class TrainedNetwork(Picklable):
    """A run's policy at one moment: the `tensors` of a built-in network, or a user's `module`."""

    _derived = ("_sizes", "sees", "packed", "_mlp")

    def __init__(self, run: Run, tensors: dict[str, Array], module: Any = None) -> None:
        self.run, self.module, self._sizes = run, module, run.sizes
        self.tensors = dict(sorted(tensors.items()))  # a file gives them in any order
        if module is not None:
            self.sees: str = module.sees
        elif run.info.network == "mlp":
            self.sees, self._mlp = "observation", _Mlp(run, tensors)
        else:
            self.sees = "moves"
            self.packed = PackedNetwork.pack(tensors, run.sizes, run.info.hidden)

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def score_moves(self, views: States, starts: Array, codes: Array) -> Array:
        if self.module is None:
            return self.packed(views, starts, codes)
        inputs = INPUTS[self.sees].describe(self._sizes, self.run.rules, views, starts, codes)
        owner = owners(starts)
        # torch rounds by a row's place in the batch, which must not decide between equal moves.
        rows = np.column_stack([owner.astype(np.float32), inputs.options])
        _, first, same = np.unique(
            rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True
        )
        return self._policy(inputs, owner).take(first[same])

    def score_actions(self, observation: Array) -> Array:
        if self.module is None:
            return self._mlp(observation)
        return self._policy(Inputs(observation, None, None), None)

    def _policy(self, inputs: Inputs, owner: Array | None) -> Array:
        torch: Any = require("torch", "train")
        kind = INPUTS[self.sees]
        arguments = map(torch.from_numpy, kind.arguments(inputs, owner).values())
        logits = ask(self.module, "policy", kind.logits_shape(inputs), *arguments)
        return np.array(logits.detach().numpy(), np.float32)


class _RunAgent(HasNetwork):
    network: TrainedNetwork

    def network_run(self, rules: Rules | None) -> Run:
        return self.network.run


class MoveNetworkAgent(ScoringAgent, Picklable, _RunAgent):
    def __init__(self, network: TrainedNetwork, temperature: float) -> None:
        super().__init__(temperature)
        self.network = network

    def move_logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        check_rules(self.network.run, rules)
        return self.network.score_moves(views, starts, codes)


class ActionNetworkAgent(PolicyAgent, _RunAgent):
    _derived = ("fn", "observation", "version", "batched", "sample", "slots", "on_illegal")

    def __init__(self, network: TrainedNetwork, temperature: float) -> None:
        version = network.run.info.environment_version
        super().__init__(self._policy, "compact", version, batched=True, sample=temperature > 0)
        self.network, self.temperature = network, temperature

    def _policy(self, observation: Array, mask: Array) -> Array:
        logits = np.where(mask, self.network.score_actions(observation), -np.inf)
        answer: Array = logits.argmax(axis=1)
        if self.sample:
            answer = np.exp((logits - logits.max(axis=1, keepdims=True)) / self.temperature)
        return answer

    def _layout(self, rules: Rules) -> Layout:
        check_rules(self.network.run, rules)
        return super()._layout(rules)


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
