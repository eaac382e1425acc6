"""What is evaluated: for each training seed, an agent and what is known of its training."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from scopa_agents.agent import name_of
from scopa_agents.benchmark.tracks import HELD_OUT
from scopa_agents.loading import AgentOrSpec, load, load_spec, split_team
from scopa_agents.networks.agents import MoveNetworkAgent
from scopa_agents.networks.runs import CHECKPOINTS, Run
from scopa_agents.policy import PolicyAgent
from scopa_agents.specs import Spec, parse_spec, split_name
from scopa_agents.versions import pinned
from scopa_env import ScopaError
from scopa_env.checks import check_path, show
from scopa_env.spelling import check_count

Entry: TypeAlias = AgentOrSpec | Mapping[int, AgentOrSpec]

CARDS_MARK = "{cards}"


@dataclass(frozen=True)
class Trained:
    """One seed's outcome. Its `checkpoints`, by the cards played, end with the `agent`."""

    agent: AgentOrSpec
    name: str
    spec: str  # for people to read
    division: str | None = None
    checkpoints: dict[int, AgentOrSpec | Spec] = field(default_factory=dict)
    breaches: tuple[str, ...] = ()  # of the protocol, as far as a run's settings show them

    def spread(self, points: int) -> list[int]:
        """The cards of so many checkpoints, as evenly spread as may be."""
        cards = list(self.checkpoints)
        if len(cards) == points:
            return cards
        goals = (cards[-1] * (index + 1) / points for index in range(points))
        return [min(cards, key=lambda each: abs(each - goal)) for goal in goals]

    def agent_at(self, cards: int) -> AgentOrSpec:
        agent = self.checkpoints[cards]
        return load_spec(agent) if isinstance(agent, Spec) else agent


def read_entries(given: Entry | Sequence[Entry]) -> list[Trained]:
    """One for each seed. A star in a path stands for several, since not every shell expands it."""
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        matches = _matching(entry, "*") if isinstance(entry, str) else {}
        entries += matches.values() or [entry]
    if not entries:
        raise ScopaError("there is no agent to evaluate")
    seeds = list(map(_read_entry, entries))
    identities = [_identity(each.agent) for each in seeds]
    for index, seed in enumerate(seeds):
        if identities[index] in identities[:index]:
            raise ScopaError(f"{show(seed.spec)} is given twice, and each agent counts as a seed")
    return seeds


def _identity(agent: AgentOrSpec) -> object:
    """Equal for one object, or for one spec under any name and any spelling of its path."""
    if not isinstance(agent, str | Path):
        return id(agent)  # `==` would compare a dataclass's weights
    spec = pinned(parse_spec(agent))
    is_path = spec.kind in ("run", "file", "sb3")
    target = check_path("the agent", spec.target).resolve() if is_path else spec.target
    return target, spec.attribute, spec.options


def _read_entry(entry: Entry) -> Trained:
    if isinstance(entry, str) and CARDS_MARK in entry:
        found = _matching(entry, CARDS_MARK).items()
        if not (files := {int(cards): spec for cards, spec in found if cards.isdecimal()}):
            raise ScopaError(f"nothing matches {show(entry)} with a number for {CARDS_MARK}")
        return replace(_read_entry(files), name=split_name(entry)[0] or entry)
    if not isinstance(entry, Mapping):
        return _read_agent(entry)
    if not entry:
        raise ScopaError("a series of checkpoints is empty")
    series = {check_count("a checkpoint's cards", key, 0): agent for key, agent in entry.items()}
    last = _read_agent(series[max(series)])
    return replace(last, checkpoints=dict(sorted(series.items())))


def _read_agent(agent: AgentOrSpec) -> Trained:
    if len(split_team(agent)) != 1 or isinstance(agent, list | tuple):
        raise ScopaError(
            f"the benchmark takes one agent for each seed, not {show(agent)}: a track chooses the "
            "partner, and a series of checkpoints is a dict by the cards played"
        )
    if not isinstance(agent, str | Path):
        return Trained(load(agent), name_of(agent), name_of(agent), _division_of(agent))
    spec = parse_spec(agent)
    division = _division_of(load_spec(spec)) if spec.kind in ("run", "sb3") else None
    trained = Trained(agent, spec.name, pinned(spec).text, division)
    return _with_training(trained, spec) if spec.kind == "run" else trained


def _division_of(agent: object) -> str | None:
    if isinstance(agent, PolicyAgent):
        return "moves" if agent.observation == "moves" else "cards"
    return "moves" if isinstance(agent, MoveNetworkAgent) else None


def _with_training(trained: Trained, spec: Spec) -> Trained:
    run, chosen = Run.open(spec.target), spec.options.get("checkpoint", "latest")
    checkpoint = chosen if chosen in CHECKPOINTS else check_count("checkpoint", chosen)
    cards = run.read(checkpoint).progress.get("steps")
    checkpoints: dict[int, AgentOrSpec | Spec] = {}
    if cards is not None:
        for steps in (each for each in run.kept_steps() if each < cards):
            checkpoints[steps] = replace(spec, options=spec.options | {"checkpoint": str(steps)})
        checkpoints[cards] = trained.agent
    return replace(trained, checkpoints=checkpoints, breaches=tuple(_breaches(run.info.config)))


def _breaches(config: dict[str, Any]) -> Iterator[str]:
    if config.get("init"):
        yield "started from trained weights"
    if config.get("playouts"):
        yield "played out more cards than it counts"
    for league in (config.get(role, []) for role in ("opponent", "partner")):
        entries = [league] if isinstance(league, str) else list(league)
        for entry in (each for each in entries if not isinstance(league, dict) or league[each]):
            for member in map(str, split_team(entry)):
                with suppress(ScopaError):  # `self`, an object, or a run that has gone
                    if (spec := parse_spec(member)).kind == "built_in" and spec.target in HELD_OUT:
                        yield f"trained with {spec.target}"


def _matching(pattern: str, mark: str) -> dict[str, str]:
    """The specs that name a file or a folder, by what they have in the place of the mark."""
    before, is_marked, after = split_name(pattern)[1].partition(mark)
    if not is_marked:
        return {}
    start = check_path("a pattern", before.removeprefix("sb3:") + "_")
    head, tail = start.name[:-1], re.split(r"[:/\\]", after)[0]
    paths = sorted(start.parent.glob(f"{glob.escape(head)}*{glob.escape(tail)}"))
    fillings = (path.name[len(head) : len(path.name) - len(tail)] for path in paths)
    return {each: pattern.replace(mark, each, 1) for each in fillings}
