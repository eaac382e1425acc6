"""Laying a network's weights out for the compiled layers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from scopa_agents.networks.dense import MAX_WIDTH
from scopa_agents.networks.inference import score_batch
from scopa_env import ScopaError
from scopa_env.engine.alignment import aligned_empty
from scopa_env.engine.state import Array, States
from scopa_env.features.simd import BLOCK
from scopa_env.network_inputs import Sizes

NO_BELIEF = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class PackedNetwork:
    weights: Array
    layers: Array

    @classmethod
    def pack(cls, tensors: dict[str, Array], sizes: Sizes, hidden: list[int]) -> Self:
        """Kernels trust these shapes, so every one is checked."""
        if not hidden or not all(0 < width <= MAX_WIDTH for width in hidden):
            raise ScopaError(f"hidden layers must be from 1 to {MAX_WIDTH} wide, not {hidden}")
        shapes = {"position": (sizes.position, hidden[0]), "move": (sizes.move, hidden[0])}
        for part, widths in (
            ("scorer", [*hidden, 1]),
            ("critic", [sizes.state, *hidden, sizes.players]),
        ):
            shapes |= {f"{part}.{index}": pair for index, pair in enumerate(pairwise(widths))}
        return cls(*pack_layers(tensors, shapes))

    def __call__(
        self, views: States, starts: Array, codes: Array, chances: Array = NO_BELIEF
    ) -> Array:
        """`chances` are a learned belief's, to be used in place of the clues'."""
        logits = np.zeros(len(codes), np.float32)
        score_batch(views, chances, starts, codes, self.weights, self.layers, logits)
        return logits

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def pack_layers(
    tensors: dict[str, Array], shapes: dict[str, tuple[int, int]]
) -> tuple[Array, Array]:
    """The `weights` and `layers` of the named linear layers, each with its inputs and outputs."""
    blocks: list[Array] = []
    layers = []
    for name, (inputs, outputs) in shapes.items():
        block = np.zeros((inputs + 1, -(-outputs // BLOCK) * BLOCK), np.float32)
        block[0, :outputs] = checked_tensor(tensors, f"{name}.bias", (outputs,))
        block[1:, :outputs] = checked_tensor(tensors, f"{name}.weight", (outputs, inputs)).T
        layers.append((sum(map(len, blocks)), inputs, block.shape[1]))
        blocks.append(block.ravel())
    weights = np.concatenate(blocks, out=aligned_empty(sum(map(len, blocks)), np.float32))
    return weights, np.array(layers, np.int64)


def checked_tensor(
    tensors: dict[str, Array], name: str, shape: tuple[int, ...], finite: bool = True
) -> Array:
    if name not in tensors:
        raise ScopaError(f"it has no tensor {name!r}")
    if tensors[name].shape != shape:
        raise ScopaError(f"{name!r} has the shape {tensors[name].shape}, not {shape}")
    if finite and not np.isfinite(tensors[name]).all():
        raise ScopaError(f"{name!r} holds values that are not finite")
    return tensors[name]
