"""Cards and moves as Python values, and how they are written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from scopa_env.checks import check_int, check_list, show, wrong_type
from scopa_env.engine.cards import CARD_BITS, DECK_SIZE
from scopa_env.errors import ScopaError

SUIT_LETTERS = "dcsb"
SUIT_NAMES = ("coins", "cups", "swords", "batons")
# Room for every ordinary move. An ace that takes any table could add more for ever.
MOVES_KEPT = 1 << 16

_PIPS = {str(rank): rank for rank in range(1, 8)} | {"a": 1}
ITALIAN_RANKS = _PIPS | {"8": 8, "9": 9, "10": 10, "f": 8, "c": 9, "r": 10}
FRENCH_RANKS = _PIPS | {"j": 8, "q": 9, "k": 10}
_FRENCH_SUITS = {symbol: index % 4 for index, symbol in enumerate("♦♥♠♣♢♡♤♧")}
# Keyboards follow a suit symbol with a variation selector.
_IGNORED = re.compile(r"[\s\ufe0e\ufe0f]+")


class Card(int):
    """One of the 40 cards: the int `10 * suit + rank - 1`."""

    __slots__ = ()

    def __new__(cls, number: int) -> Self:
        return super().__new__(cls, check_int("a card's number", number, 0, DECK_SIZE - 1))

    @property
    def rank(self) -> int:
        """1 to 10; the fante, cavallo and re are 8, 9 and 10."""
        return self % 10 + 1

    @property
    def suit(self) -> int:
        """0 to 3: coins, cups, swords, batons."""
        return self // 10

    @staticmethod
    def parse(text: str) -> "Card":
        """Read a card such as `7d`, `Ac`, `R b` or `Q♣`, in either letter case.

        `A` is 1. `F`, `C` and `R` are 8, 9 and 10, and so are `J`, `Q` and `K` with a French suit's
        symbol. The letter `c` means cups, so `Qc` and `7h` are refused.
        """
        if not isinstance(text, str):
            raise wrong_type("a card's name", "text such as '7d'", text)
        name = _IGNORED.sub("", text).lower()
        rank, suit = name[:-1], name[-1:]
        if suit in _FRENCH_SUITS and rank in FRENCH_RANKS:
            return CARDS[10 * _FRENCH_SUITS[suit] + FRENCH_RANKS[rank] - 1]
        if rank in ITALIAN_RANKS and suit in SUIT_LETTERS:
            return CARDS[10 * SUIT_LETTERS.index(suit) + ITALIAN_RANKS[rank] - 1]
        raise ScopaError(f"{show(text)} is not a card: {_hint(rank, suit)}")

    def __str__(self) -> str:
        return f"{self.rank}{SUIT_LETTERS[self.suit]}"

    __repr__ = __str__

    def __format__(self, spec: str) -> str:
        """Its name, padded as asked; its number for a numeric format such as `d`."""
        return format(int(self) if spec.endswith(tuple("bdnoxXeEfFgG%")) else str(self), spec)


def _hint(rank: str, suit: str) -> str:
    if suit in _FRENCH_SUITS:
        return "a French deck for Scopa has the ranks A, 2 to 7, J, Q and K"
    if suit == "h" or rank in ("j", "q", "k"):
        return (
            "suit letters are Italian (d coins, c cups, s swords, b batons); "
            "write a French card with its symbol, as in Q♣ or 7♥"
        )
    return (
        "write a rank (1 to 10, or A, F, C, R) and a suit "
        "(d coins, c cups, s swords, b batons), as in 7d"
    )


CARDS = tuple(Card(number) for number in range(DECK_SIZE))


def as_card(card: Any) -> Card:
    """A card from a `Card`, its number or its name."""
    if type(card) is Card:
        return card
    return Card.parse(card) if isinstance(card, str) else Card(card)


def distinct_cards(name: str, cards: Any) -> list[Card]:
    """Check a collection of cards, or their names in one string, and keep its order."""
    items = cards.replace(",", " ").split() if isinstance(cards, str) else check_list(name, cards)
    checked: dict[Card, None] = {}
    for item in items:
        try:
            card = as_card(item)
        except ScopaError as error:
            raise type(error)(f"in {name}: {error}") from None
        if card in checked:
            raise ScopaError(f"{card} is repeated in {name}")
        checked[card] = None
    return list(checked)


def to_bits(cards: Iterable[int]) -> int:
    return sum(1 << card for card in cards)


def from_bits(bits: Any) -> tuple[Card, ...]:
    remaining = int(bits)
    cards = []
    while remaining:
        lowest = remaining & -remaining
        cards.append(CARDS[lowest.bit_length() - 1])
        remaining ^= lowest
    return tuple(cards)


def spell(cards: Iterable[Card]) -> str:
    return " ".join(map(str, cards))


@dataclass(frozen=True, order=True, slots=True, init=False, repr=False)
class Move:
    """A card played and the table cards that it takes, in card order."""

    card: Card
    taken: tuple[Card, ...]
    _code: int = field(init=False, compare=False)

    def __init__(self, card: int | str, taken: Iterable[int | str] = ()) -> None:
        played = as_card(card)
        cards = tuple(sorted(distinct_cards("the taken cards", taken)))
        if played in cards:
            raise ScopaError(f"{played} cannot take itself")
        object.__setattr__(self, "card", played)
        object.__setattr__(self, "taken", cards)
        object.__setattr__(self, "_code", to_bits(cards) << CARD_BITS | played)

    @staticmethod
    def parse(text: str) -> "Move":
        """Read `7dx3c+4s`, or `7d` for a card that takes nothing."""
        if not isinstance(text, str):
            raise wrong_type("a move's name", "text such as '7dx3c+4s'", text)
        card, *taken = re.split("[xX\u00d7]", text, maxsplit=1)
        return Move(card, taken[0].split("+") if taken else ())

    def __str__(self) -> str:
        return f"{self.card}x{'+'.join(map(str, self.taken))}" if self.taken else str(self.card)

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return Move, (self.card, self.taken)


class _MovesByCode(dict[int, Move]):
    """Each move that the engine names is built once, and needs no checking."""

    def __missing__(self, code: int) -> Move:
        if len(self) >= MOVES_KEPT:
            self.clear()
        move = object.__new__(Move)
        object.__setattr__(move, "card", CARDS[code % (1 << CARD_BITS)])
        object.__setattr__(move, "taken", from_bits(code >> CARD_BITS))
        object.__setattr__(move, "_code", int(code))
        self[code] = move
        return move


decode_move = _MovesByCode().__getitem__


def encode_move(move: object) -> int:
    """The integer that kernels know a move by."""
    if not isinstance(move, Move):
        raise wrong_type("a move", "a Move, such as Move.parse('7dx3c+4s')", move)
    return move._code
