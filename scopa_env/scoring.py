"""The score of a round, by category."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from scopa_env.cards import Card, distinct_cards, from_bits, to_bits
from scopa_env.checks import check_int, check_list
from scopa_env.engine import single
from scopa_env.engine.cards import COINS, DECK_SIZE, SEVENS
from scopa_env.engine.scoring import NO_PRIME
from scopa_env.engine.state import CATEGORIES, CATEGORY_COUNT, Array, States
from scopa_env.errors import ScopaError
from scopa_env.rules import Rules, blank_states, check_in_deck, copy_states, resolve_rules

_ONE_POINT_EACH = ("cards", "coins", "settebello", "primiera")


@dataclass(frozen=True)
class Score:
    """The score of a round.

    Each tuple has a value for each side. Each winner is a side, or None if nobody scores that
    point.
    """

    points: tuple[int, ...]
    cards_winner: int | None
    coins_winner: int | None
    settebello_winner: int | None
    primiera_winner: int | None
    re_bello_winner: int | None
    cards: tuple[int, ...]
    coins: tuple[int, ...]
    primes: tuple[int | None, ...]
    scope: tuple[int, ...]
    napola: tuple[int, ...]
    # Details of the above. Scores that were pickled without them still equal those of today.
    sevens: tuple[int, ...] = field(default=(), compare=False)
    opening_scope: tuple[int, ...] = field(default=(), compare=False)
    """The scope from an opening sweep, which are counted in `scope` too."""


def score_round(
    piles: Iterable[Iterable[int | str]], scope: Iterable[int], rules: Rules | str | None = None
) -> Score:
    """Score a pile and a count of scope for each side. The piles need not hold every card."""
    rules = resolve_rules(rules)
    cards = [distinct_cards("a pile", pile) for pile in check_list("piles", piles)]
    sweeps = [check_int("a scopa count", n, 0, DECK_SIZE) for n in check_list("scope", scope)]
    if not len(cards) == len(sweeps) == rules.sides:
        raise ScopaError(
            f"these rules have {rules.sides} sides, "
            f"but there are {len(cards)} piles and {len(sweeps)} scopa counts"
        )
    captured = distinct_cards("the piles", [card for pile in cards for card in pile])
    check_in_deck("the piles", captured, rules)
    state = blank_states(rules)
    state["piles"][0, : rules.sides] = [to_bits(pile) for pile in cards]
    state["scope"][0, : rules.sides] = sweeps
    return score_of(state)


def score_of(game: States) -> Score:
    scored = copy_states(game)
    sides = int(scored["sides"][0])
    primes = np.empty(sides, np.int64)
    single.score(scored, primes)
    points = scored["points"][0, :sides, :CATEGORY_COUNT].tolist()
    cards, coins, settebello, primiera, scope, napola, re_bello = zip(*points, strict=True)
    piles = scored["piles"][0, :sides].tolist()
    opening = int(scored["opening"][0])
    return Score(
        points=tuple(map(sum, points)),
        cards_winner=_winner(cards),
        coins_winner=_winner(coins),
        settebello_winner=_winner(settebello),
        primiera_winner=_winner(primiera),
        re_bello_winner=_winner(re_bello),
        cards=tuple(pile.bit_count() for pile in piles),
        coins=tuple((pile & COINS).bit_count() for pile in piles),
        primes=tuple(None if prime == NO_PRIME else prime for prime in primes.tolist()),
        scope=scope,
        napola=napola,
        sevens=tuple((pile & SEVENS).bit_count() for pile in piles),
        opening_scope=tuple(opening_scope(from_bits(pile & opening)) for pile in piles),
    )


def opening_scope(swept: Iterable[Card]) -> int:
    """What the dealer scored for an opening sweep of these cards."""
    return sum(card.rank for card in swept) // 15


def side_ahead(game: States) -> int | None:
    """The side that is alone ahead on the totals, if there is one."""
    ahead = single.ahead(game)
    return ahead.bit_length() - 1 if ahead.bit_count() == 1 else None


def _winner(points: tuple[int, ...]) -> int | None:
    return points.index(1) if 1 in points else None


def whitewash(rules: Rules) -> Array:
    """The points [C] of a side that takes all that a game can give, and leaves the others none.

    It stands a point short of the target, and then wins every point of a round in which each
    two cards of the deck make a scopa.
    """
    rounds = -(-(rules.target or 1) // len(_ONE_POINT_EACH))
    points = dict.fromkeys(_ONE_POINT_EACH, rounds)
    points |= {"napola": 10 * rules.napola, "re_bello": int(rules.re_bello)}
    sweeps = rules.deck_size // 2
    points["scope"] = (rules.target or 1) - 1 + sweeps - (rounds - 1) * len(_ONE_POINT_EACH)
    return np.array([points[category] for category in CATEGORIES])


def widest_margin(rules: Rules) -> int:
    """The worst that a game can go for a side, which is what a forfeit costs."""
    return int(whitewash(rules).sum())
