"""The two built-in networks, and running any network.

A user's own has the same constructor, `sees`, `policy` and `value`. N decisions have M legal moves
in all; B is a number of positions, and P of players.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from scopa_agents.networks.agents import ask, load_state, own_network_maker, reading
from scopa_agents.networks.inputs import INPUTS, Inputs
from scopa_agents.networks.runs import Run
from scopa_env import Layout
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array
from scopa_env.network_inputs import Sizes
from scopa_train.config import TrainConfig

_ROWS_AT_A_TIME = 256


def _for_autocast(values: Tensor) -> Tensor:
    """Under autocast, add rows of zeros: torch compiles a kernel for each new shape of bfloat16."""
    if not torch.is_autocast_enabled(values.device.type):
        return values
    shape = len(values) + -len(values) % _ROWS_AT_A_TIME, *values.shape[1:]
    padded = values.new_empty(shape, dtype=torch.bfloat16 if values.is_floating_point() else None)
    padded[: len(values)] = values
    padded[len(values) :] = 0
    return padded


class Layers(nn.ModuleList):
    """Linear layers with a ReLU between each two. The last starts near zero."""

    def __init__(self, *widths: int) -> None:
        layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        super().__init__(layers)
        with torch.no_grad():
            layers[-1].weight *= 0.1

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self
        for layer in hidden:
            values = layer(values).relu_()
        if values.dtype == last.weight.dtype:
            return cast(Tensor, last(values))
        with torch.autocast(values.device.type, enabled=False):  # bfloat16 would blur close moves
            return cast(Tensor, last(values.float()))


class MoveNetwork(nn.Module):
    """Scores each legal move by the position that it leaves. The critic sees every hand."""

    sees = "moves"

    def __init__(self, sizes: Sizes, hidden: Sequence[int]) -> None:
        super().__init__()
        self.position = nn.Linear(sizes.position, hidden[0])
        self.move = nn.Linear(sizes.move, hidden[0])
        self.scorer = Layers(*hidden, 1)
        self.critic = Layers(sizes.state, *hidden, sizes.players)

    def policy(self, position: Tensor, moves: Tensor, owner: Tensor) -> Tensor:
        """[N, position], [M, move] and each move's decision [M] -> a logit for each move [M]."""
        shared, moves = self.position(_for_autocast(position)), _for_autocast(moves)
        shared = (shared + self.move.bias.to(moves.dtype)).index_select(0, _for_autocast(owner))
        shared.addmm_(moves, self.move.weight.T.to(moves.dtype))
        logits: Tensor = self.scorer(shared.relu_())
        return logits[: owner.shape[0], 0]  # a trace would take len() for a constant

    def value(self, state: Tensor) -> Tensor:
        """[B, state] -> the margin still to come for each seat, counted from the mover [B, P]."""
        values: Tensor = self.critic(_for_autocast(state))
        return values[: state.shape[0]]


def card_scale(layout: Layout) -> Tensor:
    """[size]: what to multiply an observation of bare cards by."""
    scale = 1 / torch.tensor(layout.space().high, dtype=torch.float32)
    for field in ("hand", "table", "pending", "picks"):
        scale[layout[field]] = 5.0  # or these few cards are lost among the many already played
    return scale


class MlpNetwork(nn.Module):
    """The plain baseline: actor and critic both see the `compact` observation and no more."""

    sees = "observation"
    scale: Tensor

    def __init__(self, sizes: Sizes, hidden: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("scale", card_scale(Layout(sizes.players, "compact")))
        self.actor = Layers(sizes.observation, *hidden, DECK_SIZE)
        self.critic = Layers(sizes.observation, *hidden, sizes.players)

    def policy(self, observation: Tensor) -> Tensor:
        """[N, observation] -> a logit for each action [N, 40]. The trainer applies the mask."""
        logits: Tensor = self.actor(observation * self.scale)
        return logits

    def value(self, observation: Tensor) -> Tensor:
        values: Tensor = self.critic(observation * self.scale)
        return values - values.mean(dim=1, keepdim=True)  # margins add up to 0


BUILT_IN = {"moves": MoveNetwork, "mlp": MlpNetwork}


def network_maker(run: Run) -> Callable[[], Any]:
    if run.info.network in BUILT_IN:
        return partial(BUILT_IN[run.info.network], run.sizes, run.info.hidden)
    return own_network_maker(run)


def precision(config: TrainConfig, device: torch.device) -> AbstractContextManager[Any]:
    """For the learner's network alone: an opponent's must play as it always does."""
    return torch.autocast(device.type, torch.bfloat16) if config.bfloat16 else nullcontext()


def option_logits(network: Any, inputs: Inputs, owner: Tensor) -> Tensor:
    """[M], from a network of any kind, which is on the device of `owner`."""
    kind, inputs = INPUTS[network.sees], Inputs(*(each.to(owner.device) for each in inputs))
    arguments = kind.arguments(inputs, owner).values()
    logits: Tensor = ask(network, "policy", kind.logits_shape(inputs), *arguments)
    return cast(Tensor, kind.option_logits(logits, inputs, owner)).float()


def get_values(network: Any, inputs: Tensor, players: int) -> Tensor:
    values: Tensor = ask(network, "value", (len(inputs), players), inputs)
    return values.float()


def weights_of(network: Any) -> dict[str, Array]:
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def load_weights(network: Any, weights: dict[str, Array], source: Path) -> None:
    with reading(source):
        load_state(network, weights)
