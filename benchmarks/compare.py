"""How many times faster is this checkout than another commit? Both take turns, in one run.

    python benchmarks/compare.py COMMIT

It takes about five minutes. The figures are CPU seconds, and each commit starts with no kernels.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 7

# It runs each line that it is sent, and answers with the time. Only public names may be used.
WORKER = """
import itertools, sys, time, torch._dynamo, scopa_env, scopa_train
from scopa_agents import arena

batches, runs = {}, itertools.count()

def first_step(observation):
    env = scopa_env.env(observation=observation)
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmax())

def step(variant, observation, steps):
    if (key := (variant, observation)) not in batches:
        batches[key] = scopa_env.BatchEnv(4096, variant, seed=1, observation=observation)
        batches[key].reset()
    for _ in range(steps):
        batches[key].step(batches[key].sample_actions())

def play(agent, variant, deals):
    arena.match(agent, "greedy", rules=variant, deals=deals, seed=1, workers=1)

def train(steps):
    scopa_train.train(out=f"run{next(runs)}", steps=steps, games=1024, threads=1, evaluations=1)

for line in sys.stdin:
    start = time.process_time()
    exec(line)
    print(time.process_time() - start, flush=True)
"""
FIRST_USES = {
    "The first step on compact": "first_step('compact')",
    "Then on moves": "first_step('moves')",
    "Then training": "train(1)",
    "Then champion": "play('champion:effort=200', 'scopa', 1)",
}
WORKLOADS = {
    "BatchEnv, scopa": "step('scopa', 'moves', 36)",
    "BatchEnv, scopetta": "step('scopetta', 'moves', 36)",
    "BatchEnv, compact": "step('scopa', 'compact', 360)",
    "Training": "train(100_000)",
    "ppo, scopa": "play('ppo', 'scopa', 1000)",
    "ppo, scopetta": "play('ppo', 'scopetta', 200)",
    "champion, scopa": "play('champion', 'scopa', 2)",
}


def start_worker(tree: Path, folder: Path) -> subprocess.Popen[str]:
    folder.mkdir()
    variables = {
        "PYTHONPATH": os.pathsep.join(str(tree / part) for part in ("", "agents", "train")),
        "NUMBA_CACHE_DIR": str(folder),
        "OMP_NUM_THREADS": "1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, "-c", WORKER]
    return subprocess.Popen(command, cwd=folder, env=os.environ | variables, **pipes)


def seconds(worker: subprocess.Popen[str], line: str) -> float:
    print(line, file=worker.stdin)
    return float(worker.stdout.readline())


def report(name: str, pairs: list[list[float]]) -> None:
    before, after = map(median, zip(*pairs, strict=True))
    ratios = sorted(theirs / ours for theirs, ours in pairs)
    spread = f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if len(pairs) > 1 else ""
    print(f"{name:<28}{before:7.2f} s {after:7.2f} s  {median(ratios):.2f}{spread}", flush=True)


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "tree"], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=scratch / "tree", check=True)
        with (
            start_worker(scratch / "tree", scratch / "theirs") as theirs,
            start_worker(ROOT, scratch / "ours") as ours,
        ):
            for title, line in FIRST_USES.items():
                report(title, [[seconds(theirs, line), seconds(ours, line)]])
            for title, line in WORKLOADS.items():
                pairs = [[seconds(theirs, line), seconds(ours, line)] for _ in range(1 + REPEATS)]
                report(title, pairs[1:])  # the first may compile


if __name__ == "__main__":
    main(*sys.argv[1:])
