"""Compiled random play, and the published figures that it must reproduce."""

import random

import numpy as np
import pytest

from scopa_env import Game, Rules
from scopa_env.cards import decode_move
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.jit import kernel
from scopa_env.engine.playouts import play_random_games, random_move
from scopa_env.engine.rng import draw_below
from scopa_env.rules import blank_states
from tests.support.setups import random_rules

ROUNDS = 300_000
# Three standard errors of the difference from a sample of 500,000, and its rounding.
SAMPLING = 0.4


@kernel
def move_and_draw(game, moves, stream, twin, count):
    return random_move(game[0], moves, stream), draw_below(twin, count)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_move_is_a_uniform_draw_from_the_legal_moves(seed):
    game = Game(random_rules(random.Random(seed)), seed)
    room, stream, twin = np.empty(MAX_MOVES, np.int64), np.array([seed]), np.array([seed])
    while not game.over:
        legal = game.legal_moves()
        move, index = move_and_draw(game.raw_state, room, stream, twin, len(legal))
        assert decode_move(move) == legal[index]
        game.play(legal[index])


@pytest.mark.parametrize(
    ("preset", "redeal", "published", "allowed"),
    [
        ("scopetta", "three_kings", [41.7, 12.6, 45.7], 0.7),  # Di Palma and Lanzi 2018
        ("scopetta", "three_kings", [42.0, 12.8, 45.2], SAMPLING),
        ("scopa", "three_kings", [41.8, 12.8, 45.4], SAMPLING),
        ("scopone", "four_of_a_kind", [39.9, 12.0, 48.2], SAMPLING),
    ],
)
def test_the_leaders_wins_ties_and_losses(preset, redeal, published, allowed):
    rules, totals = Rules.preset(preset, redeal=redeal), np.empty((ROUNDS, 2), np.int64)
    assert play_random_games(blank_states(rules), 1, totals) == ROUNDS * rules.plays_per_round
    outcomes = np.bincount(np.sign(totals[:, 1] - totals[:, 0]) + 1)
    assert 100 * outcomes / ROUNDS == pytest.approx(published, abs=allowed)


def test_random_games_go_on_to_the_target():
    totals = np.empty((200, 3), np.int64)
    play_random_games(blank_states(Rules(players=3, target=21)), 1, totals)
    totals.sort()
    assert (totals[:, 2] >= 21).all()
    assert (totals[:, 2] > totals[:, 1]).all()
