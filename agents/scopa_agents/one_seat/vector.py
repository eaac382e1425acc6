"""The Gymnasium vector environment: many games on the batch engine, with batched opponents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from scopa_agents.one_seat.single import ARGUMENTS, OneSeatEnv, default_render_seat
from scopa_agents.opponent_kernels import keep_waiting
from scopa_agents.opponents import Entries, Lineup, default_rules
from scopa_env import Rules, ScopaError, View
from scopa_env.action_checks import ActionChecker, read_actions
from scopa_env.batch import MAX_ENVS
from scopa_env.checks import check_int, check_seed, public_seed, seed_bits, unknown, wrong_type
from scopa_env.devices import BufferPool
from scopa_env.engine import core
from scopa_env.engine.rng import advance_seeds
from scopa_env.engine.state import Array, States
from scopa_env.errors import ResetNeededError
from scopa_env.migrations import load_states, store_states
from scopa_env.observations import masks_of, show_kernel
from scopa_env.options import Options
from scopa_env.pickling import PicklableEnv, Saved
from scopa_env.positions.setup import game_in
from scopa_env.rendering import Renders
from scopa_env.rules import blank_states
from scopa_env.versions import LATEST
from scopa_env.view import view_of

Info = dict[str, Any]

_NOT_STARTED = "no games have been started"


class OneSeatVectorEnv(PicklableEnv, Renders, VectorEnv[Array, ArrayLike, Array]):
    """`gymnasium.make_vec("scopa_agents:Scopa-v1")`: `num_envs` copies of `OneSeatEnv`.

    Each row plays the very games that `OneSeatEnv` plays from that row's seed. It takes the same
    arguments, and two more.

    Args:
        autoreset_mode: When a finished game restarts. With `NextStep` it is on the next step, whose
            action is ignored and whose reward is 0. With `SameStep` it is at once, and `infos` has
            `final_obs` and `final_info`. With `Disabled` it is when you call
            `reset(options={"reset_mask": terminated | truncated})`.
        max_episode_steps: A game is truncated after so many steps, as in `gymnasium.make`.
    """

    _derived = (
        *("_lineup", "_states", "_legal", "_halted", "_checker", "_rows"),
        *("_observations", "_floats", "_steps"),
    )
    metadata = {  # noqa: RUF012 - Gymnasium's convention
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        **OneSeatEnv.metadata,
    }

    def __init__(
        self,
        num_envs: int,
        opponent: Entries = "greedy",
        variant: str | Rules | None = None,
        *,
        partner: Entries | None = None,
        seat: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        render_seat: int | str | None = "default",
        render_deck: str = "italian",
        reward: str = "margin",
        observation: str | None = None,
        slots: int | None = None,
        on_illegal: str | None = None,
        version: int = LATEST,
        **rule_fields: Any,
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.options = Options.gather(
            default_rules(version, opponent, partner) if variant is None else variant,
            rule_fields,
            [*ARGUMENTS, "autoreset_mode", "max_episode_steps"],
            flat=True,
            reward=reward,
            observation=observation,
            slots=slots,
            on_illegal=on_illegal,
            version=version,
        )
        self.autoreset_mode = _check_autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.max_episode_steps = None
        if max_episode_steps not in (None, -1):  # both mean no limit to `gymnasium.make`
            self.max_episode_steps = check_int("max_episode_steps", max_episode_steps, 1)
        self.rules = self.options.rules
        render_seat = default_render_seat(render_seat, self.options)
        self._set_rendering(render_mode, render_seat, render_deck, self.rules.players)
        self.layout = self.options.layout()
        self.state_layout = self.options.state_layout()
        self.single_observation_space = self.options.observation_space()
        self.single_action_space = self.options.action_space()
        self.single_state_space = self.state_layout.space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lineup = Lineup(self.rules, self.num_envs, opponent, partner, seat)
        self._states = blank_states(self.rules, self.num_envs)
        self._states["seed"] = np.arange(self.num_envs) + check_seed(None)
        self._rows = np.arange(self.num_envs)
        self._legal = np.zeros(self.num_envs, np.int64)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._halted: str | None = _NOT_STARTED
        self._checker = ActionChecker(self.options.forfeits)
        self._observations = BufferPool(self.num_envs, self.layout.size, self.layout.dtype)
        self._floats = BufferPool(self.num_envs, self.layout.size, np.float32)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Start new games. One seed gives each row a stream of its own, as in `BatchEnv`.

        A list gives each row its seed. The one option is Gymnasium's `reset_mask`.
        """
        rows = self._rows_to_reset(options)
        seeds = self._next_seeds(self._rows)
        for row, given in enumerate(self._row_seeds(seed)):
            if given is not None:
                seeds[row] = seed_bits(check_int("seed", given, 0))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._halted = "an agent has failed"
        self._start(rows, seeds[rows])
        self._halted = None
        observation, mask = self._show()
        if self.render_mode == "human":
            self.render()
        return observation, self._info(mask, np.zeros(self.num_envs, np.bool_))

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Info]:
        """Act in every game, and let the others play. If any action is refused, no game moves."""
        states = self._started()
        checked = read_actions(actions, len(states), self.layout)
        ended = (states["over"] | self._truncated()).nonzero()[0]
        if len(ended) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeededError(f"row {ended[0]}: the game is over: reset it by reset_mask")
        legal = self._legal.copy()
        checked[ended], legal[ended] = 0, 1  # their actions are ignored
        if self.options.wraps:
            core.wrap_actions(legal, checked, self.layout.slots)
        self._checker.check(states, legal, checked, self.layout)
        states["over"][ended] = True
        self._steps += 1
        paid, forfeit = self._no_rewards(), np.zeros(len(states), np.bool_)
        self._halted = "an agent has failed"
        pay = self.options.pay_wins, self.options.forfeit_stake
        core.take_actions(states, self._legal, checked, self.layout.slots, *pay, paid, forfeit)
        self._deal(ended, self._next_seeds(ended))
        self._play_others(self._rows.copy(), paid)
        rewards = paid[self._rows, self._lineup.seats]
        terminated, truncated = states["over"].astype(np.bool_), self._truncated()
        observation, mask = self._show()
        info = self._info(mask, forfeit)
        if (
            self.autoreset_mode == AutoresetMode.SAME_STEP
            and (done := terminated | truncated).any()
        ):
            info = self._restart_now(done, observation, info)
        self._halted = None
        if self.render_mode == "human":
            self.render()
        return observation, rewards, terminated, truncated, info

    def action_masks(self) -> NDArray[np.int8]:
        """[B, actions]: 1 for each legal action. Where a game is over, all are 1."""
        self._started()
        return masks_of(self._legal, self.layout)

    def set_opponent(self, opponent: Entries) -> None:
        """Play against this agent or pool, in each row from its next game on."""
        self._lineup.set_opponent(opponent)

    def set_partner(self, partner: Entries | None) -> None:
        """Play beside this agent or pool, in each row from its next game on."""
        self._lineup.set_partner(partner)

    def state(self) -> NDArray[np.int8]:
        """[B, size]: everything, as in `state_layout` but counted from the caller's seat."""
        states = self._started()
        values = np.empty((len(states), self.state_layout.size), np.int8)
        core.show_states(states, self._lineup.seats, values)
        return values

    def view(self, row: int) -> View:
        """What the caller's seat knows in one game."""
        states = self._started()
        row = check_int("row", row, 0, len(states) - 1)
        return view_of(self.rules, states[row : row + 1], self._lineup.seats[row])

    def render(self) -> tuple[Any, ...] | None:
        """What `OneSeatEnv.render` gives, for every game."""
        if self.render_mode is None:
            self._warn_of_no_mode()
            return None
        states, seats = self._started(), self._lineup.seats.tolist()
        return tuple(
            self._render(game_in(states[row : row + 1], self.rules, seed), seats[row])
            for row, seed in enumerate(self.seeds)
        )

    def close_extras(self, **_: Any) -> None:
        # Gymnasium 1.2 also closes an environment whose constructor failed.
        if hasattr(self, "_lineup"):
            self._lineup.close()

    @property
    def seeds(self) -> list[int]:
        """The seed of each row's present game, from which `OneSeatEnv` plays it too."""
        return [public_seed(bits) for bits in self._started()["seed"]]

    def _save(self) -> tuple[Saved, Saved]:
        arguments = (
            self.options.arguments
            | self._render_arguments()
            | {
                "num_envs": self.num_envs,
                "seat": self._lineup.fixed_seat,
                "autoreset_mode": self.autoreset_mode.value,
                "max_episode_steps": self.max_episode_steps,
            }
        )
        state = {
            "states": store_states(self._states),
            "legal": self._legal,
            "steps": self._steps,
            "lineup": self._lineup.state_dict(),
            "halted": self._halted,
            "warned": self._checker.has_warned,
        }
        return arguments, state

    def _restore(self, state: Saved) -> None:
        self._states, self._legal[:] = load_states(state["states"]), state["legal"]
        self._halted, self._checker.has_warned = state["halted"], state["warned"]
        self._steps[:] = state.get("steps", 0)  # older pickles had no limit to count for
        self._lineup.load_state_dict(state["lineup"])

    def _truncated(self) -> Array:
        if self.max_episode_steps is None:
            return np.zeros(self.num_envs, np.bool_)
        return self._steps >= self.max_episode_steps

    def _started(self) -> States:
        if self._halted:
            raise ResetNeededError(f"{self._halted}: call reset() first, without a reset_mask")
        return self._states

    def _rows_to_reset(self, options: Info | None) -> Array:
        if not isinstance(options, dict | None):
            raise wrong_type("options", "a dict", options)
        for name in options or ():
            if name != "reset_mask":
                raise ScopaError(unknown("reset option", name, ["reset_mask"]))
        if not options:
            return self._rows
        mask = np.asarray(options["reset_mask"])
        if mask.dtype != np.bool_ or mask.shape != self._rows.shape:
            raise wrong_type("reset_mask", f"an array of {len(self._rows)} bools", mask)
        if not mask.all():
            self._started()
        return np.flatnonzero(mask)

    def _row_seeds(self, seed: Any) -> Sequence[Any]:
        if seed is None:
            return ()
        if not isinstance(seed, list | tuple | range | np.ndarray):
            first = check_int("seed", seed, 0)
            if self.options.settings.consecutive_seeds:
                return range(first, first + len(self._rows))
            seeds = np.empty(len(self._rows), np.int64)
            core.derive_seeds(seeds, seed_bits(first))
            return [public_seed(bits) for bits in seeds]
        if np.shape(np.array(seed, object)) != self._rows.shape:
            raise ScopaError(f"give one seed, or a list of {len(self._rows)}")
        return list(seed)

    def _next_seeds(self, rows: Array) -> Array:
        seeds: Array = self._states["seed"][rows]
        advance_seeds(seeds)
        return seeds

    def _deal(self, rows: Array, seeds: Array) -> None:
        if len(rows):
            self._steps[rows] = 0
            core.start_games(rows, self._states, seeds)
            self._lineup.begin_around_learner(rows, seeds)

    def _start(self, rows: Array, seeds: Array) -> None:
        self._deal(rows, seeds)
        # Nothing is paid here: no round ends before every seat has played.
        self._play_others(rows.copy(), self._no_rewards())

    def _no_rewards(self) -> Array:
        return np.zeros((len(self._rows), self.rules.players))

    def _play_others(self, rows: Array, rewards: Array) -> None:
        """Play until the caller is to move, or the game is over. `rows` is overwritten."""
        states, seats, pay_wins = self._states, self._lineup.seats, self.options.pay_wins
        while len(rows := rows[: keep_waiting(states, seats, rows)]):
            moves = self._lineup.moves(states, rows, rows)
            core.play_moves(rows, states, moves, pay_wins, rewards)

    def _show(self) -> tuple[Array, Array]:
        shown = self._observations.empty(), np.empty((self.num_envs, self.layout.actions), np.int8)
        show_kernel(self.layout)(self._rows, self._states, self._lineup.seats, self._legal, *shown)
        if self.options.dtype == self.layout.dtype:
            return shown
        floats = self._floats.empty()
        floats[:] = shown[0]
        return floats, shown[1]

    def _info(self, mask: Array, forfeit: Array, present: Array | None = None) -> Info:
        present = self._rows >= 0 if present is None else present
        seats, opponents = self._lineup.seats.copy(), self._lineup.opponents.copy()
        info = {"action_mask": mask, "seat": seats, "opponent": opponents, "forfeit": forfeit}
        return info | {f"_{name}": present.copy() for name in info}

    def _restart_now(self, ended: Array, observation: Array, info: Info) -> Info:
        """Show the next games in place of those that ended, whose last sight goes in the info."""
        rows, mask = np.flatnonzero(ended), info["action_mask"]
        last_seen = np.full(len(ended), None, object)
        for row, values in zip(rows.tolist(), observation[rows], strict=True):
            last_seen[row] = values
        last_info = self._info(mask.copy(), info["forfeit"], ended)
        self._start(rows, self._next_seeds(rows))
        shown = (
            self._legal[rows],
            np.empty((len(rows), self.layout.size), self.layout.dtype),
            mask[rows],
        )
        show_kernel(self.layout)(rows, self._states, self._lineup.seats[rows], *shown)
        self._legal[rows], observation[rows], mask[rows] = shown
        return self._info(mask, np.zeros_like(ended)) | {
            "final_obs": last_seen,
            "_final_obs": ended.copy(),
            "final_info": last_info,
            "_final_info": ended.copy(),
        }


def _check_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = [each.value for each in AutoresetMode]
        raise ScopaError(unknown("autoreset_mode", mode, names)) from None
