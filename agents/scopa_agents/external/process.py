"""Bots' processes: started so that none outlives this one, and spoken to within a deadline."""

import atexit
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import sysconfig
import threading
import time
import weakref
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias, cast

import psutil

from scopa_agents.external.errors import MAX_OUTPUT, POSIX, BotError, shortage_behind
from scopa_agents.external.reaper import remove_scratch
from scopa_agents.external.sandbox import why_not_run
from scopa_env import ScopaError

Process: TypeAlias = "subprocess.Popen[bytes]"

_PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "bufsize": 0, "start_new_session": True}

MAX_LINE_BYTES = 1_000_000
_READ_BYTES = 1 << 16
# A bot's child can hold its pipes open, so the bot's own exit is looked for this often.
_EXIT_CHECK_SECONDS = 0.1
# A wait that ends this much too late was paused from outside, and the bot may have been too.
_PAUSE_SECONDS = 0.05
_MEMORY_CHECK_SECONDS = 0.25
# What the system sends when memory runs out or a job is ended: HUP, KILL, TERM and XCPU.
_SYSTEM_SIGNALS = (1, 9, 15, 24)


class ProcessTracker:
    """The running bots, each in a process group of its own, and a reaper while there are any."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._running: dict[Process, str] = {}  # with its scratch folder, if it has one
        self._reaper: Process | None = None

    def start(
        self, command: list[str], folder: Path, environment: dict[str, str], scratch: str
    ) -> Process:
        with self.lock:
            if POSIX and self._reaper is None:
                script = Path(__file__).with_name("reaper.py")
                self._reaper = subprocess.Popen([sys.executable, "-I", "-S", script], **_PIPES)
            outputs = subprocess.PIPE
            try:
                process = subprocess.Popen(
                    command, cwd=folder, env=environment, stdout=outputs, stderr=outputs, **_PIPES
                )
            except OSError:
                self._stop_idle_reaper()
                raise
            self._running[process] = scratch
            self._tell_reaper(process.pid, scratch)
            return process

    def end(self, process: Process) -> None:
        """Kill a bot and all that it has started. Its pipes stay open, for what is left in them."""
        with self.lock:
            if process not in self._running:
                return
            _kill_tree(process)
            if scratch := self._running.pop(process):
                remove_scratch(scratch)
            self._tell_reaper(process.pid)
            self._stop_idle_reaper()

    def end_all(self) -> None:
        with self.lock:
            for process in list(self._running):
                self.end(process)

    def disown(self) -> None:
        """In a forked child: the bots remain the parent's."""
        if self._reaper and self._reaper.stdin:
            self._reaper.stdin.close()
        self.lock, self._running, self._reaper = threading.RLock(), {}, None

    def _stop_idle_reaper(self) -> None:
        if not self._running and self._reaper:
            self._reaper.communicate()
            self._reaper = None

    def _tell_reaper(self, *news: object) -> None:
        if self._reaper and self._reaper.stdin:
            with contextlib.suppress(OSError):
                self._reaper.stdin.write(f"{json.dumps(news)}\n".encode())


def _kill_tree(process: Process) -> None:
    # The group misses children that have left it, and the tree those whose parent has exited.
    children = []
    if process.returncode is None:
        with contextlib.suppress(psutil.Error, OSError):  # it takes a descriptor to look
            children = psutil.Process(process.pid).children(recursive=True)
    if POSIX:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for child in children:
        with contextlib.suppress(psutil.Error, OSError):
            child.kill()
    process.wait()


tracker = ProcessTracker()
atexit.register(tracker.end_all)
if POSIX:
    os.register_at_fork(after_in_child=tracker.disown)


def child_environment() -> dict[str, str]:
    """One core each, since there is a worker for every core, and the same order in every set."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return threads | {"PYTHONHASHSEED": "0"} | dict(os.environ)


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that call a module's `main`, with this process's search path.

    With `-m`, a module that its own package imports would be run twice, with a warning.
    """
    search = sysconfig.get_path("stdlib"), *sys.path  # a loaded bot's folder may have a random.py
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in search)
    code = (  # collecting garbage among the imports would take a twelfth of the start
        "import gc, importlib, sys; gc.disable(); module = importlib.import_module(sys.argv.pop());"
        "gc.freeze(); gc.enable(); module.main()"
    )
    return [sys.executable, "-P", "-c", code, module], child_environment() | {"PYTHONPATH": path}


