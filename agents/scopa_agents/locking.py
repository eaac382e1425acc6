"""Keeping a second process out of a folder of results, and other output off its files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from errno import ENOLCK, ENOSYS, EOPNOTSUPP
from pathlib import Path

from scopa_env import ScopaError

LOCK_FILE = ".lock"
DATABASE = "results.sqlite"
REPORT_FILES = (
    "report.html",
    "results.json",
    "standings.csv",
    "pairings.csv",
    "forfeits.csv",
    "forfeits.jsonl",
    "samples.jsonl",
    "games.jsonl",
)


def check_not_results(path: Path, out: Path | None = None, allowed: Collection[str] = ()) -> None:
    """Refuse to write over a file of a match or a tournament. One is about to be kept in `out`."""
    path = path.resolve()
    is_in_results = (path.parent / DATABASE).exists() or (out and out.resolve() == path.parent)
    if is_in_results and path.name in {DATABASE, *REPORT_FILES} - {*allowed}:
        raise ScopaError(f"{path} is a file of the results in its folder: choose another name")


@contextmanager
def claim(folder: Path, when_taken: str) -> Iterator[None]:
    """Make the folder and lock it. Where there are no locks, filelock lets a file stand for one."""
    import filelock

    lock = filelock.FileLock(folder / LOCK_FILE, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        if isinstance(lock, filelock.SoftFileLock):
            when_taken += f"; if it was killed, delete {folder / LOCK_FILE}, which locks it"
        raise ScopaError(when_taken) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in (ENOLCK, ENOSYS, EOPNOTSUPP):
            raise ScopaError(f"cannot write to {folder}: {error.strerror}") from None
        raise ScopaError(
            f"cannot lock {folder}, whose file system has no locks: choose a folder on another"
        ) from None
    try:
        yield
    finally:
        lock.release()
