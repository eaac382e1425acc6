"""The batch core: it deals, checks actions, steps, pays and restarts, into its caller's buffers.

`states` and `rewards` are by game, [B] and [B, P]. Where `rows` [N] picks games, the other arrays
are [N]. Rewards are added to what is there. actions.py explains `legal` and `slots`.
"""

from typing import Any

import numpy as np

from scopa_env.engine.actions import (
    ALLOWED,
    count_open_moves,
    is_mid_move,
    judge_action,
    legal_actions,
    list_open_moves,
    name_move,
    wrap_action,
)
from scopa_env.engine.cards import ALL_CARDS, NO_CARD, NO_MOVE, card_of, taken_by
from scopa_env.engine.dealing import new_game, next_round
from scopa_env.engine.intrinsics import local_array, lowest_card, write_plane
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.observing import write_observation, write_state
from scopa_env.engine.rng import derive, draw_below, draw_card, next_seed, stream_after
from scopa_env.engine.rows import RowKernel, over_rows
from scopa_env.engine.scoring import forfeit_reward, round_reward
from scopa_env.engine.state import Array, State, States
from scopa_env.engine.turns import make_move

ALL_FINE = -1


@inlined
def close_round(state: State, pay_wins: bool, rewards: Array) -> None:
    """Pay each seat for the round that has just been scored, and deal the next if there is one."""
    for seat in range(state.players):
        rewards[seat] += round_reward(state, seat, pay_wins)
    if not state.over:
        next_round(state)


@inlined
def forfeit_game(state: State, stake: int, rewards: Array) -> None:
    for seat in range(state.players):
        rewards[seat] += forfeit_reward(state, seat, stake)
    state.over = True


@inlined
def restart_if_over(state: State) -> Any:
    was_over = state.over != 0
    if was_over:
        new_game(state, next_seed(state.seed))
    return was_over


@inlined
def _take_action(
    state: State, legal: int, action: int, slots: int, pay_wins: bool, stake: int, rewards: Array
) -> bool:
    """Returns whether the action was bad, and has forfeited the game."""
    if judge_action(legal, action, slots) != ALLOWED:
        forfeit_game(state, stake, rewards)
        return True
    move = name_move(state, action, slots)
    if move != NO_MOVE and make_move(state, move):
        close_round(state, pay_wins, rewards)
    return False


@inlined
def observer_of(state: State, seats: Array, index: int) -> Any:
    """Without `seats`, each game is shown to the seat that is to move."""
    return seats[index] if len(seats) else np.int64(state.seat)


@over_rows
def derive_seeds(index: int, seeds: Array, seed: int) -> None:
    seeds[index] = derive(seed, index)


@over_rows
def start_games(index: int, rows: Array, states: States, seeds: Array) -> None:
    new_game(states[rows[index]], seeds[index])


@over_rows
def start_next_rounds(index: int, rows: Array, states: States) -> None:
    next_round(states[rows[index]])


@over_rows
def make_moves(index: int, rows: Array, states: States, moves: Array) -> None:
    """A round that ends is scored, and left on the table for the caller to read."""
    make_move(states[rows[index]], moves[index])


@over_rows
def play_moves(
    index: int, rows: Array, states: States, moves: Array, pay_wins: bool, rewards: Array
) -> None:
    """As `make_moves`, but a round that ends is paid for, and the game goes on."""
    row = rows[index]
    if make_move(states[row], moves[index]):
        close_round(states[row], pay_wins, rewards[row])


@over_rows
def name_moves(
    index: int, rows: Array, states: States, actions: Array, slots: int, moves: Array
) -> None:
    """Take legal actions. `moves` [B] gets the move that each completes, unmade, or NO_MOVE."""
    row = rows[index]
    moves[row] = name_move(states[row], actions[index], slots)


@kernel
def first_fault(legal: Array, actions: Array, slots: int, tolerated: int) -> int:
    """The first row whose action is judged worse than `tolerated`, or ALL_FINE."""
    for row in range(len(actions)):
        if judge_action(legal[row], actions[row], slots) > tolerated:
            return row
    return ALL_FINE


@over_rows
def flag_faults(
    row: int, legal: Array, actions: Array, slots: int, tolerated: int, found: Array
) -> None:
    """Set `found[0]` if `first_fault` would find any. For a GPU, whose rows have no order."""
    if judge_action(legal[row], actions[row], slots) > tolerated:
        found[0] = 1


