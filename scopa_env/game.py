"""One game, played move by move from Python."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from scopa_env import moves
from scopa_env.cards import CARDS, Card, Move, decode_move, distinct_cards, encode_move, spell
from scopa_env.checks import check_list, check_seed, seed_bits
from scopa_env.engine import single
from scopa_env.engine.state import States
from scopa_env.errors import ScopaError
from scopa_env.migrations import load_states, store_states
from scopa_env.rules import Rules, blank_states, check_in_deck, copy_states, resolve_rules
from scopa_env.scoring import Score, score_of, side_ahead
from scopa_env.view import Snapshot, View, state_of, view_of

Deck = tuple[Card, ...]


class Round(Snapshot):
    """A finished round."""

    @cached_property
    def score(self) -> Score:
        return score_of(state_of(self))

    @property
    def moves(self) -> tuple[Move, ...]:
        """The moves in order. `history` has them with their seats."""
        return tuple(move for _, move in self.history)

    @property
    def deck(self) -> Deck:
        return tuple(CARDS[card] for card in self._read("deck")[: self.rules.deck_size])

    def _key(self) -> tuple[object, ...]:
        return self.rules, self.deck, self.history

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Round) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<Round led by seat {self.leader}: points {self.score.points}>"


class Game:
    """A game of Scopa: one round, or rounds up to `rules.target`.

    Args:
        rules: A `Rules` or a preset's name. The default is `scopa`.
        seed: Fixes the decks of all rounds, whatever is played, on every platform and version of
            numpy. If none is given, one is drawn.
        decks: The decks of the first rounds. They are dealt as they are, and never redealt.
    """

    def __init__(
        self,
        rules: Rules | str | None = None,
        seed: int | None = None,
        decks: Iterable[Iterable[int | str]] | None = None,
    ) -> None:
        self._rules = resolve_rules(rules)
        self._seed = check_seed(seed)
        self._decks = () if decks is None else _check_decks(decks, self._rules)
        self._rounds: tuple[Round, ...] = ()
        self._over = False
        self._seat = 0
        self._attach(blank_states(self._rules))
        single.start_game(self.raw_state, seed_bits(self._seed))
        self._deal_given_deck()

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def seat(self) -> int:
        """The seat to move."""
        return self._seat

    @property
    def over(self) -> bool:
        return self._over

    @property
    def totals(self) -> tuple[int, ...]:
        """Each side's points from finished rounds."""
        return tuple(self.raw_state["totals"][0, : self._rules.sides].tolist())

    @property
    def margins(self) -> tuple[float, ...]:
        """Each side's total less the mean of the others', negated under `misere`."""
        return tuple(single.margin(self.raw_state, side) for side in range(self._rules.sides))

    @property
    def winner(self) -> int | None:
        """The side that has won; None until the game is over, and after a tie."""
        return side_ahead(self.raw_state) if self._over else None

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The finished rounds."""
        return self._rounds

    def legal_moves(self) -> list[Move]:
        """Sorted by card, then by the cards taken. Empty when the game is over."""
        count = single.moves_on_turn(self.raw_state, self._codes)
        if count > moves.USUAL_MOVES:
            return moves.legal_moves(self.raw_state)
        return list(map(decode_move, self._code_values[:count]))

    def play(self, move: Move) -> None:
        """Make a move for the seat to move, or raise `IllegalMove` and change nothing."""
        outcome = single.try_move(self.raw_state, encode_move(move))
        if outcome >= 0:
            self._seat = outcome
        elif outcome == single.ROUND_ENDED:
            self._close_round()
        else:
            raise moves.refusal(self.raw_state, move)

    def view(self, seat: int | None = None) -> View:
        """What a seat knows; by default the seat to move."""
        return view_of(self._rules, self.raw_state, self._seat if seat is None else seat)

    def copy(self) -> Self:
        """An independent game that goes on exactly as this one would."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._attach(copy_states(self.raw_state))
        return twin

    __copy__ = copy

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if not name.startswith("_code")}
        return {"_state": store_states(kept.pop("raw_state"))} | kept

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._attach(load_states(vars(self).pop("_state")))

    def __repr__(self) -> str:
        status = "over" if self._over else f"seat {self._seat} to move"
        return f"<Game: {status}, table [{spell(self.view().table)}], totals {self.totals}>"

    def resume(self, state: States, rounds: tuple[Round, ...] | None = None) -> None:
        """Go on from a sound row of state, which becomes this game's own."""
        self._attach(state)
        self._seat, self._over = int(state["seat"][0]), bool(state["over"][0])
        self._rounds = self._rounds if rounds is None else rounds

    def follow(self, outcome: int) -> None:
        """Catch up with a kernel that has moved in `raw_state`, and has returned this."""
        if outcome == single.ROUND_ENDED:
            self._close_round()
        else:
            self._seat = outcome

    def _attach(self, state: States) -> None:
        self.raw_state = state
        self._codes = np.empty(moves.USUAL_MOVES, np.int64)
        self._code_values = self._codes.data  # gives Python ints faster than the array does

    def _close_round(self) -> None:
        self._rounds += (Round(self._rules, self.raw_state.tobytes()),)
        self._over = bool(self.raw_state["over"][0])
        if not self._over:
            single.start_next_round(self.raw_state)
            self._deal_given_deck()
        self._seat = int(self.raw_state["seat"][0])

    def _deal_given_deck(self) -> None:
        if len(self._rounds) < len(self._decks):
            self.raw_state["deck"][0, : self._rules.deck_size] = self._decks[len(self._rounds)]
            single.deal_again(self.raw_state)


def _check_decks(decks: Any, rules: Rules) -> tuple[Deck, ...]:
    checked = []
    for index, deck in enumerate(check_list("decks", decks)):
        if isinstance(deck, int | np.integer):
            raise ScopaError("decks must be a list of decks: write decks=[deck]")
        cards = distinct_cards(f"deck {index}", deck)
        check_in_deck(f"deck {index}", cards, rules)
        if len(cards) != rules.deck_size:
            missing = spell(card for card in rules.cards if card not in cards)
            raise ScopaError(
                f"deck {index} has {len(cards)} cards, not {rules.deck_size}: it lacks {missing}"
            )
        checked.append(tuple(cards))
    return tuple(checked)
