"""Lines to and from a process that may do anything at all, within a deadline."""

import contextlib
import os
import select
import signal
import sys
import time
import weakref
from pathlib import Path
from typing import IO, cast

import psutil

from scopa_agents.outside.errors import MAX_OUTPUT, BotError
from scopa_agents.outside.lifetime import POSIX, Process, family
from scopa_agents.outside.shortage import lack_behind

MAX_LINE_BYTES = 1_000_000
_READ_BYTES = 1 << 16
# A bot's child can hold its pipes open, so the bot's own exit is looked for this often.
_EXIT_CHECK_SECONDS = 0.1
# A wait that ends this much too late was paused from outside, and the bot may have been too.
_PAUSE_SECONDS = 0.05
# What the system sends when memory runs out or a job is ended: HUP, KILL, TERM and XCPU.
_SYSTEM_SIGNALS = (1, 9, 15, 24)


class Channel:
    """With `echo`, what the process writes to standard error is shown on ours as it comes."""

    def __init__(
        self, command: list[str], folder: Path, environment: dict[str, str], echo: bool
    ) -> None:
        try:
            self._process = process = family.start(command, folder, environment)
        except OSError as error:
            if lack_behind(error):
                raise
            raise BotError("exit", f"cannot run {command[0]}: {error.strerror}") from None
        pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        self.close = weakref.finalize(self, _close, process, pipes)
        self._input, self._answers, self._errors = (pipe.fileno() for pipe in pipes)
        for pipe in pipes:
            os.set_blocking(pipe.fileno(), False)
        self._open = {self._answers, self._errors}
        self._echo = echo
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
        if status is None:
            return BotError("exit", "closed its standard output")
        if status < 0:
            return BotError("exit", f"was ended by signal {-status} ({signal.strsignal(-status)})")
        return BotError("exit", f"exited with status {status}")


def _close(process: Process, pipes: list[IO[bytes]]) -> None:
    family.end(process)
    for pipe in pipes:
        pipe.close()