@over_rows
def wrap_actions(row: int, legal: Array, actions: Array, slots: int) -> None:
    actions[row] = wrap_action(legal[row], actions[row], slots)


@over_rows
def take_actions(
    row: int,
    states: States,
    legal: Array,
    actions: Array,
    slots: int,
    pay_wins: bool,
    stake: int,
    rewards: Array,
    forfeit: Array,
) -> None:
    """Act in every game that is not over. A bad action forfeits its game, and sets `forfeit`."""
    state: State = states[row]
    if not state.over and _take_action(
        state, legal[row], actions[row], slots, pay_wins, stake, rewards[row]
    ):
        forfeit[row] = True


@over_rows
def show_cards(
    index: int,
    rows: Array,
    states: States,
    seats: Array,
    legal: Array,
    observation: Array,
    mask: Array,
) -> None:
    """`compact` or `history`. A game that is over allows every action: an empty mask makes NaNs."""
    state: State = states[rows[index]]
    legal[index] = ALL_CARDS if state.over else legal_actions(state)
    write_observation(state, observer_of(state, seats, index), observation[index])
    write_plane(mask[index], 0, legal[index])


def stepping(show: RowKernel) -> RowKernel:
    """A batch's whole step as one kernel, which ends as `show` does: on a GPU, one launch."""
    show_row: Any = show.row_function

    def step(
        row: int,
        rows: Array,
        states: States,
        seats: Array,
        legal: Array,
        actions: Array,
        slots: int,
        wraps: bool,
        pay_wins: bool,
        stake: int,
        observation: Array,
        mask: Array,
        seat: Array,
        choosing: Array,
        rewards: Array,
        done: Array,
        forfeit: Array,
    ) -> None:
        """Take the actions, if any are given, and fill all of a `BatchStep`. `rows` is all rows."""
        state: State = states[row]
        forfeit[row] = False
        for each in range(rewards.shape[1]):
            rewards[row, each] = 0
        if len(actions):
            action = wrap_action(legal[row], actions[row], slots) if wraps else actions[row]
            paid = rewards[row]
            forfeit[row] = _take_action(state, legal[row], action, slots, pay_wins, stake, paid)
        done[row] = restart_if_over(state)
        seat[row], choosing[row] = state.seat, is_mid_move(state)
        show_row(row, rows, states, seats, legal, observation, mask)

    step.__module__ = show_row.__module__
    step.__name__ = step.__qualname__ = f"step_and_{show_row.__name__}"
    return RowKernel(step)


step_and_show_cards = stepping(show_cards)


@over_rows
def show_states(row: int, states: States, seats: Array, out: Array) -> None:
    """The `state` layout, counted from `seats`, or without any from seat 0."""
    write_state(states[row], seats[row] if len(seats) else 0, out[row])


@over_rows
def draw_actions(row: int, legal: Array, slots: int, seed: int, turn: int, actions: Array) -> None:
    """Draw an action uniformly from each mask, as a batch's `turn`-th draw."""
    stream = local_array(1, np.int64)
    stream[0] = stream_after(derive(derive(seed, -1), turn), row)
    actions[row] = draw_below(stream, legal[row]) if slots else draw_card(stream, legal[row])


@over_rows
def count_moves(row: int, states: States, counts: Array) -> None:
    counts[row] = count_open_moves(states[row])


@over_rows
def list_all_moves(row: int, states: States, starts: Array, codes: Array) -> None:
    list_open_moves(states[row], 0, codes[starts[row] : starts[row + 1]])


@over_rows
def next_actions(row: int, states: States, starts: Array, codes: Array, actions: Array) -> None:
    """The next card to name toward each move."""
    state: State = states[row]
    for index in range(starts[row], starts[row + 1]):
        if state.pending == NO_CARD:
            actions[index] = card_of(codes[index])
        else:
            actions[index] = lowest_card(taken_by(codes[index]) & legal_actions(state))


@over_rows
def next_slots(row: int, states: States, starts: Array, slots: int, actions: Array) -> None:
    """The next slot to name toward each move."""
    for index in range(starts[row], starts[row + 1]):
        actions[index] = min(index - starts[row], slots - 1)
