"""What one seat knows."""

from functools import cached_property

import numpy as np

from scopa_env.cards import Card, Move, from_bits, spell
from scopa_env.checks import check_int, wrong_type
from scopa_env.engine import single
from scopa_env.engine.state import NOBODY, STATE, States
from scopa_env.errors import ScopaError
from scopa_env.moves import legal_moves
from scopa_env.rules import Rules, deck_bits
from scopa_env.snapshot import Snapshot, state_of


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
