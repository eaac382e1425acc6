"""Many games at once, every seat played by the caller."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from scopa_env import moves
from scopa_env.checks import check_int, check_seed, public_seed, seed_bits
from scopa_env.engine import batched
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.chance import advance_seeds, derive_many
from scopa_env.engine.observing import write_states
from scopa_env.engine.state import Array, States
from scopa_env.errors import IllegalMove, ResetNeededError, ScopaError, WrongTypeError
from scopa_env.options import Options, warn_of_forfeit
from scopa_env.rules import Rules, blank_states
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
    """`num_envs` games that step together. A finished game restarts in the same step."""

    def __init__(
        self,
        num_envs: int,
        variant: str | Rules = "scopa",
        seed: int | None = None,
        reward: str = "margin",
        observation: str = "compact",
        on_illegal: str = "raise",
        version: int = 0,
        **rule_fields: Any,
    ) -> None:
        self._num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.options = Options.gather(
            variant,
            rule_fields,
            ["seed"],
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            version=version,
        )
        self.seed = check_seed(seed)
        self.rules = self.options.rules
        self.layout = self.options.layout()
        self.state_layout = self.options.state_layout()
        self.single_observation_space = self.layout.space()
        self.single_action_space = spaces.Discrete(DECK_SIZE)
        self._states: States | None = None
        self._legal = np.zeros(self._num_envs, np.int64)
        self._has_warned = False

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
            self.seed = check_seed(seed)
        if seed is None and self._states is not None:
            seeds = self._states["seed"].copy()
            advance_seeds(seeds)
        else:
            seeds = np.empty(self._num_envs, np.int64)
            derive_many(seed_bits(self.seed), 0, seeds)
        self._states = blank_states(self.rules, self._num_envs)
        batched.start_games(self._states, seeds)
        out = self._new_step()
        batched.show_games(self._states, self._legal, out[:4])
        return out

    def step(self, actions: ArrayLike) -> BatchStep:
        """Take one action in every game. If any is refused, no game moves."""
        states = self._started()
        checked = check_actions(actions, self._num_envs)
        self._check_legality(states, checked)
        out = self._new_step()
        pay_wins = self.options.pay_wins
        batched.step_games(states, self._legal, checked, pay_wins, out[:4], out[4:], 0, len(states))
        return out

    def state(self) -> NDArray[np.int8]:
        """[B, size]: everything about every game, as `state_layout` describes it."""
        states = self._started()
        values = np.empty((self._num_envs, self.state_layout.size), np.int8)
        write_states(states, values)
        return values

    def view(self, row: int, seat: int | None = None) -> View:
        """What a seat knows in one game; by default the seat to move."""
        row = check_int("row", row, 0, self._num_envs - 1)
        game = self._started()[row : row + 1]
        return view_of(self.rules, game, game["seat"][0] if seat is None else seat)

    def _started(self) -> States:
        if self._states is None:
            raise ResetNeededError("no games have been started: call reset() first")
        return self._states

    def _check_legality(self, states: States, actions: Array) -> None:
        row = batched.first_bad_action(self._legal, actions, self.options.forfeits)
        if row != batched.ALL_FINE:
            raise IllegalMove(self._refusal(states, row, actions))
        if self.options.forfeits and not self._has_warned:
            row = batched.first_bad_action(self._legal, actions, False)
            if row != batched.ALL_FINE:
                warn_of_forfeit(self._refusal(states, row, actions))
                self._has_warned = True

    def _refusal(self, states: States, row: int, actions: Array) -> str:
        action = int(actions[row])
        if not 0 <= action < DECK_SIZE:
            return f"row {row}: action {action} names no card: actions are from 0 to 39"
        mask = self._legal[row] >> np.arange(DECK_SIZE) & 1
        return f"row {row}: {moves.action_refusal(states[row : row + 1], action, mask)}"

    def _new_step(self) -> BatchStep:
        count = self._num_envs
        return BatchStep(
            observation=np.empty((count, self.layout.size), np.int8),
            action_mask=np.empty((count, DECK_SIZE), np.int8),
            seat=np.empty(count, np.int64),
            choosing=np.empty(count, np.bool_),
            rewards=np.zeros((count, self.rules.players), np.float32),
            done=np.zeros(count, np.bool_),
            forfeit=np.zeros(count, np.bool_),
        )


def check_actions(actions: ArrayLike, count: int) -> NDArray[np.int64]:
    """A private copy of one integer for each game, so that it cannot change once checked."""
    try:
        values = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"actions must be an array of {count} integers: {error}") from None
    if values.shape != (count,):
        raise ScopaError(f"actions must have the shape ({count},), not {values.shape}")
    if isinstance(actions, list | tuple) or values.dtype == object:
        # numpy would quietly turn a stray True into 1.
        for row, action in enumerate(actions):  # type: ignore[arg-type]
            if type(action) is not int:
                check_int(f"row {row}: an action", action)
    if values.dtype.kind not in "iu":
        raise WrongTypeError(f"actions must be integers from 0 to 39, not {values.dtype}")
    return values.astype(np.int64)
