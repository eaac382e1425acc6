"""Stopping a run between two iterations, where it can be saved."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Schedulers warn by these before they kill. Each is left alone if the program has a use for it.
_WARNINGS = ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")
# torchrun passes on a Ctrl-C that has already reached its workers.
_ECHO_SECONDS = 1.0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a signal stopped a run, and its checkpoint has been saved."""


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn signals to stop, however many, into a flag. Only a later Ctrl-C stops at once."""
    requested, first_time = threading.Event(), 0.0
    warnings = [getattr(signal, name) for name in _WARNINGS if hasattr(signal, name)]
    unused = [each for each in warnings if signal.getsignal(each) == signal.SIG_DFL]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM, *unused] if is_main else []

    def request(number: int, _frame: object) -> None:
        nonlocal first_time
        if not first_time:
            first_time = time.monotonic()
            requested.set()
        elif number == signal.SIGINT and time.monotonic() - first_time > _ECHO_SECONDS:
            raise KeyboardInterrupt

    usual = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
