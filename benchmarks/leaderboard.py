"""The tables and the chart of docs/leaderboard.md, from the result files in evaluations/."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EVALUATIONS = ROOT / "benchmarks" / "evaluations"
TUNING = ROOT / "benchmarks" / "tuning.json"


def tuning_results() -> dict[str, dict[str, dict[str, float]]]:
    """By algorithm, division and learning rate: the margin that it reached."""
    return json.loads(TUNING.read_text()) if TUNING.exists() else {}
