"""Guessing the hidden cards from the way in which the others have played.

A guess is drawn by the clues, and weighted by how likely the network would have been to make the
others' moves with those cards.
"""

from typing import Any

import numpy as np

from scopa_agents.networks.inference import score_moves
from scopa_agents.sampling import softmax
from scopa_agents.search.records import MEMO_SIZE
from scopa_env.engine.backwards import take_back
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.chance import derive
from scopa_env.engine.hidden import redraw_hidden
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import copy_record, local_array, local_record, lowest_card
from scopa_env.engine.state import Array, State, side_of
from scopa_env.features.belief import (
    CLUE_COUNT,
    CLUE_ODDS,
    ODDS_COUNT,
    deal_by_chances,
    first_play_of_hand,
    gather_clues,
    weigh_clues,
)

# The network judges so many of the latest plays, and the clues stand in for the earlier ones.
_RECALL = 4
# A seat may be kin, who plays much as the network does, or a stranger, who hardly does. The
# network's verdict on either's moves is softened by a temperature, and is never final.
_KIN_TEMPERATURE, _STRANGER_TEMPERATURE = 2.0, 8.0
_ANY_MOVE = 0.1
# The chance that a seat is kin, before it has played.
_KIN_AS_PARTNER, _KIN_AS_OPPONENT = 0.7, 0.1
# The clues were fitted to self-play, and foretell a stranger's cards best at half their strength.
_SOFT_CLUE_ODDS = np.sqrt(CLUE_ODDS)
_HANDS_ALONE: Any = np.int64(-1)  # sets the keys of likelihoods apart from those of moves


@inlined
def _chance_of(index: int, logits: Array, temperature: float, chances: Array) -> Any:
    softmax(logits, temperature, chances)
    return (1 - _ANY_MOVE) * chances[index] + _ANY_MOVE / len(logits)


@kernel
def _likelihood(
    world: State, seats: int, since: int, kinship: float, network: Any, search: Any
) -> float:
    """The chance of some seats' moves from play `since` on, had they held these cards.

    `seats` has a bit for each, and `kinship` is the chance that they are kin.
    """
    weights, layers = network
    past = local_record(world)
    copy_record(past, world)
    moves, logits = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    chances = local_array(MAX_MOVES, np.float32)
    as_kin, as_stranger = kinship, 1 - kinship
    while past.plays > since:
        made = take_back(past)
        count = list_moves(past, past.hands[past.seat], moves) if seats >> past.seat & 1 else 0
        if count > 1:
            score_moves(past, moves[:count], weights, layers, logits)
            search.scored += count
            for index in range(count):
                if moves[index] == made:
                    as_kin *= _chance_of(index, logits[:count], _KIN_TEMPERATURE, chances)
                    as_stranger *= _chance_of(index, logits[:count], _STRANGER_TEMPERATURE, chances)
    return as_kin + as_stranger


@kernel
def _recalled_likelihood(
    guess: State, seats: int, since: int, kinship: float, network: Any, search: Any, memo: Array
) -> Any:
    """A seat's moves depend on no hand but its own, so many guesses share their likelihood."""
    key = _HANDS_ALONE
    for seat in range(guess.players):
        if (seats | 1 << guess.seat) >> seat & 1:
            key = derive(key, guess.hands[seat])
    key = derive(key, seats) if search.reads_each_seat else key
    known = memo[key & (MEMO_SIZE - 1)]
    if known.key != key:
        known.key = key
        known.likelihood = _likelihood(guess, seats, since, kinship, network, search)
    return known.likelihood


@inlined
def _first_recalled(view: State) -> Any:
    return max(first_play_of_hand(view), view.plays - _RECALL)


@kernel
def read_clues(view: State, search: Any, chances: Array) -> None:
    """Fill `chances` from the plays before the latest."""
    clues = local_array(CLUE_COUNT, np.int64)
    gather_clues(view, _first_recalled(view), clues)
    odds = _SOFT_CLUE_ODDS if search.reads_each_seat else CLUE_ODDS
    weigh_clues(view, clues, odds[1 if view.hand_size > 4 else 0], chances)


@kernel
def draw_guess(
    view: State, chances: Array, network: Any, search: Any, memo: Array, stream: Array, guess: State
) -> float:
    """Deal the hidden cards into `guess`, and return its weight."""
    first, recent = first_play_of_hand(view), _first_recalled(view)
    copy_record(guess, view)
    redraw_hidden(guess, view.seat, stream)
    if recent > first:
        deal_by_chances(guess, chances, stream)
    others, weight = (1 << view.players) - 1 ^ 1 << view.seat, 1.0
    while others:
        seats, since, kinship = others, recent, 1.0
        if search.reads_each_seat:
            seat = lowest_card(others)
            seats, kinship = 1 << seat, _KIN_AS_OPPONENT
            if side_of(view, seat) == side_of(view, view.seat):
                since, kinship = first, _KIN_AS_PARTNER
        weight *= _recalled_likelihood(guess, seats, since, kinship, network, search, memo)
        others ^= seats
    search.guesses += 1
    search.likelihood += weight
    return weight


@kernel
def tally_guesses(
    view: State, guesses: int, network: Any, search: Any, memo: Array, stream: Array, held: Array
) -> None:
    """Add each guess's weight to `held` [seat, card], for the cards that it gives each seat."""
    chances, guess = local_array(ODDS_COUNT, np.float32), local_record(view)
    read_clues(view, search, chances)
    for _ in range(guesses):
        weight = draw_guess(view, chances, network, search, memo, stream, guess)
        for seat in range(view.players):
            for card in range(held.shape[1]):
                held[seat, card] += weight * (guess.hands[seat] >> card & 1)
