"""Finding the move in what a language model has written, and counting how often that fails.

To ask again costs little, and to play a move that was not meant spoils a result. So a reply that
could mean two moves means none.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scopa_env import Card, IllegalMove, Move
from scopa_env.cards import SUIT_LETTERS, SUIT_NAMES

_NUMBERS = "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"
_RANKS = {word: rank for rank, name in enumerate(_NUMBERS, 1) for word in (name, str(rank))}
_RANKS |= {"ace": 1, "jack": 8, "knight": 9, "king": 10}
_SUITS = dict(zip(SUIT_NAMES, SUIT_LETTERS, strict=True))
_IN_WORDS = re.compile(rf"\b({'|'.join(_RANKS)}) of ({'|'.join(_SUITS)})\b")
_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_MARKUP = re.compile(r"</\w+>|[*`\"$\\{}\[\]<>]|\b_+|_+\b|\bthe ")

_CARD = r"(?:10|[1-9])[dcsb]"
_CARDS = rf"{_CARD}(?:(?: ?\+ ?|,? and |, ?){_CARD})*"
_TAKES = r"(?:tak|captur)(?:es?|ing)"
_MOVE = re.compile(
    rf"\b(?:(?P<card>{_CARD}) ?[x\u00d7] ?(?P<taken>{_CARD}(?: ?\+ ?{_CARD})*)"
    rf"|{_TAKES} (?P<taken2>{_CARDS}) (?:with|using) (?:my )?(?P<card2>{_CARD})"
    rf"|(?P<card3>{_CARD})(?:,? (?:to |and )?{_TAKES} (?P<taken3>{_CARDS}))?)\b"
)
# What announces the answer, from the surest on. The move must follow at once.
_VERB = r"(?:(?:to )?(?:play|lay|discard|choose|pick|select|go with)(?: down)?(?: my)?\s+)"
_ANNOUNCEMENTS = [
    re.compile(rf"(?:{start})\s*(?:- )?(?:i )?{_VERB}?\Z")
    for start in (
        r"\bfinal (?:move|answer|choice)(?: is)?:?",
        r"(?<!legal )\b(?:move|answer|action|choice) ?[:=]",
        r"(?<!if )\b(?:i|i'll|i will|let's)\s|\b(?:best|my) (?:move|answer|choice) is:?",
    )
]
_REJECTED = re.compile(rf"(?:\bnot|n't|\bavoid|\binstead of|\brather than) {_VERB}?\Z")
# After a move: an alternative, or the next line of a list.
_ANOTHER = re.compile(rf"(?: \(.*\))?(?:,? or\b|\n{_CARD}[\w+]*(?: \(|\n|\Z))")
_LOOK_BACK = 60  # characters before a move


class ReplyCounts(NamedTuple):
    """How well a `TextAgent`'s model kept to the format."""

    moves: int = 0
    """The moves that it was asked for. A forced move is made without asking."""
    retries: int = 0
    """How often it was asked again."""
    failures: int = 0
    """The moves for which no reply would do, and which were drawn at random."""

    def plus(self, other: Iterable[int]) -> "ReplyCounts":
        return ReplyCounts(*map(sum, zip(self, other, strict=True)))

    def notes(self, name: str) -> list[str]:
        """A sentence for results, if it was ever asked."""
        asked = f"{name} was asked for {self.moves:,} moves, and again {self.retries:,} times"
        return [f"{asked}; {self.failures:,} were then drawn at random."] * bool(self.moves)


def read_reply(reply: str, legal: Sequence[Move]) -> Move:
    """The legal move that a reply means. `IllegalMove` says what is wrong, for the model."""
    text = _plain(reply)
    found = [each for each in _MOVE.finditer(text) if not _REJECTED.search(_before(each))]
    for announcement in _ANNOUNCEMENTS:
        if announced := [each for each in found if announcement.search(_before(each))]:
            first, last = announced[0], announced[-1]
            # The last word counts after reasoning. A model that answers first may ramble on.
            opens = announcement.fullmatch(text[: first.start()].lstrip())
            differs = opens and _meant(first, legal) != _meant(last, legal)
            if differs or _ANOTHER.match(text, last.end()):
                raise IllegalMove("it names more than one move")
            return _meant(last, legal)
    hand = {move.card for move in legal}
    lines = {line.strip(" .!-'") for line in text.splitlines()}
    alone = [each for each in found if each[0] in lines]
    # A card by itself that is not in the hand is only talked about.
    named = [each for each in found if _taken(each) or _played(each) in hand]
    moves = {_meant(each, legal) for each in alone or named}
    if len(moves) != 1:
        raise IllegalMove("it names more than one move" if moves else "it names none of your moves")
    return moves.pop()


def _plain(reply: str) -> str:
    text = _THINKING.sub("", unicodedata.normalize("NFKC", reply).lower())
    text = re.sub(r"\\boxed(?:\{\\text)?|<(?:move|answer)>", " answer: ", text)
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text.replace("\u2019", "'")))
    return _IN_WORDS.sub(lambda card: f"{_RANKS[card[1]]}{_SUITS[card[2]]}", text)


def _before(mention: re.Match[str]) -> str:
    return mention.string[max(0, mention.start() - _LOOK_BACK) : mention.start()]


def _played(mention: re.Match[str]) -> Card:
    return Card.parse(mention["card"] or mention["card2"] or mention["card3"])


def _taken(mention: re.Match[str]) -> set[Card]:
    listed = mention["taken"] or mention["taken2"] or mention["taken3"] or ""
    return set(map(Card.parse, re.findall(_CARD, listed)))


def _meant(mention: re.Match[str], legal: Sequence[Move]) -> Move:
    """A card will do for its only move."""
    card, taken = _played(mention), _taken(mention)
    fitting = [move for move in legal if move.card == card and taken in (set(), set(move.taken))]
    if len(fitting) > 1:
        raise IllegalMove(f"{card} can capture in several ways, and it does not say which")
    if not fitting:
        raise IllegalMove(f"{mention[0]} is not among the legal moves")
    return fitting[0]
