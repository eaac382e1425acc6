"""Positions for search and study: sampled from a view, or written on one line.

docs/positions.md describes the notation.
"""

from scopa_env.positions.sampling import sample_game
from scopa_env.positions.setting_up import game_from_position, view_from_position
from scopa_env.positions.writing import information_state, to_position

__all__ = [
    "game_from_position",
    "information_state",
    "sample_game",
    "to_position",
    "view_from_position",
]
