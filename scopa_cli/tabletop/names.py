"""What the players are called at the table."""

from collections.abc import Sequence

from scopa_cli.terminal import printable
from scopa_env import Rules

LONGEST_NAME = 24


def short_name(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."


def seat_names(names: Sequence[str]) -> list[str]:
    """Safe to print, and with its seat added to a name that is there twice."""
    short = [short_name(name) for name in names]
    return [
        f"{name} ({seat})" if short.count(name) > 1 else name for seat, name in enumerate(short)
    ]


def table_names(players: Sequence[str], own_seat: int | None, rules: Rules) -> list[str]:
    """To a person among several agents, where each sits says more than its name."""
    if rules.players == 2 or own_seat is None:
        return seat_names(players)
    across = ["Partner" if rules.teams else "Across"] if rules.players == 4 else []
    around = [short_name(players[own_seat]), "Right", *across, "Left"]
    return [around[(seat - own_seat) % rules.players] for seat in range(rules.players)]
