"""Compiled steps of self-play. All games of a batch are at the same play of one round."""

from scopa_agents.kernels.features import write_state
from scopa_agents.kernels.network import scope_margin
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import copy_record, local_record
from scopa_env.engine.scoring import round_margin
from scopa_env.engine.state import Array, State, States, side_of
from scopa_env.engine.turns import make_move


@kernel
def make_moves(states: States, moves: Array) -> None:
    for row in range(len(states)):
        make_move(states[row], moves[row])


@kernel
def write_margins(states: States, is_scored: bool, margins: Array) -> None:
    """[B, P] by seat: the round's margin if it is scored, else the part that scope have made."""
    for row in range(len(states)):
        state: State = states[row]
        for seat in range(state.players):
            if is_scored:
                margins[row, seat] = round_margin(state, side_of(state, seat))
            else:
                margins[row, seat] = scope_margin(state, seat)


@kernel
def describe_outcomes(
    states: States, owner: Array, codes: Array, features: Array, margins: Array
) -> None:
    """For each move [M]: the critic's input after it, and the mover's margin made by then."""
    for index in range(len(codes)):
        state: State = states[owner[index]]
        after = local_record(state)
        copy_record(after, state)
        make_move(after, codes[index])
        write_state(after, features[index])
        margins[index] = scope_margin(after, state.seat)
