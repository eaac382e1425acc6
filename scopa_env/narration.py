"""Cards, moves and scores in words, for pictures and for the terminal."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from scopa_env.cards import Card, Move
from scopa_env.game import Round
from scopa_env.rules import Rules
from scopa_env.scoring import Score, opening_scope
from scopa_env.snapshot import state_of
from scopa_env.view import View, view_of

DECKS = ("italian", "french")
FRENCH_SYMBOLS = "♦♥♠♣"

_FRENCH_RANKS = {1: "A", 8: "J", 9: "Q", 10: "K"}


def rank_name(card: Card, deck: str) -> str:
    return _FRENCH_RANKS.get(card.rank, str(card.rank)) if deck == "french" else str(card.rank)


def card_name(card: Card, deck: str) -> str:
    """A name that `Card.parse` reads back."""
    return rank_name(card, deck) + FRENCH_SYMBOLS[card.suit] if deck == "french" else str(card)


def tell_move(name: str, move: Move, deck: str) -> str:
    card = card_name(move.card, deck)
    taken = " + ".join(card_name(each, deck) for each in move.taken)
    return f"{name} took {taken} with {card}" if taken else f"{name} laid {card}"


def tell_opening(names: Sequence[str], source: View | Round, deck: str) -> str:
    """The dealer's opening sweep, given each seat's name; empty if the round had none."""
    if not source.opening_sweep:
        return ""
    dealer = names[(source.leader - 1) % source.rules.players]
    cards = " + ".join(card_name(card, deck) for card in source.opening_sweep)
    scope = counted(opening_scope(source.opening_sweep), "scopa", "scope")
    return f"{dealer} dealt {cards} and swept the table for {scope}"


def side_names(names: Sequence[str], rules: Rules) -> list[str]:
    """Each side's name, from each seat's."""
    return [" & ".join(names[side :: rules.sides]) for side in range(rules.sides)]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"


def final_view(finished: Round, seat: int = 0) -> View:
    """The table as a round left it, before the next was dealt."""
    return view_of(finished.rules, state_of(finished), seat)


class ScoreLine(NamedTuple):
    """One category of a round's score. Both tuples go by side."""

    category: str
    amounts: tuple[str, ...]  # what was compared, if anything
    points: tuple[int, ...]


def score_lines(score: Score, rules: Rules) -> list[ScoreLine]:
    """The categories that these rules score."""

    def point(winner: int | None) -> tuple[int, ...]:
        return tuple(int(side == winner) for side in range(rules.sides))

    blank = ("",) * rules.sides
    primes = tuple("none" if prime is None else str(prime) for prime in score.primes)
    primiera = ScoreLine("Primiera", primes, point(score.primiera_winner))
    if rules.most_sevens:
        primiera = ScoreLine("Sevens", tuple(map(str, score.sevens)), primiera.points)
    lines = [
        ScoreLine("Cards", tuple(map(str, score.cards)), point(score.cards_winner)),
        ScoreLine("Coins", tuple(map(str, score.coins)), point(score.coins_winner)),
        ScoreLine("Settebello", blank, point(score.settebello_winner)),
        primiera,
    ]
    scope = score.scope
    if any(score.opening_scope):
        lines.append(ScoreLine("Opening sweep", blank, score.opening_scope))
        scope = tuple(map(operator.sub, scope, score.opening_scope))
    lines.append(ScoreLine("Scope", blank, scope))
    if rules.napola:
        lines.append(ScoreLine("Napola", blank, score.napola))
    if rules.re_bello:
        lines.append(ScoreLine("Re bello", blank, point(score.re_bello_winner)))
    return lines
