"""Agents that play by a trained network, and the training runs that hold one."""
