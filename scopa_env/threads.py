"""One pool of helper threads for the whole process, which sleep until a large batch needs them."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

# Waking a thread takes as long as stepping about a thousand games.
ROWS_PER_THREAD = 4096

_forked = False


def usable_cores() -> int:
    """Those that this process may run on, within its container's share."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(1, quota // period))
    return cores


def default_threads() -> int:
    """The cores that this process may use, unless it is one worker among others or is told less."""
    if _forked or multiprocessing.parent_process() is not None:
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(_cores(), max(1, int(limit))) if limit.isdecimal() else _cores()


def run_on_rows(kernel: Callable[..., None], rows: int, threads: int | None, *arrays: Any) -> None:
    """Run a kernel that claims its rows from a counter, on as many threads as are worth waking."""
    next_row = np.zeros(1, np.int64)
    if rows < 2 * ROWS_PER_THREAD:
        kernel(next_row, *arrays)
        return
    helpers: list[Future[None]] = []
    try:
        with suppress(RuntimeError):  # no thread can start, as when Python is shutting down
            for _ in range(min(threads or default_threads(), rows // ROWS_PER_THREAD) - 1):
                helpers.append(_pool().submit(kernel, next_row, *arrays))
        kernel(next_row, *arrays)
    finally:
        for helper in helpers:
            if not helper.cancel():  # one that has not begun would find nothing left to do
                helper.result()


def _cores() -> int:
    config: Any = numba.config
    return int(config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="scopa")


def _after_fork() -> None:
    global _forked
    _forked = True
    _pool.cache_clear()  # its threads did not come along


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
