"""Progress on standard error: a live bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from scopa_cli.terminal import printable

LOG_EVERY_SECONDS = 10


class DealProgress:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.completed:,} of {task.total:,} deals,"),
            TimeRemainingColumn(),
            TextColumn("left"),
        )
        self._task = self._bar.add_task("", visible=False)
        self._logged_at = time.monotonic()

    @property
    def has_begun(self) -> bool:
        return self._bar.tasks[0].visible

    def __call__(
        self, played: int, planned: int, below: Callable[[], RenderableType] = Group
    ) -> None:
        if self.has_begun:
            self._bar.update(self._task, completed=played, total=planned)
        else:  # deals from an earlier run say nothing of the pace
            self._bar.reset(self._task, completed=played, total=planned, visible=True)
        if self._live.console.is_terminal:
            self._live.update(Group(self._bar, below()))
        elif time.monotonic() - self._logged_at > LOG_EVERY_SECONDS:
            self._logged_at = time.monotonic()
            left = self._bar.tasks[0].time_remaining
            estimate = "" if left is None else f", about {left:.0f} s left"
            self._live.console.print(f"{played:,} of {planned:,} deals{estimate}")


@contextmanager
def deal_progress(folder: Path | None = None) -> Iterator[DealProgress]:
    """`folder` is where the games are kept, if they are."""
    console = Console(stderr=True, highlight=False)
    live = Live(console=console, transient=True)
    if console.is_terminal:
        live.start()
    progress = DealProgress(live)
    try:
        yield progress
    except KeyboardInterrupt:
        if folder and progress.has_begun:
            say(f"Stopped. What was played is in {folder}, and the same command resumes.")
        raise
    finally:
        live.stop()


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)
