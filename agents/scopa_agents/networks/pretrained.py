"""The networks that come with the package, and which one plays under which rules."""

import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from scopa_agents.agent import ScoringAgent
from scopa_agents.networks.agents import (
    NO_BELIEF,
    HasNetwork,
    PackedNetwork,
    TrainedNetwork,
    UntrainedRulesWarning,
    check_players,
    check_rules,
    latest_network,
    pack_layers,
)
from scopa_agents.networks.belief import SHAPES, BeliefNetwork
from scopa_agents.networks.runs import Run
from scopa_agents.versions import FIRST, LATEST, Versioned, check_version, is_later
from scopa_env import Rules
from scopa_env.engine.state import Array, States
from scopa_env.pickling import Picklable
from scopa_env.rules import changed_fields

WEIGHTS = Path(__file__).parents[1] / "weights"
# How much a difference in each field changes good play. The others count 1.
_IMPORTANCE = {
    "players": 1000,
    "misere": 100,
    "capture": 30,
    "suits": 20,
    "ranks": 20,
    "hand_size": 10,
    "ace_takes_all": 5,
}
# The networks that earlier versions of `ppo` and `champion` do not know.
ADDED_IN = dict.fromkeys(
    ("escoba", "scopa_mini", "scopa_tiny", "scopetta_v2", "scopone_v2"), "0.3.0"
)
BELIEF = WEIGHTS / "belief.safetensors"
_WITH_BELIEF = ("scopetta_v2", "scopone_v2")


class PpoAgent(ScoringAgent, Versioned, Picklable, HasNetwork):
    """The shipped self-play network, with no search. `version` picks that of an earlier release."""

    def __init__(self, temperature: float = 0.0, seed: int = 0, version: str = LATEST) -> None:
        super().__init__(temperature, seed)
        self.version = check_version(version)

    def network_run(self, rules: Rules | None) -> Run | None:
        return NetworkChoice(None, self.version).run_for(rules)

    def move_logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        belief = learned_belief(rules, self.version)
        probs = belief(views) if belief else NO_BELIEF
        return NetworkChoice(None, self.version).packed(rules)(views, starts, codes, probs)


@dataclass(frozen=True)
class NetworkChoice:
    """A run's `own` network, or else the shipped one that suits the rules best."""

    own: TrainedNetwork | None
    version: str
    for_search: bool = False

    def run_for(self, rules: Rules | None) -> Run | None:
        if self.own:
            return self.own.run
        return None if rules is None else self._pretrained(rules)[0]

    def judges_undealt(self, rules: Rules) -> bool:
        """Whether the critic has learned the positions between two hands."""
        run = self.own.run if self.own else self._pretrained(rules)[0]
        return run.info.config.get("playouts") is True

    def packed(self, rules: Rules) -> PackedNetwork:
        if self.own:
            check_rules(self.own.run, rules)
            return self.own.packed
        run, is_trained = self._pretrained(rules)
        if not is_trained:
            flags = "".join(f" --rule {k}={v}".lower() for k, v in changed_fields(rules).items())
            warnings.warn(
                f"no shipped network was trained for {rules}, so the one for {run.folder.name} "
                f"plays. To train one: scopa train{flags} --init ppo --out runs/mine",
                UntrainedRulesWarning,
                stacklevel=1,
            )
        return _pack_pretrained(run.folder.name)

    def _pretrained(self, rules: Rules) -> tuple[Run, bool]:
        # Reading a partner takes the network so many times that a search needs the fastest.
        return pretrained_run(rules, 1 if self.for_search and rules.teams else None, self.version)


@cache
def pretrained_run(
    rules: Rules, features: int | None = None, version: str = LATEST
) -> tuple[Run, bool]:
    """The nearest shipped run, and whether it was trained for these very rules.

    Of two equally near, the one with later features. `features` asks for one version if possible.
    """

    def distance(run: Run) -> int:
        return sum(_IMPORTANCE.get(name, 1) for name in run.other_fields(rules))

    def rank(run: Run) -> tuple[bool, bool, int, int]:
        own = run.info.features_version
        return run.rules.players != rules.players, features not in (None, own), distance(run), -own

    folders = sorted(WEIGHTS.glob("*/"))
    known = (each for each in folders if not is_later(ADDED_IN.get(each.name, FIRST), version))
    nearest = min(map(Run.open, known), key=rank)
    check_players(nearest, rules)
    return nearest, distance(nearest) == 0


@cache
def learned_belief(rules: Rules, version: str) -> BeliefNetwork | None:
    """The belief that `ppo` plays with, under the very rules that it was trained for."""
    run, is_trained = pretrained_run(rules, None, version)
    return load_belief(BELIEF) if is_trained and run.folder.name in _WITH_BELIEF else None


def load_belief(path: Path) -> BeliefNetwork:
    return BeliefNetwork(*pack_layers(load_file(path), SHAPES))


@cache
def _pack_pretrained(name: str) -> PackedNetwork:
    return latest_network(Run.open(WEIGHTS / name)).packed
