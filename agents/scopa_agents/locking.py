"""Keeping a second process out of a folder of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from errno import ENOLCK, ENOSYS, EOPNOTSUPP
from pathlib import Path

from scopa_env import ScopaError

LOCK_FILE = ".lock"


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
