"""Questions about moves: which are legal, why one is not, and which actions make one."""

from collections.abc import Iterable

import numpy as np

from scopa_env.cards import Card, Move, as_card, decode_move, distinct_cards, from_bits, to_bits
from scopa_env.engine import single
from scopa_env.engine.actions import open_captures
from scopa_env.engine.cards import NO_CARD
from scopa_env.engine.state import States
from scopa_env.errors import IllegalMove, ScopaError
from scopa_env.rules import Rules, blank_states, check_in_deck, copy_states, resolve_rules

# Room for the moves of nearly every position; the others get a second call.
USUAL_MOVES = 32


def captures(
    card: int | str, table: Iterable[int | str], rules: Rules | str | None = None
) -> list[tuple[Card, ...]]:
    """Every legal capture of `card` on `table`, in card order. With none, the card stays."""
    played, cards = as_card(card), distinct_cards("the table", table)
    if played in cards:
        raise ScopaError(f"{played} cannot be both played and on the table")
    rules = resolve_rules(rules)
    check_in_deck("the cards", [played, *cards], rules)
    state = blank_states(rules)
    state["table"] = to_bits(cards)
    state["hands"][0, 0] = 1 << played
    return [move.taken for move in legal_moves(state) if move.taken]


def legal_moves(game: States) -> list[Move]:
    codes = np.empty(USUAL_MOVES, np.int64)
    count = single.moves_on_turn(game, codes)
    if count > USUAL_MOVES:
        codes = np.empty(count, np.int64)
        single.moves_on_turn(game, codes)
    return list(map(decode_move, codes[:count].tolist()))


def refusal(game: States, move: Move) -> IllegalMove:
    """The error that says why an illegal move is illegal."""
    state = game[0]
    seat, table = int(state["seat"]), from_bits(state["table"])
    allowed = [other for other in legal_moves(before_the_move(game)) if other.card == move.card]
    missing = [card for card in move.taken if card not in table]
    choices = ", ".join(map(str, allowed[:8])) + (", ..." if len(allowed) > 8 else "")
    if state["over"]:
        reason = "the game is over"
    elif move in allowed and state["pending"] != NO_CARD:
        reason = f"the move has been begun as {Move(state['pending'], from_bits(state['picks']))}"
    elif move in allowed:
        reason = "it is among the moves that the seat has skipped"
    elif not allowed:
        reason = f"{move.card} is not in the hand of seat {seat}, who is to move"
    elif missing:
        reason = f"{missing[0]} is not on the table"
    elif not move.taken:
        reason = f"{move.card} can capture, so it must: {choices}"
    elif not allowed[0].taken:
        reason = f"{move.card} captures nothing on this table"
    else:
        reason = f"that is not a capture which {move.card} may make; it has {choices}"
    return IllegalMove(f"cannot play {move}: {reason}")


def actions_for(game: States, move: Move, slots: int = 0) -> list[int]:
    """The actions that are still needed to make an open move: slots, or cards from the lowest."""
    open_moves = legal_moves(game)
    if move not in open_moves:
        raise refusal(game, move)
    if slots:
        last, index = slots - 1, open_moves.index(move)
        skips = min(index, max(len(open_moves) - 2, 0)) // last  # the last page fills every slot
        return [last] * skips + [index - skips * last]
    state = game[0]
    taken, picks = to_bits(move.taken), int(state["picks"])
    actions = [int(move.card)] if state["pending"] == NO_CARD else []
    while in_dispute := open_captures(state, int(move.card), picks)[1]:
        actions.append(int(from_bits(in_dispute & taken)[0]))
        picks |= 1 << actions[-1]
    return actions


def before_the_move(game: States) -> States:
    """A copy in which the mover has chosen nothing yet."""
    before = copy_states(game)
    before["pending"], before["picks"], before["skipped"] = NO_CARD, 0, 0
    return before
