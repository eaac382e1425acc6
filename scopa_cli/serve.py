"""`scopa serve`: the table in a browser."""

import sys
import webbrowser
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling, printable

USUAL_PORT = 8707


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
    from scopa_cli.browser.hall import Hall
    from scopa_cli.browser.menu import Menu
    from scopa_cli.browser.server import listen, make_server
    from scopa_cli.browser.shelf import Shelf

    announce_compiling()
    has_rules = any(flag is not None for flag in (variant, players, target, rule))
    rules = options.rules_from_flags(variant, players, target, rule) if has_rules else None
    menu, shelf = Menu(agents or [], rules), Shelf(games)
    with listen(port) as listening, Hall(menu, shelf, seed) as hall:
        server = make_server(listening, hall)
        address = f"http://{server.host}:{server.port}/"
        print(f"The table is at {address}", flush=True)
        print(f"Games are kept in {printable(str(shelf.folder))}. Ctrl-C stops.", file=sys.stderr)
        if not no_browser:  # opening a text browser would block
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
