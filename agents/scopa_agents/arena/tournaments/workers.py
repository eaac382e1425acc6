"""Where jobs run on this machine: in this process, or in worker processes.

multiprocessing is not used: its workers outlive a parent that is killed, and they import the
caller's script again, which then needs a `__main__` guard.
"""

import contextlib
import pickle
import subprocess
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Protocol, cast

import cloudpickle

from scopa_agents.arena.tournaments.jobs import Done, Job
from scopa_agents.arena.tournaments.room import Room
from scopa_agents.outside.errors import HostError
from scopa_agents.outside.lifetime import Process, python_command
from scopa_env import ScopaError
from scopa_env.checks import check_int
from scopa_env.threads import usable_cores

ATTEMPTS = 3
MAX_WORKERS = 1024
# About what it takes to start workers.
WORTH_WORKERS_SECONDS = 1.0


class Workers(Protocol):
    def capacity(self) -> int:
        """How many jobs to have under way."""

    def submit(self, job: Job) -> Future[Done]: ...

    def close(self) -> None:
        """Drop the jobs under way, and end every process."""


class ThisProcess:
    def __init__(self) -> None:
        self._room = Room()

    def capacity(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[Done]:
        future: Future[Done] = Future()
        future.set_result(self._room.run(job))
        return future

    def close(self) -> None:
        self._room.close()


class Processes:
    """A thread for each worker hands it jobs, and starts it again if it is lost."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._lock = threading.Lock()
        self._workers: dict[int, Process] = {}  # by thread
        self._is_closed = False

    def capacity(self) -> int:
        return self._count + 1  # one waits, so that no worker is idle while a result is stored

    def submit(self, job: Job) -> Future[Done]:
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

    def _run(self, job: Job) -> Done:
        for _ in range(ATTEMPTS):
            worker = self._own_worker()
            jobs, results = cast(list[IO[bytes]], [worker.stdin, worker.stdout])
            try:
                cloudpickle.dump(job, jobs)  # a match's agent may be a script's own object
                jobs.flush()
                result: Done | Exception = pickle.load(results)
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
                command, environment = python_command("scopa_agents.arena.tournaments.worker")
                pipe = subprocess.PIPE
                # In a session of its own it does not hear Ctrl-C, and stops when it is told to.
                worker = self._workers[threading.get_ident()] = subprocess.Popen(
                    command, env=environment, stdin=pipe, stdout=pipe, start_new_session=True
                )
            return worker


class HereAtFirst:
    """This process, until the agents have thought for so long that every core is worth starting."""

    def __init__(self) -> None:
        self._here = ThisProcess()
        self._all_cores = local_workers(None) if usable_cores() > 1 else self._here
        self._seconds = 0.0

    def capacity(self) -> int:
        return 1 if self._seconds < WORTH_WORKERS_SECONDS else self._all_cores.capacity()

    def submit(self, job: Job) -> Future[Done]:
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


def local_workers(count: int | None) -> Workers:
    """By default, one for each core."""
    count = check_int("workers", usable_cores() if count is None else count, 1, MAX_WORKERS)
    return Processes(count) if count > 1 else ThisProcess()


def _end(worker: Process) -> None:
    try:
        worker.wait(timeout=10)
    except subprocess.TimeoutExpired:
        worker.kill()
        worker.wait()
