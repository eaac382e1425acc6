"""`scopa match`, `compare`, `tournament` and `check`."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling, printable

if TYPE_CHECKING:
    from rich.table import Table

    from scopa_agents.arena import Comparison, MatchResult, TournamentResult
    from scopa_agents.arena.bot_check import CheckResult

Trust = Annotated[
    bool, typer.Option("--trust", help="Run outside bots unconfined, with your own rights.")
]
Memory = Annotated[int, typer.Option(metavar="MB", help="The memory that a confined bot may use.")]

BOT_FAILED = 1
MOST_MOVES_SHOWN = 12
MOST_OUTPUT_LINES = 12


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
    trust: Trust = False,
    memory: Memory = 2048,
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
    from scopa_cli.commands.tables import print_all
    from scopa_cli.progress import deal_progress, say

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
    from scopa_cli.commands.tables import table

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
    trust: Trust = False,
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
    from scopa_cli.commands.tables import print_all
    from scopa_cli.progress import deal_progress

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
    from scopa_cli.commands.tables import table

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
        f"As {appraiser} values the moves, {names[0]} gains {result.gain:+.2f} points a game "
        f"by that (95%: {span(result.gain_interval)})."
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


def _flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def tournament(
    context: typer.Context,
    agents: Annotated[
        list[str] | None,
        typer.Argument(help='Specs, name=SPEC, or patterns: "class/*/bot.py".'),
    ] = None,
    config: Annotated[Path | None, _flag("FILE", "Settings in TOML. Flags override them.")] = None,
    deals: Annotated[
        int | None, options.count("The deals of each pairing.  [default: 1000]")
    ] = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None, _flag("DIR", "The folder for results. Given alone, it shows those in DIR.")
    ] = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="Only the first agent plays all the others.")
    ] = False,
    group: Annotated[
        list[str] | None, _flag("NAME=A,B,...", "A group of runs to compare. Repeatable.")
    ] = None,
    workers: options.Workers = None,
    scheduler: Annotated[str | None, _flag("ADDRESS", "Play on this Dask cluster.")] = None,
    move_time: Annotated[
        float | None, _flag("SECONDS", "The time for a move.  [default: 5]")
    ] = None,
    game_time: Annotated[
        float | None, _flag("SECONDS", "The time for a seat's moves in a game.")
    ] = None,
    start_time: Annotated[
        float | None, _flag("SECONDS", "The time for a bot to start.  [default: 60]")
    ] = None,
    withdraw_after: Annotated[
        int | None,
        _flag(
            "N",
            "Withdraw a bot that forfeits N of up to 4N trial games. "
            "With 0, only a bot that cannot start is withdrawn.  [default: 10]",
        ),
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Keep every game, in DIR/games.jsonl.")
    ] = False,
    fresh_decks: Annotated[
        bool | None,
        typer.Option(
            "--fresh-decks/--paired",
            help="Give every game decks of its own, or play each deal from every side.  "
            "[default: fresh if outside bots play]",
            show_default=False,
        ),
    ] = None,
    trust: Trust = False,
    memory: Annotated[
        int | None, _flag("MB", "The memory that a confined bot may use.  [default: 2048]")
    ] = None,
    replace: Annotated[
        list[str] | None, _flag("NAME", "Replay the games of this bot, which has changed.")
    ] = None,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Play a round robin or a gauntlet, and write its ratings and reports."""
    from scopa_agents import arena
    from scopa_agents.arena.results import plain
    from scopa_agents.arena.roster import tournament_rules
    from scopa_agents.arena.settings import Settings
    from scopa_agents.arena.tournament_runner import config_with
    from scopa_cli.commands import tables

    announce_compiling()
    fields = options.rule_overrides(players, target, rule)
    if config:
        settings = config_with(config, agents, variant, fields)
    else:
        settings = {"agents": [], "rules": tournament_rules(agents or [], variant, **fields)}
    if agents:
        settings |= {"agents": agents, "relative_to": None}
    if workers is not None or scheduler is not None:
        settings |= {"workers": workers, "scheduler": scheduler}
    given = {  # a flag sets the setting of its name
        name: value
        for name, value in context.params.items()
        if name in Settings.__dataclass_fields__ and value is not None and value is not False
    }
    given |= {} if fresh_decks is None else {"fresh_decks": fresh_decks}
    given |= {"groups": _read_groups(group)} if group else {}
    given |= {"replace": replace} if replace else {}
    if out and not (agents or config or variant or fields or given.keys() - {"out", "workers"}):
        result = arena.read_results(out)
    else:
        result = _play(settings | given | ({"out": out} if out else {}))
    if as_json:
        print(json.dumps(plain(result)))
    else:
        tables.show(result)


