"""`scopa match`: is one agent stronger than another?"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling, printable

if TYPE_CHECKING:
    from scopa_agents.arena import MatchResult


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
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Play two agents against each other, every deal from every side."""
    from scopa_agents import arena
    from scopa_agents.arena.match_result import write_match_json
    from scopa_agents.arena.tournaments.reports import PAGE
    from scopa_cli.progress import deal_progress, say

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule)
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
            fresh_decks=fresh_decks,
        )
    if out:
        say(f"Report: {out / PAGE}")
    if as_json:
        write_match_json(result, sys.stdout)
    else:
        print("\n".join(map(printable, _lines(result))))


def _lines(result: "MatchResult") -> list[str]:
    from scopa_agents.arena.wording import describe_rules, duration, scoring_categories, span

    categories = scoring_categories(result.rules)
    width = max(map(len, (*result.names, "Points a game")))
    by_side = ", ".join(f"{margin:+.2f}" for margin in result.margin_by_side)
    return [
        " against ".join(result.names),
        describe_rules(result.rules),
        f"{result.deals:,} deals, {result.games:,} games, seed {result.seed}"
        + ", fresh decks" * result.fresh_decks,
        *result.notes,
        "",
        f"Margin    {result.margin:+.3f} points a game  (95%: {span(result.interval, '+.3f')})",
        f"Win rate  {result.win_rate:.1%}  (95%: {span(result.win_rate_interval, '.1%')})",
        f"Games     {result.wins:,} wins, {result.ties:,} ties, {result.losses:,} losses",
        f"By side   {by_side}  (side 0 leads first)",
        "",
        "  ".join([f"{'Points a game':{width}}", *categories, "time a move"]),
        *(
            "  ".join(
                [
                    f"{name:{width}}",
                    *(f"{result.points[each][team]:{len(each)}.2f}" for each in categories),
                    f"{duration(result.seconds_per_move[team]):>11}",
                ]
            )
            for team, name in enumerate(result.names)
        ),
        "",
        result.verdict,
    ]
