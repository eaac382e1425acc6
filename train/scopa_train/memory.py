"""Refusing a batch that cannot fit, before it takes the machine's memory."""

import os

import torch

from scopa_agents.outside.shortage import spare_bytes
from scopa_env import ScopaError
from scopa_env.engine.state import STATE
from scopa_train.config import TrainConfig
from scopa_train.experience import Minibatch

# As it is collected, as minibatches, and as the last iteration's, which are kept to vet a step.
_COPIES = 2.5
_ACTIVATION_BYTES = 12  # a float before and after its ReLU, and its gradient


def bytes_per_game(config: TrainConfig, sample: Minibatch, games: int) -> float:
    """Worked out from a batch of a few games. A user's network counts as its `hidden` layers."""
    stored = sum(each.nbytes for each in (sample.critic_inputs, *(sample.decisions or ())))
    options = len(sample.decisions.chances) if sample.decisions else 0
    rows = (options + len(sample.critic_inputs)) / config.minibatches
    branches = 2 * options * STATE.itemsize if config.playouts else 0
    return (
        _COPIES * stored + branches + rows * sum(config.hidden or ()) * _ACTIVATION_BYTES
    ) / games


def free_bytes(device: torch.device) -> int:
    """This process's share, within its container's limit."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return spare_bytes() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def check_memory(config: TrainConfig, sample: Minibatch, games: int) -> None:
    each, free = bytes_per_game(config, sample, games), free_bytes(sample.returns.device)
    if each * config.games > free:
        raise ScopaError(
            f"a batch of {config.games:,} games needs about {each * config.games / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB are free: "
            f"add --set games={max(1, int(0.8 * free / each))}, or fewer"
        )