def _play(settings: dict[str, Any]) -> "TournamentResult":
    from scopa_agents import arena
    from scopa_agents.arena.reports import PAGE
    from scopa_agents.arena.scheduler import TournamentProgress
    from scopa_agents.arena.tournament_runner import default_folder
    from scopa_cli.commands.tables import live_leaderboard
    from scopa_cli.progress import deal_progress, say

    folder = settings["out"] = settings.get("out") or default_folder(settings)

    def tell(progress: TournamentProgress) -> None:
        if not bar.has_begun and progress.played:
            say(f"Resuming in {folder}: {progress.played:,} deals are played already.")
        bar(progress.played, progress.planned, lambda: live_leaderboard(progress))

    with deal_progress(folder) as bar:
        result = arena.tournament(**settings, progress=tell)
    say(f"Report: {folder / PAGE}")
    return result


def _read_groups(texts: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        name, equals, members = text.partition("=")
        if not equals or name in groups:
            raise typer.BadParameter("write each group once, as NAME=A,B,...", param_hint="--group")
        groups[name] = [member.strip() for member in members.split(",")]
    return groups


def check(
    bot: Annotated[str, typer.Argument(help="Such as bot.py, bot.py:MyBot or 'exec:node bot.js'.")],
    move_time: Annotated[float, typer.Option(metavar="SECONDS", help="The time for a move.")] = 5.0,
    start_time: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time for the bot to start.")
    ] = 60.0,
    trust: Trust = False,
    memory: Memory = 2048,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Try a bot on awkward positions, and explain what it gets wrong (exit status 1)."""
    from scopa_agents import arena
    from scopa_agents.arena.results import plain

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule, [bot])
    result = arena.check(
        bot, rules, move_time=move_time, start_time=start_time, memory=memory, trust=trust
    )
    print(json.dumps(plain(result)) if as_json else "\n".join(map(printable, _check_lines(result))))
    if not result.passed:
        raise typer.Exit(BOT_FAILED)


def _check_lines(result: "CheckResult") -> Iterator[str]:
    from scopa_agents.viewer.formatting import describe_rules, duration

    yield from (result.name, describe_rules(result.rules), result.confinement, "")
    explained = set()
    for trial in result.trials:
        yield f"{'FAILED' if trial.problem else 'ok':7}{trial.title}"
        if trial.problem in explained:
            yield "         in the same way"
        elif trial.problem:
            explained.add(trial.problem)
            yield f"         {trial.problem}"
            if trial.position:
                legal = " ".join(trial.legal_moves[:MOST_MOVES_SHOWN])
                more = " ..." * (len(trial.legal_moves) > MOST_MOVES_SHOWN)
                yield f"         position: {trial.position}"
                yield f"         legal moves: {legal}{more}"
            for line in trial.output.splitlines()[-MOST_OUTPUT_LINES:]:
                yield f"         | {line[:200]}"
    yield from ("", *result.warnings)
    if result.passed:
        yield f"Passed. Its slowest move took {duration(result.slowest_move)}."
    else:
        yield "Failed: in a tournament, each of these would forfeit a game."
