"""`scopa compare`: where do two agents choose differently?"""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling, printable

if TYPE_CHECKING:
    from scopa_agents.arena import Comparison


def compare(
    a: Annotated[str, typer.Argument(help="An agent's spec, such as your bot's new version.")],
    b: Annotated[str, typer.Argument(help="The agent to compare it with.")],
    deals: Annotated[int, options.count("The deals to take positions from.")] = 50,
    seed: options.Seed = None,
    top: Annotated[int, typer.Option(metavar="N", help="Positions to show for each agent.")] = 5,
    appraiser: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC",
            help="The agent that values the moves.  [default: ismcts:iterations=10000]",
        ),
    ] = None,
    move_time: options.MoveTime = 60.0,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Show where two agents choose differently, and which differences cost the most."""
    from scopa_agents import arena
    from scopa_agents.arena.export import plain
    from scopa_agents.review import APPRAISER
    from scopa_cli.progress import deal_progress

    announce_compiling()
    rules, judge = options.rules_from_flags(variant, players, target, rule), appraiser or APPRAISER
    with redirect_stdout(sys.stderr), deal_progress() as bar:  # the appraiser may print
        result = arena.compare(
            a, b, rules, deals, seed, appraiser=judge, top=top, move_time=move_time, progress=bar
        )
    lines = map(printable, _lines(result, judge))
    print(json.dumps(plain(result)) if as_json else "\n".join(lines))


def _lines(result: "Comparison", appraiser: str) -> Iterator[str]:
    from scopa_agents.arena.wording import describe_rules, span

    names = result.names
    yield from (" and ".join(names), describe_rules(result.rules))
    yield from (f"{result.deals:,} deals, seed {result.seed}", "")
    if not result.differences:
        yield f"They chose alike in all {result.positions:,} positions with a choice."
        return
    yield (
        f"They chose differently in {result.differences:,} of {result.positions:,} positions with "
        f"a choice: {result.share:.1%} (95%: {span(result.share_interval, '.1%')})."
    )
    yield (
        f"As {appraiser} values the moves, {names[0]} gains {result.gain:+.2f} points a game "
        f"by that (95%: {span(result.gain_interval)})."
    )
    yield from ("", f"{'':28}{'times':>8}  gain a game")
    for kind in result.kinds:
        yield f"{kind.name.capitalize():28}{kind.count:8,}  {kind.gain:+11.2f}"
    for own, differences in enumerate(result.costliest):
        if differences:
            yield from ("", f"What costs {names[own]} the most, in points of the round")
        for each in differences:
            moves = f"{each.moves[own]}, where {names[1 - own]} plays {each.moves[1 - own]}"
            yield from (f"{abs(each.gain):6.2f}  it plays {moves}", f"{'':8}{each.position}")
