"""An immutable copy of one row of state, read lazily: the base of `View` and `Round`."""

import pkgutil
from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any, Self

import numpy as np

from scopa_env.cards import Card, Move, decode_move, from_bits
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.state import STATE, States
from scopa_env.engine.stored import Stored, load_states, store_states
from scopa_env.rules import Rules


class Pictured:
    def _repr_png_(self) -> Any:
        """For notebooks. The drawing is built on the game, so it is found by name when wanted."""
        return pkgutil.resolve_name("scopa_env.drawing.table:table_png")(self)


class Snapshot(Pictured):
    rules: Rules
    _bytes: bytes

    def __init__(self, rules: Rules, row: bytes) -> None:
        if len(row) != STATE.itemsize:  # pickles of version 1 call this with their own bytes
            row = load_states(row).tobytes()
        self.__dict__.update(rules=rules, _bytes=row)

    @classmethod
    def _unpickle(cls, rules: Rules, stored: Stored) -> Self:
        return cls(rules, load_states(stored).tobytes())

    def _read(self, field: str) -> Any:
        return self._record[field].tolist()

    @cached_property
    def _record(self) -> Any:
        return np.frombuffer(self._bytes, STATE)[0]

    @cached_property
    def leader(self) -> int:
        """The seat that led this round."""
        return int(self._read("leader"))

    @cached_property
    def opening_sweep(self) -> tuple[Card, ...]:
        """The opening table, if the dealer's side took it under `opening_sweeps`; else empty."""
        return from_bits(self._read("opening"))

    @cached_property
    def history(self) -> tuple[tuple[int, Move], ...]:
        """This round's `(seat, move)` pairs, in order."""
        return tuple(
            ((self.leader + play) % self.rules.players, decode_move(code))
            for play, code in enumerate(self._read("moves"))
            if code != NO_MOVE
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._bytes == other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unpickle, (self.rules, store_states(state_of(self)))

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def state_of(snapshot: Snapshot) -> States:
    """A fresh row of state for kernels. A view's has no hidden cards in it."""
    return np.frombuffer(bytearray(snapshot._bytes), STATE)
