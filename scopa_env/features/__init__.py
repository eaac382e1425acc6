"""Positions and moves as numbers for a network, in compiled code. Private, like the engine."""
