"""From what a person types to a legal move."""

import re
from collections.abc import Sequence

from rich.columns import Columns
from rich.text import Text

from scopa_cli.tabletop.screen import Screen
from scopa_env import Card, Move, ScopaError, View
from scopa_env.checks import show
from scopa_env.narration import FRENCH_SYMBOLS, card_name
from scopa_env.story import by_rank

_RANKS = {str(rank): rank for rank in range(1, 11)} | {"a": 1}
_COURTS = {"italian": {"f": 8, "c": 9, "r": 10}, "french": {"j": 8, "q": 9, "k": 10}}
_FRENCH_LETTERS = str.maketrans("dhsc", FRENCH_SYMBOLS)


def is_rank(text: str, deck: str) -> bool:
    return text in _RANKS | _COURTS[deck]


def moves_meant(text: str, view: View, deck: str) -> list[Move]:
    """The legal moves that a rank, a card or a whole move names; never none."""
    if is_rank(text, deck):
        rank = (_RANKS | _COURTS[deck])[text]
        if moves := [move for move in view.legal_moves if move.card.rank == rank]:
            return moves
        raise ScopaError(f"you hold no {text.upper()}: {_holding(view, deck)}")
    if not re.match(r"(\d+|[afcrjqk])\s*[a-z♦♥♠♣♢♡♤♧]\W*(x|$)", text):
        raise ScopaError(f"{show(text)} is no card and no command: {_holding(view, deck)}")
    # Who sees French cards means hearts and clubs by h and c, and has no keys for the symbols.
    wanted = Move.parse(text.translate(_FRENCH_LETTERS) if deck == "french" else text)
    moves = [move for move in view.legal_moves if move.card == wanted.card]
    name = card_name(wanted.card, deck)
    if not moves:
        raise ScopaError(f"you do not hold {name}: {_holding(view, deck)}")
    if wanted.taken and wanted not in moves:
        raise ScopaError(f"{name} cannot take that; type {name} alone to see what it can do")
    return [wanted] if wanted.taken else moves


def _holding(view: View, deck: str) -> str:
    return "your cards are " + " ".join(card_name(card, deck) for card in by_rank(view.hand))


def pick_one(screen: Screen, moves: Sequence[Move], always_asks: bool = False) -> Move | None:
    """Ask which, if there are several. None goes back."""
    if len(moves) == 1 and not always_asks:
        return moves[0]
    options = {str(number): move for number, move in enumerate(moves, start=1)}
    labels = (Text.assemble(f"{key:>3}) ", screen.move(move)) for key, move in options.items())
    screen.console.print(
        Columns(labels, column_first=True) if len(moves) > 12 else Text("\n").join(labels)
    )
    while answer := screen.ask(f"Which one (1 to {len(moves)}, or Enter to go back)? "):
        if answer.rstrip(").") in options:
            return options[answer.rstrip(").")]
        screen.say(f"{show(answer)} is not one of those.")
    return None


def what_cards_do(view: View) -> dict[Card, str]:
    return {move.card: "takes" for move in view.legal_moves if move.taken}
