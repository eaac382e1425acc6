"""Stable-Baselines3: its own kind of vector environment, a policy, and models as agents."""

from scopa_env.checks import require

require("sb3_contrib", extra="sb3")

from scopa_agents.sb3.scorer import MoveScorerPolicy  # noqa: E402
from scopa_agents.sb3.vec_env import ScopaVecEnv  # noqa: E402
from scopa_agents.sb3_models import load_model, model_agent  # noqa: E402

__all__ = ["MoveScorerPolicy", "ScopaVecEnv", "load_model", "model_agent"]
