"""Agents that search: `ismcts` and `champion`."""
