"""`scopa evaluate`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling


def evaluate(
    agents: Annotated[
        list[str],
        typer.Argument(
            help="An agent's spec, or one for each training seed. With {cards} in its path, "
            "a spec is a series of checkpoints."
        ),
    ],
    track: Annotated[
        str, typer.Option("--track", metavar="TRACK", help="duel, partners, stranger or exact.")
    ] = "duel",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the JSON file and the page.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What to call the result.")
    ] = None,
    division: Annotated[
        str | None, typer.Option(metavar="NAME", help="What your own bot sees: moves or cards.")
    ] = None,
    cards: Annotated[int | None, options.count("The cards that it played in training.")] = None,
    deals: Annotated[
        int | None, options.count("For a slow agent, play only so many of the track's deals.")
    ] = None,
    points: Annotated[int, options.count("The most points of the learning curve.")] = 10,
    workers: Annotated[
        int, typer.Option(metavar="N", help="Processes to play in, for a slow agent.")
    ] = 1,
    move_time: options.MoveTime = 60.0,
    trust: options.Trust = False,
    memory: options.Memory = 2048,
    as_json: options.AsJson = False,
) -> None:
    """Score an agent in the Scopa benchmark, whose deals and opponents are fixed."""
    from rich.console import Console
    from rich.progress import Progress

    from scopa_agents import benchmark
    from scopa_agents.benchmark.result import result_path
    from scopa_agents.viewer.formatting import span
    from scopa_cli.progress import say
    from scopa_cli.tables import print_all, table

    announce_compiling()
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Evaluating", total=1)
    with redirect_stdout(sys.stderr), bar:  # what a user's bot prints is no result
        result = benchmark.evaluate(
            agents,
            track,
            name=name,
            division=division,
            cards=cards,
            deals=deals,
            points=points,
            out=out,
            workers=workers,
            move_time=move_time,
            trust=trust,
            memory=memory,
            progress=lambda done: bar.update(task, completed=done),
        )
    if out:
        path = result_path(result, out)
        say(f"Result: {path}, and its page: {path.with_suffix('.html')}")
    if as_json:
        print(result.to_json(), end="")
        return
    parts = {f"after {count:,} cards": each for count, each in result.curve.items()}
    rows = [
        [
            title,
            f"{each.score:+.3f}",
            span(each.interval, "+.3f"),
            f"{each.deals:,}" if each.deals else "all",
        ]
        for title, each in (parts | result.columns).items()
    ]
    if len(result.agents) > 1:
        seeds = zip(result.agents, result.seed_scores, strict=True)
        rows += ([f"seed {agent}", f"{score:+.3f}", "", ""] for agent, score in seeds)
    details: list[Any] = [table(["", "points a round", "95%", "deals"], rows), ""] if rows else []
    print_all([*details, *str(result).splitlines()])
