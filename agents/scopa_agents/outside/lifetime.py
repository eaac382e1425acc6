"""Starting bots' processes so that none outlives this one."""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import psutil

Process: TypeAlias = "subprocess.Popen[bytes]"

POSIX = os.name == "posix"
_PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "bufsize": 0, "start_new_session": True}


class _Family:
    """The running bots, each in a process group of its own, and a reaper while there are any."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._running: set[Process] = set()
        self._reaper: Process | None = None

    def start(self, command: list[str], folder: Path, environment: dict[str, str]) -> Process:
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
                self._dismiss_idle_reaper()
                raise
            self._running.add(process)
            self._tell_reaper(f"+{process.pid}")
            return process

    def end(self, process: Process) -> None:
        """Kill a bot and all that it has started. Its pipes stay open, for what is left in them."""
        with self.lock:
            if process not in self._running:
                return
            _kill_tree(process)
            self._running.remove(process)
            self._tell_reaper(f"-{process.pid}")
            self._dismiss_idle_reaper()

    def end_all(self) -> None:
        with self.lock:
            for process in list(self._running):
                self.end(process)

    def disown(self) -> None:
        """In a forked child: the bots remain the parent's."""
        if self._reaper and self._reaper.stdin:
            self._reaper.stdin.close()
        self.lock, self._running, self._reaper = threading.RLock(), set(), None

    def _dismiss_idle_reaper(self) -> None:
        if not self._running and self._reaper:
            self._reaper.communicate()
            self._reaper = None

    def _tell_reaper(self, line: str) -> None:
        if self._reaper and self._reaper.stdin:
            with contextlib.suppress(OSError):
                self._reaper.stdin.write(f"{line}\n".encode())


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


family = _Family()
atexit.register(family.end_all)
if POSIX:
    os.register_at_fork(after_in_child=family.disown)


def child_environment() -> dict[str, str]:
    """One core each, since there is a worker for every core, and the same order in every set."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return threads | {"PYTHONHASHSEED": "0"} | dict(os.environ)


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run a module of ours with this process's search path."""
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    return [sys.executable, "-P", "-m", module], child_environment() | {"PYTHONPATH": path}


def take_streams() -> tuple[BinaryIO, BinaryIO]:
    """In a child of ours: its parent's pipes, out of reach of `input`, `print` and libraries."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers
