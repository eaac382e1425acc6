"""Every way that chance can open a round, or deal the next hands."""

from functools import cache
from itertools import combinations

import numpy as np

from scopa_agents.solving.kernels import lay_tables
from scopa_env import Game, Rules
from scopa_env.cards import to_bits
from scopa_env.engine.state import Array, States
from scopa_env.rules import blank_states, copy_states


def openings(rules: Rules) -> States:
    """A round before its first hands, for each table that can open it. All are equally likely."""
    tables = np.fromiter(map(to_bits, combinations(rules.cards, rules.table_size)), np.int64)
    states, stands = blank_states(rules, len(tables)), np.empty(len(tables), np.bool_)
    lay_tables(states, tables, stands)
    return states.compress(stands)


def before_the_deal(game: Game) -> States:
    """A game at the start of a deal, with its hands put back."""
    state = copy_states(game._state)
    state["hands"], state["deck"] = 0, 0
    state["dealt"] -= 2 * game.rules.hand_size
    return state


def deal_every_way(rules: Rules, starts: States) -> States:
    """For each start in turn, every pair of hands from its stock. All are equally likely."""
    seen = starts["table"] | starts["piles"][:, 0] | starts["piles"][:, 1]
    cards = 1 << np.array(rules.cards, np.int64)
    stocks = cards[np.nonzero(seen[:, None] & cards == 0)[1]].reshape(len(starts), -1)
    places = _places_of_hands(stocks.shape[1], rules.hand_size)
    dealt = starts.take(np.arange(len(starts)).repeat(len(places)))
    dealt["hands"][:, :2] = stocks[:, places].sum(axis=-1).reshape(-1, 2)
    dealt["dealt"] += 2 * rules.hand_size
    return dealt


@cache
def _places_of_hands(stock: int, hand: int) -> Array:
    """[deals, 2, hand]: which cards of the stock each seat gets."""
    return np.array(
        [
            (first, second)
            for first in combinations(range(stock), hand)
            for second in combinations(sorted(set(range(stock)) - set(first)), hand)
        ]
    )
