"""All that the pickles of earlier releases need: old names, old attributes and old rows of state.

Versions 1 and 2 of the pickles named each class by its module, and held its bare attributes.
"""

import dataclasses
import pkgutil
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Box

from scopa_env.engine.state import STATE, States
from scopa_env.errors import ScopaError

Stored: TypeAlias = tuple[int, bytes]

# By the module that a pickle names: where its classes are today, and their names then.
_MOVED = {
    "scopa_agents.packing": ("", "PackedNetwork"),
    "scopa_agents.networks.packing": ("", "PackedNetwork"),
    "scopa_agents.torch_networks": ("", "OwnNetwork"),
    "scopa_agents.networks.torch_networks": ("", "OwnNetwork"),
    "scopa_agents.trained": ("scopa_agents.networks.agents", "_ActionAgent _Mlp _MoveAgent"),
    "scopa_agents.networks.trained": (
        "scopa_agents.networks.agents",
        "_ActionAgent _Mlp _MoveAgent",
    ),
    "scopa_agents.arena.checking": ("scopa_agents.arena.bot_check", "CheckResult Trial"),
    "scopa_agents.arena.comparing": ("scopa_agents.arena.comparison", "Comparison Difference Kind"),
    "scopa_agents.arena.matches": ("scopa_agents.arena.match_result", "MatchResult"),
    "scopa_agents.arena.sequential": ("scopa_agents.arena.sprt", "Sprt"),
    "scopa_agents.arena.tournaments.director": ("scopa_agents.arena.scheduler", "Progress"),
    "scopa_agents.arena.tournaments.ratings": ("scopa_agents.arena.ratings", "Leader"),
    "scopa_agents.arena.tournaments.results": (
        "scopa_agents.arena.results",
        "ForfeitedGame GroupComparison Pairing Standing TournamentResult Withdrawal",
    ),
    "scopa_agents.baselines": ("scopa_agents.scripted.agents", "GreedyAgent RandomAgent"),
    "scopa_agents.beliefs": ("scopa_agents.review", "Belief"),
    "scopa_agents.champion": ("scopa_agents.search.champion", "ChampionAgent"),
    "scopa_agents.crowd": ("scopa_agents.seats", "Crowd"),
    "scopa_agents.features": ("scopa_env.network_inputs", "MoveFeatures Sizes"),
    "scopa_agents.heuristic": ("scopa_agents.scripted.agents", "HeuristicAgent"),
    "scopa_agents.ismcts": ("scopa_agents.search.ismcts", "IsmctsAgent"),
    "scopa_agents.networks.shipped": ("scopa_agents.networks.pretrained", "NetworkChoice PpoAgent"),
    "scopa_agents.one_seat.lineup": ("", "Lineup"),
    "scopa_agents.one_seat.pools": ("", "Pool"),
    "scopa_agents.one_seat.rendering": ("", "Renderer"),
    "scopa_agents.outside.agent": ("scopa_agents.external.agent", "Limits ProcessAgent"),
    "scopa_agents.outside.errors": ("scopa_agents.external.errors", "BotError HostError"),
    "scopa_agents.outside.program": ("scopa_agents.external.program", "Program"),
    "scopa_agents.runs": ("scopa_agents.networks.runs", "Run RunInfo"),
    "scopa_agents.sb3.models": ("scopa_agents.sb3_models", "_MaskedPolicy _RecurrentPolicy"),
    "scopa_agents.sb3.normalizing": ("scopa_agents.sb3_models", "Normalizer"),
    "scopa_agents.sb3.vec_env": ("scopa_env.migrations", "FloatBox"),
    "scopa_agents.scripted.baselines": ("scopa_agents.scripted.agents", "GreedyAgent RandomAgent"),
    "scopa_agents.scripted.heuristic": ("scopa_agents.scripted.agents", "HeuristicAgent"),
    "scopa_agents.shipped": ("scopa_agents.networks.pretrained", "NetworkChoice PpoAgent"),
    "scopa_env.batch": ("", "Referee"),
    "scopa_env.layouts": ("scopa_env.observations", "Layout"),
    "scopa_env.openspiel.node": ("scopa_env.openspiel.tree", "Node"),
    "scopa_env.records.record": ("scopa_env.game_record", "Forfeit Record"),
    "scopa_env.records.files": ("scopa_env.records.jsonl", "RecordError"),
    "scopa_env.recycling": ("", "Recycler"),
    "scopa_env.referee": ("", "Referee"),
}
_RENAMED = {
    "Crowd": "Seats",
    "Progress": "TournamentProgress",
    "_ActionAgent": "ActionNetworkAgent",
    "_MaskedPolicy": "ModelPolicy",
    "_MoveAgent": "MoveNetworkAgent",
    "_RecurrentPolicy": "RecurrentModelPolicy",
}
# Private classes, of which only the attributes are wanted, by whatever holds one.
_DISSOLVED = {"NetworkChoice", "OwnNetwork", "PackedNetwork", "_Mlp"}
_DISSOLVED |= {"Lineup", "Pool", "Recycler", "Referee", "Renderer"}
# By a class's name in pickling.py: attributes that it has gained, with what they were in effect.
_ADDED: dict[str, dict[str, Any]] = {
    "ismcts": {"playouts": "greedy"},
    "ppo": {"version": "0.2.0"},
    "champion": {"version": "0.2.0"},
    "PolicyAgent": {"slots": None},
}
ADDED_TO_LAYOUT = {"slots": 0, "actions": 40, "dtype": np.dtype(np.int8)}

