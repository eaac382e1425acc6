"""How a bot's failure is reported, and told from a shortage on the machine."""

import errno
import os
import re
import shutil
import threading
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from scopa_env import ScopaError

POSIX = os.name == "posix"
MAX_REASON = 500
MAX_OUTPUT = 4000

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


class BotError(ScopaError):
    """A bot has failed. `output` is the end of what it printed, and its traceback.

    `kind` is one of `crash`, `exit`, `time`, `output`, `answer` and `illegal`.
    """

    def __init__(self, kind: str, reason: str, output: str = "") -> None:
        super().__init__(kind, reason, output)
        self.kind = kind
        # Half a surrogate pair is valid JSON, but no file or terminal would take it.
        self.reason = reason.encode(errors="replace").decode()[:MAX_REASON]
        self.output = output.encode(errors="replace").decode()[-MAX_OUTPUT:]

    def __str__(self) -> str:
        return self.reason


class HostError(ScopaError):
    """The machine could not run a bot, which is no fault of the bot's."""


def describe_exception(error: BaseException, folder: Path) -> str:
    """An exception in one line, with the last place in the bot's own folder that it passed."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({Path(error.filename).name}, line {error.lineno})"
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if (path := Path(frame.filename)).is_relative_to(folder)
        and not {"site-packages", "scopa_env", "scopa_agents"} & {*path.relative_to(folder).parts}
    ]
    return f"{type(error).__name__}: {str(error)[:300]}".removesuffix(": ") + "".join(places[-1:])


def shortage_behind(error: BaseException) -> str | None:
    """What this process has run out of, if that is what the error says."""
    if isinstance(error, OSError):
        return _LACKING.get(error.errno or 0)
    if isinstance(error, RuntimeError) and "can't start new thread" in str(error):
        return _LACKING[errno.EAGAIN]
    return "memory" if isinstance(error, MemoryError) else None


def shortage_behind_failure(failure: BotError, folder: Path) -> str | None:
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
        return shortage_behind(error)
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
