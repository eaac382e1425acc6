"""A training run from start to end: iterations, evaluations and checkpoints."""

import errno
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scopa_agents import arena
from scopa_agents.networks.agents import agent_of
from scopa_agents.networks.runs import Run
from scopa_agents.stand_ins import stand_in_label, stand_in_notes
from scopa_env import ScopaError
from scopa_env.checks import public_seed, seed_bits, wrong_type
from scopa_env.engine.rng import derive
from scopa_train.checkpoints import Checkpoints, TrainState, start_from
from scopa_train.config import TrainConfig, merge_settings
from scopa_train.distributed import ProcessGroup, join_process_group
from scopa_train.learner import DivergedError, Learner
from scopa_train.logs import Logs
from scopa_train.networks import network_maker, weights_of
from scopa_train.opponents import Opponents, named_opponents, opponent_fingerprints
from scopa_train.run_folder import lock_folder, plan_run, requested_config

Report = Callable[[dict[str, float]], object]

# A signal for the whole job may reach an outside bot this much sooner than it reaches us.
_SIGNAL_LAG_SECONDS = 0.5
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Schedulers warn by these before they kill. Each is left alone if the program has a use for it.
_STOP_SIGNALS = ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")
# torchrun passes on a Ctrl-C that has already reached its workers.
_ECHO_SECONDS = 1.0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a signal stopped a run, and its checkpoint has been saved."""


class DiskFullError(ScopaError, OSError):
    """The disk of a run's folder is full."""


@dataclass(frozen=True)
class TrainResult:
    """`margin` and `interval` are those of the last evaluation. `stopped` is by the callback."""

    folder: Path
    steps: int
    seconds: float
    margin: float | None
    interval: tuple[float, float] | None
    stopped: bool = False
    notes: tuple[str, ...] = ()
    """Sentences that name any opponent whose network stood in under these rules."""


def train(
    config: TrainConfig | None = None,
    *,
    resume: bool = False,
    progress: Report | None = None,
    callback: Report | None = None,
    **settings: Any,
) -> TrainResult:
    """Train by PPO, and write a folder that `scopa_agents.load` accepts.

    `settings` are fields of `TrainConfig`, and override `config`. `progress` is called after each
    iteration with its row of `progress.csv`, and `done`: the share of the budget that is spent.
    `callback` gets the same row. If it returns True, the run is saved and ends there. If it
    raises, the run is saved too.
    """
    if config is not None and not isinstance(config, TrainConfig):
        raise wrong_type("config", "a TrainConfig", config)
    settings = merge_settings(vars(config) if config else {}, settings)
    requested = requested_config(settings, resume)
    with join_process_group(requested.device) as group, ExitStack() as stack:
        config, run = group.on_main(partial(plan_run, requested, resume, group.size))
        return _Training(config, run, group, stack).complete(resume, progress, callback)


