"""Building an agent from its spec, and a side from one agent or a pair."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from scopa_agents.agent import Agent
from scopa_agents.external.agent import load_exec
from scopa_agents.external.python_bots import load_python
from scopa_agents.settings import parse_options
from scopa_agents.specs import Spec, parse_spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import require, wrong_type

AgentOrSpec: TypeAlias = Agent | str | Path

Team: TypeAlias = AgentOrSpec | tuple[AgentOrSpec, AgentOrSpec] | list[AgentOrSpec]

PAIR_SIGN = " + "
# Within quotes it belongs to a command's argument.
_UNQUOTED_PAIR_SIGN = re.compile(r""" \+ (?=(?:[^"']|"[^"]*"|'[^']*')*$)""")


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
    kind = _built_in_class(spec.target)
    return kind(**parse_options(kind, spec.options, f"option of {spec.target}"))


def _built_in_class(name: str) -> Any:
    """Imported on demand, so that naming one agent does not load the others."""
    if name == "ismcts":
        from scopa_agents.search.ismcts import IsmctsAgent

        return IsmctsAgent
    if name == "ppo":
        from scopa_agents.networks.pretrained import PpoAgent

        return PpoAgent
    if name == "champion":
        from scopa_agents.search.champion import ChampionAgent

        return ChampionAgent
    from scopa_agents.scripted.agents import GreedyAgent, HeuristicAgent, RandomAgent

    return {"random": RandomAgent, "greedy": GreedyAgent, "heuristic": HeuristicAgent}[name]


def _load_run(spec: Spec) -> Agent:
    from scopa_agents.networks.agents import load_run

    return _load_from_path(load_run, "a training run", spec)


def _load_sb3(spec: Spec) -> Agent:
    require("sb3_contrib", extra="sb3")
    from scopa_agents.sb3_models import load_model

    return _load_from_path(load_model, "sb3", spec)


def _load_from_path(loader: Callable[..., Agent], kind: str, spec: Spec) -> Agent:
    load_target = partial(loader, spec.target)
    return load_target(**parse_options(load_target, spec.options, f"option of {kind}"))


_LOADERS: dict[str, Callable[[Spec], Agent]] = {
    "run": _load_run,
    "built_in": _load_built_in,
    "file": load_python,
    "module": load_python,
    "exec": load_exec,
    "sb3": _load_sb3,
}


def split_team(team: Team) -> tuple[AgentOrSpec, ...]:
    """In text, a pair is written `a + b`, with the spaces."""
    if isinstance(team, str):
        return tuple(_UNQUOTED_PAIR_SIGN.split(team))
    return tuple(team) if isinstance(team, tuple | list) else (team,)


def members_of(team: Team, rules: Rules) -> tuple[AgentOrSpec, ...]:
    """One agent, or two where the rules allow it."""
    members = split_team(team)
    if len(members) == 1 and not isinstance(team, tuple | list):
        return members
    if len(members) != 2:
        raise ScopaError(f"a mixed partnership is a pair of agents, not {len(members)}")
    if not rules.teams:
        raise ScopaError("a pair of agents needs rules with partnerships, such as scopone")
    return members
