"""Writing a position on one line, and reading the parts of such a line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from scopa_env.cards import CARDS, Card, Move, distinct_cards, from_bits
from scopa_env.checks import check_int, show, unknown, wrong_type
from scopa_env.engine.cards import DECK_SIZE, MAX_MOVES, NO_CARD
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.rules import Rules, changed_fields, check_in_deck, parse_rule_fields
from scopa_env.view import View

MAX_LENGTH = 5_000
MAX_COUNT = 1_000_000  # of points or rounds: far more than any game has, and far from overflow
HIDDEN = "?"

_KEYS = (
    *("seat", "hand", "hands", "table", "stock", "piles", "last_capturer", "scope", "totals"),
    *("leader", "round", "seed", "moves", "variant", "opening", "begun", "skipped"),
)
_KEY = re.compile(r"(?:^|(?<=[\s,]))(\w+)\s*=")


Cards = list[Card]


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
    state = source.raw_state[0]
    stock = state["deck"][state["dealt"] : view.rules.deck_size]
    hidden: dict[str, object] = {
        "hands": _by_owner(source.view(seat).hand for seat in range(view.rules.players)),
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
        parts |= {"piles": _by_owner(view.piles), "last_capturer": view.last_capturer}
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


def _by_owner(groups: Iterable[Iterable[object]]) -> str:
    return "/".join(map(_listed, groups))


@dataclass(frozen=True)
class Parts:
    """What a line says. None stands for a part that it leaves out."""

    rules: Rules
    seat: int | None
    hand: Cards | None
    hands: list[Cards | None] | None
    table: Cards
    stock: Cards | None
    stock_size: int | None
    piles: list[Cards] | None
    draws_piles: bool
    last_capturer: int | None
    scope: list[int] | None
    totals: list[int] | None
    round: int
    seed: int | None
    moves: list[Move]
    opening: Cards
    begun: Move | None  # the card that the mover has named, with the table cards named so far
    skipped: int

    @property
    def leader(self) -> int:
        return self.round % self.rules.players

    @property
    def dealers_side(self) -> int:
        return (self.leader - 1) % self.rules.sides

    def named_cards(self) -> Cards:
        groups = [self.hand, *(self.hands or []), self.table, self.stock, *(self.piles or [])]
        named = distinct_cards("the position", [card for group in groups for card in group or []])
        check_in_deck("the position", [*named, *self.opening], self.rules)
        return named


def read_parts(line: str) -> Parts:
    if not isinstance(line, str):
        raise wrong_type("a position", "text such as 'hand=7d,3c,1s table=4s,3b,9c,10d'", line)
    texts = _split(line, "a position", _KEYS)
    rule_fields = parse_rule_fields({name: texts[name] for name in texts if name not in _KEYS})
    rules = Rules.preset(texts.get("variant", "scopa"), **rule_fields)
    if ("hand" in texts) == ("hands" in texts) or "table" not in texts:
        raise ScopaError("a position has table=, and either hand= or (for all seats) hands=")

    def number(name: str, highest: int | None) -> int | None:
        return _number(name, texts[name], highest) if name in texts else None

    def numbers(name: str, highest: int) -> list[int] | None:
        if name not in texts:
            return None
        return [_number(name, each, highest) for each in _each(name, texts, rules.sides, "side")]

    hands = piles = stock = None
    if "hands" in texts:
        by_seat = _each("hands", texts, rules.players, "seat")
        hands = [None if each == HIDDEN else _cards("hands", each) for each in by_seat]
    if texts.get("piles", HIDDEN) != HIDDEN:
        piles = [_cards("piles", each) for each in _each("piles", texts, rules.sides, "side")]
    if "stock" in texts and not texts["stock"].isdecimal():
        stock = _cards("stock", texts["stock"])
    return Parts(
        rules=rules,
        seat=number("seat", rules.players - 1),
        hand=_cards("hand", texts["hand"]) if "hand" in texts else None,
        hands=hands,
        table=_cards("table", texts["table"]),
        stock=stock,
        stock_size=number("stock", DECK_SIZE) if stock is None else len(stock),
        piles=piles,
        draws_piles=texts.get("piles") == HIDDEN,
        last_capturer=number("last_capturer", rules.sides - 1),
        scope=numbers("scope", DECK_SIZE // 2),
        totals=numbers("totals", MAX_COUNT),
        round=_round(number("round", MAX_COUNT), number("leader", rules.players - 1), rules),
        seed=number("seed", None),
        moves=_moves(texts.get("moves", "-")),
        opening=_cards("opening", texts.get("opening", "-")),
        begun=Move.parse(texts["begun"]) if "begun" in texts else None,
        skipped=number("skipped", MAX_MOVES) or 0,
    )


def read_rule_fields(line: str) -> dict[str, object]:
    """Fields of `Rules`, written as a position has them."""
    return parse_rule_fields(_split(line, "a list of rules", ()))


def _split(line: str, what: str, keys: tuple[str, ...]) -> dict[str, str]:
    if len(line) > MAX_LENGTH:
        raise ScopaError(f"{what} has at most {MAX_LENGTH} characters, not {len(line)}")
    before, *pairs = _KEY.split(line.lower().lstrip("\ufeff"))
    if before.strip():
        raise ScopaError(f"{what} is made of key=value parts, which {show(before)} is not")
    known = [*keys, *Rules.__dataclass_fields__]
    texts: dict[str, str] = {}
    for key, text in zip(pairs[::2], pairs[1::2], strict=True):
        if key not in known:
            raise ScopaError(unknown(f"part of {what}", key, known))
        if key in texts:
            raise ScopaError(f"{key}= is given twice")
        texts[key] = text.strip().rstrip(",")
    return texts


def _number(name: str, text: str, highest: int | None) -> int:
    if not re.fullmatch(r"-?\d{1,1000}", text):
        raise ScopaError(f"{name}= takes whole numbers, not {show(text)}")
    return check_int(name, int(text), 0, highest)


def _each(name: str, texts: dict[str, str], count: int, owner: str) -> list[str]:
    parts = [part.strip() for part in texts[name].split("/")]
    if len(parts) != count:
        raise ScopaError(
            f"{name}= needs {count} parts, one for each {owner} with / between, not {len(parts)}"
        )
    return parts


def _cards(name: str, text: str) -> Cards:
    joined = re.sub(r"(\b\d+|\b[afrjqk]|\bc)\s+(?=[dcsb]\b|[♦♥♠♣♢♡♤♧])", r"\1", text)
    return [] if text == "-" else distinct_cards(name, joined)


def _moves(text: str) -> list[Move]:
    names = re.sub(r"\s*([x\u00d7+])\s*", r"\1", text).replace(",", " ").split()
    return [] if text == "-" else [Move.parse(name) for name in names]


def _round(number: int | None, leader: int | None, rules: Rules) -> int:
    if number is None:
        return leader or 0
    if leader not in (None, number % rules.players):
        raise ScopaError(f"seat {number % rules.players} leads round {number}, not seat {leader}")
    return number
