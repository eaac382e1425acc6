"""Stepping the games of a match, which all have the same seat to move."""

from scopa_env.engine.dealing import next_round
from scopa_env.engine.jit import kernel
from scopa_env.engine.scoring import sides_ahead
from scopa_env.engine.state import CATEGORY_COUNT, Array, State, States
from scopa_env.engine.turns import make_move

LOSS, TIE, WIN = range(3)


@kernel
def make_moves(states: States, rows: Array, moves: Array) -> None:
    for index in range(len(rows)):
        make_move(states[rows[index]], moves[index])


@kernel
def close_rounds(states: States, rows: Array, side: int, points: Array, results: Array) -> int:
    """Book the round that `rows` have ended, and deal the next where the game goes on.

    Those rows move to the front of `rows`, and their count is returned.
    """
    going_on = 0
    for index in range(len(rows)):
        row = rows[index]
        state: State = states[row]
        for scorer in range(state.sides):
            for category in range(CATEGORY_COUNT):
                points[row, scorer, category] += state.points[scorer, category]
        if state.over:
            ahead = sides_ahead(state)
            results[row] = WIN if ahead == 1 << side else TIE if ahead >> side & 1 else LOSS
        else:
            next_round(state)
            rows[going_on] = row
            going_on += 1
    return going_on
