"""An environment or an agent is pickled as a lasting name, its arguments and a versioned state.

So its class can move, and what it builds from its arguments can change. What older pickles need is
in migrations.py.
"""

import inspect
import pkgutil
from functools import cache
from typing import Any, ClassVar

from scopa_env.errors import ScopaError
from scopa_env.game import Game, Round
from scopa_env.migrations import load_states, upgrade_attributes, upgrade_env
from scopa_env.rules import Rules

Saved = dict[str, Any]

PICKLE_VERSION = 3
# Pickles hold the names on the left, which never change. This is a lookup, and no dependency.
CLASSES = {
    "ScopaEnv": "scopa_env.aec:ScopaEnv",
    "ScopaParallelEnv": "scopa_env.parallel:ScopaParallelEnv",
    "BatchEnv": "scopa_env.batch:BatchEnv",
    "OneSeatEnv": "scopa_agents.one_seat.single:OneSeatEnv",
    "OneSeatVectorEnv": "scopa_agents.one_seat.vector:OneSeatVectorEnv",
    "ScopaVecEnv": "scopa_agents.sb3.vec_env:ScopaVecEnv",
    "random": "scopa_agents.scripted.agents:RandomAgent",
    "greedy": "scopa_agents.scripted.agents:GreedyAgent",
    "heuristic": "scopa_agents.scripted.agents:HeuristicAgent",
    "ismcts": "scopa_agents.search.ismcts:IsmctsAgent",
    "ppo": "scopa_agents.networks.pretrained:PpoAgent",
    "champion": "scopa_agents.search.champion:ChampionAgent",
    "PolicyAgent": "scopa_agents.policy:PolicyAgent",
    "TextAgent": "scopa_agents.text_agent:TextAgent",
    "SolvedAgent": "scopa_agents.solving.equilibrium:SolvedAgent",
    "MoveNetworkAgent": "scopa_agents.networks.agents:MoveNetworkAgent",
    "ActionNetworkAgent": "scopa_agents.networks.agents:ActionNetworkAgent",
    "TrainedNetwork": "scopa_agents.networks.agents:TrainedNetwork",
    "ModelPolicy": "scopa_agents.sb3_models:ModelPolicy",
    "RecurrentModelPolicy": "scopa_agents.sb3_models:RecurrentModelPolicy",
    "Normalizer": "scopa_agents.sb3_models:Normalizer",
    "Run": "scopa_agents.networks.runs:Run",
    "RunInfo": "scopa_agents.networks.runs:RunInfo",
    "ProcessAgent": "scopa_agents.external.agent:ProcessAgent",
    "Limits": "scopa_agents.external.agent:Limits",
    "Program": "scopa_agents.external.program:Program",
    "Spec": "scopa_agents.specs:Spec",
}
_NAMES = {place: name for name, place in CLASSES.items()}


class Picklable:
    """For a class in `CLASSES`. Its arguments are the attributes that bear their names.

    Every other attribute is state, a user's own too, but for those in `_derived`: the class
    builds these again from its arguments.
    """

    _derived: ClassVar[tuple[str, ...]] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        name, ours = listed_base(type(self))
        # The arguments come with the state, since they may refer back to this object.
        return blank, (name if type(self) is ours else type(self),), self.__getstate__()

    def __getstate__(self) -> Any:
        return PICKLE_VERSION, *self._split(vars(self))

    def __setstate__(self, saved: Any) -> None:
        name, ours = listed_base(type(self))
        if isinstance(saved, dict):  # versions 1 and 2 held the bare attributes
            attributes = upgrade_attributes(name, vars(self) | saved, _build)
            saved = PICKLE_VERSION, *self._split(attributes)
        if saved[0] > PICKLE_VERSION:
            raise _too_new(f"has version {saved[0]}, and this scopa-env reads {PICKLE_VERSION}")
        _, arguments, state = saved
        if type(self) is ours:
            ours.__init__(self, **arguments)
        else:  # a subclass's own methods must not run on an object that is half built
            vars(self).update(vars(ours(**arguments)))
        vars(self).update(state)

    def _split(self, attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        names = _parameters(listed_base(type(self))[1])
        kept = {key: value for key, value in attributes.items() if key not in self._derived}
        return {key: kept.pop(key) for key in names if key in kept}, kept


class PicklableEnv(Picklable):
    """An environment saves its private parts, which `_derived` names, as plain values.

    Its other attributes are kept as they are: they are the framework's, a subclass's or the user's.
    """

    def _save(self) -> tuple[Saved, Saved]:
        """The constructor's arguments, and what `_restore` needs."""
        raise NotImplementedError

    def _restore(self, state: Saved) -> None:
        raise NotImplementedError

    def __getstate__(self) -> Any:
        arguments, state = self._save()
        derived = {"options", "rules", "layout", "state_layout", *self._derived}
        kept = {name: value for name, value in vars(self).items() if name not in derived}
        return PICKLE_VERSION, arguments, kept | {"_saved": state}

    def __setstate__(self, saved: Any) -> None:
        if isinstance(saved, dict):
            saved = PICKLE_VERSION, *upgrade_env(listed_base(type(self))[0], saved)
        super().__setstate__(saved)
        self._restore(vars(self).pop("_saved"))


def load_game(rules: Rules, stored: Saved) -> Game:
    """The way back from `store_game`."""
    game = Game(rules, stored["seed"], stored["decks"])
    rounds = tuple(Round(rules, load_states(each).tobytes()) for each in stored["rounds"])
    game.resume(load_states(stored["state"]), rounds)
    return game


def blank(kind: str | type) -> Any:
    """Every pickle of version 3 names this function, so it stays here."""
    if isinstance(kind, str) and kind not in CLASSES:
        raise _too_new(f"holds a {kind}, which this scopa-env does not know")
    return object.__new__(pkgutil.resolve_name(CLASSES[kind]) if isinstance(kind, str) else kind)


def listed_base(kind: type) -> tuple[str, Any]:
    """The nearest class in `CLASSES` that this one is, or derives from, and its name there."""
    places = ((f"{base.__module__}:{base.__name__}", base) for base in kind.__mro__)
    return next((_NAMES[place], base) for place, base in places if place in _NAMES)


@cache
def _parameters(kind: type) -> list[str]:
    return list(inspect.signature(kind).parameters)


def _build(name: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(CLASSES[name])(*arguments)


def _too_new(cause: str) -> ScopaError:
    return ScopaError(f"this pickle {cause}: upgrade it")
