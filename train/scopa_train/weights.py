"""Building a run's network, and moving weights in and out of it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from scopa_agents.networks.runs import NETWORK_PREFIX, Run
from scopa_agents.networks.shipped import shipped_run
from scopa_agents.networks.torch_networks import load_state, own_network_maker
from scopa_agents.networks.trained import reading
from scopa_env import ScopaError
from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig
from scopa_train.networks import BUILT_IN


def network_maker(run: Run) -> Callable[[], Any]:
    if run.info.network in BUILT_IN:
        return partial(BUILT_IN[run.info.network], run.sizes, run.info.hidden)
    return own_network_maker(run)


def initial_run(config: TrainConfig) -> Run:
    """The run that the setting `init` names."""
    if config.init == "ppo":
        return shipped_run(config.game_rules, config.features or 1)[0]
    return Run.open(config.init or "")


def start_from(network: Any, config: TrainConfig) -> None:
    run = initial_run(config)
    weights = run.read().part(NETWORK_PREFIX)
    if config.network != run.info.network and weights.keys() != network.state_dict().keys():
        raise ScopaError(
            f"init = {config.init!r} has the network {run.info.network!r}, "
            f"whose weights do not fit {config.network!r}"
        )
    if network.sees == "moves" and config.features != run.info.features_version:
        raise ScopaError(
            f"init = {config.init!r} gives a network with features = {run.info.features_version}, "
            f"not {config.features}"
        )
    load_weights(network, weights, run.checkpoint_path("latest"))


def weights_of(network: Any) -> dict[str, Array]:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def load_weights(network: Any, weights: dict[str, Array], source: Path) -> None:
    with reading(source):
        load_state(network, weights)
