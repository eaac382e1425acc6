"""Choosing among options that are listed game after game: `starts` [N + 1] marks each game's."""

import math
from typing import Any

import numpy as np

from scopa_env.engine.intrinsics import local_array
from scopa_env.engine.jit import kernel
from scopa_env.engine.rng import draw_fraction
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import Array


@kernel
def highest(values: Array) -> int:
    best = 0
    for index in range(1, len(values)):
        best = index if values[index] > values[best] else best
    return best


@kernel
def softmax(logits: Array, temperature: float, probs: Array) -> None:
    """At temperature 0 the highest logit is certain. `probs` may be `logits` itself."""
    best = highest(logits)
    top, total = logits[best], 0.0
    for index in range(len(logits)):
        if temperature > 0:
            probs[index] = math.exp((logits[index] - top) / temperature)
        else:
            probs[index] = index == best
        total += probs[index]
    for index in range(len(logits)):
        probs[index] /= total


@kernel
def draw(probs: Array, stream: Array) -> Any:
    remaining = draw_fraction(stream)
    for index in range(len(probs)):
        remaining -= probs[index]
        if remaining < 0:
            return index
    return highest(probs)  # rounding left a sliver


@over_rows
def draw_options(
    row: int,
    seeds: Array,
    logits: Array,
    starts: Array,
    temperature: float,
    probs: Array,
    chosen: Array,
) -> None:
    """Fill `probs` [M], and `chosen` [N] with indices into it."""
    first, end = starts[row], starts[row + 1]
    softmax(logits[first:end], temperature, probs[first:end])
    stream = local_array(1, np.int64)
    stream[0] = seeds[row]
    chosen[row] = first + draw(probs[first:end], stream)


@kernel
def draw_actions(weights: Array, streams: Array, rows: Array, actions: Array) -> None:
    """Draw in proportion to `weights` [N, actions], with each row's own among `streams` [B]."""
    stream = local_array(1, np.int64)
    for index in range(len(rows)):
        total = 0.0
        for weight in weights[index]:
            total += weight
        stream[0] = streams[rows[index]]
        remaining = draw_fraction(stream) * total
        streams[rows[index]] = stream[0]
        for action in range(weights.shape[1]):
            if weights[index, action] > 0 and remaining >= 0:
                actions[index] = action
                remaining -= weights[index, action]


@kernel
def add_to_options(
    games: Array, named: Array, amounts: Array, starts: Array, codes: Array, totals: Array
) -> None:
    """Add each amount to `totals` [M], at the option of its game that has the code `named`."""
    for index in range(len(games)):
        for option in range(starts[games[index]], starts[games[index] + 1]):
            if codes[option] == named[index]:
                totals[option] += amounts[index]
