"""One game as one numpy record. It carries its rules, so no variant costs a recompile."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from scopa_env.engine.cards import ACES, DECK_SIZE
from scopa_env.engine.jit import inlined

MAX_PLAYERS = 4
NOBODY = -1

CAPTURE_RULES = ("match", "fifteen")
MATCH, FIFTEEN = range(2)
REDEAL_RULES = ("never", "four_of_a_kind", "three_kings")
NEVER, FOUR_OF_A_KIND, THREE_KINGS = range(3)

CATEGORIES = ("cards", "coins", "settebello", "primiera", "scope", "napola", "re_bello")
FOR_CARDS, FOR_COINS, FOR_SETTEBELLO, FOR_PRIMIERA, FOR_SCOPE, FOR_NAPOLA, FOR_RE_BELLO = range(7)
CATEGORY_COUNT = len(CATEGORIES)

RULE_FIELDS = (
    "players",
    "sides",
    "hand_size",
    "table_size",
    "redeal",
    "capture",
    "single_first",
    "ace_takes_all",
    "ace_blocked_by_ace",
    "ace_sweep_scores",
    "last_sweep_scores",
    "primiera_needs_all_suits",
    "napola",
    "re_bello",
    "misere",
    "target",  # 0 for a single round
    "suits",
    "ranks",
    "deck_size",  # how much of `deck` is dealt
    "opening_sweeps",
    "most_sevens",
    "fewest_cards",
)

# What every move touches comes first, to share cache lines. No byte is padding, since views are
# compared by their bytes. Pickles hold these bytes: a change here is a version in migrations.py.
STATE = np.dtype(
    [
        *((name, np.int8) for name in RULE_FIELDS),
        ("skipped", np.int16),  # legal moves that the mover has turned down to be shown the others
        ("seat", np.int8),  # to move
        ("leader", np.int8),
        ("plays", np.int8),  # cards played in this round
        ("dealt", np.int8),  # cards of the deck that have left the stock
        ("last_capturer", np.int8),  # a side, or NOBODY
        ("pending", np.int8),  # the card whose capture is being chosen, or NO_CARD
        ("over", np.int8),
        ("viewer", np.int8),  # in a concealed copy, the seat whose view it is
        ("scope", np.int8, (MAX_PLAYERS,)),  # by side
        ("round", np.int32),
        ("totals", np.int32, (MAX_PLAYERS,)),  # by side
        ("table", np.int64),
        ("picks", np.int64),  # table cards named so far for the pending card
        ("hands", np.int64, (MAX_PLAYERS,)),  # by seat
        ("piles", np.int64, (MAX_PLAYERS,)),  # by side
        ("played", np.int64, (MAX_PLAYERS,)),  # by seat
        ("moves", np.int64, (DECK_SIZE,)),  # in order; NO_MOVE if to come, or not known
        ("opening", np.int64),  # the opening table, if the dealer swept it
        ("seed", np.int64),
        ("deck", np.int8, (DECK_SIZE,)),
        ("points", np.int8, (MAX_PLAYERS, 8)),  # by side and category, once the round is scored
    ],
    align=True,  # or a GPU reads every field byte by byte
)

BEFORE_THE_MOVES = STATE.fields["moves"][1]  # type: ignore[index]

State: TypeAlias = Any  # one STATE record: numba gives its fields as attributes
States: TypeAlias = NDArray[np.void]  # [B] STATE records
Array: TypeAlias = NDArray[Any]

CACHE_LINE = 64  # bytes that the processor's cache loads at once


@inlined
def wrap(value: int, modulus: int) -> int:
    """`value % modulus` for 0 <= value < 2 * modulus, without a division."""
    return value - modulus if value >= modulus else value


@inlined
def side_of(state: State, seat: int) -> int:
    return wrap(seat, state.sides)


@inlined
def seat_of_play(state: State, play: int) -> Any:
    return (state.leader + play) % state.players


@inlined
def dealers_side(state: State) -> int:
    return side_of(state, wrap(state.leader + state.players - 1, state.players))


@inlined
def cards_in_deck(state: State) -> Any:
    return (ACES >> 10 * (4 - state.suits)) * ((1 << state.ranks) - 1)


@inlined
def settebello_of(state: State) -> Any:
    """As a set of one card: the 7 of coins, or the highest coin of a deck that has no sevens."""
    return 1 << min(state.ranks, 7) - 1


@inlined
def stock_size(state: State) -> Any:
    return state.deck_size - state.dealt


@inlined
def plays_left(state: State) -> Any:
    return state.deck_size - state.table_size - state.plays


@inlined
def share_of(in_all_hands: int, turns_to_wait: int, players: int) -> Any:
    """How many of the cards in all hands a seat holds: those who have played hold one fewer."""
    return np.uint32(in_all_hands + players - 1 - turns_to_wait) // np.uint32(players)


@inlined
def hand_count(state: State, seat: int) -> Any:
    """From the count of plays alone, so that it also holds for a concealed copy."""
    in_all_hands = state.dealt - state.table_size - state.plays
    turns_to_wait = wrap(seat - state.seat + state.players, state.players)
    return share_of(in_all_hands, turns_to_wait, state.players)


@inlined
def unseen_by(state: State, seat: int) -> Any:
    captured = state.piles[0] | state.piles[1] | state.piles[2] | state.piles[3]
    return cards_in_deck(state) & ~(state.hands[seat] | state.table | captured)


def aligned_empty(count: int, dtype: Any) -> NDArray[Any]:
    size = count * np.dtype(dtype).itemsize
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return np.frombuffer(buffer[start : start + size], dtype)
