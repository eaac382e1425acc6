"""Many games at once, every seat played by the caller."""

import threading
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from scopa_env import moves
from scopa_env.checks import check_int, check_seed, public_seed, seed_bits
from scopa_env.engine import batched
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.chance import advance_seeds, derive, derive_many
from scopa_env.engine.observing import write_states
from scopa_env.engine.state import Array, States
from scopa_env.engine.stepping import step_games
from scopa_env.engine.stored import load_states, store_states
from scopa_env.errors import IllegalMove, ResetNeededError, ScopaError, WrongTypeError
from scopa_env.options import Options, warn_of_forfeit
from scopa_env.recycling import Recycler
from scopa_env.rules import Rules, blank_states
from scopa_env.threads import run_on_rows
from scopa_env.view import View, view_of

MAX_ENVS = 2**22


class BatchStep(NamedTuple):
    """B games of P players. The first four arrays describe the seat that moves next."""

    observation: NDArray[np.int8]  # [B, size]
    action_mask: NDArray[np.int8]  # [B, 40]
    seat: NDArray[np.int64]  # [B]
    choosing: NDArray[np.bool_]  # [B]: in the middle of choosing a capture
    rewards: NDArray[np.float32]  # [B, P], by absolute seat
    done: NDArray[np.bool_]  # [B]: the game ended, and the next one is already shown
    forfeit: NDArray[np.bool_]  # [B]: it ended by an illegal action


class BatchEnv:
    """`num_envs` games that step together. A finished game restarts in the same step.

    Large batches are shared among `threads` threads, by default one for each core; the results
    are the same. The other options are those of `scopa_env.env`.
    """

    def __init__(
        self,
        num_envs: int,
        variant: str | Rules = "scopa",
        seed: int | None = None,
        reward: str = "margin",
        observation: str = "compact",
        on_illegal: str = "raise",
        version: int = 0,
        threads: int | None = None,
        **rule_fields: Any,
    ) -> None:
        self._num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.options = Options.gather(
            variant,
            rule_fields,
            ["seed", "threads"],
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            version=version,
        )
        self.seed = check_seed(seed)
        self._threads = None if threads is None else check_int("threads", threads, 1)
        self.rules = self.options.rules
        self.layout = self.options.layout()
        self.state_layout = self.options.state_layout()
        self.single_observation_space = self.layout.space()
        self.single_action_space = spaces.Discrete(DECK_SIZE)
        self._states: States | None = None
        self._legal = np.zeros(self._num_envs, np.int64)
        self._observations = Recycler(self._num_envs, self.layout.size)
        self._masks = Recycler(self._num_envs, DECK_SIZE)
        self._state_values = Recycler(self._num_envs, self.state_layout.size)
        self._samples_drawn = 0
        self._referee = Referee(self.options.forfeits)
        self._moving = threading.Lock()  # kernels drop the GIL, and must not meet in one game

    @property
    def num_envs(self) -> int:
        return self._num_envs

    @property
    def seeds(self) -> list[int]:
        """The seed of each row's present game: `Game(rules, seed)` has the same decks."""
        return [public_seed(bits) for bits in self._started()["seed"]]

    def reset(self, seed: int | None = None) -> BatchStep:
        """Start new games: from `seed`, at first from the constructor's, later the next ones."""
        if seed is not None:
            self.seed, self._samples_drawn = check_seed(seed), 0
        if seed is None and self._states is not None:
            seeds = self._states["seed"].copy()
            advance_seeds(seeds)
        else:
            seeds = np.empty(self._num_envs, np.int64)
            derive_many(seed_bits(self.seed), 0, seeds)
        states = blank_states(self.rules, self._num_envs)
        batched.start_games(states, seeds)
        with self._moving:
            self._states = states
            return self._advance(states, np.empty(0, np.int64))

    def step(self, actions: ArrayLike) -> BatchStep:
        """Take one action in every game. If any is refused, no game moves."""
        with self._moving:
            states = self._started()
            checked = check_actions(actions, self._num_envs)
            self._referee.check(states, self._legal, checked)
            return self._advance(states, checked)

    def sample_actions(self) -> NDArray[np.int64]:
        """[B]: an action for each game, uniform over its mask. The batch's seed fixes them."""
        self._started()
        self._samples_drawn += 1
        seed = derive(derive(seed_bits(self.seed), -1), self._samples_drawn)
        actions = np.empty(self._num_envs, np.int64)
        batched.draw_actions(self._legal, seed, actions)
        return actions

    def state(self) -> NDArray[np.int8]:
        """[B, size]: everything about every game, as `state_layout` describes it."""
        states = self._started()
        values = self._state_values.empty()
        write_states(states, values)
        return values

    def view(self, row: int, seat: int | None = None) -> View:
        """What a seat knows in one game; by default the seat to move."""
        row = check_int("row", row, 0, self._num_envs - 1)
        game = self._started()[row : row + 1]
        return view_of(self.rules, game, game["seat"][0] if seat is None else seat)

    def __getstate__(self) -> dict[str, Any]:
        stored = None if self._states is None else store_states(self._states)
        return vars(self) | {"_moving": None, "_states": stored}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """The arrays are copied, since they may arrive read-only or shared with the original."""
        vars(self).update(saved, _moving=threading.Lock(), _legal=saved["_legal"].copy())
        if self._states is not None:
            self._states = load_states(self._states)

    def _started(self) -> States:
        if self._states is None:
            raise ResetNeededError("no games have been started: call reset() first")
        return self._states

    def _advance(self, states: States, actions: Array) -> BatchStep:
        count = self._num_envs
        out = BatchStep(
            observation=self._observations.empty(),
            action_mask=self._masks.empty(),
            seat=np.empty(count, np.int64),
            choosing=np.empty(count, np.bool_),
            rewards=np.zeros((count, self.rules.players), np.float32),
            done=np.zeros(count, np.bool_),
            forfeit=np.zeros(count, np.bool_),
        )
        given = states, self._legal, actions, self.options.pay_wins
        run_on_rows(step_games, count, self._threads, *given, *out)
        return out


