"""The flags that several commands take."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from scopa_env import Rules


def count(text: str) -> Any:
    """An option whose number may be typed as 10,000, 2M or 1e6."""

    def read(value: object) -> int:
        from scopa_env import ScopaError
        from scopa_env.spelling import check_count

        try:
            return check_count("it", value)
        except ScopaError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(metavar="N", help=text, parser=read)


Variant = Annotated[
    str | None,
    typer.Option(
        "--variant",
        metavar="PRESET",
        help="The rules to start from.  [default: a run's own, or scopa]",
    ),
]
Players = Annotated[
    int | None, typer.Option("--players", metavar="N", help="The number of players: 2, 3 or 4.")
]
Target = Annotated[
    int | None,
    typer.Option("--target", metavar="POINTS", help="Play games to this score, such as 11."),
]
RuleFields = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="FIELD=VALUE", help="Set a field of the rules. Repeatable."),
]
Seed = Annotated[int | None, typer.Option("--seed", metavar="S", help="Fixes every random choice.")]
Deck = Annotated[
    str,
    typer.Option(
        "--deck", metavar="DECK", help="The cards to show: italian or french.", parser=str.lower
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="Processes to play in.  [default: one for each core]"),
]
MoveTime = Annotated[
    float, typer.Option(metavar="SECONDS", help="The longest that an outside bot may think.")
]
FreshDecks = Annotated[
    bool,
    typer.Option("--fresh-decks", help="Give every game decks of its own."),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Run outside bots unconfined, with your own rights.")
]
Memory = Annotated[int, typer.Option(metavar="MB", help="The memory that a confined bot may use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def rule_overrides(
    players: int | None, target: int | None, rule_fields: list[str] | None
) -> dict[str, Any]:
    """The fields of `Rules` that the flags set."""
    from scopa_agents.settings import parse_assignments
    from scopa_env.rules import parse_rule_fields

    flags = {"players": players, "target": target}
    given = [f"{name}={value}" for name, value in flags.items() if value is not None]
    return parse_rule_fields(parse_assignments([*given, *(rule_fields or [])]))


def rules_from_flags(
    variant: str | None,
    players: int | None,
    target: int | None,
    rule_fields: list[str] | None,
    agents: Iterable[str] = (),
) -> "Rules":
    """Without a variant, the flags start from the rules of the runs among `agents`."""
    from scopa_agents.stand_ins import rules_for

    return rules_for(agents, variant, **rule_overrides(players, target, rule_fields))
