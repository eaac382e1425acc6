"""What `scopa train` and `scopa exploit` share: their flags and their progress display."""

import inspect
import json
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from scopa_cli import options
from scopa_cli.terminal import printable

_NAMED_AS_SETTINGS = ("variant", "minutes", "steps", "out", "seed", "device")


@dataclass(frozen=True)
class Flags:
    """The flags that both commands have."""

    variant: options.Variant = None
    players: options.Players = None
    target: options.Target = None
    rule: options.RuleFields = None
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Train for this long.  [default: 5]")
    ] = None
    steps: Annotated[int | None, options.count("Train until so many cards are played.")] = None
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder.  [default: a new one in runs/]"),
    ] = None
    seed: options.Seed = None
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in TOML. Flags override them.")
    ] = None
    resume: Annotated[bool, typer.Option("--resume", help="Resume the run in --out.")] = False
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where to train: cpu, cuda or mps.")
    ] = None
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Give any other setting. Repeatable."),
    ] = None
    as_json: options.AsJson = False

    def settings(self, **others: Any) -> dict[str, Any]:
        """The config file's, then those of --set, and last the flags' and a command's `others`."""
        from scopa_agents.config import parse_assignments
        from scopa_env import ScopaError
        from scopa_train.config import check_keys, merge_settings, read_settings

        rules = options.rule_overrides(self.players, self.target, self.rule)
        given = parse_assignments(self.setting or [])
        if isinstance(given.get("hidden"), str | int):
            try:
                given |= tomllib.loads(f"hidden = [{str(given['hidden']).strip('[]')}]")
            except tomllib.TOMLDecodeError:
                raise ScopaError("write the layers' widths as in hidden=256,64") from None
        flags = {name: getattr(self, name) for name in _NAMED_AS_SETTINGS} | others
        given |= {name: value for name, value in flags.items() if value is not None}
        check_keys(given)  # before a stray key can pass for an argument of `train`
        given = merge_settings({"rules": rules}, given)
        return read_settings(self.config, given) if self.config else given


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `Flags` in place of the command's first parameter."""
    shared = inspect.signature(Flags).parameters
    _, *own = inspect.signature(command).parameters.values()

    def run(**given: Any) -> None:
        command(Flags(**{name: given.pop(name) for name in shared}), **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    cast(Any, run).__signature__ = inspect.Signature([*own, *shared.values()])
    return run


@contextmanager
def training_progress() -> Iterator[Callable[[dict[str, float]], None]]:
    """A live bar in a terminal, and everywhere a line for each evaluation."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from scopa_train.trainer import Interrupted

    console = Console(stderr=True, highlight=False, markup=False)
    columns = BarColumn(), TextColumn("{task.description},"), TimeRemainingColumn(), "left"
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=1)

    def report(row: dict[str, float]) -> None:
        if console.is_terminal:
            bar.start()
        speed = f"{row['steps']:,} cards, {row['steps_per_second']:,.0f} a second"
        bar.update(task, completed=row["done"], description=speed)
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
