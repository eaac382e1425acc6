"""Figures as people read them, the same in the terminal and on the page."""

import math

from scopa_env import PRESETS, Rules
from scopa_env.rules import changed_fields


def describe_rules(rules: Rules) -> str:
    """The variant, the deal's sizes and the length of a game: the heading of every result."""
    fields = changed_fields(rules)
    presets = {name: changed_fields(Rules.preset(name, target=None)) for name in PRESETS}
    within = [name for name, preset in presets.items() if preset.items() <= fields.items()]
    within = [name for name in within if rules.teams or name != "scopa_a_coppie"]
    variant = max(within, key=lambda name: len(presets[name]))
    said = {"players", "teams", "hand_size", "table_size", "target", *presets[variant]}
    return ", ".join(
        [
            variant,
            *(f"{name}={str(value).lower()}" for name, value in fields.items() if name not in said),
            f"{rules.players} players{' in partnerships' if rules.teams else ''}",
            f"{rules.hand_size} cards each and {rules.table_size} on the table",
            f"games to {rules.target}" if rules.target else "single rounds",
        ]
    )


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
