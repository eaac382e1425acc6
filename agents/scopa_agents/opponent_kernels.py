"""Seating and turns, where the caller plays `seats` [B] and agents play the others."""

import numpy as np

from scopa_env.engine.intrinsics import local_array
from scopa_env.engine.jit import kernel
from scopa_env.engine.rng import derive, draw_fraction
from scopa_env.engine.state import Array, State, States

# Indices for `derive` that neither a round's deck nor the next game uses.
_FOR_DRAWS, _FOR_AGENTS = -3, -8
# Every language's generators take a seed of this size.
_AGENT_SEED_MASK = (1 << 31) - 1


@kernel
def draw_lineups(game_seeds: Array, fractions: Array, agent_seeds: Array) -> None:
    """From each game's seed [N]: uniform `fractions` [draws, N], and `agent_seeds` [N, players]."""
    stream = local_array(1, np.int64)
    for game in range(len(game_seeds)):
        stream[0] = derive(game_seeds[game], _FOR_DRAWS)
        for draw in range(len(fractions)):
            fractions[draw, game] = draw_fraction(stream)
        for seat in range(agent_seeds.shape[1]):
            agent_seeds[game, seat] = (
                derive(game_seeds[game], _FOR_AGENTS + seat) & _AGENT_SEED_MASK
            )


@kernel
def keep_waiting(states: States, seats: Array, rows: Array) -> int:
    """Gather at the front of `rows` those in which an agent is to move. Returns their number."""
    count = 0
    for index in range(len(rows)):
        state: State = states[rows[index]]
        if not state.over and state.seat != seats[rows[index]]:
            rows[count] = rows[index]
            count += 1
    return count
