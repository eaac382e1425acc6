"""A user's own torch network: finding its class, and playing with it. Loads torch when used."""

from typing import Any, TypeVar

import numpy as np

from scopa_agents.features import describe, feature_sizes, owners
from scopa_agents.outside.python import find_class
from scopa_agents.packing import checked_tensor
from scopa_agents.runs import Run
from scopa_agents.specs import parse_spec
from scopa_env import ScopaError
from scopa_env.checks import require, unknown
from scopa_env.engine.state import Array, States

Values = TypeVar("Values")


def build_own_network(run: Run) -> Any:
    """An untrained network of the class that the run names."""
    torch: Any = require("torch", "train")
    name = run.info.network
    spec = parse_spec(name) if ":" in name else None
    if spec is None or spec.kind not in ("file", "module"):
        raise ScopaError(f"{unknown('network', name, ['moves', 'mlp'])} (or write net.py:MyNet)")
    network = find_class(spec)(feature_sizes(run.rules), tuple(run.info.hidden), **spec.options)
    has_methods = all(callable(getattr(network, each, None)) for each in ("policy", "value"))
    if not isinstance(network, torch.nn.Module) or not has_methods:
        raise ScopaError(f"{name} must be a torch.nn.Module with the methods policy and value")
    if getattr(network, "sees", None) not in ("moves", "observation"):
        raise ScopaError(f"{name} must set sees = 'moves' or sees = 'observation'")
    return network


def load_state(network: Any, tensors: dict[str, Array]) -> None:
    torch: Any = require("torch", "train")
    shapes = {name: tuple(values.shape) for name, values in network.state_dict().items()}
    checked = {name: checked_tensor(tensors, name, shape) for name, shape in shapes.items()}
    if extra := tensors.keys() - shapes.keys():
        raise ScopaError(f"the network has no tensor {min(extra)!r}")
    network.load_state_dict({name: torch.tensor(values) for name, values in checked.items()})


class OwnNetwork:
    def __init__(self, run: Run, tensors: dict[str, Array]) -> None:
        self._sizes = feature_sizes(run.rules)
        self._network = build_own_network(run).eval().requires_grad_(False)
        load_state(self._network, tensors)
        self.sees: str = self._network.sees

    def score_moves(self, views: States, starts: Array, codes: Array) -> Array:
        logits = self._policy(*describe(self._sizes, views, starts, codes), owners(starts))
        return check_output("policy", logits, codes.shape)

    def score_actions(self, observation: Array) -> Array:
        return self._policy(observation.astype(np.float32))

    def _policy(self, *inputs: Array) -> Array:
        torch: Any = require("torch", "train")
        return np.array(self._network.policy(*map(torch.from_numpy, inputs)).numpy(), np.float32)


def check_output(method: str, values: Values, shape: tuple[int, ...]) -> Values:
    found = tuple(getattr(values, "shape", ()))
    if found != shape:
        raise ScopaError(f"the network's {method}() returned the shape {found}, not {shape}")
    return values
