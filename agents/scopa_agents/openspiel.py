"""OpenSpiel's bots as agents, and agents as OpenSpiel's policies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.policy_query import PolicyQuery
from scopa_env import Move, View
from scopa_env.checks import check_int, require
from scopa_env.network_inputs import list_moves
from scopa_env.openspiel import state_from_view
from scopa_env.view import state_on_turn

__all__ = ["AgentPolicy", "BotAgent", "Ismcts"]

_ismcts, _mcts, _policy = (
    require(f"open_spiel.python.{name}", "openspiel")
    for name in ("algorithms.ismcts", "algorithms.mcts", "policy")
)


class BotAgent:
    """Plays by the bot that `make_bot(game, random_state)` builds for each move.

    The bot's `step` gets a state that fits the view, with the hidden cards dealt at random.
    """

    def __init__(
        self, make_bot: Callable[[Any, np.random.RandomState], Any], seed: int = 0
    ) -> None:
        self._make_bot = make_bot
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self._chance = np.random.RandomState(np.random.MT19937(check_int("seed", seed, 0)))

    def act(self, view: View) -> Move:
        state_on_turn(view)
        state = state_from_view(view, int(self._chance.randint(2**31)))
        bot = self._make_bot(state.get_game(), self._chance)
        state.apply_action(bot.step(state))
        while state.node.begun:
            state.apply_action(bot.step(state))
        return Move.parse(state.node.events[-1][1])


class Ismcts(BotAgent):
    """OpenSpiel's Python ISMCTS, with one random playout for each of its `simulations`.

    OpenSpiel's C++ ISMCTS crashes on games that are written in Python.
    """

    def __init__(self, simulations: int = 100, uct_c: float = 4.0, seed: int = 0) -> None:
        self.simulations, self.uct_c = check_int("simulations", simulations, 2), uct_c
        super().__init__(self._new_bot, seed)

    def _new_bot(self, game: Any, chance: np.random.RandomState) -> Any:
        playouts = _mcts.RandomRolloutEvaluator(1, chance)
        bot = _ismcts.ISMCTSBot(game, playouts, self.uct_c, self.simulations, random_state=chance)
        # Its own sampler takes no seed.
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, chance.uniform))
        return bot


class AgentPolicy(_policy.Policy):  # type: ignore[misc, name-defined]
    """An agent as a policy of `python_scopa`. It is asked as `solving.exploitability` asks it."""

    def __init__(self, game: Any, agent: AgentOrSpec, samples: int = 1, seed: int = 0) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._ask = PolicyQuery(load(agent), game.rules, samples, seed)
        self._answers: dict[View, list[float]] = {}

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        node, view = state.node, state.view(player_id)
        if view not in self._answers:  # an agent that draws must give one answer for a position
            views = state_on_turn(view)
            self._answers[view] = self._ask(views, *list_moves(views)).tolist()
        weights = dict.fromkeys(state.legal_actions(), 0.0)
        for move, chance in zip(view.legal_moves, self._answers[view], strict=True):
            actions = node.actions_of(move)
            if actions[: len(node.begun)] == node.begun:
                weights[actions[len(node.begun)]] += chance
        total = sum(weights.values())
        return {
            action: weight / total if total else 1 / len(weights)
            for action, weight in weights.items()
        }
