"""Booking the rounds of a match."""

from scopa_env.engine.jit import kernel
from scopa_env.engine.scoring import game_margin, sides_ahead
from scopa_env.engine.state import CATEGORY_COUNT, Array, State, States

LOSS, TIE, WIN = range(3)


@kernel
def book_rounds(
    states: States, rows: Array, side: int, points: Array, leads: Array, results: Array
) -> int:
    """Book the round that `rows` have ended.

    The rows whose games go on move to the front of `rows`, and their count is returned.
    """
    going_on = 0
    for index in range(len(rows)):
        row = rows[index]
        state: State = states[row]
        for scorer in range(state.sides):
            for category in range(CATEGORY_COUNT):
                points[row, scorer, category] += state.points[scorer, category]
        leads[row] = round(game_margin(state, side) * (state.sides - 1))
        if state.over:
            ahead = sides_ahead(state)
            results[row] = WIN if ahead == 1 << side else TIE if ahead >> side & 1 else LOSS
        else:
            rows[going_on] = row
            going_on += 1
    return going_on
