"""What one seat knows, as an immutable copy of one row of state."""

from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any, Self

import numpy as np

from scopa_env.cards import Card, Move, decode_move, from_bits, spell
from scopa_env.checks import check_int, wrong_type
from scopa_env.engine import single
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.state import NOBODY, STATE, States
from scopa_env.errors import ScopaError
from scopa_env.migrations import Stored, load_states, store_states
from scopa_env.moves import legal_moves
from scopa_env.rules import Rules, deck_bits


class Snapshot:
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


class View(Snapshot):
    """All that a seat may know and nothing else. Immutable and hashable; sets are in card order.

    Views come from `Game.view` and the environments; the constructor is not public.
    """

    @cached_property
    def seat(self) -> int:
        return int(self._read("viewer"))

    @property
    def side(self) -> int:
        return self.seat % self.rules.sides

    @property
    def to_move(self) -> int | None:
        """The seat whose turn it is; None when the game is over."""
        return None if self._read("over") else int(self._read("seat"))

    @cached_property
    def hand(self) -> tuple[Card, ...]:
        return from_bits(self._read("hands")[self.seat])

    @cached_property
    def table(self) -> tuple[Card, ...]:
        return from_bits(self._read("table"))

    @cached_property
    def unseen(self) -> tuple[Card, ...]:
        """The cards in other hands and in the stock."""
        seen = sum(self._read("hands")) + sum(self._read("piles")) + self._read("table")
        return from_bits(deck_bits(self.rules) ^ seen)

    @cached_property
    def piles(self) -> tuple[tuple[Card, ...], ...]:
        """The cards that each side has captured in this round."""
        return tuple(map(from_bits, self._by_side("piles")))

    @cached_property
    def scope(self) -> tuple[int, ...]:
        """Each side's scope in this round."""
        return self._by_side("scope")

    @cached_property
    def totals(self) -> tuple[int, ...]:
        """Each side's points from finished rounds."""
        return self._by_side("totals")

    @cached_property
    def hand_counts(self) -> tuple[int, ...]:
        """The number of cards in each seat's hand."""
        state = state_of(self)
        return tuple(single.cards_held(state, seat) for seat in range(self.rules.players))

    @property
    def stock(self) -> int:
        """The number of cards not yet dealt."""
        return self.rules.deck_size - int(self._read("dealt"))

    @property
    def last_capturer(self) -> int | None:
        """The side that captured last in this round."""
        side = int(self._read("last_capturer"))
        return None if side == NOBODY else side

    @cached_property
    def legal_moves(self) -> tuple[Move, ...]:
        """Sorted by card, then by the cards taken. Empty off turn.

        In the middle of a move in an environment, they are those that are still open.
        """
        return tuple(legal_moves(state_of(self)))

    def _by_side(self, field: str) -> tuple[int, ...]:
        return tuple(self._read(field)[: self.rules.sides])

    def __repr__(self) -> str:
        return f"<View of seat {self.seat}: hand [{spell(self.hand)}], table [{spell(self.table)}]>"


def view_of(rules: Rules, game: States, seat: int) -> View:
    """A seat's view of the game in an array of one row."""
    concealed = np.empty(1, STATE)
    single.view_of(game, check_int("seat", seat, 0, rules.players - 1), concealed)
    return View(rules, concealed.tobytes())


def state_on_turn(view: View) -> States:
    """The concealed state behind a view, checked to have a move to make."""
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    if view.to_move != view.seat:
        cause = "the game is over" if view.to_move is None else f"seat {view.to_move} is to move"
        raise ScopaError(f"seat {view.seat} has no move to make: {cause}")
    return state_of(view)
