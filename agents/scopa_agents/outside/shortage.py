"""Telling what the machine lacks from what a bot has done wrong."""

import errno
import re
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from scopa_agents.outside.errors import BotError
from scopa_agents.outside.lifetime import POSIX

# With less than this to spare, a sound bot may fail.
ENOUGH_BYTES = 256 << 20
ENOUGH_DESCRIPTORS = 128
ENOUGH_THREADS = 16

_LACKING = {
    errno.EMFILE: "open files (ulimit -n)",
    errno.ENFILE: "open files",
    errno.EAGAIN: "processes (ulimit -u)",
    errno.ENOMEM: "memory",
    errno.ENOSPC: "disk space",
}
_MEMORY_WORDS = re.compile("memory|alloc|map segment|signal|thread", re.IGNORECASE)
_PROCESS_WORDS = re.compile("temporarily unavailable|EAGAIN|thread|fork", re.IGNORECASE)


def lack_behind(error: BaseException) -> str | None:
    """What this process has run out of, if that is what the error says."""
    if isinstance(error, OSError):
        return _LACKING.get(error.errno or 0)
    if isinstance(error, RuntimeError) and "can't start new thread" in str(error):
        return _LACKING[errno.EAGAIN]
    return "memory" if isinstance(error, MemoryError) else None


def lack_behind_failure(failure: BotError, folder: Path) -> str | None:
    """A bot can say anything, so the lack must still show once its process has been ended."""
    if failure.kind not in ("crash", "exit", "time"):
        return None
    said = f"{failure.reason}\n{failure.output[-1000:]}"
    speaks_of_memory = _MEMORY_WORDS.search(said)
    try:
        if (speaks_of_memory or failure.kind == "time") and spare_bytes() < ENOUGH_BYTES:
            return "memory"
        if speaks_of_memory and (limit := _limit("RLIMIT_AS") or _limit("RLIMIT_DATA")):
            return f"memory (ulimit allows a process {limit >> 20:,} MB)"
        if "open files" in said and spare_descriptors() < ENOUGH_DESCRIPTORS:
            return _LACKING[errno.EMFILE]
        if "No space left" in said and shutil.disk_usage(folder).free < ENOUGH_BYTES:
            return "disk space"
        if _PROCESS_WORDS.search(said):
            _start_threads(ENOUGH_THREADS)
    except (OSError, RuntimeError, MemoryError) as error:
        return lack_behind(error)
    return None


def spare_bytes() -> int:
    """The memory that is still to be had, within this process's container."""
    spare = int(psutil.virtual_memory().available)
    with suppress(FileNotFoundError, ValueError):
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        words = Path("/sys/fs/cgroup/memory.stat").read_text().split()
        spare = min(spare, limit - int(words[words.index("anon") + 1]))
    return spare


def spare_descriptors() -> float:
    limit = _limit("RLIMIT_NOFILE")
    return limit - int(psutil.Process().num_fds()) if limit else float("inf")


def _limit(name: str) -> int | None:
    """One of this process's limits, which its bots inherit."""
    if not POSIX:
        return None
    import resource

    limit = resource.getrlimit(getattr(resource, name))[0]
    return None if limit == resource.RLIM_INFINITY else limit


def _start_threads(count: int) -> None:
    """They count against the same limits as processes do."""
    all_have_started = threading.Event()
    try:
        for _ in range(count):
            threading.Thread(target=all_have_started.wait).start()
    finally:
        all_have_started.set()
