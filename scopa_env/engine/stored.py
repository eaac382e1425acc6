"""Rows of state as pickles hold them: a version, and the bytes."""

from typing import Any, TypeAlias

import numpy as np

from scopa_env.engine.state import STATE, States
from scopa_env.errors import ScopaError

Stored: TypeAlias = tuple[int, bytes]

STATE_VERSION = 2
# The fields that version 1 lacks, with the values that leave its games as they were.
_ADDED_IN_VERSION_2 = {
    "suits": 4,
    "ranks": 10,
    "deck_size": 40,
    "opening_sweeps": 0,
    "most_sevens": 0,
    "fewest_cards": 0,
    "skipped": 0,
    "opening": 0,
}
_VERSION_1 = np.dtype(
    [(name, STATE[name]) for name in STATE.names or () if name not in _ADDED_IN_VERSION_2]
)


def store_states(states: States) -> Stored:
    return STATE_VERSION, states.tobytes()


def load_states(stored: Any) -> States:
    """Rows that the caller owns. Version 1 has no number: it is a bare array, or its bytes."""
    version, data = stored if isinstance(stored, tuple) else (1, bytes(stored))
    if version == STATE_VERSION:
        return np.frombuffer(bytearray(data), STATE)
    if version != 1:
        raise ScopaError(
            f"this pickle holds games of version {version}, and this scopa-env reads "
            f"{STATE_VERSION}: upgrade it"
        )
    old = np.frombuffer(data, _VERSION_1)
    states = np.zeros(len(old), STATE)
    for name in STATE.names or ():
        states[name] = _ADDED_IN_VERSION_2[name] if name in _ADDED_IN_VERSION_2 else old[name]
    return states
