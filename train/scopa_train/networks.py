"""The two built-in networks. A user's own has the same constructor, `sees`, `policy` and `value`.

N decisions have M legal moves in all; B is a number of positions, and P of players.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from scopa_agents.features import Sizes
from scopa_env import Layout
from scopa_env.engine.cards import DECK_SIZE


class Layers(nn.ModuleList):
    """Linear layers with a ReLU between each two. The last starts near zero."""

    def __init__(self, *widths: int) -> None:
        layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        super().__init__(layers)
        with torch.no_grad():
            layers[-1].weight *= 0.1

    def forward(self, values: Tensor) -> Tensor:
        for index, layer in enumerate(self):
            values = layer(values.relu_() if index else values)
        return values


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
        shared = (self.position(position) + self.move.bias).index_select(0, owner)
        logits: Tensor = self.scorer(shared.addmm_(moves, self.move.weight.T).relu_())
        return logits.squeeze(1)

    def value(self, state: Tensor) -> Tensor:
        """[B, state] -> the margin still to come for each seat, counted from the mover [B, P]."""
        values: Tensor = self.critic(state)
        return values


class MlpNetwork(nn.Module):
    """The plain baseline: actor and critic both see the `compact` observation and no more."""

    sees = "observation"
    scale: Tensor

    def __init__(self, sizes: Sizes, hidden: Sequence[int]) -> None:
        super().__init__()
        layout = Layout(sizes.players)
        scale = 1 / torch.tensor(layout.space().high, dtype=torch.float32)
        for field in ("hand", "table", "pending", "picks"):
            scale[layout[field]] = 5.0  # or these few cards are lost among the many already played
        self.register_buffer("scale", scale)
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
