"""`scopa train`: PPO self-play."""

from typing import Annotated

import typer

from scopa_cli import options, training
from scopa_cli.terminal import announce_compiling


def train(
    variant: options.Variant = None,
    players: options.Players = None,
    target: options.Target = None,
    rule: options.RuleFields = None,
    minutes: training.Minutes = None,
    steps: training.Steps = None,
    out: training.Out = None,
    seed: options.Seed = None,
    config: training.ConfigFile = None,
    resume: training.Resume = False,
    network: Annotated[
        str | None, typer.Option(metavar="NAME", help="moves (the default), mlp, or net.py:MyNet.")
    ] = None,
    opponent: Annotated[
        str | None, typer.Option(metavar="SPEC", help="self (the default), pool, or any agent.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="RUN", help="Start from a run's weights, or from ppo.")
    ] = None,
    device: training.Device = None,
    setting: training.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Train an agent by self-play, and show its margin against greedy as it learns."""
    import scopa_train

    announce_compiling()
    settings = training.gather_settings(
        config,
        options.rule_overrides(players, target, rule),
        setting,
        variant=variant,
        minutes=minutes,
        steps=steps,
        out=out,
        seed=seed,
        network=network,
        opponent=opponent,
        init=init,
        device=device,
    )
    with training.training_progress() as progress:
        result = scopa_train.train(resume=resume, progress=progress, **settings)
    summary = f"Trained on {result.steps:,} cards in {result.seconds:.0f} s: {result.folder}"
    training.print_result(result, as_json, [summary])
