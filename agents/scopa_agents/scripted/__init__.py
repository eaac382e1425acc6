"""Agents that play by fixed rules: `random`, `greedy` and `heuristic`."""
