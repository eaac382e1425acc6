"""A training run from start to end: iterations, evaluations and checkpoints."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from scopa_agents import arena
from scopa_agents.networks.runs import NETWORK_PREFIX, Checkpoint, Run
from scopa_agents.networks.trained import agent_of
from scopa_env import ScopaError
from scopa_env.checks import public_seed, seed_bits, wrong_type
from scopa_env.engine.chance import derive
from scopa_train.cluster import Cluster, join_cluster
from scopa_train.config import TrainConfig, merge_settings
from scopa_train.folder import occupy, plan_run, requested_config
from scopa_train.learner import DivergedError, Learner
from scopa_train.logs import Logs
from scopa_train.opponents import Opponents
from scopa_train.stopping import Interrupted, stop_requests
from scopa_train.weights import load_weights, network_maker, start_from, weights_of

Report = Callable[[dict[str, float]], None]


@dataclass(frozen=True)
class TrainResult:
    """`margin` and `interval` are those of the last evaluation."""

    folder: Path
    steps: int
    seconds: float
    margin: float | None
    interval: tuple[float, float] | None


@dataclass
class _Progress:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_margin: float | None = None
    margin: float | None = None
    interval: tuple[float, float] | None = None


def train(
    config: TrainConfig | None = None,
    *,
    resume: bool = False,
    progress: Report | None = None,
    **settings: Any,
) -> TrainResult:
    """Train by PPO, and write a folder that `scopa_agents.load` accepts.

    `settings` are fields of `TrainConfig`, and override `config`. `progress` is called after each
    iteration with its row of `progress.csv`, and `done`: the share of the budget that is spent.
    """
    if config is not None and not isinstance(config, TrainConfig):
        raise wrong_type("config", "a TrainConfig", config)
    settings = merge_settings(asdict(config) if config else {}, settings)
    requested = requested_config(settings, resume)
    with join_cluster(requested.device) as cluster, ExitStack() as stack:
        config, run = cluster.on_leader(partial(plan_run, requested, resume, cluster.size))
        return _Training(config, run, cluster, stack).complete(resume, progress)


class _Training:
    def __init__(self, config: TrainConfig, run: Run, cluster: Cluster, stack: ExitStack) -> None:
        self.config, self.run, self.cluster, self.stack = config, run, cluster, stack
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        stack.enter_context(torch.random.fork_rng(devices=[]))
        make_network = network_maker(run)  # once, since a user may edit its file meanwhile
        self.as_agent = partial(agent_of, run, make_network=make_network)
        torch.manual_seed(public_seed(seed_bits(config.seed or 0)))
        network = make_network().to(cluster.device)
        cluster.follow_leader([*network.parameters(), *network.buffers()])
        self.opponents = stack.enter_context(closing(Opponents(config, self.as_agent)))
        pool = stack.enter_context(ThreadPoolExecutor(config.threads, initializer=_prepare_thread))
        self.learner = Learner(config, network, cluster, pool)
        self.logs: Logs | None = None  # the leader's
        self.state = _Progress()
        self.saved_steps = 0

    def complete(self, resume: bool, report: Report | None) -> TrainResult:
        if resume:  # before the checkpoint is read, which another trainer might still replace
            self.cluster.on_leader(lambda: self.stack.enter_context(occupy(self.run, resume)))
        self._prepare(resume)
        self.cluster.on_leader(partial(self._open_folder, resume))
        try:
            with stop_requests() as stop:
                self._loop(report, stop)
        except DivergedError as error:
            raise DivergedError(
                f"training diverged after {self.state.steps:,} steps ({error}). "
                f"{self.run.checkpoint_path('latest')} holds the last good checkpoint, from step "
                f"{self.saved_steps:,}; start a new run from it with --init, and a lower "
                "learning_rate and muon_rate"
            ) from None
        # The others wait here for the leader's last evaluation and checkpoint.
        state = self.cluster.leaders(self.state)
        interval = state.interval and (state.interval[0], state.interval[1])  # JSON made a list
        return TrainResult(self.run.folder, state.steps, state.seconds, state.margin, interval)

    def _prepare(self, resume: bool) -> None:
        has_checkpoints = resume and any(self.run.folder.glob("*.safetensors"))
        if has_checkpoints:
            self._restore(self.run.read("latest"))
            self._check_budget()
        elif self.config.init:
            start_from(self.learner.network, self.config)
        self.learner.warm_up(self.opponents)
        self._evaluate(deals=2)

    def _check_budget(self) -> None:
        stored = Run.open(self.run.folder).info.config
        is_new = any(stored.get(key) != getattr(self.config, key) for key in ("minutes", "steps"))
        if is_new and self._done() == 1:
            raise ScopaError(
                f"the budget is for the whole run, which has already had {self.state.steps:,} "
                f"steps in {self.state.seconds / 60:.1f} minutes: give a larger one"
            )

    def _open_folder(self, resume: bool) -> None:
        if not resume:
            self.stack.enter_context(occupy(self.run, resume))
        self.run.save()
        logs = Logs(self.run.folder, self.state.steps, self.config.eval_opponent)
        self.logs = self.stack.enter_context(closing(logs))

    def _loop(self, report: Report | None, stop: threading.Event) -> None:
        config, state, logs = self.config, self.state, self.logs
        if state.iteration == 0:
            self._save("latest")
        batch = config.games * config.game_rules.plays_per_round * self.cluster.size
        clock_zero, saved_at = time.monotonic() - state.seconds, state.seconds
        while (done := self._done()) < 1:
            if self.opponents.wants_snapshot(state.iteration):
                self.opponents.remember(weights_of(self.learner.network))
            started = time.monotonic()
            row = self.learner.iterate(state.iteration, done, self.opponents)
            row["steps_per_second"] = batch / (time.monotonic() - started)
            state.iteration += 1
            state.steps += batch
            clock = time.monotonic() - clock_zero, stop.is_set()
            state.seconds, must_stop = self.cluster.leaders(clock)
            row |= {"steps": state.steps, "seconds": state.seconds}
            is_due = int(self._done() * config.evaluations) > int(done * config.evaluations)
            must_save = is_due or must_stop or state.seconds - saved_at >= config.checkpoint_seconds
            if must_save:
                self.learner.check_last_step()
            if logs:
                row |= self._review() if is_due else {}
                logs.add(row)
            if must_save:
                self._save("latest")
                saved_at = state.seconds
            if logs and report:
                report(row | {"done": self._done()})
            if must_stop:
                raise Interrupted(
                    f"saved at step {state.steps:,}; go on with --resume --out {self.run.folder}"
                )

    def _done(self) -> float:
        if self.config.steps:
            return min(1.0, self.state.steps / self.config.steps)
        return min(1.0, self.state.seconds / (60 * (self.config.minutes or 1)))

    def _evaluate(self, deals: int) -> arena.MatchResult:
        config = self.config
        agent = self.as_agent(weights_of(self.learner.network))
        seed = public_seed(derive(seed_bits(config.seed or 0), -1))
        return arena.match(agent, config.eval_opponent, config.game_rules, deals, seed)

    def _review(self) -> dict[str, float]:
        state, result = self.state, self._evaluate(self.config.eval_deals)
        low, high = result.interval
        state.margin, state.interval = result.margin, (low, high)
        if state.best_margin is None or result.margin > state.best_margin:
            state.best_margin = result.margin
            self._save("best")
        return {
            "margin": result.margin,
            "margin_low": low,
            "margin_high": high,
            "win_rate": result.win_rate,
        }

    def _save(self, name: str) -> None:
        parts = {NETWORK_PREFIX: weights_of(self.learner.network)}
        if name == "latest":
            self.saved_steps = self.state.steps
            moments = self.learner.optimizer.tensors()
            parts["optimizer."] = {key: each.cpu().numpy() for key, each in moments.items()}
            parts |= {
                f"pool.{index}.": each for index, each in enumerate(self.opponents.snapshots())
            }
        if self.cluster.is_leader:
            tensors = {prefix + key: each[key] for prefix, each in parts.items() for key in each}
            self.run.write(name, Checkpoint(tensors, asdict(self.state)))

    def _restore(self, checkpoint: Checkpoint) -> None:
        path = self.run.checkpoint_path("latest")
        load_weights(self.learner.network, checkpoint.part(NETWORK_PREFIX), path)
        self.state = _Progress(**checkpoint.progress)
        self.saved_steps = self.state.steps
        moments = checkpoint.part("optimizer.")
        if self.state.steps and not moments:
            raise ScopaError(f"{path} holds weights only: start a new run from it with --init")
        self.learner.optimizer.restore({key: torch.tensor(each) for key, each in moments.items()})
        for index in range(self.config.pool_size):
            if snapshot := checkpoint.part(f"pool.{index}."):
                self.opponents.remember(snapshot)


def _prepare_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the gradients of hopeless moves would crawl otherwise
