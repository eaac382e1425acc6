"""Who plays Scopa: the built-in agents, anyone's bots, and the arena that compares them."""

from scopa_agents import arena
from scopa_agents.base import Agent
from scopa_agents.loading import load

__all__ = ["Agent", "arena", "load"]
