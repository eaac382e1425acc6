"""A user's own torch network: finding its class, and playing with it. Loads torch when used."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from scopa_agents.networks.packing import checked_tensor
from scopa_agents.networks.runs import Run
from scopa_agents.outside.errors import describe_exception
from scopa_agents.outside.python import find_class
from scopa_agents.specs import parse_spec
from scopa_env import ScopaError
from scopa_env.checks import require, unknown
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import describe, describe_histories, owners


def own_network_maker(run: Run) -> Callable[[], Any]:
    """Makes untrained networks of the class that the run names, as its file has it now."""
    torch: Any = require("torch", "train")
    name = run.info.network
    spec = parse_spec(name) if ":" in name else None
    if spec is None or spec.kind not in ("file", "module"):
        raise ScopaError(f"{unknown('network', name, ['moves', 'mlp'])} (or write net.py:MyNet)")
    kind, options = find_class(spec), spec.options

    def make() -> Any:
        try:
            network = kind(run.sizes, tuple(run.info.hidden), **options)
        except Exception as error:
            raise ScopaError(f"cannot build {name}: {_describe(error, kind)}") from error
        has_methods = all(callable(getattr(network, each, None)) for each in ("policy", "value"))
        if not isinstance(network, torch.nn.Module) or not has_methods:
            raise ScopaError(f"{name} must be a torch.nn.Module with the methods policy and value")
        if getattr(network, "sees", None) not in ("moves", "history", "observation"):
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


class OwnNetwork:
    def __init__(self, run: Run, network: Any, tensors: dict[str, Array]) -> None:
        self._sizes, self._rules = run.sizes, run.rules
        self._network = network.eval().requires_grad_(False)
        load_state(network, tensors)
        self.sees: str = network.sees

    def score_moves(self, views: States, starts: Array, codes: Array) -> Array:
        position, moves = describe(self._sizes, views, starts, codes)
        plays = []
        if self.sees == "history":
            plays.append(describe_histories(self._rules, views).astype(np.float32))
        return self._policy(codes.shape, position, moves, owners(starts), *plays)

    def score_actions(self, observation: Array) -> Array:
        return self._policy((len(observation), DECK_SIZE), observation.astype(np.float32))

    def _policy(self, shape: tuple[int, ...], *inputs: Array) -> Array:
        torch: Any = require("torch", "train")
        logits = ask(self._network, "policy", shape, *map(torch.from_numpy, inputs))
        return np.array(logits.detach().numpy(), np.float32)
