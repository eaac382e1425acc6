"""Random numbers that are the same on every platform and numpy version (SplitMix64).

A seed is 64 bits, held in an int64. A stream is an array of one int64 that draws advance.
"""

from typing import Any

import numpy as np

from scopa_env.engine.cards import nth_card
from scopa_env.engine.intrinsics import count_cards
from scopa_env.engine.jit import inlined, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scramble(value: Any) -> Any:
    bits = np.uint64(value)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel
def derive(seed: int, index: int) -> Any:
    """The `index`-th of many seeds that are unrelated to each other and to `seed`."""
    return np.int64(_scramble(_scramble(seed) + (np.uint64(index) + np.uint64(1)) * _STEP))


@kernel
def derive_many(seed: int, first: int, seeds: Any) -> None:
    """Fill `seeds` with `derive(seed, first)`, `derive(seed, first + 1)` and so on."""
    for index in range(len(seeds)):
        seeds[index] = derive(seed, first + index)


@inlined
def next_seed(seed: int) -> Any:
    """The seed that follows: of the next game at a table, or of an agent's next move."""
    return derive(seed, -2)


@kernel
def advance_seeds(seeds: Any) -> None:
    for index in range(len(seeds)):
        seeds[index] = next_seed(seeds[index])


@inlined
def stream_after(seed: int, draws: int) -> Any:
    """What a stream that began as `seed` holds after so many draws."""
    return np.int64(np.uint64(seed) + np.uint64(draws) * _STEP)


@inlined
def _draw(stream: Any) -> Any:
    position = np.uint64(stream[0]) + _STEP
    stream[0] = np.int64(position)
    return _scramble(position)


@inlined
def draw_below(stream: Any, bound: int) -> Any:
    """One of 0 to `bound` - 1, for a bound below 2**16; the bias is under bound / 2**48."""
    return np.int64((_draw(stream) >> np.uint64(16)) * np.uint64(bound) >> np.uint64(48))


@inlined
def draw_card(stream: Any, cards: int) -> Any:
    """One of a set of cards that is not empty."""
    return nth_card(cards, draw_below(stream, count_cards(cards)))


@inlined
def draw_fraction(stream: Any) -> Any:
    """Uniform on [0, 1)."""
    return np.int64(_draw(stream) >> np.uint64(11)) * 2.0**-53
