"""`scopa play`, `replay` and `serve`: the commands for a person at the table."""

import signal
import sys
import webbrowser
from contextlib import redirect_stdout
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling, printable

USUAL_TARGET = 11
USUAL_PORT = 8707


def play(
    opponent: Annotated[
        str, typer.Option(metavar="AGENT", help="Who plays the other sides.")
    ] = "champion",
    partner: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="Your partner in a team game.  [default: as the opponent]"
        ),
    ] = None,
    hint: Annotated[str, typer.Option(metavar="AGENT", help="Who gives hints.")] = "champion",
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Your name.")] = "You",
    seat: Annotated[int, typer.Option(metavar="N", help="Your seat. Seat 0 leads first.")] = 0,
    deck: options.Deck = "italian",
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the game to this file of records.")
    ] = None,
    seed: options.Seed = None,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
) -> None:
    """Play a game yourself: to 11, unless the rules or --target say otherwise."""
    from scopa_agents.stand_ins import rules_for, stand_in_notes
    from scopa_cli.session import Session, seat_specs
    from scopa_cli.terminal.play import Dialogue, LeftError
    from scopa_cli.terminal.screen import Screen
    from scopa_env import ScopaError
    from scopa_env.checks import check_seed
    from scopa_env.rules import resolve_rules

    announce_compiling()
    overrides = options.rule_overrides(players, target, rule)
    agents = [opponent, partner or opponent]
    rules = rules_for(agents, variant, **overrides)
    if "target" not in overrides:
        rules = resolve_rules(rules, target=rules.target or USUAL_TARGET)
    if partner is not None and not rules.teams:
        raise ScopaError("--partner needs rules with partnerships, such as --variant scopone")
    specs = seat_specs(rules, seat, opponent, partner)
    screen = Screen(deck)
    with Session.deal(rules, specs, name, check_seed(seed)) as session:
        dialogue = Dialogue(screen, session, hint)
        session.seat_agents()
        for note in stand_in_notes(((each, each) for each in agents), rules):
            screen.say(printable(note))
        if record is not None:
            dialogue.save_to(record)
        try:
            dialogue.run()
            dialogue.offer_to_save()
        except (LeftError, EOFError, KeyboardInterrupt):
            screen.say("\nArrivederci.")
        finally:
            dialogue.save()


def replay(
    file: Annotated[Path, typer.Argument(help="Game records, as --record writes them.")],
    game: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this game, counted from 1.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the first N games.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="AGENT", help="The agent that marks the costliest moves."),
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this player's games and mistakes.")
    ] = None,
    seat: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Only this seat's hand and mistakes.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many moves to mark.")] = 5,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a page that steps through the games.")
    ] = None,
    gif: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write one game as an animation.")
    ] = None,
    deck: options.Deck = "italian",
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Warn of a bad line, and read on.")
    ] = False,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
) -> None:
    """Step through recorded games, or find the moves that cost the most."""
    from scopa_agents.locking import check_not_results
    from scopa_cli.terminal.replay import Replay, Selection
    from scopa_cli.terminal.screen import Screen
    from scopa_env import ScopaError
    from scopa_env.files import check_replaceable

    announce_compiling()
    outputs = [path for path in (html, gif) if path is not None]
    if as_json and (agent is None or outputs):
        raise ScopaError("--json prints a review: it needs --agent, and no --html or --gif")
    if html is not None and seat is not None:
        raise ScopaError("the page shows every hand, so --html takes no --seat")
    for path in outputs:
        check_not_results(path)
    if html is not None:
        check_replaceable(html, "page")
    if gif is not None:
        check_replaceable(gif, "GIF")
    selection = Selection(file, game, limit, player, seat, skip_damaged)
    settings = Screen(deck), selection, agent, top, seed or 0
    if as_json:
        with redirect_stdout(sys.stderr), Replay(*settings) as replaying:  # the agent may print
            found = replaying.as_json()
        print(found)
        return
    with Replay(*settings) as replaying:
        if outputs:
            replaying.export(html, gif)
        else:
            replaying.show()


def serve(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]...", help="Agents to offer besides the built-in ones."),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port on 127.0.0.1. With 0, a free one."
        ),
    ] = USUAL_PORT,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    games: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where games are kept.  [default: with your user's data]"),
    ] = None,
    seed: options.Seed = None,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
) -> None:
    """Play, watch and review games in a browser."""
    from scopa_cli.web.app import Access, listen, make_server
    from scopa_cli.web.compiling import start_compiling
    from scopa_cli.web.games import GameRegistry
    from scopa_cli.web.lobby import Lobby
    from scopa_cli.web.storage import GameStore

    announce_compiling()
    first = (agents or [])[:1]
    has_rules = any(flag is not None for flag in (variant, players, target, rule))
    rules = options.rules_from_flags(variant, players, target, rule, first) if has_rules else None
    lobby, store = Lobby(agents or [], rules), GameStore(games)
    with listen(port) as listening, GameRegistry(lobby, store, seed) as registry:
        access = Access(store.token)
        server = make_server(listening, registry, access, start_compiling())
        address = f"http://{server.host}:{server.port}/"
        print(f"The table is at {address}?token={access.token}", flush=True)
        print(f"Games are kept in {printable(str(store.folder))}. Ctrl-C stops.", file=sys.stderr)
        if not no_browser:  # opening a text browser would block
            once = f"{address}?launch={access.launch_code}"
            Thread(target=webbrowser.open, args=[once], daemon=True).start()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that games are closed
        server.serve_forever()