# What environments held, and now build from their arguments.
_REBUILT = {
    *("rules", "layout", "state_layout", "_seats", "_rewards_stand", "_agent"),
    *("_rows", "_movers", "_moving", "_observations", "_masks", "_state_values"),
}

STATE_VERSION = 2
# The fields that version 1 lacks, with the values that leave its games as they were.
_ADDED_IN_VERSION_2 = {
    "suits": 4,
    "ranks": 10,
    "deck_size": 40,
    "opening_sweeps": 0,
    "most_sevens": 0,
    "fewest_cards": 0,
    "skipped": 0,
    "opening": 0,
}
_VERSION_1 = np.dtype(
    [(name, STATE[name]) for name in STATE.names or () if name not in _ADDED_IN_VERSION_2]
)


def store_states(states: States) -> Stored:
    return STATE_VERSION, states.tobytes()


def load_states(stored: Any) -> States:
    """Rows that the caller owns. Version 1 has no number: it is a bare array, or its bytes."""
    version, data = stored if isinstance(stored, tuple) else (1, bytes(stored))
    if version == STATE_VERSION:
        return np.frombuffer(bytearray(data), STATE)
    if version != 1:
        raise ScopaError(
            f"this pickle holds games of version {version}, and this scopa-env reads "
            f"{STATE_VERSION}: upgrade it"
        )
    old = np.frombuffer(data, _VERSION_1)
    states = np.zeros(len(old), STATE)
    for name in STATE.names or ():
        states[name] = _ADDED_IN_VERSION_2[name] if name in _ADDED_IN_VERSION_2 else old[name]
    return states


def store_game(game: Any) -> dict[str, Any]:
    """A `Game` as plain values, apart from its rules."""
    return {
        "seed": game.seed,
        "decks": [list(map(int, deck)) for deck in game._decks],
        "rounds": [(STATE_VERSION, each._bytes) for each in game.rounds],
        "state": store_states(game.raw_state),
    }


def upgrade_attributes(
    name: str, attributes: dict[str, Any], build: Callable[..., Any]
) -> dict[str, Any]:
    """Today's attributes from an old pickle's. `build` makes an object of a class by its name."""
    old = _ADDED.get(name, {}) | attributes
    if name in ("ppo", "champion") and "_networks" in old:
        if own := old.pop("_networks")._own:
            old["_network"] = _trained_network(own[0], own[1], build)
    elif name in ("MoveNetworkAgent", "ActionNetworkAgent") and "_run" in old:
        return {
            "network": _trained_network(old["_run"], old["_score"], build),
            "temperature": old.get("_temperature", old.get("temperature")),
            "_seeds": old["_seeds"],
        }
    elif name == "SolvedAgent" and "_chances" in old:
        table = {key: old[f"_{key}"] for key in ("rules", "keys", "firsts")}
        return table | {"probs": old["_chances"], "_seeds": old["_seeds"]}
    elif name in ("ModelPolicy", "RecurrentModelPolicy"):
        return {key if key == "_memory" else key.lstrip("_"): value for key, value in old.items()}
    return old


class _Attributes:
    """Stands for an object of a class in `_DISSOLVED`, and for its bound methods."""

    def __init__(self, *_arguments: object) -> None:
        pass

    @property
    def score_moves(self) -> "_Attributes":
        return self

    score_actions = score_moves


