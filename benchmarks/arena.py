"""The arena's figures in docs/tournaments.md. Run it on an idle machine with two cores or more.

python benchmarks/arena.py [speed] [memory] [workers] [classroom]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

STARTER = Path(__file__).parents[1] / "bots" / "starter.py"
SEARCH_BOTS = ("a=ismcts:iterations=1000", "b=ismcts:iterations=500")


def run(*agents: str, deals: int, workers: int | None = None) -> tuple[float, float]:
    """The seconds that a whole command takes, and the peak megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--deals={deals}", "--seed=1", f"--out={out}"]
        flags += [f"--workers={workers}"] if workers else []
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "scopa_cli", "tournament", *agents, *flags],
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("the tournament failed")
        return time.perf_counter() - started, usage.ru_maxrss / 1024


def speed() -> str:
    seconds = run("greedy", "random", deals=10**6)[0]
    return f"1,000,000 deals of greedy against random: {seconds:.1f} s"


def memory() -> str:
    small, large = (run("greedy", "random", deals=deals)[1] for deals in (10**6, 10**7))
    return f"peak memory: {small:.0f} MB at 1,000,000 deals and {large:.0f} MB at 10,000,000"


def workers() -> str:
    run(*SEARCH_BOTS, deals=1)  # compiles
    one, two = (run(*SEARCH_BOTS, deals=1000, workers=count)[0] for count in (1, 2))
    return f"search bots: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times"


def classroom(students: int = 30, deals: int = 100) -> str:
    """Every student hands in the starter bot. Memory is that of all processes together."""
    with tempfile.TemporaryDirectory() as folder:
        for student in range(students):
            home = Path(folder, "students", f"student{student:02}")
            home.mkdir(parents=True)
            shutil.copy(STARTER, home / "bot.py")
        command = [sys.executable, "-m", "scopa_cli", "tournament", "students/*/bot.py"]
        command += [f"--deals={deals}", "--seed=1", "--workers=2", "--out=out"]
        started, before, peaks = time.perf_counter(), os.times(), np.zeros(2)
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):  # one has just ended
                held = [each.memory_full_info() for each in (process, *process.children(True))]
                peaks = np.maximum(peaks, np.sum([(each.pss, each.rss) for each in held], axis=0))
            time.sleep(3)
        seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        result = json.loads(Path(folder, "out", "results.json").read_text())
    return (
        f"{len(result['standings'])} Python bots, {result['games']:,} games, "
        f"{len(result['forfeits'])} forfeits: {seconds / 60:.1f} minutes ({cpu / 60:.1f} of CPU); "
        f"peak memory {peaks[0] / 1e9:.2f} GB, or {peaks[1] / 1e9:.2f} GB counting shared "
        "libraries once for each process"
    )


if __name__ == "__main__":
    run("greedy", "random", deals=1)  # compiles
    measures = {each.__name__: each for each in (speed, memory, workers, classroom)}
    for name in sys.argv[1:] or measures:
        print(measures[name]())
