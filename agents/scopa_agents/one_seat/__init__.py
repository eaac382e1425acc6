"""Scopa for Gymnasium: the caller plays one seat, and given agents play the others."""

from scopa_agents.one_seat.single import OneSeatEnv
from scopa_agents.one_seat.vector import OneSeatVectorEnv

__all__ = ["OneSeatEnv", "OneSeatVectorEnv"]
