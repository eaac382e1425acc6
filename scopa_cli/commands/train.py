"""`scopa train` and `export`."""

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling, printable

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
        from scopa_agents.settings import parse_assignments
        from scopa_train.config import merge_settings, parse_settings, read_settings

        rules = options.rule_overrides(self.players, self.target, self.rule)
        given = parse_settings(parse_assignments(self.setting or []))
        flags = {name: getattr(self, name) for name in _NAMED_AS_SETTINGS} | others
        given |= {name: value for name, value in flags.items() if value is not None}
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
        sys.stdout.writelines(f"{printable(line)}\n" for line in (*result.notes, *lines))


@with_flags
def train(
    flags: Flags,
    network: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The network: moves, mlp or net.py:MyNet.  [default: moves]"
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="Train against self, pool or any agent. Repeatable.  [default: self]",
        ),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="RUN", help="Start from a run's weights, or from ppo.")
    ] = None,
) -> None:
    """Train an agent by self-play, and show its margin against greedy as it learns."""
    import scopa_train

    announce_compiling()
    league = opponent[0] if opponent and len(opponent) == 1 else opponent or None
    settings = flags.settings(network=network, opponent=league, init=init)
    with training_progress() as progress:
        result = scopa_train.train(resume=flags.resume, progress=progress, **settings)
    summary = f"Trained on {result.steps:,} cards in {result.seconds:.0f} s: {result.folder}"
    print_result(result, flags.as_json, [summary])


def export(
    run: Annotated[str, typer.Argument(help="A run's folder, runs/a:checkpoint=best, or ppo.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With ppo, the preset whose network to export."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a run's policy as an ONNX file, checked in onnxruntime."""
    import scopa_train

    announce_compiling()
    file = scopa_train.export_onnx(run, onnx, variant)
    print(json.dumps({"file": str(file)}) if as_json else printable(f"Wrote {file}"))
