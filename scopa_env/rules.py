"""The rules of a table, and the named variants."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from scopa_env.cards import CARDS, Card, to_bits
from scopa_env.checks import check_int, wrong_type
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE
from scopa_env.engine.state import (
    CAPTURE_RULES,
    MAX_PLAYERS,
    NOBODY,
    REDEAL_RULES,
    RULE_FIELDS,
    STATE,
    States,
    aligned_empty,
)
from scopa_env.errors import ScopaError
from scopa_env.settings import check_keys, field_types, one_of, validate_all, validate_fields
from scopa_env.spelling import check_name

_SCOPONE = {"players": 4, "hand_size": 10, "table_size": 0}
_SCOPETTA = {"players": 4, "hand_size": 9}
_PRESETS: dict[str, dict[str, Any]] = {
    "scopa": {},
    "hoyles": {
        "last_sweep_scores": True,
        "single_first": False,
        "primiera_needs_all_suits": False,
        "target": 11,
    },
    "scopa_a_coppie": {"players": 4},
    "scopone": _SCOPONE,
    "scopone_scientifico": _SCOPONE,
    "scopetta": _SCOPETTA,
    "scopone_classico": _SCOPETTA,
    "scopa_d_assi": {"ace_takes_all": True},
    "asso_pigliatutto": {
        "ace_takes_all": True,
        "ace_blocked_by_ace": True,
        "ace_sweep_scores": False,
    },
    "napola": {"napola": True},
    "re_bello": {"re_bello": True},
    "scopa_a_15": {"capture": "fifteen"},
    "scopa_a_perdere": {"misere": True},
    "escoba": {
        "capture": "fifteen",
        "redeal": "never",
        "target": 21,
        "opening_sweeps": True,
        "most_sevens": True,
    },
    "scopa_tiny": {"suits": 2, "ranks": 4, "hand_size": 2, "table_size": 0},
    "scopa_mini": {"suits": 2, "ranks": 5, "hand_size": 2, "table_size": 2},
}
PRESETS = tuple(_PRESETS)
_AFTER_PROTOCOL_1 = ("suits", "ranks", "opening_sweeps", "most_sevens", "fewest_cards")


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """The rules of a table, with a field for every point on which tables differ.

    `teams` is settled when the rules are built. So build new rules to change the number of players:
    `dataclasses.replace` would carry the old `teams` along.
    """

    players: Annotated[int, Field(ge=2, le=MAX_PLAYERS)] = 2
    """2, 3 or 4."""
    teams: bool | None = None
    """Whether four players form two partnerships. By default they do."""
    hand_size: Annotated[int, Field(ge=1, le=DECK_SIZE // 2)] = 3
    """The cards dealt to a seat at a time. The deals must use up the deck evenly."""
    table_size: Annotated[int, Field(ge=0, le=10)] = 4
    """The cards dealt face up at the start of a round, from 0 to 10."""
    redeal: Annotated[str, one_of(REDEAL_RULES)] = "four_of_a_kind"
    """Which opening tables are shuffled again: `four_of_a_kind` (all four cards of a rank),
    `three_kings` (three or more, as in the Scopone federation's rules) or `never`."""
    capture: Annotated[str, one_of(CAPTURE_RULES)] = "match"
    """Under `match` a card takes its own rank, or cards that sum to it. Under `fifteen` it takes
    one or more cards that sum to 15 with it."""
    single_first: bool = True
    """Under `match`, a sum cannot be taken while a card of the same rank is on the table."""
    ace_takes_all: bool = False
    """An ace takes everything on the table, and has no other capture."""
    ace_blocked_by_ace: bool = False
    """Such an ace is an ordinary card while another ace is on the table."""
    ace_sweep_scores: bool = True
    """A sweep that only `ace_takes_all` made possible counts as a scopa."""
    last_sweep_scores: bool = False
    """A sweep with the round's last card counts as a scopa."""
    primiera_needs_all_suits: bool = True
    """A side that lacks a suit has no prime. When this is off, the missing suit counts 0, but a
    side with no cards still has no prime."""
    napola: bool = False
    """The ace, 2 and 3 of coins score 3 points, and each further coin in sequence 1 more."""
    re_bello: bool = False
    """The king of coins scores a point."""
    misere: bool = False
    """Points count against you: the side with the fewest is ahead."""
    target: Annotated[int, Field(ge=1, le=100)] | None = None
    """The score that wins the game, 1 to 100 and usually 11 or 21. The default is one round."""
    suits: Annotated[int, Field(ge=2, le=4)] = 4
    """The deck has the first 2, 3 or 4 of the suits coins, cups, swords and batons."""
    ranks: Annotated[int, Field(ge=3, le=10)] = 10
    """The deck has the ranks from 1 up to this, which is 3 to 10."""
    opening_sweeps: bool = False
    """Under `fifteen`, an opening table that sums to 15 or 30 goes to the dealer's side, for one
    scopa or two. That side counts as the last to capture. A table of 30 need not split into two
    fifteens."""
    most_sevens: bool = False
    """The primiera point goes to the side with the most sevens."""
    fewest_cards: bool = False
    """Of a card's captures, only those that take the fewest cards are allowed."""

    def __new__(cls, /, **given: Any) -> Self:
        check_keys(given, cls.__dataclass_fields__, "rule")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        validate_fields(self, "strict")
        if self.teams is None:
            object.__setattr__(self, "teams", self.players == 4)
        if self.teams and self.players != 4:
            raise ScopaError(f"teams need four players, not {self.players}")
        self._check_deal()

    def _check_deal(self) -> None:
        table, deck = f"table_size={self.table_size}", f"a deck of {self.deck_size}"
        if self.plays_per_round <= 0:
            raise ScopaError(f"{table} leaves no cards to play from {deck}")
        if self.plays_per_round % (self.players * self.hand_size):
            of_deck = f" of {deck}" if self.deck_size < DECK_SIZE else ""
            raise ScopaError(
                f"{table} leaves {self.plays_per_round} cards{of_deck}, which do not "
                f"deal evenly to {self.players} players with hand_size={self.hand_size}"
            )
        if self.redeal == "four_of_a_kind" and self.table_size > 3 * self.ranks:
            raise ScopaError(
                f"with {table} from {deck}, every table has four of a kind: set redeal=never"
            )
        ranks = sum(card.rank for card in self.cards)
        if self.target and self.capture == "fifteen" and ranks < 15 and not self.ace_takes_all:
            raise ScopaError(
                f"{deck} sums to {ranks}, so under fifteen nobody could score and reach the target"
            )

    @classmethod
    def preset(cls, name: str, **overrides: Any) -> Self:
        """A named variant, with any field overridden."""
        return cls(**_PRESETS[check_name("preset", name, PRESETS)] | overrides)

    @property
    def sides(self) -> int:
        return 2 if self.teams else self.players

    @property
    def cards(self) -> tuple[Card, ...]:
        """The cards of the deck, in card order."""
        return _cards_of(self.suits, self.ranks)

    @property
    def deck_size(self) -> int:
        return self.suits * self.ranks

    @property
    def plays_per_round(self) -> int:
        return self.deck_size - self.table_size

    def side_of(self, seat: int) -> int:
        """The side that a seat plays for. Partners sit at seats 0 and 2, and at 1 and 3."""
        return check_int("seat", seat, 0, self.players - 1) % self.sides

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in changed_fields(self).items())
        return f"Rules({', '.join(changed)})"


