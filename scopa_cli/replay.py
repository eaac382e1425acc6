"""`scopa replay`: look through recorded games, and have an agent find their mistakes."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling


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
    from scopa_cli.tabletop.replaying import Replay, Selection
    from scopa_cli.tabletop.screen import Screen
    from scopa_env import ScopaError

    announce_compiling()
    outputs = [path for path in (html, gif) if path is not None]
    if as_json and (agent is None or outputs):
        raise ScopaError("--json prints a review: it needs --agent, and no --html or --gif")
    if html is not None and seat is not None:
        raise ScopaError("the page shows every hand, so --html takes no --seat")
    for path in outputs:
        if path.exists() and file.exists() and path.samefile(file):
            raise ScopaError(f"{path} is the file of records itself: choose another name")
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
