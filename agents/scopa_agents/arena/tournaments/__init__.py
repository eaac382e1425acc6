"""Tournaments: who enters, what is played where, what is stored, and what it all shows."""
