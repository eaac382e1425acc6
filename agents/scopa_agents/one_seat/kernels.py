"""Games in which the caller plays one seat, `seats` [B], and agents play the others."""

import numpy as np

from scopa_env.engine.actions import legal_actions, name_card
from scopa_env.engine.cards import ALL_CARDS, NO_MOVE
from scopa_env.engine.chance import derive, draw_fraction
from scopa_env.engine.dealing import new_game, next_round
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import local_array, write_plane
from scopa_env.engine.observing import write_observation, write_state
from scopa_env.engine.rewards import forfeit_reward, round_reward
from scopa_env.engine.state import Array, State, States
from scopa_env.engine.turns import make_move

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
def start_rows(states: States, rows: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        new_game(states[rows[index]], seeds[index])


@inlined
def _play(state: State, move: int, seat: int, pay_wins: bool) -> float:
    """Make a move. Returns what that pays to `seat`."""
    reward = 0.0
    if make_move(state, move):
        reward = round_reward(state, seat, pay_wins)
        if not state.over:
            next_round(state)
    return reward


@kernel
def take_actions(
    states: States, legal: Array, actions: Array, pay_wins: bool, rewards: Array, forfeit: Array
) -> None:
    """The caller acts in every game that is not over. `rewards` and `forfeit` must hold zeros."""
    for row in range(len(states)):
        state: State = states[row]
        if state.over:
            continue
        if legal[row] >> actions[row] & 1:
            move = name_card(state, actions[row])
            if move != NO_MOVE:
                rewards[row] = _play(state, move, state.seat, pay_wins)
        else:
            rewards[row] = forfeit_reward(state, state.seat, pay_wins)
            state.over = forfeit[row] = True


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


@kernel
def play_moves(
    states: States, seats: Array, rows: Array, moves: Array, pay_wins: bool, rewards: Array
) -> None:
    """Make the agents' legal moves [N], and add what they pay the caller to `rewards` [B]."""
    for index in range(len(rows)):
        row = rows[index]
        rewards[row] += _play(states[row], moves[index], seats[row], pay_wins)


@kernel
def show_rows(
    states: States, seats: Array, rows: Array, legal: Array, shown: tuple[Array, ...]
) -> None:
    """Fill these rows of `shown` (observation, mask) and of `legal`, the mask as a set."""
    observation, mask = shown
    for row in rows:
        state: State = states[row]
        legal[row] = ALL_CARDS if state.over else legal_actions(state)
        write_observation(state, seats[row], observation[row])
        write_plane(mask[row], 0, legal[row])


@kernel
def write_seat_states(states: States, seats: Array, out: Array) -> None:
    """Fill [B, size] with the `state` layout, counted from the caller's seat."""
    for row in range(len(states)):
        write_state(states[row], seats[row], out[row])
