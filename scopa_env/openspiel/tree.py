"""A node of the game tree: a `Game` whose cards come from chance nodes instead of its seed.

A chance node deals one card. A table or a hand comes in card order, so that each has one history
and not one for every order. A card's chance is its share of the ways to complete the set.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np

from scopa_env.cards import Card, Move, spell, to_bits
from scopa_env.engine import single
from scopa_env.engine.dealing import must_redeal
from scopa_env.errors import IllegalMove
from scopa_env.game import Deck, Game
from scopa_env.moves import actions_for
from scopa_env.rules import Rules, blank_states


def set_at(rules: Rules, position: int) -> range:
    """The places in the deck of the table or the hand that has this place."""
    if position < rules.table_size:
        return range(rules.table_size)
    first = position - (position - rules.table_size) % rules.hand_size
    return range(first, first + rules.hand_size)


def in_dealing_order(rules: Rules, deck: Deck) -> Deck:
    """The same table and hands, each in card order."""
    places = sorted(enumerate(deck), key=lambda pair: (set_at(rules, pair[0]).start, pair[1]))
    return tuple(card for _, card in places)


@lru_cache(1 << 14)
def next_card(rules: Rules, dealt: Deck) -> dict[Card, float]:
    """The chance of each card that can follow those dealt so far in a round."""
    places = set_at(rules, len(dealt))
    begun, missing = dealt[places.start :], places.stop - len(dealt) - 1
    free = [card for card in rules.cards if card > max(begun, default=-1) and card not in dealt]
    if len(dealt) < rules.table_size:
        ways = [_tables(rules, (*begun, card), free[at + 1 :]) for at, card in enumerate(free)]
    else:
        ways = [math.comb(len(free) - at - 1, missing) for at in range(len(free))]
    total = sum(ways)
    return {card: count / total for card, count in zip(free, ways, strict=True) if count}


def _tables(rules: Rules, begun: Deck, free: list[Card]) -> int:
    """How many tables begin so, go on with cards of `free`, and are not dealt again."""
    held, spare = (Counter(card.rank for card in cards) for cards in (begun, free))
    by_size = np.zeros(rules.table_size + 1, np.int64)
    by_size[len(begun)] = 1
    for rank, most in _most_of_rank(rules).items():
        ways = [math.comb(spare[rank], count) for count in range(most - held[rank] + 1)]
        by_size = np.convolve(by_size, ways or [0])
    return int(by_size[rules.table_size])


@cache
def _most_of_rank(rules: Rules) -> dict[int, int]:
    """How many cards of each rank an opening table may have. Every `redeal` is such a limit."""
    state, most = blank_states(rules)[0], {}
    for rank in range(1, rules.ranks + 1):
        cards = [card for card in rules.cards if card.rank == rank]
        counts = range(len(cards) + 1)
        most[rank] = max(
            count for count in counts if not must_redeal(state, to_bits(cards[:count]))
        )
    return most


def most_rounds(rules: Rules) -> int:
    """OpenSpiel wants a longest game, and ties could go on for ever. Real play ends long before."""
    return 1 if rules.target is None else 2 * rules.target + 50


@dataclass(frozen=True)
class Node:
    """Never changed, so a clone of a state shares it."""

    game: Game  # at a chance node, the cards that it has just dealt itself stand in
    dealt: Deck = ()  # by chance, in this round
    begun: tuple[int, ...] = ()  # the actions of a move that is not complete
    events: tuple[tuple[int | None, str], ...] = ()  # who alone saw each, or None for everyone

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @cached_property
    def is_over(self) -> bool:
        return self.game.over or len(self.game.rounds) == most_rounds(self.game.rules)

    @cached_property
    def is_chance(self) -> bool:
        return not self.is_over and len(self.dealt) < self._dealt_by_engine

    @property
    def _dealt_by_engine(self) -> int:
        return int(self.game.raw_state["dealt"][0])

    def actions_of(self, move: Move) -> tuple[int, ...]:
        """The one run of actions that makes a legal move. The environments take it too."""
        return tuple(actions_for(self.game.raw_state, move))

    def legal_actions(self) -> list[int]:
        if not self.begun:
            return sorted({int(move.card) for move in self.game.legal_moves()})
        return sorted({actions[len(self.begun)] for actions in self._open_moves(self.begun)})

    def after(self, action: int) -> Self:
        if self.is_chance:
            return self._deal(action)
        begun = (*self.begun, action)
        moves = self._open_moves(begun)
        if not moves:
            raise IllegalMove(
                f"action {action} is not among the legal ones, {self.legal_actions()}"
            )
        return self._play(moves[begun]) if begun in moves else replace(self, begun=begun)

    def seen_by(self, seat: int) -> str:
        """All that a seat has seen, in order."""
        told = [text for witness, text in self.events if witness in (None, seat)]
        return " ".join([f"seat:{seat}", *told]) + self.choice_of(seat)

    def choice_of(self, seat: int) -> str:
        is_choosing = self.begun and seat == self.game.seat
        return f" choosing:{spell(map(Card, self.begun))}" if is_choosing else ""

    def _open_moves(self, begun: tuple[int, ...]) -> dict[tuple[int, ...], Move]:
        moves = [move for move in self.game.legal_moves() if move.card == begun[0]]
        if len(moves) == 1:
            return {begun: moves[0]}
        runs = {self.actions_of(move): move for move in moves}
        return {actions: move for actions, move in runs.items() if actions[: len(begun)] == begun}

    def _play(self, move: Move) -> Self:
        game = self.game.copy()
        game.play(move)
        dealt = self.dealt if game.rounds == self.game.rounds else ()
        return type(self)(game, dealt, (), (*self.events, (None, str(move))))

    def _deal(self, action: int) -> Self:
        game, rules = self.game, self.game.rules
        if action not in next_card(rules, self.dealt):
            raise IllegalMove(f"chance cannot deal card {action} now: see chance_outcomes()")
        card, in_hands = Card(action), len(self.dealt) - rules.table_size
        seat = None if in_hands < 0 else (game.seat + in_hands // rules.hand_size) % rules.players
        dealt, event = (*self.dealt, card), (seat, f"{'table' if seat is None else 'hand'}:{card}")
        if len(dealt) == self._dealt_by_engine:
            game = _dealt_from(game, dealt)
        return type(self)(game, dealt, (), (*self.events, event))


def _dealt_from(game: Game, dealt: Deck) -> Game:
    """A game that has just dealt, with these cards in place of those of its own deck."""
    twin, rules = game.copy(), game.rules
    state, taken = twin.raw_state, to_bits(dealt)
    rest = [card for card in rules.cards if not taken >> card & 1]
    state["deck"][0, : rules.deck_size] = [*dealt, *rest]
    if state["plays"][0]:
        single.deal_hands_again(state)
    else:
        single.deal_again(state)
    return twin