def take_streams() -> tuple[BinaryIO, BinaryIO]:
    """In a child of ours: its parent's pipes, out of reach of `input`, `print` and libraries."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers


class Channel:
    """With `echo`, what the process writes to standard error is shown on ours as it comes.

    `scratch` is a folder that ends with the process. `most_bytes` bounds it and its children.
    """

    def __init__(
        self,
        command: list[str],
        folder: Path,
        environment: dict[str, str],
        echo: bool,
        scratch: str = "",
        most_bytes: int = 0,
    ) -> None:
        if not POSIX and sys.version_info < (3, 12):  # which cannot keep a pipe from blocking
            raise ScopaError("on Windows, a bot in a process of its own needs Python 3.12 or later")
        try:
            self._process = process = tracker.start(command, folder, environment, scratch)
        except OSError as error:
            if shortage_behind(error):
                raise
            raise BotError("exit", why_not_run(command[0], error)) from None
        pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        self.close = weakref.finalize(self, _close, process, pipes)
        self._input, self._answers, self._errors = (pipe.fileno() for pipe in pipes)
        for pipe in pipes:
            os.set_blocking(pipe.fileno(), False)
        self._open = {self._answers, self._errors}
        self._echo, self._most_bytes, self._measured_at = echo, most_bytes, time.monotonic()
        self._received = bytearray()
        self._output = b""
        self._error_line_bytes = 0
        self.seconds = 0.0  # that the last exchange took, pauses aside

    def exchange(self, line: bytes, seconds: float) -> bytes | None:
        """Send a line and return the next one that comes back, or None if none does in time."""
        self.seconds, looked_at = 0.0, time.monotonic()
        unsent, has_exited = self._send(line + b"\n"), False
        while (end := self._received.find(b"\n")) < 0 and len(self._received) <= MAX_LINE_BYTES:
            left = seconds - self.seconds
            longest = min(max(left, 0), _EXIT_CHECK_SECONDS)
            ready = self._wait(longest, writing=bool(unsent))
            elapsed = time.monotonic() - looked_at
            looked_at += elapsed
            was_paused = elapsed > longest + _PAUSE_SECONDS
            self.seconds += min(longest, seconds / 10) if was_paused else elapsed
            if self._most_bytes and looked_at - self._measured_at > _MEMORY_CHECK_SECONDS:
                self._check_memory()
            unsent = self._send(unsent)
            heard = self._answers in ready and self._read_answers()
            if self._errors in ready:
                self._read_errors()
            if heard and (left > 0 or b"\n" in self._received):
                continue
            if has_exited or self._answers not in self._open:
                raise self._exit_error()
            if left <= 0:
                return None
            has_exited = self._process.poll() is not None
        if not 0 <= end <= MAX_LINE_BYTES:
            raise BotError("output", "printed a line of more than 1 MB")
        answer = bytes(self._received[:end])
        del self._received[: end + 1]
        return answer

    def take_output(self) -> str:
        """The end of what has come on standard error since this was last asked."""
        with contextlib.suppress(BotError):
            self._read_errors()
        output, self._output, self._error_line_bytes = self._output, b"", 0
        return output.decode(errors="replace")

    def was_killed(self) -> bool:
        """Whether it has ended by a signal that may be the system's, as a shell reports it too."""
        status = self._process.poll() or 0
        return -status in _SYSTEM_SIGNALS or status - 128 in _SYSTEM_SIGNALS

    def memory(self) -> int:
        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def _check_memory(self) -> None:
        """The kernel's own limit counts neither shared memory nor all the processes together."""
        self._measured_at, group = time.monotonic(), []
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) == self._process.pid:
                    group.append(psutil.Process(pid))
        if _held(group, "rss") > self._most_bytes and _held(group, "pss") > self._most_bytes:
            allowed = f"confinement allows it {self._most_bytes >> 20:,} MB"
            raise BotError("confinement", f"used too much memory; {allowed}")

    def _wait(self, seconds: float, writing: bool) -> set[int]:
        if not POSIX:  # Windows cannot wait on pipes
            time.sleep(min(seconds, 0.001))
            return set(self._open)
        poller = select.poll()
        for pipe in self._open:
            poller.register(pipe, select.POLLIN)
        if writing:
            poller.register(self._input, select.POLLOUT)
        return {pipe for pipe, _ in poller.poll(1000 * seconds)}

    def _send(self, data: bytes) -> bytes:
        """Write what fits, and return the rest."""
        try:
            return data[os.write(self._input, data) :] if data else data
        except BlockingIOError:
            return data
        except OSError:  # it has closed its input; its answer or its silence will tell
            return b""

    def _read(self, pipe: int) -> bytes:
        try:
            data = os.read(pipe, _READ_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            self._open.discard(pipe)
        return data

    def _read_answers(self) -> bool:
        data = self._read(self._answers)
        self._received += data
        return bool(data)

    def _read_errors(self) -> None:
        data = self._read(self._errors)
        self._output = (self._output + data)[-MAX_OUTPUT:]
        if self._echo:
            text = data.decode(errors="replace")
            sys.stderr.write("".join(each for each in text if each.isprintable() or each in "\n\t"))
        unended, newline, _ = data.partition(b"\n")
        self._error_line_bytes += len(unended)
        if self._error_line_bytes > MAX_LINE_BYTES:
            raise BotError("output", "printed a line of more than 1 MB")
        if newline:
            self._error_line_bytes = len(data) - data.rindex(b"\n") - 1

    def _exit_error(self) -> BotError:
        deadline = time.monotonic() + 2
        while (status := self._process.poll()) is None and time.monotonic() < deadline:
            time.sleep(0.005)
            self.seconds += 0.005
        if status is None:
            return BotError("exit", "closed its standard output")
        if status < 0:
            return BotError("exit", f"was ended by signal {-status} ({signal.strsignal(-status)})")
        return BotError("exit", f"exited with status {status}")


def _held(processes: list[Any], measure: str) -> int:
    """`pss` counts a shared page once in all, and is slow to read."""
    total = 0
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            try:
                total += each.memory_full_info().pss if measure == "pss" else each.memory_info().rss
            except psutil.AccessDenied:
                total += each.memory_info().rss
    return total


def _close(process: Process, pipes: list[IO[bytes]]) -> None:
    tracker.end(process)
    for pipe in pipes:
        pipe.close()
