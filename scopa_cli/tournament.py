"""`scopa tournament`: rank any number of agents."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling

if TYPE_CHECKING:
    from scopa_agents.arena import TournamentResult


def _flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def tournament(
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
            "Withdraw a bot after N forfeits, if that is a quarter of its games. "
            "With 0, only a bot that cannot start is withdrawn.  [default: 10]",
        ),
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Keep every game, in DIR/games.jsonl.")
    ] = False,
    fresh_decks: options.FreshDecks = False,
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
    from scopa_agents.arena.export import plain
    from scopa_cli import standings

    announce_compiling()
    fields = options.rule_overrides(players, target, rule)
    if config:
        settings = arena.read_config(config, variant, **fields)
    else:
        settings = {"agents": [], "rules": options.rules_from_flags(variant, players, target, rule)}
    if agents:
        settings |= {"agents": agents, "relative_to": None}
    if workers is not None or scheduler is not None:
        settings |= {"workers": workers, "scheduler": scheduler}
    flags = {
        "deals": deals,
        "seed": seed,
        "gauntlet": gauntlet or None,
        "groups": _read_groups(group) if group else None,
        "move_time": move_time,
        "game_time": game_time,
        "start_time": start_time,
        "withdraw_after": withdraw_after,
        "record": record or None,
        "fresh_decks": fresh_decks or None,
        "replace": replace,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    if out and not (agents or config or given or variant or fields):
        result = arena.read_results(out)
    else:
        result = _play(settings | given | ({"out": out} if out else {}))
    if as_json:
        print(json.dumps(plain(result)))
    else:
        standings.show(result)


def _play(settings: dict[str, Any]) -> "TournamentResult":
    from scopa_agents import arena
    from scopa_agents.arena.tournaments.director import Progress
    from scopa_agents.arena.tournaments.reports import PAGE
    from scopa_agents.arena.tournaments.running import default_folder
    from scopa_cli.progress import deal_progress, say
    from scopa_cli.standings import live_leaderboard

    folder = settings["out"] = settings.get("out") or default_folder(settings)

    def tell(progress: Progress) -> None:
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
