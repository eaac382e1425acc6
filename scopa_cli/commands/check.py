"""`scopa check`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from scopa_cli import options
from scopa_cli.output import announce_compiling, printable

if TYPE_CHECKING:
    from scopa_agents.arena.bot_check import CheckResult

BOT_FAILED = 1
MOST_MOVES_SHOWN = 12
MOST_OUTPUT_LINES = 12


def check(
    bot: Annotated[str, typer.Argument(help="Such as bot.py, bot.py:MyBot or 'exec:node bot.js'.")],
    move_time: Annotated[float, typer.Option(metavar="SECONDS", help="The time for a move.")] = 5.0,
    start_time: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time for the bot to start.")
    ] = 60.0,
    trust: options.Trust = False,
    memory: options.Memory = 2048,
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    as_json: options.AsJson = False,
) -> None:
    """Try a bot on awkward positions, and explain what it gets wrong (exit status 1)."""
    from scopa_agents import arena
    from scopa_agents.arena.results import plain

    announce_compiling()
    rules = options.rules_from_flags(variant, players, target, rule, [bot])
    result = arena.check(
        bot, rules, move_time=move_time, start_time=start_time, memory=memory, trust=trust
    )
    print(json.dumps(plain(result)) if as_json else "\n".join(map(printable, _check_lines(result))))
    if not result.passed:
        raise typer.Exit(BOT_FAILED)


def _check_lines(result: "CheckResult") -> Iterator[str]:
    from scopa_agents.viewer.formatting import describe_rules, duration

    yield from (result.name, describe_rules(result.rules), result.confinement, "")
    explained = set()
    for trial in result.trials:
        yield f"{'FAILED' if trial.problem else 'ok':7}{trial.title}"
        if trial.problem in explained:
            yield "         in the same way"
        elif trial.problem:
            explained.add(trial.problem)
            yield f"         {trial.problem}"
            if trial.position:
                legal = " ".join(trial.legal_moves[:MOST_MOVES_SHOWN])
                more = " ..." * (len(trial.legal_moves) > MOST_MOVES_SHOWN)
                yield f"         position: {trial.position}"
                yield f"         legal moves: {legal}{more}"
            for line in trial.output.splitlines()[-MOST_OUTPUT_LINES:]:
                yield f"         | {line[:200]}"
    yield from ("", *result.warnings)
    if result.passed:
        yield f"Passed. Its slowest move took {duration(result.slowest_move)}."
    else:
        yield "Failed: in a tournament, each of these would forfeit a game."
