"""`scopa match` and `compare`."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling

if TYPE_CHECKING:
    from rich.table import Table

    from scopa_agents.arena import Comparison, MatchResult


def match(
    a: Annotated[str, typer.Argument(help="An agent's spec, or 'A1 + A2' for a mixed pair.")],
    b: Annotated[str, typer.Argument(help="Its opponent, on every other side.")],
    deals: Annotated[
        int | None,
        options.count("Deals to play, each from every side.  [default: 1000; 100000 with --sprt]"),
    ] = None,
    seed: options.Seed = None,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Stop as soon as a sequential test decides.")
    ] = False,
    difference: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS", help="The least margin that --sprt must find.  [default: 0.1]"
        ),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the games' records to this file.")
    ] = None,
    move_time: options.MoveTime = 60.0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A folder for the games and a report. A match in it is resumed."
        ),
    ] = None,
    workers: options.Workers = None,
    fresh_decks: options.FreshDecks = False,
    trust: options.Trust = False,
    memory: options.Memory = 2048,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Play two agents against each other, every deal from every side."""
    from scopa_agents import arena
    from scopa_agents.arena.match_result import write_match_json
    from scopa_agents.arena.reports import PAGE
    from scopa_cli.progress import deal_progress, say
    from scopa_cli.tables import print_all

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule, [a, b])
    test = sprt if difference is None else arena.Sprt(difference)
    with deal_progress(out, may_stop_early=bool(test)) as progress:
        result = arena.match(
            a,
            b,
            rules,
            deals,
            seed,
            sprt=test,
            record=record,
            move_time=move_time,
            progress=progress,
            workers=workers,
            out=out,
            fresh_decks=fresh_decks or None,
            trust=trust,
            memory=memory,
        )
    if out:
        say(f"Report: {out / PAGE}")
    if as_json:
        write_match_json(result, sys.stdout)
    else:
        print_all(_match_lines(result))


def _match_lines(result: "MatchResult") -> "list[str | Table]":
    from scopa_agents.viewer.formatting import describe_rules, duration, scoring_categories, span
    from scopa_cli.tables import table

    categories = scoring_categories(result.rules)
    points = [
        [
            name,
            *(f"{result.points[each][team]:.2f}" for each in categories),
            duration(result.seconds_per_move[team]),
        ]
        for team, name in enumerate(result.names)
    ]
    by_side = ", ".join(f"{margin:+.2f}" for margin in result.margin_by_side)
    return [
        " against ".join(result.names),
        describe_rules(result.rules),
        f"{result.deals:,} deals, {result.games:,} games, seed {result.seed}"
        + ", fresh decks" * result.fresh_decks,
        *result.notes,
        *result.confinement,
        "",
        f"Margin    {result.margin:+.3f} points a game  (95%: {span(result.interval, '+.3f')})",
        f"Win rate  {result.win_rate:.1%}  (95%: {span(result.win_rate_interval, '.1%')})",
        f"Games     {result.wins:,} wins, {result.ties:,} ties, {result.losses:,} losses",
        f"By side   {by_side}  (side 0 leads first)",
        "",
        table(["Points a game", *categories, "time a move"], points),
        "",
        result.verdict,
    ]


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
    trust: options.Trust = False,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Show where two agents choose differently, and which differences cost the most."""
    from scopa_agents import arena
    from scopa_agents.arena.results import plain
    from scopa_agents.review import APPRAISER
    from scopa_cli.progress import deal_progress
    from scopa_cli.tables import print_all

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule, [a, b])
    judge = appraiser or APPRAISER
    given: dict[str, Any] = {"top": top, "move_time": move_time, "trust": trust}
    with redirect_stdout(sys.stderr), deal_progress() as bar:  # the appraiser may print
        result = arena.compare(a, b, rules, deals, seed, appraiser=judge, progress=bar, **given)
    if as_json:
        print(json.dumps(plain(result)))
    else:
        print_all(_comparison_lines(result, judge))


def _comparison_lines(result: "Comparison", appraiser: str) -> "Iterator[str | Table]":
    from scopa_agents.viewer.formatting import describe_rules, span
    from scopa_cli.tables import table

    names = result.names
    yield from (" and ".join(names), describe_rules(result.rules))
    yield from (f"{result.deals:,} deals, seed {result.seed}", *result.notes, "")
    if not result.differences:
        yield f"They chose alike in all {result.positions:,} positions with a choice."
        return
    yield (
        f"They chose differently in {result.differences:,} of {result.positions:,} positions with "
        f"a choice: {result.share:.1%} (95%: {span(result.share_interval, '.1%')})."
    )
    yield (
        f"As {appraiser} values the moves, {names[0]} has a margin of {result.gain:+.2f} points "
        f"a game from them (95%: {span(result.gain_interval)})."
    )
    kinds = (
        [each.name.capitalize(), f"{each.count:,}", f"{each.gain:+.2f}"] for each in result.kinds
    )
    yield from ("", table(["", "times", "gain a game"], kinds))
    for own, differences in enumerate(result.costliest):
        if differences:
            yield from ("", f"What costs {names[own]} the most, in points of the round")
        for each in differences:
            moves = f"{each.moves[own]}, where {names[1 - own]} plays {each.moves[1 - own]}"
            yield from (f"{abs(each.gain):6.2f}  it plays {moves}", f"{'':8}{each.position}")
