"""Ends the bots of a process that was killed before it could end them itself.

Run as a script, it reads lines of `+GROUP` and `-GROUP`. Its input ends when its parent does,
however that happens, and then it kills every process group that is still listed.
"""

import contextlib
import os
import signal
import sys

if __name__ == "__main__":
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line.startswith("+") else groups.discard)(int(line[1:]))
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
