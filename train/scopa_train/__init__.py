"""Training Scopa agents by self-play. The only package that needs torch."""

from scopa_env.checks import require

require("torch", "train")
require("tensorboard", "train")

from scopa_train.best_response import ExploitResult, exploit  # noqa: E402
from scopa_train.config import TrainConfig  # noqa: E402
from scopa_train.learner import DivergedError  # noqa: E402
from scopa_train.onnx_export import export_onnx  # noqa: E402
from scopa_train.trainer import TrainResult, train  # noqa: E402

__all__ = [
    "DivergedError",
    "ExploitResult",
    "TrainConfig",
    "TrainResult",
    "exploit",
    "export_onnx",
    "train",
]
