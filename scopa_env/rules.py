"""The rules of a table, and the named variants."""

from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np

from scopa_env.checks import check_bool, check_choice, check_int, unknown, wrong_type
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE
from scopa_env.engine.state import (
    CAPTURE_RULES,
    MAX_PLAYERS,
    NOBODY,
    REDEAL_RULES,
    RULE_FIELDS,
    STATE,
    States,
)
from scopa_env.errors import ScopaError, WrongTypeError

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
}
PRESETS = tuple(_PRESETS)


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """Every disputed point of Scopa as a field. docs/rules.md explains each."""

    players: int = 2
    teams: bool | None = None
    hand_size: int = 3
    table_size: int = 4
    redeal: str = "four_of_a_kind"
    capture: str = "match"
    single_first: bool = True
    ace_takes_all: bool = False
    ace_blocked_by_ace: bool = False
    ace_sweep_scores: bool = True
    last_sweep_scores: bool = False
    primiera_needs_all_suits: bool = True
    napola: bool = False
    re_bello: bool = False
    misere: bool = False
    target: int | None = None

    def __new__(cls, /, **given: Any) -> Self:
        for name in given:
            if name not in cls.__dataclass_fields__:
                raise WrongTypeError(unknown("rule", name, cls.__dataclass_fields__))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "players": check_int("players", self.players, 2, MAX_PLAYERS),
            "hand_size": check_int("hand_size", self.hand_size, 1, DECK_SIZE // 2),
            "table_size": check_int("table_size", self.table_size, 0, 10),
            "redeal": check_choice("redeal", self.redeal, REDEAL_RULES),
            "capture": check_choice("capture", self.capture, CAPTURE_RULES),
            "target": None if self.target is None else check_int("target", self.target, 1, 100),
        }
        if self.teams is None:
            checked["teams"] = checked["players"] == 4
        for name in (each.name for each in fields(self)):
            value = checked[name] if name in checked else check_bool(name, getattr(self, name))
            object.__setattr__(self, name, value)
        if self.teams and self.players != 4:
            raise ScopaError(f"teams need four players, not {self.players}")
        if self.plays_per_round % (self.players * self.hand_size):
            raise ScopaError(
                f"table_size={self.table_size} leaves {self.plays_per_round} cards, which do not "
                f"deal evenly to {self.players} players with hand_size={self.hand_size}"
            )

    @classmethod
    def preset(cls, name: str, **overrides: Any) -> Self:
        """A named variant, with any field overridden."""
        return cls(**_PRESETS[check_choice("preset", name, PRESETS)] | overrides)

    @property
    def sides(self) -> int:
        return 2 if self.teams else self.players

    @property
    def plays_per_round(self) -> int:
        return DECK_SIZE - self.table_size

    def side_of(self, seat: int) -> int:
        return check_int("seat", seat, 0, self.players - 1) % self.sides

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in changed_fields(self).items())
        return f"Rules({', '.join(changed)})"


def changed_fields(rules: Rules) -> dict[str, Any]:
    """The fewest fields that build these rules."""
    defaults = {each.name: each.default for each in fields(Rules)} | {"teams": rules.players == 4}
    return {name: value for name, value in asdict(rules).items() if value != defaults[name]}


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
    state = np.frombuffer(bytearray(_blank_row(rules)), STATE)
    return state if count == 1 else state.repeat(count)


@cache
def _blank_row(rules: Rules) -> bytes:
    values = asdict(rules) | {
        "sides": rules.sides,
        "redeal": REDEAL_RULES.index(rules.redeal),
        "capture": CAPTURE_RULES.index(rules.capture),
        "target": rules.target or 0,
    }
    state = np.zeros(1, STATE)
    for name in RULE_FIELDS:
        state[name] = values[name]
    state["moves"], state["pending"], state["last_capturer"] = NO_MOVE, NO_CARD, NOBODY
    return state.tobytes()
