"""Building an agent from its spec."""

import functools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from scopa_agents.base import Agent
from scopa_agents.config import check_arguments
from scopa_agents.outside.agent import load_exec
from scopa_agents.outside.python import load_python
from scopa_agents.specs import BUILT_IN, Spec, parse_spec
from scopa_env.checks import wrong_type

AgentOrSpec: TypeAlias = Agent | str | Path


def load(spec: AgentOrSpec) -> Agent:
    """The agent that a spec names, such as `greedy` or a run's folder. An agent is passed on."""
    if isinstance(spec, str | Path):
        return load_spec(parse_spec(spec))
    if isinstance(spec, type) or not callable(getattr(spec, "act", None)):
        wanted = "a spec, or an object with an act(view) method"
        if hasattr(spec, "predict"):
            wanted += " such as scopa_agents.sb3.model_agent(model)"
        raise wrong_type("an agent", wanted, spec)
    return spec


def load_spec(spec: Spec) -> Agent:
    return _LOADERS[spec.kind](spec)


def _load_built_in(spec: Spec) -> Any:
    kind = pkgutil.resolve_name(BUILT_IN[spec.target])
    return kind(**check_arguments(kind, spec.options, f"option of {spec.target}"))


def _load_run(spec: Spec) -> Agent:
    from scopa_agents.trained import load_run

    options = check_arguments(load_run, spec.options, "option of a training run")
    return load_run(Path(spec.target), **options)


def _load_sb3(spec: Spec) -> Agent:
    from scopa_agents.sb3 import load_model

    load_target = functools.partial(load_model, spec.target)
    return load_target(**check_arguments(load_target, spec.options, "option of sb3"))


_LOADERS: dict[str, Callable[[Spec], Agent]] = {
    "run": _load_run,
    "built_in": _load_built_in,
    "file": load_python,
    "module": load_python,
    "exec": load_exec,
    "sb3": _load_sb3,
}
