"""The PettingZoo environment. It checks order and legality itself: wrappers would cap its speed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from scopa_env import moves
from scopa_env.action_checks import ActionChecker
from scopa_env.cards import Move, encode_move
from scopa_env.checks import check_int, public_seed, seed_bits, unknown, wrong_type
from scopa_env.engine import core, single
from scopa_env.engine.state import Array
from scopa_env.errors import IllegalMove, ResetNeededError, ScopaError
from scopa_env.game import Game
from scopa_env.migrations import store_game
from scopa_env.observations import MOVERS, observe_row
from scopa_env.options import Options
from scopa_env.pickling import PicklableEnv, Saved, load_game
from scopa_env.rendering import RENDER_ARGUMENTS, Renders
from scopa_env.rules import Rules
from scopa_env.versions import LATEST
from scopa_env.view import View

Observation = dict[str, Array]


class ScopaEnv(PicklableEnv, Renders, AECEnv[str, Observation, Any]):
    """Scopa as a PettingZoo AEC environment, for the agents `player_0` and up.

    `scopa_env.env` and `scopa_env.raw_env` are both this class, since it checks order and legality
    itself and needs no wrapper. It can be deep-copied or pickled at any step, and the arrays that
    it has returned never change. Its `layout` and `state_layout` name the parts of an observation
    and of `state()`.

    Args:
        variant: A preset's name, or a `Rules`.
        render_mode: `ansi` returns the table as text, `human` prints it, and `rgb_array` returns a
            picture.
        reward: `margin` pays each round's lead in points, and `win` pays the result of the game.
        observation: `moves`, `compact` or `history`. The default is `moves`, on which learners get
            strong far sooner.
        on_illegal: With `raise`, an action outside the mask raises `IllegalMove` and changes
            nothing. With `forfeit`, it loses the game. With `wrap`, it plays a legal action: of n,
            action a plays the (a mod n)-th.
        version: The version of the observations, actions, rewards and defaults. The defaults that
            are described here are those of version 1.
        slots: With `moves`, how many moves are shown at a time, from 2 to 2,740. The default
            depends on the rules, so give it if one policy is to play under several.
        render_seat: Whose hand is drawn: a seat's number, `own` for the seat to move, or `None` for
            all.
        render_deck: The cards in pictures: `italian` or `french`.
        **rule_fields: Fields of `Rules` that override the variant's, as in `players=3, target=11`.
    """

    _derived = ("_game", "_checker", "_seats", "_has_paid")
    metadata = {  # noqa: RUF012 - PettingZoo's convention
        "name": f"scopa_v{LATEST}",
        "render_modes": ["ansi", "human", "rgb_array"],
        "is_parallelizable": False,
        "render_fps": 1,
    }

    def __init__(
        self,
        variant: str | Rules = "scopa",
        render_mode: str | None = None,
        reward: str = "margin",
        observation: str | None = None,
        on_illegal: str = "raise",
        version: int = LATEST,
        *,
        slots: int | None = None,
        render_seat: int | str | None = None,
        render_deck: str = "italian",
        **rule_fields: Any,
    ) -> None:
        self.options = Options.gather(
            variant,
            rule_fields,
            RENDER_ARGUMENTS,
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            version=version,
            slots=slots,
        )
        self.metadata = self.metadata | {"name": f"scopa_v{self.options.version}"}
        self.rules = self.options.rules
        self._set_rendering(render_mode, render_seat, render_deck, self.rules.players)
        self.layout = self.options.layout()
        self.state_layout = self.options.state_layout()
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: self.options.action_space() for agent in self._seats}
        self.observation_spaces = {agent: self._observation_space() for agent in self._seats}
        self.state_space = self.state_layout.space()
        self.agents = []
        self._game: Game | None = None
        self._checker = ActionChecker(self.options.forfeits)

    def _save(self) -> tuple[Saved, Saved]:
        arguments = self.options.arguments | self._render_arguments()
        state = {"game": self._game and store_game(self._game), "warned": self._checker.has_warned}
        return arguments, state

    def _restore(self, state: Saved) -> None:
        self._game = state["game"] and load_game(self.rules, state["game"])
        self._checker.has_warned, self._has_paid = state["warned"], True

    def _observation_space(self) -> Any:
        mask = spaces.Box(0, 1, (self.layout.actions,), np.int8)
        return spaces.Dict({"observation": self.layout.space(), "action_mask": mask})

    def observation_space(self, agent: str) -> spaces.Space[Observation]:
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        self._seat_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, with the decks of `Game(rules, seed)`.

        Without a seed, it takes the next one in a sequence that the last game's seed fixes.
        `options={"decks": [deck, ...]}` deals the first rounds from the given decks.
        """
        if seed is None and self._game is not None:
            seed = public_seed(single.seed_after(seed_bits(self._game.seed)))
        self._game = Game(self.rules, seed, _decks_in(options))
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"forfeit": False} for agent in self.agents}
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._has_paid = False
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        game = self._game or self.started_game()
        if game.over:
            self._retire(action)
            return
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int:
            action = check_int("an action", action)
        if not 0 <= action < self.layout.actions:
            outcome = single.REFUSED
        elif self.layout.slots:
            outcome = single.try_slot(game.raw_state, action, self.layout.slots)
        else:
            outcome = single.try_card(game.raw_state, action)
        if outcome == single.REFUSED:
            if self.options.wraps and 0 <= action < self.layout.actions:
                # Not through `self`, since a subclass's `step` has already seen this action.
                ScopaEnv.step(self, single.wrapped(game.raw_state, action, self.layout.slots))
                return
            self._refuse(game, action)
        else:
            self._cumulative_rewards[self.agent_selection] = 0.0
            if outcome == single.ROUND_ENDED:
                self._pay(game)
            elif self._has_paid:
                self.rewards = dict.fromkeys(self.agents, 0.0)
                self._has_paid = False
            game.follow(outcome)
        self.agent_selection = self.possible_agents[game.seat]
        if game.over:
            self.terminations = dict.fromkeys(self.agents, True)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        game = self._game or self.started_game()
        return observe_row(game.raw_state, self._seat_of(agent), self.layout)

    def last(
        self, observe: bool = True
    ) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise self._reset_needed()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:  # type: ignore[override]
        self.started_game()
        return self._turns(max_iter)

    def _turns(self, remaining: int) -> Iterator[str]:
        while self.agents and remaining > 0:
            remaining -= 1
            yield self.agent_selection

    def state(self) -> Array:
        """Everything, hidden cards too, as `state_layout` describes it."""
        values = np.empty((1, self.state_layout.size), np.int8)
        core.show_states(self.started_game().raw_state, MOVERS, values)
        return values.reshape(-1)

    def view(self, agent: str) -> View:
        """What an agent knows. In mid-move, its `legal_moves` are those that are still open."""
        return self.started_game().view(self._seat_of(agent))

    def actions_for(self, move: Move) -> list[int]:
        """The actions, from here on, by which the agent to move makes a legal move."""
        encode_move(move)
        return moves.actions_for(self.started_game().raw_state, move, self.layout.slots)

    @property
    def game(self) -> Game:
        """A copy of the game as it stands, before any move that is being chosen."""
        game = self.started_game().copy()
        game.resume(moves.before_the_move(game.raw_state))
        return game

    def render(self) -> str | Array | None:
        """The table as text, returned (`ansi`) or printed (`human`), or as a picture."""
        game = self.started_game()
        return self._render(game, game.seat)

    def close(self) -> None:
        """Nothing is held open."""

    def started_game(self) -> Game:
        """The game itself, for the environments that are built on this one. Do not change it."""
        if self._game is None:
            raise self._reset_needed()
        return self._game

    def _reset_needed(self) -> ResetNeededError:
        cause = "no game has been started" if self._game is None else "the game is over"
        return ResetNeededError(f"{cause}: call reset() first")

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise ScopaError(unknown("agent", agent, self._seats)) from None

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise self._reset_needed()
        if action is not None:
            raise IllegalMove(
                f"the game is over: the only action for {self.agent_selection} is None"
            )
        self._was_dead_step(None)

    def _refuse(self, game: Game, action: int) -> None:
        self._checker.refuse(game.raw_state, action, self.layout)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._pay(game, self.options.forfeit_stake)
        game.raw_state["over"] = True
        game.resume(game.raw_state)
        self.infos = {agent: {"forfeit": True} for agent in self.agents}

    def _pay(self, game: Game, forfeited_stake: int = 0) -> None:
        self.rewards = {
            agent: single.reward_of(game.raw_state, seat, self.options.pay_wins, forfeited_stake)
            for agent, seat in self._seats.items()
        }
        self._has_paid = True
        self._accumulate_rewards()


def _decks_in(options: dict[str, Any] | None) -> Any:
    if options is None:
        return None
    if not isinstance(options, dict):
        raise wrong_type("options", "a dict", options)
    for name in options:
        if name not in ("decks", "options"):  # PettingZoo's api_test passes {"options": 1}
            raise ScopaError(unknown("reset option", name, ["decks"]))
    return options.get("decks")
