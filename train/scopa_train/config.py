"""Every setting of a training run."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from scopa_agents.loading import PAIR_SIGN
from scopa_agents.networks.kernels import MAX_WIDTH
from scopa_agents.opponents import list_entries
from scopa_agents.settings import read_toml
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_int, check_path, unknown
from scopa_env.errors import WrongTypeError
from scopa_env.features.encode import FEATURES_VERSIONS
from scopa_env.network_inputs import Sizes, feature_sizes
from scopa_env.rules import PRESETS
from scopa_env.settings import (
    Count,
    NonNegative,
    Positive,
    Share,
    field_types,
    one_of,
    validate,
    validate_all,
    validate_fields,
)
from scopa_env.spelling import meant_unless_path

SELF, POOL = "self", "pool"
ROLES = ("opponent", "partner")
OBJECT_MARK = "<object"
DEFAULT_MINUTES = 5.0
DEFAULT_HIDDEN = (96, 64)
# These may differ when a run is resumed. The others make it the run that it is.
ADJUSTABLE = (
    "out",
    "minutes",
    "steps",
    "device",
    "bfloat16",
    "checkpoint_seconds",
    "keep_checkpoints",
)
ALL_MOVES_METHODS = ("lookahead", "playouts")

# The default batch is the largest that leaves a run this many iterations, within these bounds.
_MIN_ITERATIONS = 120
_MIN_GAMES, _MAX_GAMES, _MAX_GAMES_ON_CUDA = 32, 1024, 16_384
_MINUTES_FOR_MAX_GAMES = 1.0
_GAMES_LIMIT = 2**16
_PATH_OR_NAME = ("init", "eval_opponent")
_OWN_NAMES = ("self", "pool", "ppo", "moves", "mlp", "cpu", "cuda", "mps")
_Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The settings of a training run. Paths are counted from the working folder."""

    variant: Annotated[str, one_of(PRESETS)] | None = None
    """The preset whose rules are played. By default they are those of the runs that `init` and the
    opponents name, or else `scopa`."""
    rules: dict[str, Any] = field(default_factory=dict)
    """Fields of `Rules` that override the preset's. In Python this may also be a `Rules`."""
    out: Path | None = None
    """The run's folder, which must be new or empty unless the run is resumed. By default it is a
    new folder in `runs/`."""
    minutes: Positive | None = None
    """How long to train, not counting compilation. It is 5 unless `steps` is given."""
    steps: Count | None = None
    """How many cards to play, in place of `minutes`. It is rounded up to whole batches."""
    seed: Annotated[int, Field(ge=0)] | None = None
    """Fixes the first weights, the deals and all sampling. If none is given, one is drawn and
    recorded."""
    reward: Annotated[str, one_of(("margin", "win"))] = "margin"
    """`margin` rewards each round's lead in points, and `win` rewards winning the game."""

    network: str = "moves"
    """`moves` scores each legal move by the position that it leaves. `mlp` is a plain baseline on
    the `compact` observation. A name such as `net.py:MyNet` is your own network."""
    hidden: tuple[_Width, ...] | None = None
    """The widths of the hidden layers, in the policy and in the critic. By default they are those
    of `init`, or else 96 and 64."""
    features: int | None = None
    """The version of the network's inputs: by default that of `init`, or else 1. Version 2 is
    slower and plays better, but it assumes that the deck has sevens."""
    init: str | None = None
    """The weights to start from: a run, such as `runs/a` or `runs/a:checkpoint=best`, or `ppo` for
    the nearest shipped network that has these `features`. The network `moves` can be given later
    features than it had."""

    opponent: Any = SELF
    """`self`, `pool` for the network's past versions, or an agent. A list of these, or a table that
    gives each a weight, is a league from which every game draws one."""
    opponent_share: Share | None = None
    """The share of games that are played against `opponent`; the rest are self-play. By default it
    is 0.5 for `pool` alone, and otherwise 1."""
    partner: Any = SELF
    """Who partners the network, under rules with teams: `self`, `pool` or an agent, or a league of
    these as for `opponent`. Each game draws one, for every side that the network plays."""
    pool_size: Count = 8
    """How many past versions the pool keeps. One of them is drawn for each batch."""
    pool_every: Count = 50
    """How many iterations pass before the next version joins the pool."""

    games: Annotated[int, Field(ge=1, le=_GAMES_LIMIT)] | None = None
    """The rounds in a batch, for each process. The default is a power of two that grows with the
    budget, from 32 to 1,024 (16,384 on CUDA). A run that would not fit in memory stops at once, and
    says how many would."""
    minibatches: Count = 6
    """The gradient steps in an epoch."""
    epochs: Count = 1
    """The passes over each batch."""
    learning_rate: Positive = 3e-3
    """Adam's learning rate. It decays linearly to 0."""
    muon_rate: NonNegative = 0.02
    """The learning rate of Muon, which trains the hidden layers' matrices. It decays linearly to 0.
    If it is 0 from the start, Adam trains everything."""
    weight_decay: NonNegative = 0.0
    """Each gradient step shrinks Muon's matrices by this times Muon's learning rate."""
    entropy: NonNegative = 0.03
    """The weight of the entropy bonus at the start of the run."""
    final_entropy: NonNegative = 0.005
    """The weight of the entropy bonus at the end of the run."""
    clip: Positive = 0.2
    """PPO's clipping range."""
    gae_lambda: Share = 0.5
    """The λ of the advantage estimates. It is not used with `playouts`."""
    value_lambda: Share = 0.7
    """The λ of the critic's targets. With `playouts` it decays with each hand, not each card."""
    lookahead: bool = False
    """The critic values every legal move, and not only the sampled one. That reduces noise and
    takes a little longer. It needs self-play between two sides, and a network that sees moves."""
    playouts: bool = False
    """Every legal move is played out to the end of the hand, on the same cards, so that the luck of
    later hands does not enter its advantage. These extra cards do not count as `steps`. The cost
    grows with the square of the hand's size, so it suits hands of three cards. It replaces
    `lookahead`, has the same needs, and works only with the reward `margin`."""
    max_grad_norm: Positive = 1.0
    """The norm to which gradients are clipped."""

    eval_opponent: str = "greedy"
    """The agent that evaluations are played against."""
    eval_deals: Annotated[int, Field(ge=2)] = 1000
    """The deals of an evaluation. They are the same each time."""
    evaluations: Count = 10
    """How many evaluations there are, spread evenly over the run."""
    checkpoint_seconds: NonNegative = 20.0
    """The time between checkpoints. Each evaluation writes one too."""
    keep_checkpoints: bool = True
    """Keep the network of every evaluation, in `checkpoints/`."""
    device: str = "cpu"
    """`cpu`, `cuda`, `cuda:N` or `mps`."""
    bfloat16: bool = False
    """Multiply matrices at half precision. That is faster for a wide network on hardware that
    supports it (AVX-512 BF16, AMX, most GPUs), and much slower elsewhere."""
    threads: Count | None = None
    """The threads that share a batch: by default one for each core, up to 4, and 1 on CUDA. Another
    number of threads gives a different, equally good, run."""

    def __new__(cls, /, **given: Any) -> Self:
        _check_keys(given)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, _plain(name, value))
        validate_fields(self)
        rules = self.game_rules  # checked, and as values that JSON holds
        object.__setattr__(self, "rules", {name: getattr(rules, name) for name in self.rules})
        if self.minutes is not None and self.steps is not None:
            raise ScopaError("give minutes or steps, not both")
        if self.hidden == ():
            raise ScopaError("hidden must list the width of at least one layer")
        games = self.games or _GAMES_LIMIT
        check_int("minibatches", self.minibatches, 1, games)
        check_int("threads", self.threads or 1, 1, games // self.minibatches)
        if self.opponent == SELF and self.opponent_share:
            raise ScopaError("opponent_share needs an opponent: pool, or an agent")
        if self.partner != SELF and not rules.teams:
            raise ScopaError("a partner needs rules with teams, such as the variant scopetta")
        if self.features is not None and self.features not in FEATURES_VERSIONS:
            raise ScopaError(unknown("features version", self.features, FEATURES_VERSIONS))
        self._check_all_moves_methods()

    def _check_all_moves_methods(self) -> None:
        if self.lookahead and self.playouts:
            raise ScopaError("give lookahead or playouts, not both")
        if self.playouts and self.reward == "win":
            raise ScopaError("playouts needs reward = 'margin': it judges one hand at a time")
        for name in ALL_MOVES_METHODS:
            if getattr(self, name) and self.game_rules.sides > 2:
                raise ScopaError(
                    f"{name} needs two sides: among more, the critic judges the mover only"
                )
            for role in ROLES:
                if getattr(self, name) and getattr(self, role) != SELF:
                    raise ScopaError(f"{name} needs {role} = 'self': it judges every seat's moves")

    @classmethod
    def from_toml(cls, path: Path | str, **overrides: Any) -> Self:
        return cls(**read_settings(path, overrides))

    @property
    def game_rules(self) -> Rules:
        entries = list_entries(*(getattr(self, role) for role in ROLES))
        agents = [each for each in entries if each not in (SELF, POOL)]
        return rules_for([self.init, self.eval_opponent, *agents], self.variant, **self.rules)

    @property
    def sizes(self) -> Sizes:
        return feature_sizes(self.game_rules, self.features or 1, self.reward == "win")

    @property
    def is_on_cuda(self) -> bool:
        return str(self.device).startswith("cuda")

    def batch_games(self, processes: int = 1) -> int:
        """`games`, or else the default for this budget. A run's own config has it filled in."""
        if self.games:
            return self.games
        most = _MAX_GAMES_ON_CUDA if self.is_on_cuda else _MAX_GAMES
        if self.init:  # a trained network loses more by a small batch's noise than it gains
            fitting = float(most)
        elif self.steps:
            fitting = self.steps // (_MIN_ITERATIONS * self.game_rules.plays_per_round * processes)
        else:
            fitting = most * (self.minutes or DEFAULT_MINUTES) / _MINUTES_FOR_MAX_GAMES
        games = 1 << int(min(max(fitting, _MIN_GAMES), most)).bit_length() - 1
        return max(games, self.minibatches * (self.threads or 1))

    def settings(self) -> dict[str, Any]:
        """As JSON holds them. Where the folder lies is no part of a run."""
        values = vars(self) | {"hidden": self.hidden and list(self.hidden)}
        values |= {role: stored_opponent(values[role]) for role in ROLES}
        values["rules"] = dict(self.rules)
        del values["out"]
        return values


def _check_keys(names: Iterable[str]) -> None:
    for name in names:
        if name in Rules.__dataclass_fields__:
            raise WrongTypeError(f"{name} is a rule: give it inside `rules`, or with --rule")
        if name not in TrainConfig.__dataclass_fields__:
            raise WrongTypeError(unknown("key", name, TrainConfig.__dataclass_fields__))


def parse_settings(texts: dict[str, str]) -> dict[str, Any]:
    """Settings from the text of `--set`."""
    _check_keys(texts)
    return validate_all(texts, field_types(TrainConfig), mode="text")


def read_settings(path: Path | str, overrides: dict[str, Any]) -> dict[str, Any]:
    """A TOML file's settings with others laid over them. The two need only make sense together."""
    in_file = read_toml(check_path("the config file", path))
    if not isinstance(in_file.get("rules", {}), dict):
        raise ScopaError(f"{path}: rules must be a table; a preset is named by variant")
    settings = merge_settings(in_file, overrides)
    if error := _error_of(settings):
        is_the_files = str(_error_of(in_file)) == str(error)
        raise type(error)(f"{path}: {error}") if is_the_files else error
    return settings


def merge_settings(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """A new budget replaces one of either kind, and rules are overridden field by field."""
    merged = dict(base)
    if overrides.get("minutes") is not None or overrides.get("steps") is not None:
        merged |= {"minutes": None, "steps": None}
    rules = validate("rules", _plain("rules", overrides.get("rules", {})), dict[str, Any])
    return merged | overrides | {"rules": base.get("rules", {}) | rules}


def _error_of(settings: dict[str, Any]) -> ScopaError | None:
    try:
        TrainConfig(**settings)
    except ScopaError as error:
        return error
    return None


def _plain(name: str, value: Any) -> Any:
    """Python callers may give `Rules` for the table of rules, and a run's folder as a `Path`."""
    if name == "rules" and isinstance(value, Rules):
        return asdict(value)
    if name in _PATH_OR_NAME and isinstance(value, Path):
        return str(value.absolute())  # so that a folder named ppo stays a folder
    if name in ("init", *ROLES, "network", "device") and isinstance(value, str):
        return meant_unless_path(value, _OWN_NAMES)
    return _with_absolute_paths(value) if name in ROLES else value


def _with_absolute_paths(opponent: Any) -> Any:
    """A run's folder given as a `Path` stays a folder, even if it is named ppo."""
    return _mapped(
        opponent, lambda agent: str(agent.absolute()) if isinstance(agent, Path) else agent
    )


def stored_opponent(opponent: Any) -> Any:
    """As JSON holds it. Of an object only its place and its class are kept."""
    numbers = count(1)

    def name(agent: Any) -> str:
        is_spec = isinstance(agent, str | os.PathLike)
        return str(agent) if is_spec else f"{OBJECT_MARK} {next(numbers)}: {type(agent).__name__}>"

    return _mapped(opponent, name, PAIR_SIGN.join)


def _mapped(opponent: Any, change: Callable[[Any], Any], pair: Callable[[Any], Any] = tuple) -> Any:
    def entry(given: Any) -> Any:
        return pair(map(change, given)) if isinstance(given, tuple) else change(given)

    if isinstance(opponent, Mapping):
        return {
            entry(given): weight.item() if hasattr(weight, "item") else weight
            for given, weight in opponent.items()
        }
    return list(map(entry, opponent)) if isinstance(opponent, list) else entry(opponent)
