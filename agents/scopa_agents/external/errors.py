"""How a bot's failure is reported, and told from a shortage on the machine."""

import errno
import math
import os
import shutil
import tempfile
import threading
import traceback
from pathlib import Path

import psutil

from scopa_env import ScopaError
from scopa_env.engine.state import Array
from scopa_env.threads import available_memory

POSIX = os.name == "posix"
MAX_REASON = 500
MAX_OUTPUT = 4000

# With less than this to spare, a sound bot may fail.
ENOUGH_BYTES = 256 << 20
ENOUGH_DISK_BYTES = 16 << 20
ENOUGH_THREADS = 16

_LACKING = {
    errno.EMFILE: "open files (ulimit -n)",
    errno.ENFILE: "open files",
    errno.EAGAIN: "processes (ulimit -u)",
    errno.ENOMEM: "memory",
    errno.ENOSPC: "disk space",
}

KINDS = ("crash", "exit", "time", "output", "answer", "illegal", "confinement")


class BotError(ScopaError):
    """A bot has failed. `output` is the end of what it printed, and its traceback.

    `kind` is one of `crash`, `exit`, `time`, `output`, `answer`, `illegal` and `confinement`.
    """

    def __init__(self, kind: str, reason: str, output: str = "") -> None:
        super().__init__(kind, reason, output)
        self.kind = kind
        # Half a surrogate pair is valid JSON, but no file or terminal would take it.
        self.reason = reason.encode(errors="replace").decode()[:MAX_REASON]
        self.output = output.encode(errors="replace").decode()[-MAX_OUTPUT:]

    def __str__(self) -> str:
        return self.reason


class BatchError(Exception):
    """A bot has failed in some positions of a batch. `codes` [N] are its moves in the others."""

    def __init__(self, codes: Array, errors: dict[int, BotError]) -> None:
        self.codes, self.errors = codes, errors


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


def unreadable(error: OSError) -> ScopaError:
    """The error for a bot's file, unless the machine is to blame."""
    if shortage_behind(error):
        raise error
    return ScopaError(f"cannot read {error.filename}: {error.strerror}")


def shortage_behind_failure(failure: BotError) -> str | None:
    """What the machine still lacks once the bot's process has ended. Its words do not count."""
    if failure.kind in ("output", "answer", "illegal"):
        return None
    try:
        if available_memory() < ENOUGH_BYTES:
            return "memory"
        if shutil.disk_usage(tempfile.gettempdir()).free < ENOUGH_DISK_BYTES:
            return "disk space"
        _start_threads(ENOUGH_THREADS)
    except (OSError, RuntimeError, MemoryError) as error:
        return shortage_behind(error)
    return None


def spare_descriptors() -> float:
    if not POSIX:
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return math.inf if limit < 0 else limit - int(psutil.Process().num_fds())


def _start_threads(count: int) -> None:
    """They count against the same limits as processes do."""
    all_have_started = threading.Event()
    try:
        for _ in range(count):
            threading.Thread(target=all_have_started.wait).start()
    finally:
        all_have_started.set()
