"""Uniformly random play, without leaving compiled code."""

from typing import Any

import numpy as np

from scopa_env.engine.captures import capturing_cards, list_moves, sole_capture
from scopa_env.engine.cards import MAX_MOVES, pack_move
from scopa_env.engine.dealing import new_game, next_round
from scopa_env.engine.intrinsics import local_array
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import derive, draw_below, draw_card
from scopa_env.engine.state import Array, State, States
from scopa_env.engine.turns import make_move


@inlined
def random_move(state: State, moves: Array, stream: Array) -> Any:
    """One of the legal moves, each as likely. `moves` is room for MAX_MOVES."""
    hand = state.hands[state.seat]
    capturers, choosers = capturing_cards(state, state.table)
    if hand & choosers:
        return moves[draw_below(stream, list_moves(state, hand, moves))]
    card = draw_card(stream, hand)
    return pack_move(card, sole_capture(state, state.table, card, capturers))


@kernel
def finish_round_at_random(state: State, moves: Array, stream: Array) -> None:
    """Play a round to its end, where it is scored. `moves` is room for MAX_MOVES."""
    while not make_move(state, random_move(state, moves, stream)):
        pass


@kernel
def play_random_games(game: States, seed: int, totals: Array) -> int:
    """Play a game for each row of `totals` [games, sides], and return the cards played in all."""
    state: State = game[0]
    moves = local_array(MAX_MOVES, np.int64)
    stream = local_array(1, np.int64)
    stream[0] = derive(seed, -1)
    plays = 0
    for row in range(len(totals)):
        new_game(state, derive(seed, row))
        while True:
            finish_round_at_random(state, moves, stream)
            plays += state.plays
            if state.over:
                break
            next_round(state)
        for side in range(state.sides):
            totals[row, side] = state.totals[side]
    return plays


@kernel
def tally_move_counts(game: States, rounds: int, tally: Array) -> None:
    """Add to `tally[n]` each decision with n legal moves, in rounds that are always the same."""
    state: State = game[0]
    moves = local_array(MAX_MOVES, np.int64)
    stream = local_array(1, np.int64)
    stream[0] = 0
    for seed in range(rounds):
        new_game(state, seed)
        while True:
            count = list_moves(state, state.hands[state.seat], moves)
            tally[count] += 1
            if make_move(state, moves[draw_below(stream, count)]):
                break
