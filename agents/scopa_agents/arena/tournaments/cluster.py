"""Jobs on a Dask cluster, whose workers have this package and the bots' files at the same paths."""

import contextlib
import logging
import threading
import time
import uuid
from concurrent.futures import Future
from typing import Any

from scopa_agents.arena.tournaments.jobs import Done, Job
from scopa_agents.arena.tournaments.room import Room
from scopa_env import ScopaError
from scopa_env.checks import require, show, wrong_type

CONNECT_SECONDS = 10
COUNT_WORKERS_EVERY_SECONDS = 2
# A client that is killed says no goodbye, so a worker ends its bots when no more jobs come.
IDLE_SECONDS = 30


class Cluster:
    def __init__(self, address: str) -> None:
        if not isinstance(address, str) or not address.strip():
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

    def submit(self, job: Job) -> Future[Done]:
        future: Future[Done] = Future()

        def settle(task: Any) -> None:
            try:
                future.set_result(task.result())
            except BaseException as error:
                future.set_exception(error if isinstance(error, ScopaError) else _lost(error))
            self._tasks.discard(task)

        try:
            task = self._client.submit(_run, self._tournament, job, pure=False)
        except Exception as error:
            raise _lost(error) from error
        self._tasks.add(task)
        task.add_done_callback(settle)
        return future

    def close(self) -> None:
        with contextlib.suppress(Exception):
            if self._client.status == "running":
                self._client.cancel(list(self._tasks))
                self._client.run(_leave, self._tournament, on_error="ignore")
        self._client.close()


def _lost(error: BaseException) -> ScopaError:
    return ScopaError(
        f"the Dask cluster failed ({type(error).__name__}: {error}); the same command will resume"
    )


# In each Dask worker: the rooms that no job is using, and the tournaments that have ended.
_lock = threading.Lock()
_idle: dict[Room, tuple[str, threading.Timer]] = {}
_ended: set[str] = set()


def _run(tournament: str, job: Job) -> Done:
    with _lock:
        room = next((room for room, (owner, _) in _idle.items() if owner == tournament), Room())
        if room in _idle:
            _idle.pop(room)[1].cancel()
    try:
        return room.run(job)
    finally:
        with _lock:
            timer = threading.Timer(0 if tournament in _ended else IDLE_SECONDS, _vacate, [room])
            timer.daemon = True
            _idle[room] = tournament, timer
            timer.start()


def _vacate(room: Room) -> None:
    with _lock:
        if room in _idle:
            _idle.pop(room)[1].cancel()
            room.close()


def _leave(tournament: str) -> None:
    with _lock:
        _ended.add(tournament)
        rooms = [room for room, (owner, _) in _idle.items() if owner == tournament]
    for room in rooms:
        _vacate(room)
