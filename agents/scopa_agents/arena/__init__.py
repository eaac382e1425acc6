"""Comparing agents: matches, tournaments and their statistics."""
