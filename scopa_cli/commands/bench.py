"""`scopa bench`: how fast is the game on this machine?"""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling

if TYPE_CHECKING:
    from rich.table import Table

MOST_SECONDS = 600


def bench(
    seconds: Annotated[
        float, typer.Option(metavar="S", help="How long to measure each row.")
    ] = 1.0,
    full: Annotated[
        bool, typer.Option("--full", help="Also measure every preset, and 1 to 16,384 games.")
    ] = False,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure the speed of random play on this machine."""
    from scopa_cli.benchmark import run_benchmark
    from scopa_cli.tables import print_all
    from scopa_env import ScopaError

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule)
    if not 0 < seconds <= MOST_SECONDS:
        raise ScopaError(f"--seconds must be above 0 and at most {MOST_SECONDS}, not {seconds:g}")
    print("Measuring random play...", file=sys.stderr)
    result = run_benchmark(rules, seconds, full)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_all(_lines(result))


def _lines(result: dict[str, Any]) -> "Iterator[str | Table]":
    from scopa_cli.benchmark import GAMES_FOR_THREADS, GAMES_PER_BATCH, INTERFACES, spell_rate
    from scopa_cli.tables import table

    machine, memory = result["machine"], result["bytes_per_game"]
    yield f"{machine['processor']}, {machine['cores']} cores"
    sections = {
        "interfaces": "One core",
        "threads": f"BatchEnv, {GAMES_FOR_THREADS:,} games, by threads",
        "batch_sizes": "BatchEnv, one core, by games",
        "presets": f"BatchEnv, one core, {GAMES_PER_BATCH:,} games",
    }
    for key, title in sections.items():
        if key in result:
            rows = (
                [
                    INTERFACES.get(name, name),
                    spell_rate(rate["median"]),
                    f"{spell_rate(rate['lowest'])} to {spell_rate(rate['highest'])}",
                ]
                for name, rate in result[key].items()
            )
            yield from ("", table([title, "steps/s", "range"], rows))
    yield ""
    yield f"BatchEnv keeps {memory['kept']} bytes a game and returns {memory['returned']} a step."
