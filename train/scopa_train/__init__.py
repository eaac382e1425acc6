"""Training Scopa agents by self-play. The only package that needs torch."""

from scopa_env.checks import require

require("torch", "train")
require("tensorboard", "train")

from scopa_train.best_response import ExploitResult, exploit  # noqa: E402
from scopa_train.config import TrainConfig  # noqa: E402
from scopa_train.learner import DivergedError  # noqa: E402
from scopa_train.onnx_export import export_onnx  # noqa: E402
from scopa_train.self_play import (  # noqa: E402
    ActionScorer,
    SelfPlayRollout,
    collect_rollout,
    network_agent,
)
from scopa_train.trainer import TrainResult, train  # noqa: E402

__all__ = [
    "ActionScorer",
    "DivergedError",
    "ExploitResult",
    "SelfPlayRollout",
    "TrainConfig",
    "TrainResult",
    "collect_rollout",
    "exploit",
    "export_onnx",
    "network_agent",
    "train",
]
