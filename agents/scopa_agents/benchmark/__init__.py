"""The Scopa benchmark: fixed games, deals and opponents. docs/benchmark.md is its protocol."""

from scopa_agents.benchmark.evaluation import evaluate
from scopa_agents.benchmark.result import Estimate, Evaluation

__all__ = ["Estimate", "Evaluation", "evaluate"]
