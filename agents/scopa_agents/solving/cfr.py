"""Predictive CFR+ (Farina, Kroer and Sandholm 2021) on one deal's tree, in sequence form.

Several starting positions are solved side by side. The players update in turn, and iteration t has
the weight t squared in the average strategy.

Player 0 is the leader and player 1 the dealer. A decision is an information set with a choice: a
view, which recalls the whole round. A sequence is a move of a decision. A player's first R
sequences stand for having made no choice yet, one for each start. An end is one way for the deal
to go. Axes: R starts, I decisions, S a player's sequences, E ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from scopa_agents.solving.kernels import play_moves, view_keys
from scopa_env.engine.state import STATE, Array, States
from scopa_env.network_inputs import list_moves, owners

# The probabilities [M] of the moves that `list_moves` gives, from (states, starts, codes).
Policy: TypeAlias = Callable[[States, Array, Array], Array]

_BETWEEN_CHECKS = 10


class Turn(NamedTuple):
    """All of a player's decisions at one play of the deal."""

    keys: Array  # [I]
    parents: Array  # [I]: the sequence that leads to each
    firsts: Array  # [I]: where its moves begin, within `moves`
    counts: Array  # [I]: how many it has
    moves: slice  # of the player's sequences

    def total(self, by_move: Array) -> Array:
        """[I]: the sum over each decision's moves."""
        return np.add.reduceat(by_move, self.firsts)


@dataclass(frozen=True)
class Tree:
    start_count: int
    turns: tuple[list[Turn], list[Turn]]  # by player
    sizes: list[int]  # by player: S
    sequences: list[Array]  # by player, [E]: the last one on the way to each end
    probs: Array  # [E]: of the hands, times those of a fixed player's moves
    ends: States  # [E]

    def move_values(self, player: int, margins: Array, others_plan: Array | None = None) -> Array:
        """[S]: what a player wins right after each sequence, given the leader's `margins` [E]."""
        won = self.probs * margins
        if others_plan is not None:
            won *= others_plan[self.sequences[1 - player]]
        values = np.bincount(self.sequences[player], won, self.sizes[player])
        return -values if player else values

    def best_response(self, player: int, margins: Array, others_plan: Array | None = None) -> Array:
        """[R]: the leader's margin when this player makes the best of every decision."""
        values = self.move_values(player, margins, others_plan)
        for turn in reversed(self.turns[player]):
            np.add.at(values, turn.parents, np.maximum.reduceat(values[turn.moves], turn.firsts))
        return -values[: self.start_count] if player else values[: self.start_count]

    def plan(self, player: int, strategy: Array) -> Array:
        """[S]: the probability that the player makes all the moves of each sequence."""
        plan = np.ones(len(strategy))
        for turn in self.turns[player]:
            plan[turn.moves] = strategy[turn.moves] * plan[turn.parents].repeat(turn.counts)
        return plan


def grow_tree(dealt: States, start_count: int, fixed: dict[int, Policy]) -> Tree:
    """Play out the hands of `dealt`, in which each start has a run of equally likely rows.

    A player in `fixed` has no decisions: its policy counts as chance.
    """
    states, ways = dealt, len(dealt) // start_count
    turns: tuple[list[Turn], list[Turn]] = [], []
    sizes, sequences = [start_count] * 2, [np.arange(len(dealt)) // ways] * 2
    probs = np.full(len(dealt), 1 / ways)
    for held in range(int(dealt["hands"][0].sum()).bit_count(), 0, -1):
        player, (firsts, codes) = held % 2, list_moves(states)
        rows, counts = owners(firsts), np.diff(firsts)
        choosing, is_choice = np.flatnonzero(counts > 1), counts[rows] > 1
        probs, sequences = probs[rows], [each[rows] for each in sequences]
        if len(choosing):
            keys, examples, decisions = np.unique(
                keys_of(states)[choosing], return_index=True, return_inverse=True
            )
            deciding = states.take(choosing[examples])
            starts, options = list_moves(deciding)
            shifts = starts[decisions] - firsts[choosing]  # from a place in `codes` to `options`
            chosen = np.flatnonzero(is_choice) + shifts.repeat(counts[choosing])
            if player in fixed:
                probs[is_choice] *= fixed[player](deciding, starts, options)[chosen]
            else:
                parents = sequences[player][firsts[choosing[examples]]]
                moves = slice(sizes[player], sizes[player] + len(options))
                turns[player].append(Turn(keys, parents, starts[:-1], np.diff(starts), moves))
                sequences[player][is_choice], sizes[player] = moves.start + chosen, moves.stop
        reached = np.flatnonzero(probs)
        probs, sequences = probs[reached], [each[reached] for each in sequences]
        states = after_moves(states, rows[reached], codes[reached])
    return Tree(start_count, turns, sizes, sequences, probs, states)


def keys_of(states: States) -> Array:
    keys = np.empty(len(states), np.int64)
    view_keys(states, keys)
    return keys


def after_moves(states: States, rows: Array, codes: Array) -> States:
    after = np.empty(len(rows), STATE)
    play_moves(states, rows, codes, after)
    return after


class Equilibrium(NamedTuple):
    strategies: list[Array]  # by player, [S]: each move's probability
    iterations: int


def find_equilibrium(tree: Tree, margins: Array, tolerance: float, limit: int) -> Equilibrium:
    """Iterate until no start can be exploited for more than `tolerance`, or up to `limit`."""
    players = [_RegretMatcher(tree, player) for player in range(2)]
    iteration = 0
    while iteration < limit:
        iteration += 1
        for player, other in (players, players[::-1]):
            player.update(tree.move_values(player.number, margins, other.plan), iteration**2)
        if iteration % _BETWEEN_CHECKS == 0:
            low, high = bounds(tree, [each.average() for each in players], margins, margins)
            if (high - low).max() / 2 <= tolerance:
                break
    return Equilibrium([each.average() for each in players], iteration)


def bounds(tree: Tree, strategies: list[Array], lows: Array, highs: Array) -> tuple[Array, Array]:
    """[R] each: the leader's margin when the dealer responds best, and when the leader does."""
    leader, dealer = (tree.plan(player, strategies[player]) for player in range(2))
    return tree.best_response(1, lows, leader), tree.best_response(0, highs, dealer)


class _RegretMatcher:
    def __init__(self, tree: Tree, number: int) -> None:
        self.number, self._tree, self._turns = number, tree, tree.turns[number]
        self._regrets, self._plans = np.zeros((2, tree.sizes[number]))
        self._strategy = self._in_proportion(self._regrets)
        self.plan = tree.plan(number, self._strategy)

    def update(self, values: Array, weight: float) -> None:
        latest = np.zeros_like(values)
        for turn in reversed(self._turns):
            expected = turn.total(values[turn.moves] * self._strategy[turn.moves])
            latest[turn.moves] = values[turn.moves] - expected.repeat(turn.counts)
            np.add.at(values, turn.parents, expected)
        self._regrets = np.maximum(self._regrets + latest, 0)
        # The prediction is that the next regrets will be like the latest.
        self._strategy = self._in_proportion(np.maximum(self._regrets + latest, 0))
        self.plan = self._tree.plan(self.number, self._strategy)
        self._plans += weight * self.plan

    def average(self) -> Array:
        return self._in_proportion(self._plans)

    def _in_proportion(self, weights: Array) -> Array:
        """A strategy. A decision whose moves all weigh nothing is uniform."""
        strategy = weights + 1e-100
        for turn in self._turns:
            strategy[turn.moves] /= turn.total(strategy[turn.moves]).repeat(turn.counts)
        return strategy
