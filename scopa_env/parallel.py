"""PettingZoo's Parallel API, for trainers that step every agent at once."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scopa_env.aec import ScopaEnv
from scopa_env.cards import Move
from scopa_env.checks import public_seed, seed_bits, wrong_type
from scopa_env.engine.rng import derive
from scopa_env.engine.state import Array
from scopa_env.errors import ScopaError
from scopa_env.features import slots as slot_features
from scopa_env.game import Game
from scopa_env.options import Options
from scopa_env.pickling import PicklableEnv, Saved
from scopa_env.rendering import RENDER_ARGUMENTS
from scopa_env.rules import Rules
from scopa_env.versions import LATEST
from scopa_env.view import View

Observations = dict[str, Array]
Infos = dict[str, dict[str, Any]]


class ScopaParallelEnv(PicklableEnv, ParallelEnv[str, Array, Any]):
    """`scopa_env.parallel_env()`: every seat acts, sees and is paid at every step.

    Only the action of the seat to move counts. The others' are ignored and may be left out; their
    masks allow action 0, and with `moves` their slot 0 describes the table as it lies. Each
    observation is a flat array, and each info has the `action_mask` and `forfeit`.

    It takes the arguments of `ScopaEnv`, but `on_illegal` is `wrap` by default, and `compact` and
    `history` are float32.
    """

    _derived = ("_aec",)
    metadata = ScopaEnv.metadata | {"is_parallelizable": True}

    def __init__(
        self,
        variant: str | Rules = "scopa",
        render_mode: str | None = None,
        reward: str = "margin",
        observation: str | None = None,
        on_illegal: str | None = None,
        version: int = LATEST,
        *,
        slots: int | None = None,
        render_seat: int | str | None = None,
        render_deck: str = "italian",
        **rule_fields: Any,
    ) -> None:
        self.options = options = Options.gather(
            variant,
            rule_fields,
            RENDER_ARGUMENTS,
            flat=True,
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            version=version,
            slots=slots,
        )
        self._aec = aec = ScopaEnv(
            render_mode=render_mode,
            render_seat=render_seat,
            render_deck=render_deck,
            **options.arguments,
        )
        self.metadata = self.metadata | {"name": aec.metadata["name"]}
        self.rules, self.render_mode = aec.rules, aec.render_mode
        self.layout, self.state_layout = aec.layout, aec.state_layout
        self.possible_agents, self.agents = aec.possible_agents.copy(), []
        self.action_spaces, self.state_space = aec.action_spaces, aec.state_space
        self.observation_spaces = {
            agent: options.observation_space() for agent in aec.possible_agents
        }

    def _save(self) -> tuple[Saved, Saved]:
        arguments = self.options.arguments | self._aec._render_arguments()
        return arguments, {"table": self._aec}

    def _restore(self, state: Saved) -> None:
        self._aec = state["table"]

    def observation_space(self, agent: str) -> spaces.Space[Array]:
        self._aec._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._aec.action_space(agent)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start a game, with the decks of `Game(rules, seed)`. The one option is `decks`.

        Without a seed, it takes one that the last game's seed and moves fix. So the copies that
        SuperSuit makes of a seeded environment soon get deals of their own.
        """
        if seed is None and (last := self._aec._game) is not None:
            moves = zlib.crc32(last.raw_state["moves"].astype("<i8").tobytes())
            seed = public_seed(derive(seed_bits(last.seed), moves))
        self._aec.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._show()

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        aec = self._aec
        if not self.agents:
            raise aec._reset_needed()
        if not isinstance(actions, Mapping):
            raise wrong_type("actions", "a dict with an action for each agent", actions)
        if aec.agent_selection not in actions:
            raise ScopaError(f"there is no action for {aec.agent_selection}, who is to move")
        aec.step(actions[aec.agent_selection])
        observations, infos = self._show()
        if aec.started_game().over:
            self.agents = []
        paid = aec.rewards.copy(), aec.terminations.copy(), aec.truncations.copy()
        return observations, *paid, infos

    def state(self) -> Array:
        """Everything, hidden cards too, as `state_layout` describes it."""
        return self._aec.state()

    def view(self, agent: str) -> View:
        """What an agent knows. Its `to_move` is the seat whose action counts."""
        return self._aec.view(agent)

    def actions_for(self, move: Move) -> list[int]:
        """The actions, from here on, by which the agent to move makes a legal move."""
        return self._aec.actions_for(move)

    @property
    def game(self) -> Game:
        """A copy of the game as it stands."""
        return self._aec.game

    def render(self) -> str | Array | None:
        """The table as text, returned (`ansi`) or printed (`human`), or as a picture."""
        return self._aec.render()

    def _show(self) -> tuple[Observations, Infos]:
        aec, game = self._aec, self._aec.started_game()
        observations, infos = {}, {}
        for seat, agent in enumerate(self.possible_agents):
            waits = seat != game.seat or game.over
            if waits and self.layout.slots:
                values, mask = (
                    np.zeros(self.layout.size, np.float32),
                    np.zeros(self.layout.slots, np.int8),
                )
                slot_features.observe_waiting(game.raw_state, seat, values)
            else:
                values, mask = aec.observe(agent).values()
            if waits:
                mask[0] = 1
            observations[agent] = values.astype(self.options.dtype, copy=False)
            infos[agent] = {"action_mask": mask, **aec.infos[agent]}
        return observations, infos
