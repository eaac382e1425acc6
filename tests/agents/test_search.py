"""The options of `ismcts` and `champion`, and how `champion` reads a table of four."""

import numpy as np
import pytest

from scopa_agents import arena, load
from scopa_agents.review import belief_of
from scopa_agents.search.ismcts_kernels import careful_move
from scopa_env import Game, view_from_position
from scopa_env.cards import decode_move
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.view import state_on_turn
from tests.support.games import played


@pytest.mark.parametrize(
    ("position", "greedy", "careful"),
    [
        ("hand=2c,7d,7c table=4b", "2c", "7c"),
        ("hand=9c,7d,7c table=9b,2b", "9cx9b", "7c"),
        ("hand=5c,9s,8c table=3b,2b", "5cx2b+3b", "5cx2b+3b"),
    ],
)
def test_a_careful_playout_does_not_offer_a_sweep(position, greedy, careful):
    view = view_from_position(f"{position} stock=12 piles=?", seed=1)
    code = careful_move(state_on_turn(view)[0], np.empty(MAX_MOVES, np.int64))
    assert (str(load("greedy").act(view)), str(decode_move(code))) == (greedy, careful)


@pytest.mark.slow
def test_careful_playouts_are_stronger_with_four_players():
    result = arena.match("ismcts:playouts=careful", "ismcts", "scopetta", deals=600, seed=11)
    assert result.interval[0] > 0


@pytest.mark.parametrize("variant", ["scopa", "scopetta"])
def test_the_clock_ends_a_search_that_effort_never_would(variant):
    champion, view = load(f"champion:effort={10**15},seconds=0.01"), played(variant, 1, 20).view()
    assert list(champion.move_values(view)) == list(view.legal_moves)
    assert champion.act(view) in view.legal_moves


def test_a_clock_with_time_to_spare_changes_nothing():
    view = played("scopetta", 1, 20).view()
    values = load("champion:effort=500").move_values(view)
    assert load("champion:effort=500,seconds=1000").move_values(view) == pytest.approx(values)


@pytest.mark.parametrize("others", ["ppo", "heuristic"])
def test_champion_reads_the_hidden_hands_better_than_it_did_in_0_2_0(others):
    player, readers = load(others), (load("champion"), load("champion:version=0.2.0"))
    surprise = np.zeros(2)
    for seed in range(30):
        game = Game("scopetta", seed)
        for _ in range(24):
            game.play(player.act(game.view()))
        for index, reader in enumerate(readers):
            for seat, chances in belief_of(reader, game.view()).chances.items():
                surprise[index] -= np.log([chances[card] for card in game.view(seat).hand]).sum()
    assert surprise[0] < surprise[1]