class _Training:
    def __init__(
        self, config: TrainConfig, run: Run, group: ProcessGroup, stack: ExitStack
    ) -> None:
        self.config, self.run, self.group, self.stack = config, run, group, stack
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        make_network = network_maker(run)  # once, since a user may edit its file meanwhile
        self.as_agent = partial(agent_of, run, make_network=make_network)
        group.seed_torch(seed_bits(config.seed or 0))
        network = make_network().to(group.device)
        group.broadcast_tensors([*network.parameters(), *network.buffers()])
        self.opponents = stack.enter_context(closing(Opponents(config, self.as_agent)))
        pool = stack.enter_context(ThreadPoolExecutor(config.threads, initializer=_prepare_thread))
        self.learner = Learner(config, network, group, pool)
        self.logs: Logs | None = None  # the main process's
        self.checkpoints = Checkpoints(run, self.learner, self.opponents)
        self.state = TrainState()

    def complete(self, resume: bool, report: Report | None, callback: Report | None) -> TrainResult:
        folder = self.run.folder
        if resume:  # before the checkpoint is read, which another trainer might still replace
            self.group.on_main(lambda: self.stack.enter_context(lock_folder(self.run, resume)))
        self._prepare(resume)
        try:
            with stop_requests() as stop:
                self.group.on_main(partial(self._open_folder, resume))
                try:
                    stopped = self._loop(report, callback, stop)
                except Exception as error:
                    self._save_after_error(error, stop)
                    raise
        except DivergedError as error:
            raise DivergedError(
                f"training diverged after {self.state.steps:,} steps ({error}). "
                f"{self.checkpoints.last_good()}; start a new run from it with --init, and a lower "
                "learning_rate and muon_rate"
            ) from None
        except OSError as error:
            if error.errno not in _DISK_FULL:
                raise
            disk_full = DiskFullError(
                f"cannot write in {folder}: {error.strerror}. {self.checkpoints.last_good()}; "
                f"make room, and go on with --resume --out {folder}"
            )
            disk_full.errno = error.errno
            raise disk_full from None
        # The others wait here for the main process's last evaluation and checkpoint.
        state = self.group.broadcast(self.state)
        interval = state.interval and (state.interval[0], state.interval[1])  # JSON made a list
        notes = stand_in_notes(named_opponents(self.config).items(), self.config.game_rules)
        steps, seconds, margin = state.steps, state.seconds, state.margin
        return TrainResult(folder, steps, seconds, margin, interval, stopped, notes)

    def _save_after_error(self, error: Exception, stop: threading.Event) -> None:
        """Save the last finished iteration. A failure that came with a signal is that signal's."""
        is_lost = isinstance(error, DivergedError) or getattr(error, "errno", None) in _DISK_FULL
        if is_lost or self.learner.is_mid_update:
            return
        if self.checkpoints.saved_steps != self.state.steps:
            if self.group.size == 1:  # the other processes may be gone
                self.learner.check_last_step()
            self.checkpoints.save("latest", self.state)
        if isinstance(error, ScopaError | RuntimeError) and stop.wait(_SIGNAL_LAG_SECONDS):
            raise self._interrupted() from None

    def _interrupted(self) -> Interrupted:
        steps, folder = self.state.steps, self.run.folder
        return Interrupted(f"saved at step {steps:,}; go on with --resume --out {folder}")

    def _prepare(self, resume: bool) -> None:
        has_checkpoints = resume and any(self.run.folder.glob("*.safetensors"))
        if has_checkpoints:
            self.state = self.checkpoints.restore()
            self._check_budget()
        elif self.config.init:
            start_from(self.learner.network, self.config)
        self.learner.warm_up(self.opponents)
        self._evaluate(deals=2)
        self.state.opponents = self.group.on_main(self._unchanged_opponents)

    def _unchanged_opponents(self) -> dict[str, str]:
        """Their fingerprints. One that a checkpoint lacks is taken from now on."""
        stored, found = self.state.opponents, opponent_fingerprints(self.config)
        for name in found.keys() & stored.keys():
            if found[name] != stored[name]:
                raise ScopaError(
                    f"cannot resume: the opponent {name} has changed since the run began. "
                    f"Restore it, or start a new run with --init {self.run.folder}"
                )
        return stored | found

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
            self.stack.enter_context(lock_folder(self.run, resume))
        self.run.save()
        opponent = self.config.eval_opponent
        title = opponent + stand_in_label([opponent], self.config.game_rules)
        logs = Logs(self.run.folder, self.state.steps, title)
        self.logs = self.stack.enter_context(closing(logs))

    def _loop(self, report: Report | None, callback: Report | None, stop: threading.Event) -> bool:
        """Returns whether the callback stopped it."""
        config, state, logs = self.config, self.state, self.logs
        if state.iteration == 0:
            self.checkpoints.save("latest", state)
        batch = config.batch_games() * config.game_rules.plays_per_round * self.group.size
        clock_zero, saved_at = time.monotonic() - state.seconds, state.seconds
        while (done := self._done()) < 1:
            started = time.monotonic()
            with self.opponents.at_iteration(state.iteration, self.learner.network):
                row = self.learner.iterate(state.iteration, done, self.opponents)
            row["steps_per_second"] = batch / (time.monotonic() - started)
            state.iteration += 1
            state.steps += batch
            clock = time.monotonic() - clock_zero, stop.is_set()
            state.seconds, must_stop = self.group.broadcast(clock)
            row |= {"steps": state.steps, "seconds": state.seconds}
            is_due = int(self._done() * config.evaluations) > int(done * config.evaluations)
            must_save = is_due or must_stop or state.seconds - saved_at >= config.checkpoint_seconds
            if must_save:
                self.learner.check_last_step()
            if logs:
                row |= self._evaluate_and_save() if is_due else {}
                logs.add(row)
            if must_save:
                self.checkpoints.save("latest", state)
                saved_at = state.seconds
            row["done"] = self._done()
            if logs and report:
                report(dict(row))
            if must_stop:
                raise self._interrupted()
            if callback and self._callback_stops(callback, row):
                self.learner.check_last_step()
                self.checkpoints.save("latest", state)
                return True
        return False

    def _callback_stops(self, callback: Report, row: dict[str, float]) -> bool:
        answer = callback(row) if self.group.is_main else None
        return self.group.broadcast(isinstance(answer, bool | np.bool_) and bool(answer))

    def _done(self) -> float:
        if self.config.steps:
            return min(1.0, self.state.steps / self.config.steps)
        return min(1.0, self.state.seconds / (60 * (self.config.minutes or 1)))

    def _evaluate(self, deals: int) -> arena.MatchResult:
        config = self.config
        agent = self.as_agent(weights_of(self.learner.network))
        seed = public_seed(derive(seed_bits(config.seed or 0), -1))
        return arena.match(agent, config.eval_opponent, config.game_rules, deals, seed)

    def _evaluate_and_save(self) -> dict[str, float]:
        state, result = self.state, self._evaluate(self.config.eval_deals)
        low, high = result.interval
        state.margin, state.interval = result.margin, (low, high)
        if state.best_margin is None or result.margin > state.best_margin:
            state.best_margin = result.margin
            self.checkpoints.save("best", state)
        if self.config.keep_checkpoints:
            self.checkpoints.save(state.steps, state)
        return {
            "margin": result.margin,
            "margin_low": low,
            "margin_high": high,
            "win_rate": result.win_rate,
        }


def _prepare_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the gradients of hopeless moves would crawl otherwise


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn signals to stop, however many, into a flag. Only a later Ctrl-C stops at once."""
    requested, first_time = threading.Event(), 0.0
    warnings = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    unused = [each for each in warnings if signal.getsignal(each) == signal.SIG_DFL]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM, *unused] if is_main else []

    def request(number: int, _frame: object) -> None:
        nonlocal first_time
        if not first_time:
            first_time = time.monotonic()
            requested.set()
        elif number == signal.SIGINT and time.monotonic() - first_time > _ECHO_SECONDS:
            raise KeyboardInterrupt

    usual = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