@cache
def _cards_of(suits: int, ranks: int) -> tuple[Card, ...]:
    return tuple(card for card in CARDS if card.suit < suits and card.rank <= ranks)


def deck_bits(rules: Rules) -> int:
    """`rules.cards` as the engine holds a set."""
    return _bits_of(rules.suits, rules.ranks)


@cache
def _bits_of(suits: int, ranks: int) -> int:
    return to_bits(_cards_of(suits, ranks))


def check_in_deck(name: str, cards: Iterable[Card], rules: Rules) -> None:
    for card in cards if rules.deck_size < DECK_SIZE else ():
        if card not in rules.cards:
            raise ScopaError(
                f"in {name}: {card} is not in a deck with suits={rules.suits} and "
                f"ranks={rules.ranks}"
            )


def protocol_fields(rules: Rules) -> dict[str, Any]:
    """Every field that a bot of protocol 1 expects, and the others where they are in use."""
    unused = set(_AFTER_PROTOCOL_1) - changed_fields(rules).keys()
    return {name: value for name, value in asdict(rules).items() if name not in unused}


def changed_fields(rules: Rules) -> dict[str, Any]:
    """The fewest fields that build these rules."""
    defaults = {each.name: each.default for each in fields(Rules)} | {"teams": rules.players == 4}
    return {name: value for name, value in asdict(rules).items() if value != defaults[name]}


def parse_rule_fields(texts: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of `Rules` from the text of a flag or a position."""
    return validate_all(texts, field_types(Rules), "rule", "text")


def resolve_rules(variant: str | Rules | None, /, **overrides: Any) -> Rules:
    """Rules from a preset's name, from `Rules` or (None) the defaults, with fields overridden."""
    if variant is None or isinstance(variant, str):
        variant = _plain_preset("scopa" if variant is None else variant)
    if not isinstance(variant, Rules):
        raise wrong_type("the rules", "a Rules or a preset's name", variant)
    return Rules(**changed_fields(variant) | overrides) if overrides else variant


@cache
def _plain_preset(name: str) -> Rules:
    return Rules.preset(name)


def copy_states(states: States) -> States:
    """As `states.copy()`, which is many times slower because it goes field by field."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)


def blank_states(rules: Rules, count: int = 1) -> States:
    """Rows of state that hold these rules and no cards."""
    if count == 1:
        return np.frombuffer(bytearray(_blank_row(rules)), STATE)
    states = aligned_empty(count, STATE)
    states.view(np.uint8).reshape(count, STATE.itemsize)[:] = memoryview(_blank_row(rules))
    return states


@cache
def _blank_row(rules: Rules) -> bytes:
    values = asdict(rules) | {
        "sides": rules.sides,
        "deck_size": rules.deck_size,
        "redeal": REDEAL_RULES.index(rules.redeal),
        "capture": CAPTURE_RULES.index(rules.capture),
        "target": rules.target or 0,
    }
    state = np.zeros(1, STATE)
    for name in RULE_FIELDS:
        state[name] = values[name]
    state["moves"], state["pending"], state["last_capturer"] = NO_MOVE, NO_CARD, NOBODY
    return state.tobytes()
