"""Running the move-scoring network.

`layers` lists the position layer, the move layer and the policy's later layers, and then as many
less one for the critic.
"""

from typing import Any

import numpy as np

from scopa_agents.networks.dense import INPUTS, MAX_WIDTH, WIDTH, apply_hidden, apply_layer
from scopa_env.engine.hidden import conceal
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import local_array, local_record
from scopa_env.engine.scoring import margin_of
from scopa_env.engine.state import Array, State, States, side_of, wrap
from scopa_env.features.encode import NOTES_SIZE, describe_move, describe_position, describe_state
from scopa_env.features.v1 import write_belief

_POSITION_LAYER: Any = np.int64(0)
_MOVE_LAYER: Any = np.int64(1)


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
    _score_described(view, notes, position, moves, weights, layers, logits)


@kernel
def _score_described(
    view: State,
    notes: Array,
    shared: Array,
    moves: Array,
    weights: Array,
    layers: Array,
    logits: Array,
) -> None:
    """`shared` holds the position's features, and is overwritten."""
    values = local_array(MAX_WIDTH, np.float32)
    apply_layer(weights, layers, _POSITION_LAYER, shared, -np.inf, shared)
    for index in range(len(moves)):
        describe_move(view, notes, moves[index], values[: layers[_MOVE_LAYER, INPUTS]])
        apply_layer(weights, layers, _MOVE_LAYER, values, -np.inf, values)
        for unit in range(layers[_MOVE_LAYER, WIDTH]):
            values[unit] += shared[unit]
        apply_hidden(weights, layers, _MOVE_LAYER + 1, _first_critic_layer(layers) - 1, values)
        logits[index] = values[0]


@kernel
def score_batch(
    views: States,
    chances: Array,
    starts: Array,
    codes: Array,
    weights: Array,
    layers: Array,
    logits: Array,
) -> None:
    """Forced moves are not scored. Any `chances` [N, row * card] replace those of the clues."""
    view = local_record(views[0])
    notes, position = local_array(NOTES_SIZE, np.float32), local_array(MAX_WIDTH, np.float32)
    for row in range(len(views)):
        first, end = starts[row], starts[row + 1]
        if end - first > 1:
            state: State = views[row]
            conceal(state, state.seat, view)
            describe_position(view, notes, position[: layers[_POSITION_LAYER, INPUTS]])
            if len(chances):
                write_belief(view, chances[row], notes, position)
            moves, scores = codes[first:end], logits[first:end]
            _score_described(view, notes, position, moves, weights, layers, scores)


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
