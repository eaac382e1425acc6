"""Writing to the terminal."""

import sys
from typing import Any


def printable(text: str) -> str:
    """Users' text on one line, with its control characters spelled out instead of obeyed."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def announce_compiling() -> None:
    """Say so, once, if a kernel turns out not to be in the cache."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _event: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                print("Compiling for this machine; later runs start at once.", file=sys.stderr)

        def on_end(self, _event: Any) -> None:
            """Nothing to add."""

    event.register("numba:compile", Announcer())
