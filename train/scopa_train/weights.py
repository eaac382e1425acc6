"""Building a run's network, and moving weights in and out of it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scopa_agents.config import check_arguments
from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_agents.networks.shipped import shipped_run
from scopa_agents.networks.torch_networks import load_state, own_network_maker
from scopa_agents.networks.trained import reading
from scopa_agents.specs import parse_spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_path, show
from scopa_env.engine.state import Array
from scopa_env.network_inputs import feature_sizes
from scopa_train.config import TrainConfig
from scopa_train.networks import BUILT_IN

_FIRST_LAYERS = {"position.weight": "position", "move.weight": "move", "critic.0.weight": "state"}


def network_maker(run: Run) -> Callable[[], Any]:
    if run.info.network in BUILT_IN:
        return partial(BUILT_IN[run.info.network], run.sizes, run.info.hidden)
    return own_network_maker(run)


def find_checkpoint(spec: str, rules: Rules, features: int | None) -> tuple[Run, str | int]:
    """The run and the checkpoint that `runs/a`, `runs/a:checkpoint=best` or `ppo` names."""
    if spec == "ppo":
        return shipped_run(rules, features)[0], "latest"
    if "=" not in spec or check_path("the run", spec).is_dir():
        return Run.open(spec), "latest"
    parsed = parse_spec(spec)
    if parsed.kind != "run":
        raise ScopaError(f"{show(spec)} is not a training run")
    return _checkpoint_of(
        parsed.target, **check_arguments(_checkpoint_of, parsed.options, "option")
    )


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
    elif network.sees != "observation" and own != wanted:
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


def weights_of(network: Any) -> dict[str, Array]:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def load_weights(network: Any, weights: dict[str, Array], source: Path) -> None:
    with reading(source):
        load_state(network, weights)
