"""Comparing agents: matches, tournaments and their statistics."""

from scopa_agents.arena.checking import check
from scopa_agents.arena.comparing import Comparison, compare
from scopa_agents.arena.match_result import MatchResult
from scopa_agents.arena.matches import match
from scopa_agents.arena.sequential import Sprt
from scopa_agents.arena.tournaments.results import TournamentResult
from scopa_agents.arena.tournaments.running import compare_groups, read_results, tournament
from scopa_agents.arena.tournaments.settings import read_config
from scopa_agents.outside.errors import BotError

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
