"""What an adviser has to say, as the page takes it: a hint, its belief, and a game's review."""

from typing import Any

from scopa_agents.review import APPRAISER, worst_moves
from scopa_cli.session import Session
from scopa_env import Move, View
from scopa_env.text import by_rank, tell_cost, tell_move

Json = dict[str, Any]

KINDS = ("hint", "belief", "review")

_MOVES_MARKED = 5
_BELIEFS = {
    "unplayed": "No one else has played from their hand yet, so every hidden card is as likely.",
    "guesses": "It guesses the hidden cards, and trusts most the guesses that explain the last "
    "moves: who let a capture go probably lacks the card for it.",
    "learned": "It counts the cards, and has learned from many games what each move of this "
    "round says about the cards that the player kept.",
    "clues": "It counts the cards, and reads clues from this hand's moves: who let a capture go "
    "probably lacks the card for it.",
    "counting": "It has no beliefs that can be read, so these are the odds from counting alone.",
}


def describe_move(move: Move) -> Json:
    taken = by_rank(move.taken)
    return {"name": str(move), "card": move.card, "taken": taken, "text": tell_move(move)}


def prepare(kind: str, session: Session, adviser: str, view: View) -> Json:
    if kind == "review":
        return _review(session, adviser)
    return (_hint if kind == "hint" else _belief)(session, adviser, view)


def _hint(session: Session, adviser: str, view: View) -> Json:
    advice = session.hint(adviser, view)
    return {
        "preferred": describe_move(advice.preferred),
        "moves": [describe_move(move) | {"value": value} for move, value in advice.values.items()],
        "valuedBy": None if advice.are_its_own else APPRAISER,
    }


def _belief(session: Session, adviser: str, view: View) -> Json:
    belief = session.belief(adviser, view)
    hands = [
        {
            "seat": seat,
            "chances": {int(card): round(each, 3) for card, each in chances.items()},
            "likeliest": belief.likeliest(seat),
        }
        for seat, chances in belief.chances.items()
        if view.hand_counts[seat]
    ]
    deck = {"suits": view.rules.suits, "ranks": view.rules.ranks}
    return {"about": _BELIEFS[belief.source], "hands": hands, **deck}


def _review(session: Session, adviser: str) -> Json:
    verdicts = session.review(adviser)
    marks = [
        {
            "index": verdict.index,
            "seat": verdict.view.seat,
            "cost": verdict.cost,
            "text": tell_cost(verdict.cost, verdict.preferred),
            "played": describe_move(verdict.played),
            "better": describe_move(verdict.preferred),
        }
        for verdict in worst_moves(verdicts, _MOVES_MARKED)
    ]
    agreed = sum(verdict.played == verdict.preferred for verdict in verdicts)
    return {"choices": len(verdicts), "agreed": agreed, "marks": marks}
