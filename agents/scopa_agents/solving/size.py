"""Whether a game can be solved here, judged before any of it is laid out."""

import math
import random

import numpy as np
import psutil

from scopa_env import Game, Rules, ScopaError, sample_game
from scopa_env.engine.state import STATE

MAX_HISTORIES = 10**10

_PROBES = 200
# For each way to play a deal: three rows of state while its tree grows, and its share of the
# strategy, which is kept for every deal but the last.
_BYTES_IN_TREE, _BYTES_KEPT = 3 * STATE.itemsize, 16
_SMALLER = "Try a smaller deck, such as scopa_mini, or a Game that is nearer its end"


def ways_to_play(source: Rules | Game) -> list[float]:
    """For each deal to come, about how many ways there are to play out one pair of hands.

    It is Knuth's estimate: the mean, over random play, of the product of the numbers of moves.
    """
    chance, products = random.Random(0), []
    for seed in range(_PROBES):
        game = Game(source, seed) if isinstance(source, Rules) else sample_game(source.view(), seed)
        counts = []
        while not game.rounds:
            moves = game.legal_moves()
            counts.append(len(moves))
            game.play(chance.choice(moves))
        products.append(np.reshape(counts, (-1, 2 * game.rules.hand_size)).prod(1, dtype=float))
    return list(np.mean(products, axis=0))


def ways_to_deal(rules: Rules, deals_left: int) -> int:
    stock, hand = 2 * rules.hand_size * deals_left, rules.hand_size
    return math.comb(stock, hand) * math.comb(stock - hand, hand)


def check_size(source: Rules | Game, plays: list[float]) -> None:
    rules = source if isinstance(source, Rules) else source.rules
    histories = float(math.comb(rules.deck_size, rules.table_size) if rules is source else 1)
    needed = histories * _BYTES_IN_TREE + plays[-1] * _BYTES_IN_TREE
    for deal, ways in enumerate(plays[:-1]):
        ends = ways_to_deal(rules, len(plays) - deal) * ways
        histories *= ends
        needed += ends * _BYTES_IN_TREE + histories * _BYTES_KEPT
    histories *= plays[-1] * (ways_to_deal(rules, 1) if rules is source or len(plays) > 1 else 1)
    cause = f"this game is too large to solve: a round can go in about {histories:.0e} ways"
    if needed > (free := psutil.virtual_memory().available):
        raise ScopaError(
            f"{cause}, which needs about {needed / 1e9:.2g} GB of memory, and "
            f"{free / 1e9:.2g} GB is free. {_SMALLER}"
        )
    if histories > MAX_HISTORIES:
        raise ScopaError(f"{cause}, and the limit is {MAX_HISTORIES:.0e}. {_SMALLER}")
