"""The arena's figures in docs/tournaments.md. Run it on an idle machine with two cores or more.

python benchmarks/arena.py [speed] [memory] [workers] [groups] [classroom]
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).parents[1]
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


def classroom(students: int, deals: int, against: Path | None) -> str:
    """Every student hands in the starter bot. Memory is that of all processes together."""
    lines, seconds = [], []
    for source in [ROOT, against] if against else [ROOT]:
        _play_class(source, 2, 1)  # compiles
        cpu, peak, games = _play_class(source, students, deals)
        lines.append(f"{games:,} games with {source}: {cpu:.1f} s of CPU, {peak / 1e9:.2f} GB")
        seconds.append(cpu)
    ratio = f"; {seconds[0] / seconds[-1]:.2f} times the CPU" if against else ""
    return f"{students} Python bots, {'; '.join(lines)}{ratio}"


def _play_class(source: Path, students: int, deals: int) -> tuple[float, int, int]:
    path = os.pathsep.join(str(source.absolute() / each) for each in (".", "agents", "train"))
    with tempfile.TemporaryDirectory() as folder:
        for student in range(students):
            home = Path(folder, "students", f"student{student:02}")
            home.mkdir(parents=True)
            shutil.copy(ROOT / "bots/starter.py", home / "bot.py")
        command = [sys.executable, "-m", "scopa_cli", "tournament", "students/*/bot.py"]
        command += [f"--deals={deals}", "--seed=1", "--workers=1", "--out=out"]
        before, peak, environment = os.times(), 0, os.environ | {"PYTHONPATH": path}
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):  # one has just ended
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(3)
        result = json.loads(Path(folder, "out", "results.json").read_text())
    if result["forfeits"] or result["withdrawn"]:
        sys.exit("a bot failed")
    return sum(os.times()[2:4]) - sum(before[2:4]), peak, result["games"]


def groups(runs: int = 3, deals: int = 1000) -> str:
    """Small torch policies in two groups, and the same pairings as matches."""
    import torch

    from scopa_agents import PolicyAgent, arena
    from scopa_env import BatchEnv

    def policy() -> PolicyAgent:
        layers = (
            torch.nn.Linear(layout.size, 64),
            torch.nn.ReLU(),
            torch.nn.Linear(64, layout.actions),
        )
        network = torch.nn.Sequential(*layers).requires_grad_(False)

        def choose(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            return np.where(masks, network(torch.from_numpy(observations)), -np.inf).argmax(axis=1)

        return PolicyAgent(choose, "moves", batched=True)

    torch.set_num_threads(1)
    layout = BatchEnv(1, observation="moves").layout
    first, second = ([policy() for _ in range(runs)] for _ in "ab")
    arena.match(first[0], second[0], deals=2)  # compiles
    started = sum(os.times()[:4])
    for pair in itertools.product(first, second):
        arena.match(*pair, deals=deals, seed=1)
    matches = sum(os.times()[:4]) - started
    arena.compare_groups(first, second, deals=deals, seed=1)
    together = sum(os.times()[:4]) - started - matches
    return (
        f"{runs} torch policies against {runs}, {deals:,} deals: {together:.1f} s of CPU as groups "
        f"and {matches:.1f} s as matches: {together / matches:.2f} times"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--deals", type=int, default=100)
    parser.add_argument("--against", type=Path, help="another release's source, for the classroom")
    given = parser.parse_args()
    measures = {each.__name__: each for each in (speed, memory, workers, groups)}
    measures["classroom"] = partial(classroom, given.students, given.deals, given.against)
    run("greedy", "random", deals=1)  # compiles
    for name in given.measures or measures:
        print(measures[name](), flush=True)
