"""Starting a run's folder, or finding the run that is to go on in it."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scopa_agents.locking import LOCK_FILE, claim
from scopa_agents.networks.runs import RUN_FILE, Run, RunInfo
from scopa_agents.viewer.formatting import describe_rules
from scopa_env import ScopaError
from scopa_env.checks import check_path, check_seed
from scopa_env.rules import changed_fields
from scopa_train.checkpoints import initial_run
from scopa_train.config import (
    ADJUSTABLE,
    DEFAULT_HIDDEN,
    DEFAULT_MINUTES,
    TrainConfig,
    merge_settings,
)
from scopa_train.distributed import training_threads


def requested_config(settings: dict[str, Any], resume: bool) -> TrainConfig:
    """The settings alone or, on resuming, laid over the run's own."""
    return _resumed(settings) if resume else TrainConfig(**settings)


def plan_run(config: TrainConfig, resume: bool, processes: int) -> tuple[TrainConfig, Run]:
    """The full config and the run that a requested config means. Nothing is written yet."""
    config = config if resume else _fresh(config, processes)
    fixed = {key: value for key, value in config.settings().items() if key not in ADJUSTABLE}
    identity = json.dumps([fixed, processes], sort_keys=True).encode()
    info = RunInfo(
        id=hashlib.sha256(identity).hexdigest()[:16],
        network=config.network,
        hidden=list(config.hidden or ()),
        rules=asdict(config.game_rules),
        config=config.settings(),
        processes=processes,
        features_version=config.features or 1,
    )
    variant = describe_rules(config.game_rules).partition(",")[0]
    folder = config.out or Path("runs", f"{variant}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder = check_path("out", folder)
    if resume:
        stored = Run.open(folder).info
        if stored.processes != processes:
            raise ScopaError(f"this run was made by {stored.processes} processes, not {processes}")
        return config, Run(folder, replace(info, id=stored.id))
    _refuse_to_overwrite(folder)
    return config, Run(folder, info)


@contextmanager
def lock_folder(run: Run, resume: bool) -> Iterator[None]:
    """Keep any other trainer out of the folder meanwhile."""
    with claim(run.folder, f"another process is training in {run.folder}"):
        if not resume:
            _refuse_to_overwrite(run.folder)
        yield


def _refuse_to_overwrite(folder: Path) -> None:
    if (folder / RUN_FILE).exists():
        raise ScopaError(f"{folder} already holds a run: add --resume, or choose another --out")
    if folder.is_file() or any(path.name != LOCK_FILE for path in folder.glob("*")):
        raise ScopaError(f"{folder} exists and is not an empty folder: choose another --out")


def _fresh(config: TrainConfig, processes: int) -> TrainConfig:
    initial = initial_run(config)[0].info if config.init else None
    if config.variant is None:  # the runs that it names may be gone when it is resumed
        rules = changed_fields(config.game_rules) | config.rules
        config = replace(config, variant="scopa", rules=rules)
    return replace(
        _with_batch(config, processes),
        hidden=config.hidden or tuple(initial.hidden if initial else DEFAULT_HIDDEN),
        features=config.features or (initial.features_version if initial else 1),
        seed=check_seed(config.seed),
        minutes=config.minutes or (None if config.steps else DEFAULT_MINUTES),
    )


def _with_batch(config: TrainConfig, processes: int) -> TrainConfig:
    """With `games` and `threads` as they suit the device, unless they are given."""
    games = config.batch_games(processes)
    threads = 1 if config.is_on_cuda else min(training_threads(), games // config.minibatches)
    return replace(config, games=games, threads=config.threads or threads)


def _resumed(settings: dict[str, Any]) -> TrainConfig:
    given = {key: value for key, value in settings.items() if value is not None}
    if "out" not in given:
        raise ScopaError("to resume, name the run's folder with --out")
    run = Run.open(given["out"])
    stored: dict[str, Any] = run.info.config | {"features": run.info.features_version}
    try:
        before = TrainConfig(**stored)
    except ScopaError as error:
        raise ScopaError(f"{run.folder / RUN_FILE} is damaged: {error}") from None
    config = TrainConfig(**merge_settings(stored, given))
    old, new = before.settings(), config.settings()
    old["rules"], new["rules"] = before.game_rules, config.game_rules
    for key in old:
        if key not in ADJUSTABLE and old[key] != new[key]:
            raise ScopaError(
                f"cannot resume with {key} = {new[key]!r}: the run has {old[key]!r}. "
                f"To go on with other settings, start a new run with --init {given['out']}"
            )
    processes = run.info.processes
    has_default_batch = before.games == replace(before, games=None).batch_games(processes)
    if config.is_on_cuda == before.is_on_cuda or not has_default_batch or "games" in given:
        return config
    return _with_batch(replace(config, games=None, threads=given.get("threads")), processes)
