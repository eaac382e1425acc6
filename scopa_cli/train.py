"""`scopa train`: PPO self-play."""

from typing import Annotated

import typer

from scopa_cli import training
from scopa_cli.terminal import announce_compiling


@training.with_flags
def train(
    flags: training.Flags,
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
    with training.training_progress() as progress:
        result = scopa_train.train(resume=flags.resume, progress=progress, **settings)
    summary = f"Trained on {result.steps:,} cards in {result.seconds:.0f} s: {result.folder}"
    training.print_result(result, flags.as_json, [summary])
