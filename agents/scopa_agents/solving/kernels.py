"""The solver's steps over many positions."""

from scopa_agents.search.endgame import solve
from scopa_env.engine.cards import RANK, card_of, taken_by
from scopa_env.engine.dealing import lay_table, must_redeal
from scopa_env.engine.determinize import take_back
from scopa_env.engine.intrinsics import copy_record
from scopa_env.engine.jit import kernel
from scopa_env.engine.rng import derive
from scopa_env.engine.scoring import round_margin, score_piles
from scopa_env.engine.state import Array, State, States, plays_left, side_of
from scopa_env.engine.turns import lay_card, sweep_scores

_FOR_THE_GAME = False  # what counts is the round's margin
_IS_LAST_CARD = False  # no play is taken back after a round's end


@kernel
def lay_tables(states: States, tables: Array, stands: Array) -> None:
    """Open each row with its table. `stands` tells those that the rules would not deal again."""
    for row in range(len(states)):
        stands[row] = not must_redeal(states[row], tables[row])
        lay_table(states[row], tables[row])


@kernel
def play_moves(states: States, rows: Array, codes: Array, after: States) -> None:
    """Write the position that each move leaves in its row's game. No new hand is dealt."""
    for index in range(len(rows)):
        copy_record(after[index], states[rows[index]])
        lay_card(after[index], codes[index])


@kernel
def take_back_plays(states: States) -> None:
    """Undo each row's last play, with any scopa that it made: a policy may look at those."""
    for row in range(len(states)):
        state: State = states[row]
        move = take_back(state)
        if taken_by(move) == state.table and state.table:
            swept = sweep_scores(state, state.table, RANK[card_of(move)], _IS_LAST_CARD)
            state.scope[side_of(state, state.seat)] -= swept


@kernel
def view_keys(states: States, keys: Array) -> None:
    """A 64-bit hash of all that the mover has seen in the round, whichever seat led it."""
    for row in range(len(states)):
        state: State = states[row]
        key = derive(derive(state.hands[state.seat], state.table), state.piles[state.leader])
        key = derive(key, state.piles[1 - state.leader])
        for play in range(state.plays):
            key = derive(key, state.moves[play])
        keys[row] = key


@kernel
def endgame_margins(states: States, stack: States, margins: Array) -> None:
    """The leader's margin under best play, with no stock left and both hands filled in."""
    for row in range(len(states)):
        state: State = states[row]
        if plays_left(state):
            value = solve(state, _FOR_THE_GAME, stack)
            margins[row] = value if state.seat == state.leader else -value
        else:
            score_piles(state)
            margins[row] = round_margin(state, state.leader)
