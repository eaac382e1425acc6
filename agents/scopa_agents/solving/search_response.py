"""A response for games too large to solve: `champion`'s search, with its target as the opponent.

The target's own policy weighs the hidden hands by the moves that it has made, and makes its moves
in the playouts. It is asked only about positions that the search imagines, in batches.
"""

import numpy as np

from scopa_agents.agent import Agent, Named, plays_batches
from scopa_agents.networks.pretrained import NetworkChoice
from scopa_agents.policy_query import PolicyQuery, tells_probs
from scopa_agents.search.champion import ChampionAgent, Search, new_playouts
from scopa_agents.search.champion_kernels import play_on
from scopa_agents.search.deadline import Deadline
from scopa_agents.search.ismcts import IsmctsAgent
from scopa_agents.solving.best_response import open_response
from scopa_agents.solving.cfr import Policy, keys_of
from scopa_agents.solving.kernels import take_back_plays
from scopa_env import Rules
from scopa_env.checks import public_seed
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.rules import copy_states

EFFORT = 14_000

# A step has some Python to pay for, so each is several times all the earlier ones.
_FIRST_STEP, _GROWTH = 32, 3
_DEALT_FOR_EACH_PLAYED = 4
# Before the target has played from a hand, the network seldom errs, and the search costs most.
_UNINFORMED_EFFORT = 0.5


def is_quick_to_ask(agent: Agent) -> bool:
    """Whether it tells its probabilities or plays in batches, and does not search."""
    is_batched = plays_batches(agent)
    return tells_probs(agent) or (is_batched and not isinstance(agent, ChampionAgent | IsmctsAgent))


class SearchResponse(ChampionAgent, Named):
    """Plays for the margin against `target`, which must fill every seat of the other sides."""

    name = "response"

    def __init__(self, target: Agent, rules: Rules, effort: int = EFFORT, seed: int = 0) -> None:
        super().__init__(effort)
        self._target = PolicyQuery(target, rules, 1, seed)

    def _new_search(self, rules: Rules, view: np.void, seed: int) -> Search:
        return ModelledSearch(self._networks, rules, view, seed, self._target)

    def _search_on(self, search: Search, deadline: Deadline, codes: Array, sums: Array) -> bool:
        effort = self.effort * (1 if search.is_late or search.recalled else _UNINFORMED_EFFORT)
        count = 1 if search.is_exact else _FIRST_STEP
        if search.cost:
            growth = min(_GROWTH, effort / search.cost - 1)
            count = max(count, int(growth * search.determinizations))
        search.play_out(codes, count, sums)
        return search.cost < 0.8 * effort  # a last small step would change little


