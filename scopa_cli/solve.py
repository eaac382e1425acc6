"""`scopa solve`: best play in a small game."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling, printable
from scopa_cli.training import Flags

_LOG_EVERY_SECONDS = 10
_FOR_AN_EXACT_RESPONSE = ("variant", "players", "target", "rule", "seed", "as_json")


def solve(
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    tolerance: Annotated[
        float, typer.Option(metavar="POINTS", help="Stop at this exploitability.")
    ] = 1e-4,
    iterations: Annotated[int, options.count("Stop after so many iterations of CFR.")] = 10_000,
    as_json: options.AsJson = False,
) -> None:
    """Solve one round of a small game for two players."""
    from scopa_agents import solving
    from scopa_agents.arena.wording import describe_rules
    from scopa_env.rules import changed_fields

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule)
    with _progress() as progress:
        found = solving.solve(rules, tolerance, iterations, progress)
    if as_json:
        figures = {name: value for name, value in vars(found).items() if name != "agent"}
        print(json.dumps({"rules": changed_fields(rules), **figures}))
        return
    print(describe_rules(rules))
    print(f"Under best play the leader's margin is {found.value:+.4f} points a round.")
    print(
        f"The strategy can be exploited for {found.exploitability:.2g}, after {found.iterations:,} "
        f"iterations over {found.decisions:,} decisions with hidden cards."
    )


def exploit_exactly(agent: str, flags: Flags, samples: int) -> None:
    """`scopa exploit --exact`."""
    from scopa_agents import solving
    from scopa_agents.arena.wording import describe_rules
    from scopa_env.rules import changed_fields

    for name, value in vars(flags).items():
        if name not in _FOR_AN_EXACT_RESPONSE and value:
            flag = "set" if name == "setting" else name
            raise typer.BadParameter(f"--exact trains nothing, so it takes no --{flag}")
    announce_compiling()
    rules = options.rules_from_flags(flags.variant, flags.players, flags.target, flags.rule)
    seed = flags.seed or 0
    with _progress() as progress:
        margin = solving.exploitability(agent, rules, samples, seed, progress)
    if flags.as_json:
        asked = {"agent": agent, "rules": changed_fields(rules), "samples": samples, "seed": seed}
        print(json.dumps(asked | {"exploitability": margin}))
        return
    print(describe_rules(rules))
    print(
        f"The exploitability of {printable(agent)} is {margin:.4f} points a round: "
        "a best response's margin, averaged over both seats."
    )


@contextmanager
def _progress() -> Iterator[Callable[[float], None]]:
    said_at = time.monotonic()

    def report(done: float) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > _LOG_EVERY_SECONDS:
            said_at = time.monotonic()
            print(f"{done:.0%} of the last deal's positions are done", file=sys.stderr)

    with redirect_stdout(sys.stderr):  # what a user's bot prints is no result
        yield report
