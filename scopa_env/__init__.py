"""Scopa: the game, its PettingZoo environments, and many games at once."""

import io

import pettingzoo

from scopa_env import records
from scopa_env.aec import ScopaEnv
from scopa_env.batch import BatchEnv, BatchStep
from scopa_env.cards import Card, Move
from scopa_env.errors import IllegalMove, ScopaError
from scopa_env.game import Game, Round
from scopa_env.moves import captures
from scopa_env.observations import Layout, observe
from scopa_env.parallel import ScopaParallelEnv
from scopa_env.positions import (
    game_from_position,
    information_state,
    sample_game,
    to_position,
    view_from_position,
)
from scopa_env.rules import PRESETS, Rules
from scopa_env.scoring import Score, score_round
from scopa_env.versions import VERSIONS
from scopa_env.view import View

__version__ = "0.4.0"
__all__ = [
    "PRESETS",
    "BatchEnv",
    "BatchStep",
    "Card",
    "Game",
    "IllegalMove",
    "Layout",
    "Move",
    "Round",
    "Rules",
    "ScopaEnv",
    "ScopaError",
    "ScopaParallelEnv",
    "Score",
    "View",
    "captures",
    "env",
    "game_from_position",
    "information_state",
    "observe",
    "parallel_env",
    "raw_env",
    "records",
    "sample_game",
    "score_round",
    "to_position",
    "view_from_position",
]

# PettingZoo's two conventional names. No wrapper is needed, so they are the same.
env = raw_env = ScopaEnv
parallel_env = ScopaParallelEnv


def _table_png(source: Game | View | Round) -> bytes:
    from scopa_env.drawing import draw_table  # loads Pillow and matplotlib

    draw_table(source).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


# What notebooks show. It is attached here, since the drawing is built on these classes.
for _kind in (Game, View, Round):
    setattr(_kind, "_repr_png_", _table_png)  # noqa: B010 - mypy knows no such attribute

if hasattr(pettingzoo, "register"):  # PettingZoo 1.25 has no registry
    for _version in VERSIONS:
        _id, _fixed = f"scopa/scopa-v{_version}", {"version": _version}
        pettingzoo.register("aec", _id, entry_point="scopa_env:env", kwargs=_fixed)
        pettingzoo.register("parallel", _id, entry_point="scopa_env:parallel_env", kwargs=_fixed)
