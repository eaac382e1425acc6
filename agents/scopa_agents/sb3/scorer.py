"""A policy for MaskablePPO on `observation="moves"`: one small scorer, shared by the slots."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from scopa_agents.sb3_models import infer_layout
from scopa_env import Layout, ScopaError

_UNUSED = -1e8  # the logit that sb3-contrib gives to a masked action


class MoveScorerPolicy(MaskableActorCriticPolicy):
    """Gives each move a logit and a value, from the position and that move's block alone.

    What it learns in one slot holds in all. `net_arch` lists the widths of the scorer's layers.
    """

    def __init__(
        self,
        *spaces_and_schedule: Any,
        net_arch: Sequence[int] = (128, 64),
        activation_fn: type[nn.Module] = nn.ReLU,
        **options: Any,
    ) -> None:
        if not isinstance(net_arch, list | tuple) or not net_arch:
            raise ScopaError("net_arch must list the scorer's layers, as in [128, 64]")
        if options.get("features_extractor_class", FlattenExtractor) is not FlattenExtractor:
            raise ScopaError("MoveScorerPolicy reads the observation itself: give it no extractor")
        options |= {"net_arch": list(net_arch), "activation_fn": activation_fn}
        super().__init__(*spaces_and_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        _, observation, layout = infer_layout(self.observation_space, self.action_space)
        if observation != "moves":
            raise ScopaError(f"MoveScorerPolicy needs observation='moves', not {observation!r}")
        self.mlp_extractor: Any = _Scorer(layout, list(self.net_arch), self.activation_fn)
        self.action_net: Any = nn.Identity()
        self.value_net: Any = nn.Identity()
        options: Any = self.optimizer_kwargs | {"lr": lr_schedule(1)}
        self.optimizer = self.optimizer_class(self.parameters(), **options)


class _Scorer(nn.Module):
    """In the place of SB3's `MlpExtractor`, whose two outputs are here the final ones."""

    def __init__(self, layout: Layout, widths: list[Any], activation: type[nn.Module]) -> None:
        super().__init__()
        self._start, self._slots = layout["moves"].start, layout.slots
        self.position = nn.Linear(self._start, widths[0])
        self.move = nn.Linear((layout.size - self._start) // self._slots, widths[0])
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([*widths, 2]):
            self.layers.extend([activation(), nn.Linear(inputs, outputs)])

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [N, slots], and values [N, 1]: those of the moves, weighted by the policy."""
        moves = observation[:, self._start :].reshape(-1, self._slots, self.move.in_features)
        # Most slots are unused, and all zero: leaving them out saves two thirds of the work.
        used = rows, _ = (moves.abs().amax(-1) > 0).nonzero(as_tuple=True)
        position = self.position(observation[:, : self._start]).index_select(0, rows)
        scores = self.layers(position + self.move(moves[used]))
        # A trace would take len() for a constant.
        unused = scores.new_tensor([_UNUSED, 0]).expand(moves.shape[0], self._slots, 2)
        logits, values = unused.index_put(used, scores).unbind(-1)
        return logits, (logits.detach().softmax(-1) * values).sum(-1, keepdim=True)

    def forward_actor(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[0]

    def forward_critic(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[1]
