"""Comparing agents: matches, tournaments and their statistics."""

from scopa_agents.arena.matches import MatchResult, match
from scopa_agents.arena.sequential import Sprt

__all__ = ["MatchResult", "Sprt", "match"]
