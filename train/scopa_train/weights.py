"""Building a run's network, and moving weights in and out of it."""

from pathlib import Path
from typing import Any

import torch

from scopa_agents.features import feature_sizes
from scopa_agents.runs import NETWORK_PREFIX, Run
from scopa_agents.shipped import shipped_run
from scopa_agents.torch_networks import build_own_network, load_state
from scopa_agents.trained import reading
from scopa_env import Rules
from scopa_env.checks import public_seed, seed_bits
from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig
from scopa_train.networks import BUILT_IN


def new_network(config: TrainConfig, run: Run) -> Any:
    torch.manual_seed(public_seed(seed_bits(config.seed or 0)))
    if config.network in BUILT_IN:
        return BUILT_IN[config.network](feature_sizes(run.rules), config.hidden)
    return build_own_network(run)


def initial_run(init: str, rules: Rules) -> Run:
    """The run that the setting `init` names."""
    return shipped_run(rules)[0] if init == "ppo" else Run.open(Path(init).expanduser())


def start_from(network: Any, run: Run) -> None:
    load_weights(network, run.read().part(NETWORK_PREFIX), run.checkpoint_path("latest"))


def weights_of(network: Any) -> dict[str, Array]:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def load_weights(network: Any, weights: dict[str, Array], source: Path) -> None:
    with reading(source):
        load_state(network, weights)
