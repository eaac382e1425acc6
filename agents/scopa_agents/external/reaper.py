"""Ends the bots of a process that was killed before it could end them itself.

Run as a script, it reads a JSON list of a process group and its folder when one starts, and of the
group alone when it has ended. Its input ends when its parent does, however that happens, and then
it kills every group that is still listed.
"""

import contextlib
import json
import os
import shutil
import signal
import sys


def remove_scratch(folder: str) -> None:
    """However the bot has left it."""
    with contextlib.suppress(OSError, RecursionError):
        os.chmod(folder, 0o700)
        for parent, names, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    groups: dict[int, str] = {}
    for group, *started in map(json.loads, sys.stdin):
        if started:
            groups[group] = started[0]
        else:
            del groups[group]
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    for scratch in filter(None, groups.values()):
        remove_scratch(scratch)
