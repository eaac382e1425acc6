"""The rules that an agent's network was trained for.

A run plays under its own rules unless others are given. Under any others a network is a stand-in,
and results say so.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from scopa_agents.loading import load_spec, split_team
from scopa_agents.networks.agents import HasNetwork
from scopa_agents.networks.runs import Run
from scopa_agents.specs import Spec, parse_spec
from scopa_agents.versions import STAND_IN, VERSIONED
from scopa_agents.viewer.formatting import describe_rules
from scopa_env import Rules, ScopaError
from scopa_env.rules import resolve_rules


def rules_for(teams: Iterable[Any], variant: str | Rules | None = None, /, **fields: Any) -> Rules:
    """`variant`, or else the rules of the runs in these teams, or else `scopa`; with `fields`."""
    runs = _runs(teams, None) if variant is None else ()
    found = {resolve_rules(run.rules, **fields): run.folder for run in runs}
    if len(found) > 1:
        first, second, *_ = (f"{path} ({describe_rules(rules)})" for rules, path in found.items())
        raise ScopaError(
            f"{first} and {second} were trained for different rules: say which to play, "
            "as with --variant"
        )
    return next(iter(found)) if found else resolve_rules(variant, **fields)


def stand_in_label(teams: Iterable[Any], rules: Rules) -> str:
    """What to add to their spec: nothing, unless a network stands in under these rules."""
    labels = (
        f"{STAND_IN}{run.folder.name}, trained for {describe_rules(run.rules)})"
        for run in _runs(teams, rules)
        if not run.is_trained_for(rules)
    )
    return "".join(dict.fromkeys(labels))


def stand_in_notes(agents: Iterable[tuple[str, Any]], rules: Rules) -> tuple[str, ...]:
    """For names and their teams: a sentence for each that plays with a stand-in."""
    labels = ((name, stand_in_label([team], rules)) for name, team in agents)
    notes = (f"{name} is not trained for these rules{label}." for name, label in labels if label)
    return tuple(dict.fromkeys(notes))


def _runs(teams: Iterable[Any], rules: Rules | None) -> Iterator[Run]:
    """The runs whose networks play under these rules. For None, the user's own runs."""
    for member in (each for team in teams for each in split_team(team)):
        with suppress(ScopaError):  # a bad spec is reported where the agent is loaded
            agent = parse_spec(member) if isinstance(member, str | Path) else member
            if isinstance(agent, Spec) and agent.kind == "run":
                yield Run.open(agent.target)
            elif isinstance(agent, Spec) and agent.kind == "built_in" and agent.target in VERSIONED:
                agent = load_spec(agent)
            if isinstance(agent, HasNetwork) and (run := agent.network_run(rules)):
                yield run
