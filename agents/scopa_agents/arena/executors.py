"""Where jobs run: in this process, in worker processes, or on a Dask cluster.

multiprocessing is not used: its workers outlive a parent that is killed, and they import the
caller's script again, which then needs a `__main__` guard.
"""

import contextlib
import logging
import pickle
import subprocess
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, Protocol, cast

import cloudpickle

from scopa_agents.arena.jobs import Job, JobResult
from scopa_agents.arena.worker import Worker
from scopa_agents.external.errors import HostError
from scopa_agents.external.process import Process, python_command
from scopa_env import ScopaError, __version__
from scopa_env.checks import require, show, wrong_type
from scopa_env.threads import usable_cores

ATTEMPTS = 3
# About what it takes to start workers.
WORTH_WORKERS_SECONDS = 1.0

CONNECT_SECONDS = 10
COUNT_WORKERS_EVERY_SECONDS = 2
# A client that is killed says no goodbye, so a worker ends its bots when no more jobs come.
IDLE_SECONDS = 30


class Executor(Protocol):
    def capacity(self) -> int:
        """How many jobs to have under way."""

    def submit(self, job: Job) -> Future[JobResult]: ...

    def close(self) -> None:
        """Drop the jobs under way, and end every process."""


class InlineExecutor:
    def __init__(self) -> None:
        self._worker = Worker()

    def capacity(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[JobResult]:
        future: Future[JobResult] = Future()
        future.set_result(self._worker.run(job))
        return future

    def close(self) -> None:
        self._worker.close()


class ProcessPool:
    """A thread for each worker hands it jobs, and starts it again if it is lost."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._lock = threading.Lock()
        self._workers: dict[int, Process] = {}  # by thread
        self._is_closed = False

    def capacity(self) -> int:
        return self._count + 1  # one waits, so that no worker is idle while a result is stored

    def submit(self, job: Job) -> Future[JobResult]:
        return self._threads.submit(self._run, job)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            workers = list(self._workers.values())
        for worker in workers:
            with contextlib.suppress(OSError):
                cast(IO[bytes], worker.stdin).close()
        for worker in workers:
            _end(worker)
        self._threads.shutdown(cancel_futures=True)
        for worker in workers:
            cast(IO[bytes], worker.stdout).close()

    def _run(self, job: Job) -> JobResult:
        for _ in range(ATTEMPTS):
            worker = self._own_worker()
            jobs, results = cast(list[IO[bytes]], [worker.stdin, worker.stdout])
            try:
                cloudpickle.dump(job, jobs)  # a match's agent may be a script's own object
                jobs.flush()
                result: JobResult | Exception = pickle.load(results)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                _end(worker)
                continue
            if isinstance(result, Exception):
                raise result
            return result
        raise HostError(
            f"a worker was lost {ATTEMPTS} times while it played {' against '.join(job.names)} "
            f"(status {worker.returncode}), perhaps for lack of memory"
        )

    def _own_worker(self) -> Process:
        with self._lock:
            if self._is_closed:
                raise ScopaError("the tournament has been stopped")
            worker = self._workers.get(threading.get_ident())
            if worker is None or worker.returncode is not None:
                command, environment = python_command("scopa_agents.arena.worker")
                pipe = subprocess.PIPE
                # In a session of its own it does not hear Ctrl-C, and stops when it is told to.
                worker = self._workers[threading.get_ident()] = subprocess.Popen(
                    command, env=environment, stdin=pipe, stdout=pipe, start_new_session=True
                )
            return worker


class LazyPool:
    """This process, until the agents have thought for so long that every core is worth starting."""

    def __init__(self) -> None:
        self._here = InlineExecutor()
        self._all_cores = local_executor(None) if usable_cores() > 1 else self._here
        self._seconds = 0.0

    def capacity(self) -> int:
        return 1 if self._seconds < WORTH_WORKERS_SECONDS else self._all_cores.capacity()

    def submit(self, job: Job) -> Future[JobResult]:
        if self._seconds >= WORTH_WORKERS_SECONDS:
            if self._all_cores is not self._here:
                self._here.close()
            return self._all_cores.submit(job)
        future = self._here.submit(job)
        if outcomes := future.result().outcomes:
            self._seconds += sum(outcomes.seconds)
        return future

    def close(self) -> None:
        self._here.close()
        self._all_cores.close()


def local_executor(count: int | None) -> Executor:
    """By default, one for each core."""
    count = count or usable_cores()
    return ProcessPool(count) if count > 1 else InlineExecutor()


def _end(worker: Process) -> None:
    try:
        worker.wait(timeout=10)
    except subprocess.TimeoutExpired:
        worker.kill()
        worker.wait()


class DaskExecutor:
    def __init__(self, address: str) -> None:
        if not address.strip():
            raise wrong_type("scheduler", "an address such as tcp://127.0.0.1:8786", address)
        distributed = require("distributed", "distributed")
        try:
            self._client = distributed.Client(
                address.strip(), timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ScopaError(f"no Dask scheduler answers at {show(address)}: {error}") from None
        self._tournament = uuid.uuid4().hex
        self._tasks: set[Any] = set()
        self._threads, self._counted_at = -1, 0.0

    def capacity(self) -> int:
        if time.monotonic() - self._counted_at > COUNT_WORKERS_EVERY_SECONDS:
            try:
                threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise _lost(error) from error
            if self._threads and not threads:
                logging.getLogger(__name__).warning("Waiting for a Dask worker to join.")
            self._threads, self._counted_at = threads, time.monotonic()
        return self._threads + 1

    def submit(self, job: Job) -> Future[JobResult]:
        future: Future[JobResult] = Future()

        def settle(task: Any) -> None:
            try:
                future.set_result(task.result())
            except BaseException as error:
                future.set_exception(error if isinstance(error, ScopaError) else _lost(error))
            self._tasks.discard(task)

        try:
            task = self._client.submit(_task_for(self._tournament, job), pure=False)
        except Exception as error:
            raise _lost(error) from error
        self._tasks.add(task)
        task.add_done_callback(settle)
        return future

    def close(self) -> None:
        with contextlib.suppress(Exception):
            if self._client.status == "running":
                self._client.cancel(list(self._tasks))
                self._client.run(_end_tournament, self._tournament, on_error="ignore")
        self._client.close()


def _task_for(tournament: str, job: Job) -> Callable[[], JobResult]:
    """An inner function is sent as code, so a worker with any version of ours makes this check.

    It may name nothing of ours outside itself: a task that cannot be unpickled ends the worker.
    """
    version, pickled = __version__, cloudpickle.dumps(job)

    def play() -> "JobResult":
        import scopa_env

        if scopa_env.__version__ != version:
            raise scopa_env.ScopaError(
                f"a Dask worker has scopa-env {scopa_env.__version__}, and this command has "
                f"{version}: install the same on every machine"
            )
        from scopa_agents.arena.executors import _run_on_dask

        return _run_on_dask(tournament, pickle.loads(pickled))

    return play


def _lost(error: BaseException) -> ScopaError:
    return ScopaError(
        f"the Dask cluster failed ({type(error).__name__}: {error}); the same command will resume"
    )


# In each Dask worker: the workers that no job is using, and the tournaments that have ended.
_lock = threading.Lock()
_idle: dict[Worker, tuple[str, threading.Timer]] = {}
_ended: set[str] = set()


def _run_on_dask(tournament: str, job: Job) -> JobResult:
    with _lock:
        worker = next(
            (worker for worker, (owner, _) in _idle.items() if owner == tournament), Worker()
        )
        if worker in _idle:
            _idle.pop(worker)[1].cancel()
    try:
        return worker.run(job)
    finally:
        with _lock:
            timer = threading.Timer(
                0 if tournament in _ended else IDLE_SECONDS, _close_idle, [worker]
            )
            timer.daemon = True
            _idle[worker] = tournament, timer
            timer.start()


def _close_idle(worker: Worker) -> None:
    with _lock:
        if worker in _idle:
            _idle.pop(worker)[1].cancel()
            worker.close()


def _end_tournament(tournament: str) -> None:
    with _lock:
        _ended.add(tournament)
        workers = [worker for worker, (owner, _) in _idle.items() if owner == tournament]
    for worker in workers:
        _close_idle(worker)