class Referee:
    """Refuses illegal actions or, where they forfeit, warns of the first."""

    def __init__(self, forfeits: bool) -> None:
        self._forfeits = forfeits
        self._has_warned = False

    def check(self, states: States, legal: Array, actions: Array) -> None:
        """`legal` [B] holds each game's mask as a set."""
        row = batched.first_bad_action(legal, actions, self._forfeits)
        if row != batched.ALL_FINE:
            raise IllegalMove(_refusal(states, legal, row, int(actions[row])))
        if self._forfeits and not self._has_warned:
            row = batched.first_bad_action(legal, actions, False)
            if row != batched.ALL_FINE:
                warn_of_forfeit(_refusal(states, legal, row, int(actions[row])))
                self._has_warned = True


def _refusal(states: States, legal: Array, row: int, action: int) -> str:
    if not 0 <= action < DECK_SIZE:
        return _no_card(row, action)
    mask = legal[row] >> np.arange(DECK_SIZE) & 1
    return f"row {row}: {moves.action_refusal(states[row : row + 1], action, mask)}"


def check_actions(actions: ArrayLike, count: int) -> NDArray[np.int64]:
    """A private copy of one integer for each game, so that it cannot change once checked."""
    try:
        values = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"actions must be an array of {count} integers: {error}") from None
    if values.shape != (count,):
        raise ScopaError(f"actions must have the shape ({count},), not {values.shape}")
    if isinstance(actions, list | tuple) or values.dtype == object:
        # One by one, since numpy would quietly turn a stray True into 1.
        for row, action in enumerate(actions):  # type: ignore[arg-type]
            number = action if type(action) is int else check_int(f"row {row}: an action", action)
            if number.bit_length() > 63:
                raise IllegalMove(_no_card(row, number))
    elif values.dtype.kind not in "iu":
        raise WrongTypeError(f"actions must be integers from 0 to 39, not {values.dtype}")
    elif values.dtype == np.uint64 and values.max() >> 63:
        raise IllegalMove(_no_card(int(values.argmax()), int(values.max())))
    return values.astype(np.int64)


def _no_card(row: int, action: int) -> str:
    return f"row {row}: action {action} names no card: actions are from 0 to 39"
