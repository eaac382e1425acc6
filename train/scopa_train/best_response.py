"""How much can be won from a fixed agent by training against it alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scopa_agents import arena
from scopa_agents.arena.settings import MAX_DEALS
from scopa_agents.networks.pretrained import pretrained_run
from scopa_agents.networks.runs import Run
from scopa_agents.specs import parse_spec
from scopa_env.checks import public_seed, seed_bits
from scopa_env.engine.rng import derive
from scopa_env.spelling import check_count
from scopa_train.config import TrainConfig, merge_settings
from scopa_train.trainer import Report, train


@dataclass(frozen=True)
class ExploitResult:
    """`margin` is a lower bound on exploitability: a better response may exist."""

    agent: str
    folder: Path
    steps: int
    margin: float
    interval: tuple[float, float]
    deals: int
    seed: int
    notes: tuple[str, ...] = ()
    """Sentences that name any network that stood in under these rules."""


def exploit(
    agent: str | Path,
    deals: int | float | str = 10_000,
    *,
    resume: bool = False,
    progress: Report | None = None,
    callback: Report | None = None,
    **settings: Any,
) -> ExploitResult:
    """Train a response to the agent of a spec, and play it on deals that it has not met.

    `settings` are those of `train`. Unless they name a network, it starts from the shipped `ppo`.
    """
    parse_spec(agent)
    deals = check_count("deals", deals, 2, MAX_DEALS)
    defaults: dict[str, Any] = {"opponent": agent, "eval_opponent": agent}
    if not resume and not settings.keys() & {"init", "network", "hidden"}:
        rules = TrainConfig(**merge_settings(defaults, settings)).game_rules
        features = pretrained_run(rules)[0].info.features_version
        defaults |= {"init": "ppo", "features": features, "muon_rate": 0.005}
    settings = merge_settings(defaults, settings)
    trained = train(resume=resume, progress=progress, callback=callback, **settings)
    run = Run.open(trained.folder)
    seed = public_seed(derive(seed_bits(run.info.config["seed"]), -3))
    result = arena.match(trained.folder, agent, run.rules, deals, seed)
    low, high = result.interval
    return ExploitResult(
        str(agent),
        run.folder,
        trained.steps,
        result.margin,
        (low, high),
        deals,
        seed,
        trained.notes,
    )
