"""Running networks in compiled code, so that playing needs no torch.

A layer is a block of one flat float32 array: a row of biases, then a row for each input. Rows are
padded with zeros to a multiple of BLOCK. `layers` [L, 3] gives each one's start, inputs and width.
For the move-scoring network it lists the position layer, the move layer and the policy's later
layers, and then as many less one for the critic.
"""

from typing import Any

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.determinize import conceal
from scopa_env.engine.intrinsics import local_array, local_record
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.scoring import margin_of
from scopa_env.engine.state import Array, State, States, side_of, wrap
from scopa_env.features.encode import NOTES_SIZE, describe_move, describe_position, describe_state
from scopa_env.features.v1 import write_belief

BLOCK = 64
MAX_WIDTH = 1024
START, INPUTS, WIDTH = range(3)

_POSITION_LAYER = 0
_MOVE_LAYER = 1
_GROUP = 64
_GROUP_ROOM = _GROUP * MAX_WIDTH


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
    for column in range(0, width, BLOCK):
        # As one wide vector, because only then does the running sum stay in registers.
        total = simd.load(weights, start + column, BLOCK)
        for index in range(np.int64(count)):
            row = simd.load(weights, start + column + rows[np.uint64(index)], BLOCK)
            total = simd.add(total, simd.multiply(scales[np.uint64(index)], row))
        simd.store(out, column, total)


@kernel
def apply_hidden(weights: Array, layers: Array, first: int, last: int, values: Array) -> None:
    """Pass `values` in place through a ReLU and a layer, for layers `first` to `last`."""
    for layer in range(first, last + 1):
        apply_layer(weights, layers, layer, values, 0.0, values)


@inlined
def _first_critic_layer(layers: Array) -> int:
    return (len(layers) + 1) // 2


@kernel
def score_moves(state: State, moves: Array, weights: Array, layers: Array, logits: Array) -> None:
    """The policy's logit for each of `moves`, from the mover's view alone."""
    view = local_record(state)
    conceal(state, state.seat, view)
    notes, position = local_array(NOTES_SIZE, np.float32), local_array(MAX_WIDTH, np.float32)
    describe_position(view, notes, position[: layers[_POSITION_LAYER, INPUTS]])
    apply_layer(weights, layers, _POSITION_LAYER, position, -np.inf, position)
    values = local_array(MAX_WIDTH, np.float32)
    for index in range(len(moves)):
        _first_layer(view, notes, position, moves[index], weights, layers, values)
        apply_hidden(weights, layers, _MOVE_LAYER + 1, _first_critic_layer(layers) - 1, values)
        logits[index] = values[0]


@inlined
def _first_layer(
    view: State, notes: Array, shared: Array, move: int, weights: Array, layers: Array, out: Array
) -> None:
    """For one move. `shared` is the position layer's output."""
    describe_move(view, notes, move, out[: layers[_MOVE_LAYER, INPUTS]])
    apply_layer(weights, layers, _MOVE_LAYER, out, -np.inf, out)
    for unit in range(layers[_MOVE_LAYER, WIDTH]):
        out[unit] += shared[unit]


@kernel
def _later_layers(
    group: Array, places: Array, weights: Array, layers: Array, logits: Array
) -> None:
    """One layer at a time for a group of moves: a large network's layer fits in the cache."""
    for layer in range(_MOVE_LAYER + 1, _first_critic_layer(layers)):
        for index in range(len(places)):
            values = group[index * MAX_WIDTH :]
            apply_layer(weights, layers, layer, values, 0.0, values)
    for index in range(len(places)):
        logits[places[index]] = group[index * MAX_WIDTH]


@kernel
def score_batch(
    views: States,
    probs: Array,
    starts: Array,
    codes: Array,
    weights: Array,
    layers: Array,
    logits: Array,
) -> None:
    """Forced moves are not scored. Any `probs` [N, row * card] replace those of the clues."""
    view = local_record(views[0])
    notes, position = local_array(NOTES_SIZE, np.float32), local_array(MAX_WIDTH, np.float32)
    group, places = local_array(_GROUP_ROOM, np.float32), local_array(_GROUP, np.int64)
    count = 0
    for row in range(len(views)):
        first, end = starts[row], starts[row + 1]
        if end - first > 1:
            state: State = views[row]
            conceal(state, state.seat, view)
            describe_position(view, notes, position[: layers[_POSITION_LAYER, INPUTS]])
            if len(probs):
                write_belief(view, probs[row], notes, position)
            apply_layer(weights, layers, _POSITION_LAYER, position, -np.inf, position)
            for place in range(first, end):
                values = group[count * MAX_WIDTH :]
                _first_layer(view, notes, position, codes[place], weights, layers, values)
                places[count], count = place, count + 1
                if count == _GROUP:
                    _later_layers(group, places, weights, layers, logits)
                    count = 0
    _later_layers(group, places[:count], weights, layers, logits)


@kernel
def scope_margin(state: State, seat: int) -> Any:
    """The part of a seat's margin that is already made: the critic estimates the rest."""
    everyones = state.scope[0] + state.scope[1] + state.scope[2] + state.scope[3]
    return margin_of(state, state.scope[side_of(state, seat)], everyones)


@kernel
def expected_margin(world: State, seat: int, weights: Array, layers: Array) -> Any:
    """The critic's estimate of a seat's margin at the round's end, with every hand known."""
    values = local_array(MAX_WIDTH, np.float32)
    first = _first_critic_layer(layers)
    describe_state(world, values[: layers[first, INPUTS]])
    apply_layer(weights, layers, first, values, -np.inf, values)
    apply_hidden(weights, layers, first + 1, len(layers) - 1, values)
    row = wrap(seat - world.seat + world.players, world.players)
    return scope_margin(world, seat) + values[row]
