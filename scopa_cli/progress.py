"""Progress on standard error: a live bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from scopa_cli.output import printable

LOG_EVERY_SECONDS = 10


class DealProgress:
    def __init__(self, live: Live, may_stop_early: bool) -> None:
        self._live, self._may_stop_early = live, may_stop_early
        if may_stop_early:  # the time to the ceiling would be hours, for a test that takes seconds
            self._bar = Progress(TextColumn("{task.completed:,} of at most {task.total:,} deals"))
        else:
            count = TextColumn("{task.completed:,} of {task.total:,} deals,")
            self._bar = Progress(BarColumn(), count, TimeRemainingColumn(), TextColumn("left"))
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
            self._live.console.print(self._line(played, planned))

    def _line(self, played: int, planned: int) -> str:
        if self._may_stop_early:
            return f"{played:,} of at most {planned:,} deals"
        left = self._bar.tasks[0].time_remaining
        estimate = "" if left is None else f", about {left:.0f} s left"
        return f"{played:,} of {planned:,} deals{estimate}"


@contextmanager
def deal_progress(
    folder: Path | None = None, may_stop_early: bool = False
) -> Iterator[DealProgress]:
    """`folder` is where the games are kept, if they are."""
    console = Console(stderr=True, highlight=False)
    live = Live(console=console, transient=True)
    if console.is_terminal:
        live.start()
    progress = DealProgress(live, may_stop_early)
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
