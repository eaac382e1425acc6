"""Positions for search and study: sampled from a view, or written on one line.

docs/positions.md describes the notation.
"""

from scopa_env.positions.notation import information_state, to_position
from scopa_env.positions.setup import game_from_position, sample_game, view_from_position

__all__ = [
    "game_from_position",
    "information_state",
    "sample_game",
    "to_position",
    "view_from_position",
]
