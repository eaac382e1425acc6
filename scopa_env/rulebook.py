"""The rules of one table in plain words, for a newcomer."""

from collections.abc import Sequence
from functools import lru_cache

from scopa_env.cards import SUIT_NAMES
from scopa_env.rules import Rules
from scopa_env.text import counted, prime_value, settebello

_REDEALS = {
    "four_of_a_kind": (4, "If the table shows all four cards of a rank, the deal is made again."),
    "three_kings": (3, "If the table shows three kings or more, the deal is made again."),
    "never": (0, ""),
}


@lru_cache(maxsize=64)
def rulebook(rules: Rules) -> list[tuple[str, list[str]]]:
    """Each heading, with its paragraphs."""
    chapters = {
        "The aim": _aim(rules),
        "Your turn": _turn(rules),
        "Scopa!": _sweeps(rules),
        "Points, after each round": _points(rules),
        "The cards and the deal": _deal(rules),
    }
    return [(heading, list(filter(None, lines))) for heading, lines in chapters.items()]


def _aim(rules: Rules) -> list[str]:
    aim = "Play cards from your hand to capture cards from the table. What you capture scores"
    best = "fewest" if rules.misere else "most"
    ending = f"The game is one round, and the {best} points win."
    if rules.target:
        ending = (
            f"Once a round ends with a side at {rules.target} points or more, the {best} points "
            "win. If that is a tie, another round is played."
        )
    return [
        f"{aim} against you, so take as little as you can." if rules.misere else f"{aim} points.",
        "The player opposite is your partner: you share captures and points." * bool(rules.teams),
        ending,
    ]


def _turn(rules: Rules) -> list[str]:
    if rules.capture == "fifteen":
        capture = (
            "It captures cards that add up to 15 together with itself: "
            "a 6 takes a 9, or a 4 and a 5."
        )
    else:
        capture = (
            "It captures one card of its own number, or several that add up to it: "
            "a 3 takes a 3, or an ace and a 2."
        )
        if rules.single_first:
            capture += " If a card of the same number is there, you may not take a sum instead."
    ace = "An ace takes everything on the table"
    ace += (
        ", unless another ace lies there: then it is an ordinary card." * rules.ace_blocked_by_ace
    )
    return [
        f"Play any one card. {capture}",
        "A card that can capture must do so. If it has several captures, you choose. "
        "A card that captures nothing stays on the table.",
        "Of a card's captures, only those with the fewest cards are allowed." * rules.fewest_cards,
        f"{ace.removesuffix('.')}." * rules.ace_takes_all,
    ]


def _sweeps(rules: Rules) -> list[str]:
    last = "counts too" if rules.last_sweep_scores else "does not count"
    has_opening_sweeps = rules.opening_sweeps and rules.capture == "fifteen"
    is_plain_ace = rules.ace_takes_all and not rules.ace_sweep_scores
    return [
        "Capturing every card on the table is a scopa, a sweep, and scores a point. "
        f"A sweep with the last card of the round {last}.",
        "A sweep that only the ace's special power made possible is no scopa." * is_plain_ace,
        "If the cards first dealt to the table add up to 15, the dealer takes them at once for a "
        "scopa, and for two if they add up to 30." * has_opening_sweeps,
        "What is left after the last card goes to the side that captured last, and is no scopa.",
    ]


def _primiera(rules: Rules) -> str:
    if rules.most_sevens:
        return "Sevens: 1 point for the most sevens." * (rules.ranks >= 7)
    numbered = (card for card in rules.cards if card.suit == 0 and card.rank <= 7)
    values = [
        f"{prime_value(card)} for {'an ace' if card.rank == 1 else f'a {card.rank}'}"
        for card in sorted(numbered, key=prime_value, reverse=True)
    ]
    values += [f"{prime_value(rules.cards[-1])} for any higher card"] if rules.ranks > 7 else []
    lacking = "cannot win it" if rules.primiera_needs_all_suits else "counts 0 for that suit"
    return (
        "Primiera: 1 point for the highest prime, the sum of a side's best card in each suit. "
        f"Count {_series(values)}. "
        f"A side that lacks a suit {lacking}."
    )


def _points(rules: Rules) -> list[str]:
    return [
        "Cards: 1 point for the most cards.",
        "Coins: 1 point for the most coins (diamonds in the French deck).",
        f"Settebello: 1 point for the {settebello(rules).rank} of coins.",
        _primiera(rules),
        "Scope: 1 point for each scopa.",
        "Napola: 3 points for the ace, 2 and 3 of coins, and 1 more for each coin that continues "
        "the run." * rules.napola,
        "Re bello: 1 point for the king of coins." * (rules.re_bello and rules.ranks == 10),
        "Where the best are tied, nobody gets that point.",
    ]


def _deal(rules: Rules) -> list[str]:
    needed, redeal = _REDEALS[rules.redeal]
    table = f"{rules.table_size} lie face up on the table" if rules.table_size else ""
    can_redeal = min(rules.table_size, rules.suits) >= needed
    can_redeal &= rules.redeal != "three_kings" or rules.ranks == 10
    has_stock = rules.plays_per_round > rules.players * rules.hand_size
    return [
        f"There are {rules.deck_size} cards: 1 (the ace) to {rules.ranks} in "
        f"{_series(SUIT_NAMES[: rules.suits])}."
        + " In the French deck J, Q and K are 8, 9 and 10."
        * (rules.ranks > 7),
        f"Each player gets {counted(rules.hand_size, 'card')}, and "
        f"{table or 'the table starts empty'}. "
        + "When all hands are empty, new ones are dealt, until the cards run out."
        * has_stock,
        redeal if can_redeal else "",
        "The dealer plays last, and the deal passes on after each round."
        + " Play goes to the right." * (rules.players > 2),
    ]


def _series(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"
