"""Single-observer information-set Monte Carlo tree search (Cowling, Powley and Whitehouse 2012).

The tree is a hash table keyed by parent and move: its length is a power of two, and a node's
number is its slot. Each node sums the margin of the side that made its move.
"""

from typing import Any, TypeAlias

import numpy as np

from scopa_agents.scripted.kernels import greedy_move
from scopa_env.engine.captures import list_moves, rank_sum, ranks_wanting
from scopa_env.engine.cards import DECK_SIZE, MAX_MOVES, card_of, ranks_in, taken_by
from scopa_env.engine.determinize import redraw_hidden
from scopa_env.engine.intrinsics import copy_record, local_array, local_record
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.playouts import random_move
from scopa_env.engine.rng import derive, draw_below
from scopa_env.engine.scoring import round_margin
from scopa_env.engine.state import MAX_PLAYERS, Array, State, plays_left, side_of, unseen_by
from scopa_env.engine.turns import make_move
from scopa_env.features.replies import SWEEP_WORTH, worth

NODE = np.dtype(
    [
        ("move", np.int64),
        ("margin", np.float64),
        ("parent", np.int32),
        ("visits", np.int32),  # 0 in a free slot
        ("offers", np.int32),  # how often its move was legal when the parent was reached
        ("side", np.int32),
    ]
)
Tree: TypeAlias = Any  # an array of NODE
ROOT: Any = np.int64(-1)
_GREEDY_TENTHS = 9


@inlined
def _slot(tree: Tree, parent: int, move: int) -> Any:
    """Where this child is, or the free slot where it would go."""
    last = len(tree) - 1
    slot = derive(move, parent) & last
    while tree[slot].visits and (tree[slot].parent != parent or tree[slot].move != move):
        slot = (slot + 1) & last
    return slot


@inlined
def _select(
    tree: Tree, parent: int, moves: Array, count: int, exploration: float, stream: Array
) -> Any:
    """A move that has not been tried, at random; if there is none, the best by UCB."""
    best, best_bound, untried = moves[0], -np.inf, 0
    for index in range(count):
        node = tree[_slot(tree, parent, moves[index])]
        if not node.visits:
            untried += 1
            if draw_below(stream, untried) == 0:
                best = moves[index]
            continue
        node.offers += 1
        if not untried and count > 1:
            doubt = np.sqrt(np.log(np.float32(node.offers)) / np.float32(node.visits))
            bound = node.margin / node.visits + exploration * doubt
            if bound > best_bound:
                best, best_bound = moves[index], bound
    return best


@kernel
def careful_move(state: State, moves: Array) -> Any:
    """As `greedy` values them, but a move that offers a sweep to an unseen card loses its worth."""
    unseen, total = ranks_in(unseen_by(state, state.seat)), rank_sum(state.table)
    best, highest = 0, -np.inf
    for move in moves[: list_moves(state, state.hands[state.seat], moves)]:
        card, taken = 1 << card_of(move), taken_by(move)
        if taken:
            value = worth(state, taken | card) + SWEEP_WORTH * (taken == state.table)
            left = total - rank_sum(taken)
        else:
            value, left = -worth(state, card), total + rank_sum(card)
        value -= SWEEP_WORTH * (ranks_wanting(state, 1 << min(left, 16)) & unseen != 0)
        value = -value if state.misere else value
        if value > highest:
            best, highest = move, value
    return best


@kernel
def grow(
    view: State,
    tree: Tree,
    iterations: int,
    exploration: float,
    at_root: float,
    is_careful: bool,
    stream: Array,
) -> None:
    """Search on. Each iteration adds at most one node, for which the tree must have room.

    `at_root` takes the place of `exploration` for the first move.
    """
    world = local_record(view)
    moves = local_array(MAX_MOVES, np.int64)
    path = local_array(DECK_SIZE, np.int64)
    margins = local_array(MAX_PLAYERS, np.float64)
    for _ in range(iterations):
        copy_record(world, view)
        redraw_hidden(world, view.seat, stream)
        parent, depth, is_new = ROOT, 0, False
        while plays_left(world) and not is_new:
            count = list_moves(world, world.hands[world.seat], moves)
            move = _select(tree, parent, moves, count, exploration if depth else at_root, stream)
            path[depth] = _slot(tree, parent, move)
            node = tree[path[depth]]
            is_new = node.visits == 0
            if is_new:
                node.parent, node.move, node.offers = parent, move, 1
                node.side = side_of(world, world.seat)
            node.visits += 1
            parent, depth = path[depth], depth + 1
            make_move(world, move)
        while plays_left(world):
            if draw_below(stream, 10) >= _GREEDY_TENTHS:
                move = random_move(world, moves, stream)
            else:
                move = careful_move(world, moves) if is_careful else greedy_move(world)
            make_move(world, move)
        for side in range(world.sides):
            margins[side] = round_margin(world, side)
        for step in range(depth):
            tree[path[step]].margin += margins[tree[path[step]].side]


@kernel
def read_root(tree: Tree, codes: Array, visits: Array, margins: Array) -> None:
    """The visits and the summed margin of each of the root's moves."""
    for index in range(len(codes)):
        node = tree[_slot(tree, ROOT, codes[index])]
        visits[index], margins[index] = node.visits, node.margin


@kernel
def most_visited(tree: Tree, codes: Array) -> Any:
    best = tree[_slot(tree, ROOT, codes[0])]
    chosen = codes[0]
    for code in codes[1:]:
        node = tree[_slot(tree, ROOT, code)]
        if (node.visits, node.margin) > (best.visits, best.margin):
            best, chosen = node, code
    return chosen