def _trained_network(run: Any, scorer: Any, build: Callable[..., Any]) -> Any:
    if run.info.network == "moves":
        return build("TrainedNetwork", run, _unpacked(scorer.weights, scorer.layers, run))
    if run.info.network != "mlp":
        return build("TrainedNetwork", run, {}, scorer._network)
    tensors = {"scale": scorer._scale}
    for index, (weight, bias) in enumerate(scorer._layers):
        tensors |= {f"actor.{index}.weight": weight.T, f"actor.{index}.bias": bias}
    return build("TrainedNetwork", run, tensors)


def _unpacked(weights: Any, layers: Any, run: Any) -> dict[str, Any]:
    """Each layer was a padded row of biases, and then a row for each input."""
    first, *hidden = run.info.hidden
    outputs = {"position": first, "move": first}
    outputs |= {f"scorer.{index}": width for index, width in enumerate([*hidden, 1])}
    critic = [first, *hidden, run.rules.players]
    outputs |= {f"critic.{index}": width for index, width in enumerate(critic)}
    tensors: dict[str, Any] = {}
    for (name, count), (start, inputs, width) in zip(outputs.items(), layers, strict=True):
        block = weights[start : start + (inputs + 1) * width].reshape(-1, width)[:, :count]
        tensors |= {f"{name}.bias": block[0], f"{name}.weight": block[1:].T}
    return tensors


def upgrade_env(kind: str, attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An environment's arguments and state from an old pickle's attributes."""
    old = dict(attributes)
    arguments = dict(vars(old.pop("options")))
    arguments |= dataclasses.asdict(arguments.pop("rules"))
    checker = old.pop("_referee", None)
    state = {"warned": old.pop("_has_warned", getattr(checker, "_has_warned", False))}
    if kind == "ScopaEnv":
        arguments |= {name: old[name] for name in ("render_mode", "render_seat", "render_deck")}
        state["game"] = (game := old.pop("_game")) and store_game(game)
    elif kind == "BatchEnv":
        arguments |= {name: old.pop(f"_{name}") for name in ("num_envs", "threads")}
        arguments["check_actions"] = old.pop("_checks_actions", True)
        arguments |= {"seed": old["seed"], "device": old.pop("device", None)}
        state |= {name: old.pop(f"_{name}") for name in ("states", "legal", "samples_drawn")}
    else:
        renderer, lineup = old.pop("_renderer"), old.pop("_lineup")
        arguments |= {"render_mode": renderer.mode, "render_seat": renderer._seat}
        arguments |= {"render_deck": renderer._deck, "seat": lineup._fixed_seat}
        state |= {"lineup": _lineup_from_attributes(lineup), "halted": old.pop("_halted")}
        if kind == "OneSeatEnv":
            state["table"] = old.pop("_table")
        else:
            arguments |= {name: old[name] for name in ("num_envs", "autoreset_mode")}
            state |= {name: old.pop(f"_{name}") for name in ("states", "legal")}
    kept = {name: value for name, value in old.items() if name not in _REBUILT}
    return arguments, kept | {"_saved": state}


def _lineup_from_attributes(old: Any) -> dict[str, Any]:
    agents = old._crowds if hasattr(old, "_crowds") else old._agents  # 0.2.0 has the first
    parts = "source", "prototype", "seeds", "members"
    return {
        "seats": old.seats,
        "opponents": old.opponents,
        "agent_of_seat": old._occupants,
        "opponent_pool": (old._opponent_pool._bounds, old._opponent_pairs),
        "partner_pool": old._partners and (old._partners[0]._bounds, old._partners[1]),
        "agents": {
            number: {part: getattr(agent, f"_{part}") for part in parts}
            for number, agent in agents.items()
        },
    }


class FloatBox(Box):
    """The space of SB3 models that 0.3.0 trained under VecNormalize. It equals the int8 one too."""

    def __eq__(self, other: object) -> bool:
        bounds = self.low, self.high
        return isinstance(other, Box) and all(map(np.array_equal, bounds, (other.low, other.high)))


def moved_classes(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has lost classes which pickles look for in it."""

    def find(name: str) -> Any:
        home, names = _MOVED.get(module, ("", ""))
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if name in _DISSOLVED:
            return _Attributes
        return pkgutil.resolve_name(f"{home}:{_RENAMED.get(name, name)}")

    return find


class _RemovedModules(MetaPathFinder, Loader):
    """Asked last, so only for a module that no longer exists. It holds the moved classes alone."""

    def find_spec(self, name: str, *_where: object, **_more: object) -> ModuleSpec | None:
        is_known = any(f"{old}.".startswith(f"{name}.") for old in _MOVED)
        return ModuleSpec(name, self, is_package=True) if is_known and "." in name else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = moved_classes(module.__name__)


sys.meta_path.append(_RemovedModules())
