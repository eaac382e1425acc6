"""`scopa tournament`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling

if TYPE_CHECKING:
    from scopa_agents.arena import TournamentResult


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
    trust: options.Trust = False,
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
    from scopa_cli import tables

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
    from scopa_cli.progress import deal_progress, say
    from scopa_cli.tables import live_leaderboard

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
