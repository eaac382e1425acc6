"""A response's margin, estimated from its decisions with most of the luck left out.

A policy against itself averages 0 over both seats. So another player's margin against it is the
expected sum of its moves' advantages: what each move wins over the policy's own choice, if the
policy plays on in both seats (Kakade and Langford's performance difference lemma).
"""

import numpy as np

from scopa_agents.agent import Agent, plays_batches
from scopa_agents.networks.pretrained import NetworkChoice
from scopa_agents.policy_query import has_own_probabilities
from scopa_agents.solving.cfr import Policy
from scopa_agents.solving.search_response import ModelledSearch
from scopa_agents.versions import LATEST
from scopa_env import Game, Rules
from scopa_env.cards import encode_move
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.records import Record
from scopa_env.view import state_on_turn

_PLAYOUTS = 48
_LONGEST_HAND = 3  # with more, a search does not weigh a hand by all of its moves


def has_advantages(target: Agent, rules: Rules) -> bool:
    """Whether hidden hands can be weighed exactly, by the very policy that the target plays."""
    is_batched = plays_batches(target)
    is_short = rules.players == 2 and rules.hand_size <= _LONGEST_HAND and not rules.target
    return is_batched and is_short and not has_own_probabilities(target)


def total_advantage(record: Record, seat: int, target: Policy, rng: np.random.Generator) -> float:
    game, total = record.game(0), 0.0
    for move in record.moves:
        if game.seat == seat and len(game.legal_moves()) > 1:
            starts, codes = list_moves(game.raw_state)
            shift = (codes == encode_move(move)) - target(game.raw_state, starts, codes)
            if (differs := shift != 0).any():
                search = _SelfPlay(game, int(rng.integers(2**63)), target)
                total += search.move_values(codes[differs]) @ shift[differs]
        game.play(move)
    return total


class _SelfPlay(ModelledSearch):
    any_move = 1e-12

    def __init__(self, game: Game, seed: int, target: Policy) -> None:
        view, self._truth = state_on_turn(game.view())[0], game.raw_state
        super().__init__(NetworkChoice(None, LATEST), game.rules, view, seed, target)
        for field in ("horizon", "before_the_deal", "open_plays", "waits_when_open"):
            self._search[field] = 0

    def determinize(self, count: int) -> tuple[States, Array]:
        """With the real cards among them, a weighted mean over a few deals has no bias."""
        worlds, weights = super().determinize(count)
        worlds[0] = self._truth[0]
        return worlds, weights

    def move_values(self, codes: Array) -> Array:
        roots, weights = self._likely_worlds(_PLAYOUTS)
        self._search["modelled"] = 0b11
        return np.asarray(weights @ self._values(roots, codes) / weights.sum())
