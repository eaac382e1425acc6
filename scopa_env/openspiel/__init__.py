"""Importing this registers `python_scopa` with OpenSpiel. `load_game` describes the game."""

from scopa_env.checks import require

require("pyspiel", "openspiel")

from scopa_env.openspiel.game import load_game, state_from_view  # noqa: E402

__all__ = ["load_game", "state_from_view"]
