"""Best play: CFR where cards are hidden, and minimax in the last deal."""

from dataclasses import dataclass

import numpy as np

from scopa_agents.agent import Agent, ScoringAgent
from scopa_agents.solving.cfr import after_moves, bounds, find_equilibrium, grow_tree, keys_of
from scopa_agents.solving.subgames import (
    BackwardInduction,
    Problem,
    ProgressCallback,
    Source,
    best_margins,
)
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_int
from scopa_env.engine.cards import NO_CARD
from scopa_env.engine.state import Array, States
from scopa_env.moves import before_the_move
from scopa_env.network_inputs import list_moves, owners
from scopa_env.pickling import Picklable
from scopa_env.rules import deck_bits, resolve_rules
from scopa_env.settings import NonNegative, validate

_NEVER = 1000  # a move whose logit is so far behind is never drawn


@dataclass(frozen=True)
class Solution:
    """A solved game."""

    value: float
    """The leader's margin under best play. It is off by at most `exploitability`."""
    agent: Agent
    """An agent that plays the strategy. It has `move_probabilities`, and can be pickled."""
    exploitability: float
    """That agent's exploitability, computed exactly."""
    decisions: int
    """The number of information sets that have hidden cards and a choice."""
    iterations: int
    """The most iterations that any part of the game took."""


def solve(
    rules: Source,
    tolerance: float = 1e-4,
    iterations: int = 10_000,
    progress: ProgressCallback | None = None,
) -> Solution:
    """Find best play for one round of two players.

    The game's size is first estimated from 200 rounds of random play. It is refused if it would not
    fit the free memory, or if its round can go in more than 10^10 ways.

    Args:
        rules: The rules, or a `Game` that stands at the start of a deal. The rest of that game's
            round is solved, and the value counts the points of the whole round. The hands that have
            just been dealt are put back, so the value is the mean over all hands. In the last deal
            each player can tell the other's hand, so the actual hands are kept.
        tolerance: CFR stops once its strategy can be exploited for at most so many points.
        iterations: Or else it stops after so many iterations.
        progress: Called now and then with the share of the work that is done.
    """
    validate("tolerance", tolerance, NonNegative, "strict")
    limit, problem = check_int("iterations", iterations, 1), Problem(rules)
    solver = _Solver(problem, progress, tolerance, limit)
    low, high = solver.value().tolist()
    keys, counts, probs = map(np.concatenate, zip(*solver.strategy, strict=True))
    order = keys.argsort()
    agent = SolvedAgent(problem.rules, keys[order], (counts.cumsum() - counts)[order], probs)
    return Solution((low + high) / 2, agent, max(high - low, 0) / 2, len(keys), solver.iterations)


class _Solver(BackwardInduction):
    """Values are [positions, 2]: what the leader is sure of, and what the dealer holds it to."""

    def __init__(
        self, problem: Problem, progress: ProgressCallback | None, tolerance: float, limit: int
    ) -> None:
        super().__init__(problem, progress)
        # The errors of successive deals add up.
        self._tolerance, self._limit = tolerance / max(len(problem.plays) - 1, 1), limit
        self.iterations = 0
        self.strategy = [(np.empty(0, np.int64), np.empty(0, np.int16), np.empty(0, np.float32))]

    def hidden_deal(self, dealt: States, start_count: int, share: float) -> Array:
        tree = grow_tree(dealt, start_count, fixed={})
        ends = self._values_of_ends(tree.ends, share)
        found = find_equilibrium(tree, ends.mean(axis=1), self._tolerance, self._limit)
        self.iterations = max(self.iterations, found.iterations)
        for turns, strategy in zip(tree.turns, found.strategies, strict=True):
            self.strategy += [
                (turn.keys, turn.counts.astype(np.int16), strategy[turn.moves].astype(np.float32))
                for turn in turns
            ]
        return np.stack(bounds(tree, found.strategies, ends[:, 0], ends[:, 1]), axis=1)

    def _values_of_ends(self, ends: States, share: float) -> Array:
        rules = self._problem.rules
        if rules.deck_size - ends["dealt"][0] > 2 * rules.hand_size:
            return self.values(ends, share)
        # The last deal needs no table by view, so play in another order need not be solved again.
        parts = ends["table"], ends["piles"][:, :2], ends["scope"][:, :2], ends["last_capturer"]
        _, examples, same = np.unique(
            np.column_stack(parts), return_index=True, return_inverse=True, axis=0
        )
        return self.values(ends.take(examples), share).take(same.ravel(), axis=0)

    def open_deal(self, dealt: States) -> Array:
        return best_margins(dealt)[:, None].repeat(2, axis=1)


class SolvedAgent(ScoringAgent, Picklable):
    """Draws its moves from a solution's table, and works the last deal out as it comes.

    `keys` are sorted, and `firsts` gives the place in `probs` of each one's first move.
    """

    def __init__(self, rules: Rules, keys: Array, firsts: Array, probs: Array) -> None:
        super().__init__(temperature=1.0)
        self.rules, self.keys, self.firsts, self.probs = rules, keys, firsts, probs

    def move_logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        if rules != self.rules and resolve_rules(rules, target=self.rules.target) != self.rules:
            raise ScopaError(f"this agent is a solution of {self.rules}, not of {rules}")
        if len(views) == 1 and (views["pending"][0] != NO_CARD or views["skipped"][0]):
            whole = before_the_move(views)  # in mid-move, only some of the moves are still open
            firsts, every = list_moves(whole)
            return self.move_logits(rules, whole, firsts, every).compress(np.isin(every, codes))
        rows, logits = owners(starts), np.zeros(len(codes), np.float32)
        is_open = (views["dealt"] == rules.deck_size)[rows]
        if len(moves := np.flatnonzero(is_open)):
            logits[moves] = _NEVER * _margins_after(rules, views, rows[moves], codes[moves])
        if len(moves := np.flatnonzero(~is_open & (np.diff(starts) > 1)[rows])):
            firsts = self._look_up(keys_of(views)[rows[moves]])
            with np.errstate(divide="ignore"):
                logits[moves] = np.log(self.probs[firsts + moves - starts[rows[moves]]])
        return np.nan_to_num(logits, neginf=-_NEVER)

    def _look_up(self, keys: Array) -> Array:
        places = self.keys.searchsorted(keys)
        if places.max() == len(self.keys) or (self.keys[places] != keys).any():
            raise ScopaError(
                "the solution does not hold this position: it needs one that follows from what "
                "was solved, with all the moves since"
            )
        return np.asarray(self.firsts[places])


def _margins_after(rules: Rules, views: States, rows: Array, codes: Array) -> Array:
    """The mover's margin after each move of the last deal, in which the unseen cards are a hand."""
    states, each = views.take(rows), np.arange(len(rows))
    seen = states["table"] | states["hands"].sum(axis=1) | states["piles"].sum(axis=1)
    states["hands"][each, 1 - states["seat"]] = deck_bits(rules) ^ seen
    margins = best_margins(after_moves(states, each, codes))
    return np.where(states["seat"] == states["leader"], margins, -margins)
