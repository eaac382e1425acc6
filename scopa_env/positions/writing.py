"""Writing a position on one line."""

from collections.abc import Iterable

from scopa_env.cards import CARDS, Move, from_bits
from scopa_env.checks import wrong_type
from scopa_env.engine.cards import NO_CARD
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.rules import changed_fields
from scopa_env.view import View


def to_position(source: Game | View) -> str:
    """A view, or a game with its hidden cards, as one line.

    A view reads back equal. A game reads back with its hands, stock, totals and seed, but without
    its earlier `rounds` or any `decks` that were still to come.
    """
    if not isinstance(source, Game | View):
        raise wrong_type("a position's source", "a Game or a View", source)
    view = source.view() if isinstance(source, Game) else source
    if view.to_move is None and len(view.history) < view.rules.plays_per_round:
        raise ScopaError("a game that is over has a position only with all its last round's moves")
    if isinstance(source, View):
        return information_state(source)
    state = source._state[0]
    stock = state["deck"][state["dealt"] : view.rules.deck_size]
    hidden: dict[str, object] = {
        "hands": _each(source.view(seat).hand for seat in range(view.rules.players)),
        "table": _listed(view.table),
        "stock": _listed(CARDS[card] for card in stock.tolist()),
    }
    later_rounds = {"round": state["round"], "seed": source.seed} if view.rules.target else {}
    return _line(view, hidden | later_rounds)


def information_state(view: View) -> str:
    """A key that is equal for two views just when the seat cannot tell them apart in this round.

    It is the view's position, so it is the same in every process and can be stored. Of earlier
    rounds it holds only the totals. Within one process, the `View` itself is a quicker key with the
    same equality.
    """
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    seen: dict[str, object] = {
        "seat": view.seat,
        "hand": _listed(view.hand),
        "table": _listed(view.table),
        "stock": view.stock,
    }
    return _line(view, seen | ({"leader": view.leader} if view.leader else {}))


def _line(view: View, cards: dict[str, object]) -> str:
    parts = changed_fields(view.rules) | cards
    if view.opening_sweep:
        parts["opening"] = _listed(view.opening_sweep)
    if view.last_capturer is not None:
        parts |= {"piles": _each(view.piles), "last_capturer": view.last_capturer}
    for name, by_side in (("scope", view.scope), ("totals", view.totals)):
        if any(by_side):
            parts[name] = "/".join(map(str, by_side))
    if view.history:
        parts["moves"] = _listed(move for _, move in view.history)
    if (pending := view._read("pending")) != NO_CARD:
        parts["begun"] = Move(pending, from_bits(view._read("picks")))
    if skipped := view._read("skipped"):
        parts["skipped"] = skipped
    return " ".join(f"{name}={value}" for name, value in parts.items()).lower()


def _listed(items: Iterable[object]) -> str:
    return ",".join(map(str, items)) or "-"


def _each(groups: Iterable[Iterable[object]]) -> str:
    return "/".join(map(_listed, groups))
