"""Cards, moves and scores in words, for every screen that tells of a game.

A sentence is a list of words and cards, since each screen has its own way to show a card.
"""

import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from scopa_env.cards import Card, Move
from scopa_env.engine.scoring import PRIME_VALUES
from scopa_env.game import Game, Round
from scopa_env.rules import Rules
from scopa_env.scoring import Score, opening_scope
from scopa_env.view import View, state_of, view_of

DECKS = ("italian", "french")
FRENCH_SYMBOLS = "♦♥♠♣"

_FRENCH_RANKS = {1: "A", 8: "J", 9: "Q", 10: "K"}

Sentence: TypeAlias = list[str | Card]

_LONGEST_REASON = 500


def rank_name(card: Card, deck: str) -> str:
    return _FRENCH_RANKS.get(card.rank, str(card.rank)) if deck == "french" else str(card.rank)


def card_name(card: Card, deck: str) -> str:
    """A name that `Card.parse` reads back."""
    return rank_name(card, deck) + FRENCH_SYMBOLS[card.suit] if deck == "french" else str(card)


def as_text(sentence: Sentence, deck: str = "italian") -> str:
    return "".join(each if isinstance(each, str) else card_name(each, deck) for each in sentence)


def side_names(names: Sequence[str], rules: Rules) -> list[str]:
    """Each side's name, from each seat's. Partners of one name are named once."""
    return [" & ".join(dict.fromkeys(names[side :: rules.sides])) for side in range(rules.sides)]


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
    why_no_scopa: str = ""  # of a capture that cleared the table and did not score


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
    why = ""
    if capture and not left and not capture.scope:
        is_last = ended and not game.rules.last_sweep_scores
        means = "the last card of the round" if is_last else "the ace's special power"
        why = f"No scopa: a sweep with {means} does not count."
    return Play(before.seat, move, capture, rest, ended, why)


def opening_sweep(view: View) -> Capture | None:
    """What the dealer's side has taken, if no card of the round has been played yet."""
    if view.history or not view.opening_sweep:
        return None
    side = view.rules.side_of(dealer(view))
    return Capture(side, view.opening_sweep, view.scope[side])


def tell_move(move: Move, name: str | None = None) -> Sentence:
    """A move that this player has made or, without a name, one that is yet to be made."""
    lay, take = (["lay "], ["take "]) if name is None else ([name, " laid "], [name, " took "])
    if not move.taken:
        return [*lay, move.card]
    return [*take, *_listed(move.taken, " + "), " with ", move.card]


def tell_cost(cost: float, better: Move) -> Sentence:
    return [f"This cost {cost:.2f} points. Better: ", *tell_move(better)]


def tell_opening(view: View, names: Sequence[str]) -> Sentence:
    """The dealer's opening sweep, given each seat's name; empty if the round had none."""
    if not view.opening_sweep:
        return []
    cards, scope = _listed(view.opening_sweep, " + "), opening_scope(view.opening_sweep)
    ending = f" and swept the table for {counted(scope, 'scopa', 'scope')}"
    return [names[dealer(view)], " dealt ", *cards, ending]


def why_swept(view: View) -> str:
    total = sum(card.rank for card in view.opening_sweep)
    return f"The dealer took the opening table, because it added up to {total}." if total else ""


def tell_deal(view: View, names: Sequence[str]) -> str:
    return f"Dealer: {names[dealer(view)]}. First to play: {names[view.leader]}."


def tell_rest(rest: Capture, sides: Sequence[str]) -> Sentence:
    return [sides[rest.side], " captured last, and took the rest: ", *_listed(rest.cards, " ")]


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


def why_it_goes_on(game: Game) -> str:
    """After a round that reached the target without ending the game; otherwise empty."""
    target = game.rules.target
    if game.over or not target or max(game.totals) < target:
        return ""
    lead = (min if game.rules.misere else max)(game.totals)
    return f"The lead is tied at {lead}, and a game needs one winner: another round is played."


def tell_forfeit(side: str, reason: str) -> str:
    return f"Forfeited by {side}" + (f": {reason[:_LONGEST_REASON]}" if reason else ".")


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


def dealer(view: View) -> int:
    return (view.leader - 1) % view.rules.players


def _listed(cards: Iterable[Card], between: str) -> Sentence:
    return [piece for card in by_rank(cards) for piece in (between, card)][1:]
