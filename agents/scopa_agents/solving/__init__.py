"""Exact answers for one round of two players: best play, and any agent's exploitability.

Every card of a deal is played in the open before the next hands come, so each deal is a game of
its own, whose ends are worth what the next deal is. docs/solving.md describes the method.
"""

from scopa_agents.solving.best_response import exploitability
from scopa_agents.solving.equilibrium import Solution, solve

__all__ = ["Solution", "exploitability", "solve"]
