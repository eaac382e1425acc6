"""Who plays Scopa: the built-in agents, anyone's bots, and the arena that compares them."""

import importlib
from typing import TYPE_CHECKING

import gymnasium

from scopa_agents.agent import Agent
from scopa_agents.loading import load
from scopa_agents.networks.features import move_features
from scopa_agents.policy import PolicyAgent
from scopa_agents.text_agent import TextAgent
from scopa_env.network_inputs import (
    MoveFeatures,
    feature_sizes,
    history_features,
    state_features,
)
from scopa_env.versions import VERSIONS

if TYPE_CHECKING:
    from scopa_agents import arena, solving
    from scopa_agents.benchmark import Evaluation, evaluate
else:

    def __getattr__(name: str) -> object:
        """The arena, the solver and the benchmark are imported when they are first used."""
        if name in ("arena", "solving"):
            return importlib.import_module(f"scopa_agents.{name}")
        if name in ("Evaluation", "evaluate"):
            return getattr(importlib.import_module("scopa_agents.benchmark"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Agent",
    "Evaluation",
    "MoveFeatures",
    "PolicyAgent",
    "TextAgent",
    "arena",
    "evaluate",
    "feature_sizes",
    "history_features",
    "load",
    "move_features",
    "solving",
    "state_features",
]

# Without wrappers, `action_masks()` is at hand. The environment checks order and actions itself.
for _version in VERSIONS:
    gymnasium.register(
        f"Scopa-v{_version}",
        entry_point="scopa_agents.one_seat:OneSeatEnv",
        vector_entry_point="scopa_agents.one_seat:OneSeatVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"version": _version},
    )