class ModelledSearch(Search):
    # The network knows nothing of this opponent, so its opinion only breaks ties.
    prior_weight = 0.0005
    late_plays = 12  # before those, the critic is closer than a few whole playouts
    # So that some hand is left if the target was sampled, or none that was dealt fits its moves.
    any_move = 0.001

    def __init__(
        self, networks: NetworkChoice, rules: Rules, view: np.void, seed: int, target: Policy
    ) -> None:
        super().__init__(networks, rules, view, seed, for_the_game=False)
        self._rules, self._target, self._seat = rules, target, int(view["seat"])
        self._rng = np.random.default_rng(public_seed(seed))
        self._firsts: dict[int, int] = {}  # by view: where its answer begins in `_answers`
        self._answers = np.empty(0)
        # With the full deck, playouts take the target's last plays to be perfect, since endings
        # seldom repeat, and asking about each would cost several times as much.
        is_small = rules.players == 2 and rules.deck_size < DECK_SIZE
        self._search["waits_when_open"] = self.is_exact or is_small
        self._search["modelled"] = sum(
            1 << seat for seat in range(rules.players) if (seat - self._seat) % rules.sides
        )

    def play_out(self, codes: Array, determinizations: int, sums: Array) -> None:
        roots, weights = self._likely_worlds(determinizations)
        values = self._values(roots, codes)
        excess = values - values[:, :1]
        sums += np.column_stack([weights @ values, weights @ excess, weights @ excess**2])
        self._search["weight"] += weights.sum()
        self._search["squared_weight"] += weights @ weights
        self._search["scored"] += values.size

    def _likely_worlds(self, count: int) -> tuple[States, Array]:
        """At most `count` ways to deal the hidden cards, with weights, by systematic resampling."""
        worlds, weights = self.determinize(count * (_DEALT_FOR_EACH_PLAYED if self.recalled else 1))
        past = copy_states(worlds)
        for _ in range(0 if self.is_exact else self.recalled):
            made = past["moves"][0, past["plays"][0] - 1]
            take_back_plays(past)
            if self._search["modelled"] >> past["seat"][0] & 1:
                starts, codes = list_moves(past)
                weights *= self._probs(past, starts, codes)[codes == made] + self.any_move
        spacing = weights.sum() / count
        copies = np.diff((weights.cumsum() / spacing + self._rng.random()).astype(int), prepend=0)
        return worlds.compress(copies), spacing * copies.compress(copies)

    def _values(self, roots: States, codes: Array) -> Array:
        """[roots, codes]: the margin after each move."""
        worlds, playouts = roots.repeat(len(codes)), new_playouts(len(roots) * len(codes))
        playouts["move"] = np.tile(codes, len(roots))
        rows, values = np.arange(len(worlds)), np.empty(len(worlds))
        # The target's luck is the same after every candidate, as the cards are.
        luck = self._rng.random((len(roots), self._rules.plays_per_round))
        working = self._network, self._search, self._memo, self._stack
        solved_from = self._rules.plays_per_round - self._search["open_plays"]
        while len(rows):
            play_on(rows, worlds, playouts, self._seat, *working, values)
            rows = rows[np.isnan(values[rows])]
            if self._search["waits_when_open"]:
                is_open = worlds["dealt"][rows] == self._rules.deck_size
                rows = rows[~is_open | (worlds["plays"][rows] < solved_from)]
            if len(rows):
                draws = luck[rows // len(codes), worlds["plays"][rows]]
                playouts["move"][rows] = self._moves(worlds.take(rows), draws)
        if len(rows := np.flatnonzero(np.isnan(values))):
            values[rows] = self._endings(worlds.take(rows))
        return values.reshape(len(roots), len(codes))

    def _moves(self, worlds: States, draws: Array) -> Array:
        starts, codes = list_moves(worlds)
        # Each game's probabilities sum to 1, so game n has the stretch from n to n + 1.
        ends = self._probs(worlds, starts, codes).cumsum()
        chosen = ends.searchsorted(np.arange(len(worlds)) + draws)
        return np.asarray(codes[chosen.clip(starts[:-1], starts[1:] - 1)])

    def _endings(self, worlds: States) -> Array:
        """The margins of a best response in the last plays of two players, which hide nothing."""
        _, unlike, same = np.unique(keys_of(worlds), return_index=True, return_inverse=True)
        player = int(self._seat != self._view["leader"])
        margins: Array = open_response(worlds.take(unlike), player, self._probs)[same]
        return -margins if player else margins

    def _probs(self, worlds: States, starts: Array, codes: Array) -> Array:
        """The target's policy. It is asked once about each view."""
        keys = keys_of(worlds).tolist()
        if new := {key: row for row, key in enumerate(keys) if key not in self._firsts}:
            asked = worlds.take(list(new.values()))
            places, options = list_moves(asked)
            self._firsts.update(zip(new, (len(self._answers) + places[:-1]).tolist(), strict=True))
            self._answers = np.append(self._answers, self._target(asked, places, options))
            self._search["scored"] += len(options)
        shifts: Array = np.array([self._firsts[key] for key in keys]) - starts[:-1]
        return self._answers[shifts.repeat(np.diff(starts)) + np.arange(len(codes))]
