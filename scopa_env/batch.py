"""Many games at once, every seat played by the caller."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scopa_env.action_checks import ActionChecker, read_action_tensor, read_actions
from scopa_env.checks import check_bool, check_int, check_seed, public_seed, seed_bits
from scopa_env.devices import (
    BufferPool,
    library_of,
    require_kernels,
    to_device,
    to_host,
    torch_device,
)
from scopa_env.engine import core
from scopa_env.engine.core_cpu import step_games
from scopa_env.engine.rng import advance_seeds
from scopa_env.engine.state import Array, States
from scopa_env.errors import ResetNeededError
from scopa_env.features.slots import step_and_show_slots
from scopa_env.migrations import load_states, moved_classes, store_states
from scopa_env.observations import MOVERS
from scopa_env.options import Options
from scopa_env.pickling import PicklableEnv, Saved
from scopa_env.rules import Rules, blank_states
from scopa_env.threads import run_on_rows
from scopa_env.versions import LATEST
from scopa_env.view import View, view_of

MAX_ENVS = 2**22


__getattr__ = moved_classes(__name__)


class BatchStep(NamedTuple):
    """B games of P players. The first four arrays describe the seat that moves next.

    From a batch with a `device`, they are torch tensors of the same types.
    """

    observation: Array
    """[B, size]: float32 for `moves`, and otherwise int8."""
    action_mask: NDArray[np.int8]
    """[B, actions]: 1 for each legal action. It is never all zero."""
    seat: NDArray[np.int64]
    """[B]: the seat to move."""
    choosing: NDArray[np.bool_]
    """[B]: that seat is in the middle of a move."""
    rewards: NDArray[np.float32]
    """[B, P]: what the step just taken paid, by seat number."""
    done: NDArray[np.bool_]
    """[B]: that step ended the game, and the next game is already shown."""
    forfeit: NDArray[np.bool_]
    """[B]: the game ended by an illegal action."""


class BatchEnv(PicklableEnv):
    """Many games that step together, with every seat played by the caller.

    A finished game restarts in the same step. A row gets the same deals in a batch of any size,
    with any number of threads, on any device. Arguments that are not described here are those of
    `ScopaEnv`.

    Args:
        num_envs: The number of games, up to 4,194,304.
        threads: The most threads that share a step; at most one is used for each 4,096 games. The
            default is one for each core, within `OMP_NUM_THREADS`, and just one in a forked or
            `multiprocessing` worker. Torch's own threads are left alone.
        device: With `cpu` or `cuda`, the games live in torch tensors on that device, and so does
            every array that goes in or comes out. On a GPU the values of the `moves` observation
            may differ in their last digits.
        check_actions: Checking makes every step wait for a GPU. Without it nothing waits, and a bad
            action forfeits its game with no warning: `BatchStep.forfeit` shows where.
    """

    _derived = (
        *("device", "_num_envs", "_threads", "_checks_actions", "_samples_drawn", "_checker"),
        *("_moving", "_states", "_legal", "_rows", "_movers", "_observations"),
        *("_masks", "_state_values"),
    )

    def __init__(
        self,
        num_envs: int,
        variant: str | Rules = "scopa",
        seed: int | None = None,
        reward: str = "margin",
        observation: str | None = None,
        on_illegal: str = "raise",
        version: int = LATEST,
        threads: int | None = None,
        *,
        slots: int | None = None,
        device: Any = None,
        check_actions: bool = True,
        **rule_fields: Any,
    ) -> None:
        self._num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.options = Options.gather(
            variant,
            rule_fields,
            ["seed", "threads", "device", "check_actions"],
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            version=version,
            slots=slots,
        )
        self.seed = check_seed(seed)
        self._threads = None if threads is None else check_int("threads", threads, 1)
        self._checks_actions = check_bool("check_actions", check_actions)
        self.device: Any = None
        if device is not None:
            self.device = torch_device(device)
            require_kernels(self.device)
        self.rules = self.options.rules
        self.layout = self.options.layout()
        self.state_layout = self.options.state_layout()
        self.single_observation_space = self.layout.space()
        self.single_action_space = self.options.action_space()
        self._states: States | None = None
        self._legal: Array = to_device(np.zeros(self._num_envs, np.int64), self.device)
        self._rows: Array = to_device(np.arange(self._num_envs), self.device)
        self._movers: Array = to_device(MOVERS, self.device)
        self._moving = threading.Lock()  # kernels drop the GIL, and must not meet in one game
        self._observations = BufferPool(self._num_envs, self.layout.size, self.layout.dtype)
        self._masks = BufferPool(self._num_envs, self.layout.actions)
        self._state_values = BufferPool(self._num_envs, self.state_layout.size)
        self._samples_drawn = 0
        self._checker = ActionChecker(self.options.forfeits)

    @property
    def num_envs(self) -> int:
        return self._num_envs

    @property
    def seeds(self) -> list[int]:
        """The seed of each row's present game: `Game(rules, seed)` has the same decks."""
        return [public_seed(bits) for bits in to_host(self.started_states())["seed"]]

    def reset(self, seed: int | None = None) -> BatchStep:
        """Start new games: from `seed`, at first from the constructor's, later the next ones."""
        if seed is not None:
            self.seed, self._samples_drawn = check_seed(seed), 0
        if seed is None and self._states is not None:
            seeds = to_host(self._states)["seed"].copy()
            advance_seeds(seeds)
        else:
            seeds = np.empty(self._num_envs, np.int64)
            core.derive_seeds(seeds, seed_bits(self.seed))
        states = to_device(blank_states(self.rules, self._num_envs), self.device)
        core.start_games(self._rows, states, to_device(seeds, self.device))
        with self._moving:
            self._states = states
            return self._advance(states, self._movers)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Take one action in every game. If any is refused, no game moves."""
        with self._moving:
            states = self.started_states()
            wraps_first = self._checks_actions and self.options.wraps
            if self.device is None:
                own = read_actions(actions, self._num_envs, self.layout)
            else:
                own = read_action_tensor(actions, self._legal, self.layout, copy=wraps_first)
            if wraps_first:
                core.wrap_actions(self._legal, own, self.layout.slots)
            if self._checks_actions:
                self._checker.check(states, self._legal, own, self.layout)
            return self._advance(states, own)

    def sample_actions(self) -> NDArray[np.int64]:
        """[B]: an action for each game, uniform over its mask. The batch's seed fixes them."""
        self.started_states()
        self._samples_drawn += 1
        library = library_of(self._legal)
        actions: Array = library.empty(self._num_envs, dtype=library.int64, device=self.device)
        draw = seed_bits(self.seed), self._samples_drawn
        core.draw_actions(self._legal, self.layout.slots, *draw, actions)
        return actions

    def state(self) -> NDArray[np.int8]:
        """[B, size]: everything about every game, as `state_layout` describes it."""
        states = self.started_states()
        values: Array = self._state_values.empty(self.device)
        core.show_states(states, self._movers, values)
        return values

    def view(self, row: int, seat: int | None = None) -> View:
        """What a seat knows in one game; by default the seat to move."""
        row = check_int("row", row, 0, self._num_envs - 1)
        game = to_host(self.started_states()[row : row + 1])
        return view_of(self.rules, game, game["seat"][0] if seat is None else seat)

    def _save(self) -> tuple[Saved, Saved]:
        arguments = self.options.arguments | {
            "num_envs": self._num_envs,
            "seed": self.seed,
            "threads": self._threads,
            "device": self.device and str(self.device),
            "check_actions": self._checks_actions,
        }
        state = {
            "states": None if self._states is None else store_states(to_host(self._states)),
            "legal": to_host(self._legal),
            "samples_drawn": self._samples_drawn,
            "warned": self._checker.has_warned,
        }
        return arguments, state

    def _restore(self, state: Saved) -> None:
        """The arrays are copied, since they may arrive read-only or shared with the original."""
        self._legal = to_device(state["legal"].copy(), self.device)
        self._samples_drawn, self._checker.has_warned = state["samples_drawn"], state["warned"]
        if state["states"] is not None:
            self._states = to_device(load_states(state["states"]), self.device)

    def started_states(self) -> States:
        if self._states is None:
            raise ResetNeededError("no games have been started: call reset() first")
        return self._states

    def _advance(self, states: States, actions: Array) -> BatchStep:
        """Take the actions, if there are any, and show every game."""
        count, device, threads, legal = self._num_envs, self.device, self._threads, self._legal
        library, slots = library_of(legal), self.layout.slots
        pay = self.options.pay_wins, self.options.forfeit_stake
        is_fast = device is None and self._checks_actions and not slots
        blank = library.zeros if is_fast else library.empty  # on a GPU, zeros take a launch
        out = BatchStep(
            self._observations.empty(device),
            self._masks.empty(device),
            library.empty(count, dtype=library.int64, device=device),
            library.empty(count, dtype=library.bool, device=device),
            blank((count, self.rules.players), dtype=library.float32, device=device),
            blank(count, dtype=library.bool, device=device),
            blank(count, dtype=library.bool, device=device),
        )
        if is_fast:
            run_on_rows(step_games, count, threads, states, legal, actions, *pay, *out)
            return out
        step = step_and_show_slots if slots else core.step_and_show_cards
        games = self._rows, states, self._movers, legal
        step.on_threads(threads, *games, actions, slots, self.options.wraps, *pay, *out)
        return out
