import random
from collections import Counter

import pytest
from scipy.stats import chisquare

from scopa_agents import arena, load
from scopa_env import Game, ScopaError
from tests.support.setups import deck_from, random_rules


def worth(card, rules):
    by_rank = {7: 22, 6: 8, 1: 4}.get(card.rank, 0)
    return 10 + 10 * (card.suit == 0) + by_rank + 60 * (str(card) == f"{min(rules.ranks, 7)}d")


def plain_greedy(view):
    def preference(move):
        value = -worth(move.card, view.rules)
        if move.taken:
            value = sum(worth(card, view.rules) for card in (move.card, *move.taken))
            value += 100 * (move.taken == view.table)
        value = -value if view.rules.misere else value
        return value, move.card.rank, int(move.card), sum(2**card for card in move.taken)

    return max(view.legal_moves, key=preference)


def test_greedy_plays_as_its_specification_says():
    rng, greedy = random.Random(1), load("greedy")
    for seed in range(150):
        game = Game(random_rules(rng, longest_target=3), seed)
        while not game.over:
            view = game.view()
            assert greedy.act(view) == plain_greedy(view), view
            game.play(rng.choice(view.legal_moves))


@pytest.mark.parametrize(
    ("variant", "margin"), [("scopa", 1.62), ("scopetta", 3.85), ("scopone", 4.67)]
)
def test_greedy_beats_random_by_the_published_margin(variant, margin):
    result = arena.match("greedy", "random", variant, deals=40_000, seed=1)
    low, high = result.interval
    assert high - low < 0.07
    assert low - 0.02 < margin < high + 0.02


def test_random_is_uniform_over_moves_and_not_over_cards():
    view = Game(decks=[deck_from("1c 2c 4c 5s 6d 9c 10c")]).view()
    agent = load("random")
    counts = Counter(agent.act(view) for _ in range(4000))
    assert set(counts) == set(view.legal_moves)
    assert len({move.card for move in counts}) < len(counts)
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_an_agent_refuses_a_view_that_has_no_move():
    with pytest.raises(ScopaError, match="seat 0 is to move"):
        load("greedy").act(Game(seed=1).view(1))
