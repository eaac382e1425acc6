"""The Gymnasium environment: one seat of the PettingZoo table."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from scopa_agents.opponents import Entries, Lineup, default_rules
from scopa_env import Game, Move, Rules, ScopaEnv, View
from scopa_env.cards import decode_move
from scopa_env.checks import check_int, seed_bits
from scopa_env.engine import core
from scopa_env.errors import ResetNeededError
from scopa_env.options import Options
from scopa_env.pickling import PicklableEnv, Saved
from scopa_env.rendering import RENDER_ARGUMENTS, Renders
from scopa_env.versions import LATEST

Observation = NDArray[Any]

ARGUMENTS = ["opponent", "partner", "seat", *RENDER_ARGUMENTS]

_ONLY_ROW = np.zeros(1, np.int64)

_NOT_STARTED = "no game has been started"


def default_render_seat(given: int | str | None, options: Options) -> int | str | None:
    return options.settings.render_seat if isinstance(given, str) and given == "default" else given


class OneSeatEnv(PicklableEnv, Renders, gymnasium.Env[Observation, Any]):
    """`gymnasium.make("scopa_agents:Scopa-v1")`: you play one seat, and agents play the others.

    The game's seed fixes the decks, your seat, the opponent and its random choices. Arguments that
    are not described here are those of `scopa_env.ScopaEnv`.

    Each `info` has the `action_mask`, your `seat`, the `opponent`'s place in its pool, and
    `forfeit`, which says whether an illegal action ended the game.

    Args:
        opponent: An agent or its spec. With teams, a tuple of two is a mixed partnership. A list is
            a pool, from which one member is drawn for each game, and a dict gives each member a
            weight.
        variant: By default the rules are those of the training runs in the other seats, or `scopa`.
        partner: With teams: an agent, a spec or a pool. By default it is of the opponent's kind.
        seat: Your seat, which is otherwise drawn for each game. Seat 0 leads the first round.
        render_seat: By default you see your own hand only. `None` shows every hand.
        observation: All three kinds are float32 here, so that wrappers can normalize them.
        on_illegal: The default is `wrap`, so a learner that knows no masks plays real games. With
            `raise` you find out at once if a learner that should use the mask has lost it.
    """

    _derived = ("_table", "_lineup", "_halted", "_agent")
    metadata = {  # noqa: RUF012 - Gymnasium's convention
        name: ScopaEnv.metadata[name] for name in ("render_modes", "render_fps")
    }

    def __init__(
        self,
        opponent: Entries = "greedy",
        variant: str | Rules | None = None,
        *,
        partner: Entries | None = None,
        seat: int | None = None,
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
        self.options = Options.gather(
            default_rules(version, opponent, partner) if variant is None else variant,
            rule_fields,
            ARGUMENTS,
            flat=True,
            reward=reward,
            observation=observation,
            slots=slots,
            on_illegal=on_illegal,
            version=version,
        )
        self.rules = self.options.rules
        self._table = ScopaEnv(**self.options.arguments)
        render_seat = default_render_seat(render_seat, self.options)
        self._set_rendering(render_mode, render_seat, render_deck, self.rules.players)
        self.layout = self._table.layout
        self.state_layout = self._table.state_layout
        self.observation_space: gymnasium.Space[Any] = self.options.observation_space()
        self.action_space = self.options.action_space()
        self.state_space = self._table.state_space
        self._lineup = Lineup(self.rules, 1, opponent, partner, seat)
        self._agent = self._table.possible_agents[0]
        self._halted: str | None = _NOT_STARTED

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a game, and play up to the caller's first turn. The one option is `decks`."""
        seed = None if seed is None else check_int("seed", seed, 0)
        self._table.reset(seed, options)
        super().reset(seed=seed)
        self._halted = "an agent has failed"
        self._lineup.begin_around_learner(
            _ONLY_ROW, np.array([seed_bits(self._table.started_game().seed)], np.int64)
        )
        self._agent = self._table.possible_agents[self._lineup.seats[0]]
        self._play_others()
        return self._show()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act, and let the others play. The reward is all that the seat is paid meanwhile."""
        if self._halted:
            raise ResetNeededError(f"{self._halted}: call reset() first")
        self._table.step(action)
        reward = self._table.rewards[self._agent] + self._play_others()
        observation, info = self._show()
        return observation, reward, self._table.terminations[self._agent], False, info

    def action_masks(self) -> NDArray[np.int8]:
        """1 for each legal action. Once the game is over, all are 1: an empty mask makes NaNs."""
        mask = self._table.observe(self._agent)["action_mask"]
        return mask if mask.any() else np.ones_like(mask)

    def set_opponent(self, opponent: Entries) -> None:
        """Play against this agent or pool from the next game on."""
        self._lineup.set_opponent(opponent)

    def set_partner(self, partner: Entries | None) -> None:
        """Play beside this agent or pool from the next game on. None is the opponent's kind."""
        self._lineup.set_partner(partner)

    def state(self) -> NDArray[np.int8]:
        """Everything, hidden cards too, as in `state_layout` but counted from the caller's seat."""
        values = np.empty((1, self.state_layout.size), np.int8)
        core.show_states(self._table.started_game().raw_state, self._lineup.seats, values)
        return values.reshape(-1)

    def view(self) -> View:
        """What the caller's seat knows, so that any agent can play it."""
        return self._table.view(self._agent)

    def actions_for(self, move: Move) -> list[int]:
        """The actions, from here on, that make a legal move."""
        return self._table.actions_for(move)

    @property
    def game(self) -> Game:
        """A copy of the game as it stands."""
        return self._table.game

    def render(self) -> Any:
        """The table as text, returned (`ansi`) or printed (`human`), or as a picture."""
        return self._render(self._table.started_game(), int(self._lineup.seats[0]))

    def close(self) -> None:
        """End the processes of outside bots."""
        self._lineup.close()

    def _save(self) -> tuple[Saved, Saved]:
        arguments = self.options.arguments | self._render_arguments()
        arguments["seat"] = self._lineup.fixed_seat
        state = {"table": self._table, "lineup": self._lineup.state_dict(), "halted": self._halted}
        return arguments, state

    def _restore(self, state: Saved) -> None:
        self._table, self._halted = state["table"], state["halted"]
        self._lineup.load_state_dict(state["lineup"])
        self._agent = self._table.possible_agents[self._lineup.seats[0]]

    def _play_others(self) -> float:
        table, reward = self._table, 0.0
        self._halted = "an agent has failed"
        while table.agent_selection != self._agent and not table.terminations[self._agent]:
            code = self._lineup.moves(table.started_game().raw_state, _ONLY_ROW, _ONLY_ROW)[0]
            for action in table.actions_for(decode_move(int(code))):
                table.step(action)
                reward += table.rewards[self._agent]
        self._halted = "the game is over" if table.terminations[self._agent] else None
        return reward

    def _show(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        seen = self._table.observe(self._agent)
        if self._halted:
            seen["action_mask"][:] = 1
        return seen["observation"].astype(self.options.dtype, copy=False), {
            "action_mask": seen["action_mask"],
            "seat": int(self._lineup.seats[0]),
            "opponent": int(self._lineup.opponents[0]),
            "forfeit": self._table.infos[self._agent]["forfeit"],
        }
