"""What happens in a game, event by event, for every screen that tells it.

A sentence is a list of words and cards, since each screen has its own way to show a card.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from scopa_env.cards import Card, Move
from scopa_env.engine.scoring import PRIME_VALUES
from scopa_env.game import Game, Round
from scopa_env.narration import counted, final_view
from scopa_env.records import Forfeit
from scopa_env.rules import Rules
from scopa_env.view import View

Sentence: TypeAlias = list[str | Card]

_LONGEST_REASON = 500


@dataclass(frozen=True)
class Capture:
    """Cards that go to a side's pile, and the scope that they score."""

    side: int
    cards: tuple[Card, ...]
    scope: int = 0


@dataclass(frozen=True)
class Play:
    """A move and all that came of it. `rest` is what the round's last card left on the table."""

    seat: int
    move: Move
    capture: Capture | None
    rest: Capture | None
    ended: Round | None


class Prime(NamedTuple):
    """The cards that count for a side's primiera, each with any value, and how they add up."""

    terms: list[tuple[Card, int | None]]
    summary: str


def by_rank(cards: Iterable[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: (card.rank, card.suit))


def play(game: Game, move: Move) -> Play:
    """Make a move, and return what it did."""
    before, rounds = game.view(), len(game.rounds)
    game.play(move)
    ended = game.rounds[-1] if len(game.rounds) > rounds else None
    after = final_view(ended) if ended else game.view()
    capture = rest = None
    if move.taken:
        scope = after.scope[before.side] - before.scope[before.side]
        capture = Capture(before.side, move.taken, scope)
    left = set(before.table) - set(move.taken) if move.taken else {*before.table, move.card}
    if ended and left and after.last_capturer is not None:
        rest = Capture(after.last_capturer, tuple(sorted(left)))
    return Play(before.seat, move, capture, rest, ended)


def opening_sweep(view: View) -> Capture | None:
    """What the dealer's side has taken, if no card of the round has been played yet."""
    if view.history or not view.opening_sweep:
        return None
    side = view.rules.side_of(_dealer(view))
    return Capture(side, view.opening_sweep, view.scope[side])


def tell_play(event: Play, names: Sequence[str]) -> Sentence:
    name, move = names[event.seat], event.move
    if not move.taken:
        return [name, " laid ", move.card]
    return [name, " took ", *_listed(move.taken, " + "), " with ", move.card]


def tell_choice(move: Move) -> Sentence:
    """A move that is yet to be made."""
    if not move.taken:
        return ["lay ", move.card]
    return ["take ", *_listed(move.taken, " + "), " with ", move.card]


def tell_rest(rest: Capture, sides: Sequence[str]) -> Sentence:
    return [sides[rest.side], " captured last, and took the rest: ", *_listed(rest.cards, " ")]


def tell_opening(view: View, names: Sequence[str]) -> Sentence:
    cards = _listed(view.opening_sweep, " + ")
    return [names[_dealer(view)], " dealt ", *cards, " and swept the table"]


def cheer(capture: Capture | None) -> str:
    return {0: "", 1: "Scopa!", 2: "Two scope!"}[capture.scope if capture else 0]


def tell_pile(pile: Collection[Card], scope: int, rules: Rules) -> list[str]:
    """What a side has captured so far in the round."""
    parts = [counted(len(pile), "card"), counted(sum(card.suit == 0 for card in pile), "coin")]
    parts += ["settebello"] if settebello(rules) in pile else []
    return parts + ([counted(scope, "scopa", "scope")] if scope else [])


def tell_outcome(game: Game, sides: Sequence[str]) -> str:
    if game.winner is None:
        return f"A tie, {' to '.join(map(str, game.totals))}."
    others = [total for side, total in enumerate(game.totals) if side != game.winner]
    points = " to ".join(map(str, [game.totals[game.winner], *others]))
    note = " (fewest points wins)" if game.rules.misere else ""
    return f"{sides[game.winner]} won, {points}{note}."


def tell_forfeit(forfeit: Forfeit, sides: Sequence[str]) -> str:
    reason = f": {forfeit.reason[:_LONGEST_REASON]}" if forfeit.reason else "."
    return f"Forfeited by {sides[forfeit.side]}{reason}"


def settebello(rules: Rules) -> Card:
    return max(card for card in rules.cards if card.suit == 0 and card.rank <= 7)


def primes_title(rules: Rules) -> str:
    return "Sevens" if rules.most_sevens else "Primes, from the best card of each suit"


def primes_of(finished: Round) -> list[Prime]:
    """By side."""
    piles = final_view(finished).piles
    if finished.rules.most_sevens:
        sevens = ([(card, None) for card in pile if card.rank == 7] for pile in piles)
        return [Prime(list(terms), f"= {len(terms)}" if terms else "none") for terms in sevens]
    return list(map(_prime, piles, finished.score.primes))


def _prime(pile: Sequence[Card], prime: int | None) -> Prime:
    if prime is None:
        return Prime([], "no prime: a suit is missing" if pile else "no prime: no cards")
    suits = ([card for card in pile if card.suit == suit] for suit in range(4))
    best = [max(cards, key=prime_value) for cards in suits if cards]
    return Prime([(card, prime_value(card)) for card in best], f"= {prime}")


def prime_value(card: Card) -> int:
    return int(PRIME_VALUES[card.rank - 1])


def _dealer(view: View) -> int:
    return (view.leader - 1) % view.rules.players


def _listed(cards: Iterable[Card], between: str) -> Sentence:
    return [piece for card in by_rank(cards) for piece in (between, card)][1:]
