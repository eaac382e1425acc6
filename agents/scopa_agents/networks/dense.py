"""Fully connected layers in compiled code, so that playing needs no torch.

A layer is a block of one flat float32 array: a row of biases, then a row for each input. Rows are
padded with zeros to a multiple of BLOCK. `layers` [L, 3] gives each one's start, inputs and width.
"""

import numpy as np

from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import local_array
from scopa_env.engine.state import Array
from scopa_env.features.simd import BLOCK, add_rows

MAX_WIDTH = 1024
START, INPUTS, WIDTH = range(3)


@kernel
def apply_layer(
    weights: Array, layers: Array, layer: int, values: Array, floor: float, out: Array
) -> None:
    """Write a layer's output for `max(values, floor)`. `out` may be `values` itself."""
    start, width = layers[layer, START], layers[layer, WIDTH]
    rows, scales = local_array(MAX_WIDTH, np.int64), local_array(MAX_WIDTH, np.float32)
    count = np.uint64(0)
    # Most inputs are zero, so only the others are gathered, without a branch.
    for index in range(layers[layer, INPUTS]):
        value = values[np.uint64(index)]
        rows[count], scales[count] = (index + 1) * width, value
        count += np.uint64((value != 0) & (value > floor))
    biases = weights[start:]
    for index in range(width):
        out[index] = biases[index]
    for column in range(0, width, BLOCK):
        add_rows(out[column:], weights, start + column, rows, scales, np.int64(count))


@kernel
def apply_hidden(weights: Array, layers: Array, first: int, last: int, values: Array) -> None:
    """Pass `values` in place through a ReLU and a layer, for layers `first` to `last`."""
    for layer in range(first, last + 1):
        apply_layer(weights, layers, layer, values, 0.0, values)
