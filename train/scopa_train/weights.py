"""Building a run's network, and moving weights in and out of it."""

from pathlib import Path
from typing import Any

import torch

from scopa_agents.features import feature_sizes
from scopa_agents.runs import NETWORK_PREFIX, Run
from scopa_agents.shipped import shipped_run
from scopa_agents.torch_networks import build_own_network, load_state
from scopa_agents.trained import reading
from scopa_env import ScopaError
from scopa_env.checks import public_seed, seed_bits
from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig
from scopa_train.networks import BUILT_IN


def new_network(config: TrainConfig, run: Run) -> Any:
    torch.manual_seed(public_seed(seed_bits(config.seed or 0)))
    if config.network in BUILT_IN:
        return BUILT_IN[config.network](feature_sizes(run.rules), run.info.hidden)
    return build_own_network(run)


def initial_run(config: TrainConfig) -> Run:
    """The run that the setting `init` names."""
    if config.init == "ppo":
        return shipped_run(config.game_rules)[0]
    return Run.open(Path(config.init or "").expanduser())


def start_from(network: Any, config: TrainConfig) -> None:
    run = initial_run(config)
    weights = run.read().part(NETWORK_PREFIX)
    if config.network != run.info.network and weights.keys() != network.state_dict().keys():
        raise ScopaError(
            f"init = {config.init!r} has the network {run.info.network!r}, "
            f"whose weights do not fit {config.network!r}"
        )
    load_weights(network, weights, run.checkpoint_path("latest"))


def weights_of(network: Any) -> dict[str, Array]:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def load_weights(network: Any, weights: dict[str, Array], source: Path) -> None:
    with reading(source):
        load_state(network, weights)
