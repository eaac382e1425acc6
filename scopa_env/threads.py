"""The cores and the memory that this process may use, and one pool of threads for large batches."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import psutil

# Waking a thread takes as long as stepping about a thousand games.
ROWS_PER_THREAD = 4096
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_forked = False


def usable_cores() -> int:
    """Those that this process may run on, within the limits of its container or job."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for quota, period in _limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        cores = min(cores, max(1, int(quota) // int(period)))
    return cores


def available_memory() -> int:
    """The bytes that are still to be had, within the limits of this process's container or job."""
    available = int(psutil.virtual_memory().available)
    files = ["memory.max", "memory.stat"], ["memory.limit_in_bytes", "memory.stat"]
    for limit, *usage in _limits("memory", *files):
        # The rest of a group's usage is cached files, which the kernel gives back.
        used = usage[usage.index("anon" if "anon" in usage else "total_rss") + 1]
        available = min(available, int(limit) - int(used))
    return available


def _limits(controller: str, files_v2: list[str], files_v1: list[str]) -> Iterator[list[str]]:
    """The words in these files, for each Linux control group around this process with a limit."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group, files = Path(path.lstrip("/")), files_v1 if controllers else files_v2
        for folder in (GROUPS / controllers / each for each in (group, *group.parents)):
            with suppress(OSError):  # a container sees only its own group, as the root
                words = " ".join((folder / name).read_text() for name in files).split()
                if words[0].isdecimal():
                    yield words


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


@cache
def _cores() -> int:
    config: Any = numba.config
    return min(usable_cores(), int(config.NUMBA_NUM_THREADS))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="scopa")


def _after_fork() -> None:
    global _forked
    _forked = True
    _pool.cache_clear()  # its threads did not come along


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
