"""Comparing agents: matches, tournaments and their statistics."""

from scopa_agents.arena.bot_check import check
from scopa_agents.arena.comparison import Comparison, compare
from scopa_agents.arena.match_result import MatchResult
from scopa_agents.arena.match_runner import match
from scopa_agents.arena.results import TournamentResult
from scopa_agents.arena.sprt import Sprt
from scopa_agents.arena.tournament_runner import (
    compare_groups,
    read_config,
    read_results,
    tournament,
)
from scopa_agents.external.errors import BotError

__all__ = [
    "BotError",
    "Comparison",
    "MatchResult",
    "Sprt",
    "TournamentResult",
    "check",
    "compare",
    "compare_groups",
    "match",
    "read_config",
    "read_results",
    "tournament",
]
