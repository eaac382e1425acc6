"""Choosing among options that are listed game after game: `starts` [N + 1] marks each game's."""

from typing import Any

import numpy as np

from scopa_env.engine.actions import legal_actions
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import NO_CARD, card_of, taken_by
from scopa_env.engine.chance import draw_fraction
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import local_array, lowest_card
from scopa_env.engine.state import Array, State, States


@kernel
def count_moves(states: States, starts: Array) -> None:
    no_room = starts[:0]
    for row in range(len(states)):
        state: State = states[row]
        starts[row + 1] = starts[row] + list_moves(state, state.hands[state.seat], no_room)


@kernel
def list_all_moves(states: States, starts: Array, codes: Array) -> None:
    for row in range(len(states)):
        state: State = states[row]
        list_moves(state, state.hands[state.seat], codes[starts[row] : starts[row + 1]])


@kernel
def next_actions(states: States, owner: Array, codes: Array, actions: Array) -> None:
    """The next action toward each move, or NO_CARD where another move has been begun."""
    for index in range(len(codes)):
        state: State = states[owner[index]]
        card, taken = card_of(codes[index]), taken_by(codes[index])
        if state.pending == NO_CARD:
            actions[index] = card
        elif state.pending == card and taken & state.picks == state.picks:
            actions[index] = lowest_card(taken & legal_actions(state))
        else:
            actions[index] = NO_CARD


@kernel
def highest(values: Array) -> int:
    best = 0
    for index in range(1, len(values)):
        best = index if values[index] > values[best] else best
    return best


@kernel
def softmax(logits: Array, temperature: float, chances: Array) -> None:
    """At temperature 0 the highest logit is certain. `chances` may be `logits` itself."""
    best = highest(logits)
    top, total = logits[best], 0.0
    for index in range(len(logits)):
        if temperature > 0:
            chances[index] = np.exp((logits[index] - top) / temperature)
        else:
            chances[index] = index == best
        total += chances[index]
    for index in range(len(logits)):
        chances[index] /= total


@kernel
def draw(chances: Array, stream: Array) -> Any:
    remaining = draw_fraction(stream)
    for index in range(len(chances)):
        remaining -= chances[index]
        if remaining < 0:
            return index
    return highest(chances)  # rounding left a sliver


@kernel
def draw_options(
    logits: Array, starts: Array, temperature: float, seeds: Array, chances: Array, chosen: Array
) -> None:
    """Fill `chances` [M], and `chosen` [N] with indices into it."""
    stream = local_array(1, np.int64)
    for row in range(len(chosen)):
        first, end = starts[row], starts[row + 1]
        softmax(logits[first:end], temperature, chances[first:end])
        stream[0] = seeds[row]
        chosen[row] = first + draw(chances[first:end], stream)
