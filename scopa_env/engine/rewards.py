"""What each seat is paid."""

from typing import Any

from scopa_env.engine.jit import inlined
from scopa_env.engine.scoring import round_margin, win_share
from scopa_env.engine.state import State, side_of

# More than the widest margin of any round, so that forfeiting never pays.
FORFEIT_MARGIN = 40.0


@inlined
def round_reward(state: State, seat: int, pay_wins: bool) -> Any:
    """For a round that has just been scored."""
    if not pay_wins:
        return round_margin(state, side_of(state, seat))
    return win_share(state, side_of(state, seat)) if state.over else 0.0


@inlined
def forfeit_reward(state: State, seat: int, pay_wins: bool) -> Any:
    """When the seat to move forfeits the game."""
    stake = 1.0 if pay_wins else FORFEIT_MARGIN
    if side_of(state, seat) == side_of(state, state.seat):
        return -stake
    return stake / (state.sides - 1)
