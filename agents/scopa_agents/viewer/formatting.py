"""Names and figures as people read them, the same in the terminal and on the page."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from scopa_env import PRESETS, Rules
from scopa_env.rules import changed_fields

_CUT = "\N{HORIZONTAL ELLIPSIS}"
_PART_OF_A_WORD = re.compile(r"^[^\W_]*[\W_](?=.{5})")
_FOLDERS = re.compile(
    r"""(?<![\w./\\<~])(?<!http:)(?<!https:)(?:/+|[A-Za-z]:[/\\]+|\\\\+)(?!\s)  # a root
    (?:[^/\\\n":<>]*[^/\\\s"':<>][/\\]+)+""",
    re.VERBOSE,
)
_TITLES = {"hoyles": "Scopa by Hoyle's", "scopa_d_assi": "Scopa d'assi"}


def shortened(names: Sequence[str], longest: int) -> list[str]:
    """A name that is too long keeps its start, and the word or two that set it apart."""

    def shorten(name: str, words: int) -> str:
        if len(name) <= longest:
            return name
        start = longest // 4
        ends = sorted({_end_of_difference(name, other) for other in {*names} - {name}})
        if not ends or ends[-1] < longest:
            return name[: longest - 1] + _CUT
        ends = [end for end in ends[-words:] if end > start]
        short, room = name[:start], (longest - start - 1) // len(ends) - 1
        for shown, end in pairwise([start, *ends]):
            piece = name[shown:end]
            is_cut = len(piece) > room
            short += _CUT + _PART_OF_A_WORD.sub("", piece[-room:]) if is_cut else piece
        return short + _CUT * (ends[-1] < len(name))

    short = [shorten(name, 1) for name in names]
    return short if len({*short}) == len({*names}) else [shorten(name, 2) for name in names]


def _end_of_difference(name: str, other: str) -> int:
    shared = len(list(takewhile(bool, map(str.__eq__, name, other))))
    word = re.match(r"([^\W_]{1,4}|.?)(\W$)?", name[shared:], re.DOTALL)
    return shared + len(word[0] if word else "")


def without_folders(text: str) -> str:
    """Cut each absolute path down to its file, since its folders may name the user."""
    return _FOLDERS.sub(f"{_CUT}/", text)


def preset_title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def game_title(rules: Rules) -> str:
    """The game's name as a player says it."""
    variant, changes = _nearest_preset(rules)
    sizes = [Rules.preset(variant).hand_size, Rules.preset(variant).table_size]
    is_usual = not changes and sizes == [rules.hand_size, rules.table_size]
    return preset_title(variant) + " with house rules" * (not is_usual)


@lru_cache(maxsize=64)
def rules_title(rules: Rules) -> str:
    """As `describe_rules`, for a player instead of a programmer."""
    length = f"to {rules.target} points" if rules.target else "one round"
    return (
        f"{game_title(rules)}, {rules.players} players{' in pairs' * bool(rules.teams)}, {length}"
    )


def describe_rules(rules: Rules) -> str:
    """The variant, the deal's sizes and the length of a game: the heading of every result."""
    variant, changes = _nearest_preset(rules)
    return ", ".join(
        [
            variant,
            *(f"{name}={str(value).lower()}" for name, value in changes.items()),
            f"{rules.players} players{' in partnerships' if rules.teams else ''}",
            f"{rules.hand_size} cards each and {rules.table_size} on the table",
            f"games to {rules.target}" if rules.target else "single rounds",
        ]
    )


def _nearest_preset(rules: Rules) -> tuple[str, dict[str, object]]:
    """Its name, and the fields that differ from it, but for the deal's sizes and the target."""
    fields = changed_fields(rules)
    presets = {name: changed_fields(Rules.preset(name, target=None)) for name in PRESETS}
    within = [name for name, preset in presets.items() if preset.items() <= fields.items()]
    within = [name for name in within if rules.teams or name != "scopa_a_coppie"]
    variant = max(within, key=lambda name: len(presets[name]))
    said = {"players", "teams", "hand_size", "table_size", "target", *presets[variant]}
    return variant, {name: value for name, value in fields.items() if name not in said}


def scoring_categories(rules: Rules) -> list[str]:
    bonuses = [name for name in ("napola", "re_bello") if getattr(rules, name)]
    return ["cards", "coins", "settebello", "primiera", "scope", *bonuses]


def figure(value: float, form: str = "+.2f") -> str:
    return format(value, form) if math.isfinite(value) else "n/a"


def span(interval: tuple[float, float], form: str = "+.2f") -> str:
    low, high = interval
    return f"{low:{form}} to {high:{form}}" if math.isfinite(low + high) else "n/a"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return figure(seconds * 1e6, ".1f") + " µs" * math.isfinite(seconds)
