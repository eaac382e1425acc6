"""The learning curves of docs/frameworks.md: MaskablePPO as its example sets it up.

python benchmarks/learning.py     # makes the runs that learning.jsonl lacks, and draws the chart
"""

import json
import runpy
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from publishing import save_chart
from stable_baselines3.common.callbacks import BaseCallback

from scopa_agents import arena
from scopa_agents.sb3 import MoveScorerPolicy, model_agent

ROOT = Path(__file__).resolve().parent.parent
RESULTS = Path(__file__).with_suffix(".jsonl")
CHART = ROOT / "docs" / "images" / "learning.svg"
SETUPS = {
    "compact, MlpPolicy": ("MlpPolicy", "compact"),
    "moves, MlpPolicy": ("MlpPolicy", "moves"),
    "moves, MoveScorerPolicy": (MoveScorerPolicy, "moves"),
}
SEEDS = (1000, 2000, 3000)
ROLLOUT = 4096
JUDGED_AFTER = [ROLLOUT * updates for updates in (0, 5, 12, 25, 50, 100, 150)]
DEALS, DEALS_SEED = 2000, 271828


class Judge(BaseCallback):
    """Plays `greedy` now and then. The matches do not count as training time."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[dict[str, float]] = []
        self._seconds, self._since = 0.0, time.process_time()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps in JUDGED_AFTER:
            self._seconds += time.process_time() - self._since
            result = arena.match(model_agent(self.model), "greedy", deals=DEALS, seed=DEALS_SEED)
            point = {"steps": self.model.num_timesteps, "cpu_seconds": round(self._seconds, 1)}
            error = result.interval[1] - result.margin
            self.points.append(point | {"margin": result.margin, "error": round(error, 3)})
            self._since = time.process_time()

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return True


def measure(setup: str, seed: int) -> dict[str, Any]:
    make_model = runpy.run_path(str(ROOT / "examples" / "sb3_maskable_ppo.py"))["make_model"]
    policy, observation = SETUPS[setup]
    model, judge = make_model(policy, seed, observation), Judge()
    model.learn(JUDGED_AFTER[-1], callback=judge)
    return {"setup": setup, "seed": seed, "deals": DEALS, "curve": judge.points}


def stored_runs() -> list[dict[str, Any]]:
    return [json.loads(line) for line in RESULTS.read_text().splitlines()]


def draw(runs: list[dict[str, Any]]) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(SETUPS), sharey=True)
    for index, (panel, setup) in enumerate(zip(panels, SETUPS, strict=True)):
        curves = [run["curve"] for run in runs if run["setup"] == setup]
        margins = np.array([[point["margin"] for point in curve] for curve in curves])
        panel.axhline(0, color="0.5", linestyle=":")
        panel.plot(np.array(JUDGED_AFTER) / 1000, margins.T, ".-", color=f"C{index}", alpha=0.7)
        panel.set(
            title=f"{setup}\nends at {margins[:, -1].mean():+.2f}", xlabel="thousands of steps"
        )
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("margin against greedy")
    save_chart(figure, CHART)


def main() -> None:
    torch.set_num_threads(1)
    RESULTS.touch()
    done = {(run["setup"], run["seed"]) for run in stored_runs()}
    for setup, seed in ((setup, seed) for setup in SETUPS for seed in SEEDS):
        if (setup, seed) not in done:
            run = measure(setup, seed)
            print(setup, seed, run["curve"][-1], flush=True)
            with RESULTS.open("a") as file:
                print(json.dumps(run), file=file)
    draw(stored_runs())


if __name__ == "__main__":
    main()
