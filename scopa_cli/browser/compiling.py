"""Whether numba is compiling, which the page explains since it takes so long."""

from typing import Any

from numba.core import event


class _Counter(event.Listener):  # type: ignore[misc]
    under_way = 0  # numba's own lock is held around each event

    def on_start(self, _event: Any) -> None:
        self.under_way += 1

    def on_end(self, _event: Any) -> None:
        self.under_way -= 1


_counter = _Counter()
event.register("numba:compile", _counter)


def is_compiling() -> bool:
    return _counter.under_way > 0
