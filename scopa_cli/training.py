"""What `scopa train` and `scopa exploit` share: their flags and their progress display."""

import json
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from scopa_cli.terminal import printable

Minutes = Annotated[
    float | None, typer.Option(metavar="M", help="Train for this long.  [default: 5]")
]
Steps = Annotated[int | None, typer.Option(metavar="N", help="Or until so many cards are played.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run's folder.  [default: a new one in runs/]"),
]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings in TOML. Flags override them.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="cpu, cuda or mps.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any other setting; repeatable."),
]


def gather_settings(
    config: Path | None, rules: dict[str, Any], assignments: list[str] | None, **flags: Any
) -> dict[str, Any]:
    from scopa_agents.config import parse_assignments
    from scopa_env import ScopaError
    from scopa_train.config import check_keys, merge_settings, read_settings

    given = parse_assignments(assignments or [])
    if isinstance(given.get("hidden"), str | int):
        try:
            given |= tomllib.loads(f"hidden = [{str(given['hidden']).strip('[]')}]")
        except tomllib.TOMLDecodeError:
            raise ScopaError("write the layers' widths as in hidden=256,64") from None
    given |= {name: value for name, value in flags.items() if value is not None}
    check_keys(given)  # before a stray key can pass for an argument of `train`
    given = merge_settings({"rules": rules}, given)
    return read_settings(config, given) if config else given


@contextmanager
def training_progress() -> Iterator[Callable[[dict[str, float]], None]]:
    """A live bar in a terminal, and everywhere a line for each evaluation."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from scopa_train.stopping import Interrupted

    console = Console(stderr=True, highlight=False, markup=False)
    columns = BarColumn(), TextColumn("{task.description},"), TimeRemainingColumn(), "left"
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=1)

    def report(row: dict[str, float]) -> None:
        if console.is_terminal:
            bar.start()
        pace = f"{row['steps']:,} cards, {row['steps_per_second']:,.0f} a second"
        bar.update(task, completed=row["done"], description=pace)
        if "margin" in row:
            console.print(
                f"{row['seconds']:5.0f} s {row['steps']:>13,} cards   margin {row['margin']:+.2f} "
                f"({row['margin_low']:+.2f} to {row['margin_high']:+.2f})   "
                f"wins {row['win_rate']:.0%}"
            )

    with redirect_stdout(sys.stderr):  # what a user's bot or network prints is no result
        try:
            yield report
        except Interrupted as stop:
            console.print(f"Stopped: {printable(str(stop))}", soft_wrap=True)
            raise
        finally:
            if console.is_terminal:
                bar.stop()


def print_result(result: Any, as_json: bool, lines: list[str]) -> None:
    if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks for all
        return
    if as_json:
        print(json.dumps(asdict(result), default=str))
    else:
        sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
