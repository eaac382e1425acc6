"""Small decks, the opening sweep, `most_sevens` and `fewest_cards`, by example."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import scopa_env
from scopa_agents.external.protocol import view_as_json
from scopa_env import (
    BatchEnv,
    Game,
    Rules,
    ScopaError,
    captures,
    drawing,
    game_from_position,
    records,
    sample_game,
    score_round,
    to_position,
    view_from_position,
)
from scopa_env.rendering import render_text
from scopa_env.text import as_text, score_lines, tell_opening
from tests.support.setups import cards, deck_from, play_out

ESCOBA = Rules.preset("escoba", target=None)
FIFTEEN, THIRTY = "1d 2c 3s 9b", "6d 8c 8s 8b"


def opened(table, rules=ESCOBA):
    return Game(rules, seed=0, decks=[deck_from(table)])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"suits": 1}, "suits must be from 2 to 4"),
        ({"ranks": 11}, "ranks must be from 3 to 10"),
        ({"suits": 2}, "leaves 16 cards of a deck of 20, which do not deal evenly to 2 players"),
        ({"suits": 2, "ranks": 3, "table_size": 6}, "no cards to play from a deck of 6"),
        ({"ranks": 3, "table_size": 10, "hand_size": 1}, "every table has four of a kind"),
        (
            {"suits": 2, "ranks": 3, "table_size": 0, "capture": "fifteen", "target": 1},
            "nobody could score",
        ),
    ],
)
def test_a_deal_that_cannot_be_played_is_refused_with_the_cause(fields, cause):
    with pytest.raises(ScopaError, match=cause):
        Rules(**fields)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Game("scopa_tiny", decks=["1d 2d 3d 4d 1c 2c 3c 7s"]),
        lambda: captures("7s", "1d", "scopa_tiny"),
        lambda: score_round(["7s", "1d"], [0, 0], "scopa_tiny"),
        lambda: view_from_position("variant=scopa_tiny hand=1d,7s table=-"),
    ],
)
def test_a_card_from_outside_the_deck_is_refused(attempt):
    with pytest.raises(ScopaError, match="7s is not in a deck with suits=2 and ranks=4"):
        attempt()


def test_every_order_of_a_small_deck_is_as_likely():
    batch = BatchEnv(20_000, Rules(suits=2, ranks=3, table_size=0), seed=1, observation="compact")
    batch.reset()
    decks = Counter(map(bytes, batch._states["deck"][:, :6]))
    assert set(decks) == set(map(bytes, itertools.permutations(batch.rules.cards)))
    assert stats.chisquare(list(decks.values())).pvalue > 1e-4


def test_a_small_deck_has_its_own_settebello_and_prime():
    score = score_round(["5d 1c", "1d 2d 3d"], [0, 0], "scopa_mini")
    assert (score.settebello_winner, score.primes) == (0, (31, None))


def test_observations_keep_their_size_and_count_the_small_stock():
    env = scopa_env.env(variant="scopa_mini", observation="compact")
    env.reset(seed=1)
    assert env.observation_space("player_0") == scopa_env.env(
        observation="compact"
    ).observation_space("player_0")
    assert env.layout.split(env.last()[0]["observation"])["stock"] == 4


@pytest.mark.parametrize(("table", "scope"), [(FIFTEEN, 1), (THIRTY, 2)])
def test_the_dealer_sweeps_an_opening_table_of_15_or_30(table, scope):
    view = opened(table).view()
    assert (view.table, view.scope, view.last_capturer) == ((), (0, scope), 1)
    assert view.piles == ((), view.opening_sweep) == ((), tuple(cards(table)))
    assert (view.seat, view.stock, view.history) == (0, 30, ())


def test_other_opening_tables_stay():
    assert opened("1d 2c 3s 10b").view().opening_sweep == ()
    assert opened(FIFTEEN, Rules(opening_sweeps=True)).view().table == tuple(cards(FIFTEEN))


def test_openings_are_swept_as_often_as_tables_sum_to_15_or_30():
    sums = [sum(card.rank for card in table) for table in itertools.combinations(ESCOBA.cards, 4)]
    share = np.isin(sums, (15, 30)).mean()
    swept = sum(bool(Game(ESCOBA, seed).view().opening_sweep) for seed in range(4000))
    assert share == pytest.approx(0.0614, abs=0.0001)
    assert stats.binomtest(swept, 4000, share).pvalue > 1e-4


def test_most_sevens_outweigh_the_better_prime_and_a_tie_scores_nothing():
    assert score_round(["7c 7s", "7d 6c 6s 6b"], [0, 0], ESCOBA).primiera_winner == 0
    assert score_round(["7c 7s", "7d 7b 6c 6s"], [0, 0], ESCOBA).primiera_winner is None


def test_fewest_cards_leaves_only_the_smallest_captures():
    rules = Rules(capture="fifteen", fewest_cards=True)
    assert captures("6d", "1c 3c 4s 5s 8b", rules) == [(*cards("1c 8b"),), (*cards("4s 5s"),)]
    assert captures("6d", "1c 2c 3c 5s", Rules(fewest_cards=True)) == [(*cards("1c 5s"),)]


def test_the_opening_sweep_is_told_drawn_scored_and_kept_in_records():
    game = opened(THIRTY)
    told = "Seat 1 dealt 6d + 8c + 8s + 8b and swept the table for 2 scope"
    assert as_text(tell_opening(game.view(), ["Seat 0", "Seat 1"])) == told
    assert told in render_text(game, 0)
    assert drawing.draw_table(game) == drawing.draw_table(game, caption=told)
    line = records.dumps(records.Record.from_game(play_out(game)))
    (finished,) = records.loads(line).game().rounds
    sheet = {each.category: each.points for each in score_lines(finished.score, ESCOBA)}
    assert (finished.opening_sweep, sheet["Opening sweep"]) == (tuple(cards(THIRTY)), (0, 2))
    assert tuple(map(sum, zip(*sheet.values(), strict=True))) == finished.score.points


@pytest.mark.parametrize("moves", [0, 1, 2, 9, 36])
def test_a_position_and_a_sample_keep_the_opening_sweep(moves):
    game = play_out(opened(FIFTEEN), moves=moves)
    assert game_from_position(to_position(game)).view() == game.view()
    assert records.Record.from_game(sample_game(game.view(), 1)).game().view() == game.view()


@pytest.mark.parametrize("swept", ["opening=1d,2c,3s,9b", "piles=-/1d,2c,3s,9b scope=0/1"])
def test_a_typed_opening_sweep_needs_only_its_cards(swept):
    typed = view_from_position(f"variant=escoba target=none hand=2d,3d,4d table=- {swept}")
    assert typed == opened(FIFTEEN).view()


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("variant=escoba table=1d,2c,3s,9b", "the dealer would have swept"),
        ("variant=escoba table=- opening=1d,2c,3s,10b", "is no opening sweep"),
        ("table=- opening=1d,2c,3s,9b", "is no opening sweep"),
        ("variant=escoba table=- opening=1d,2c,3s,9b scope=0/0", "must count its opening sweep"),
        ("variant=escoba table=- opening=1d,2c,3s,9b scope=0/2", "do not fit its captures"),
        ("variant=escoba table=- opening=1d,2c,3s,9b piles=1d,2c,3s,9b/-", "pile of side 1"),
    ],
)
def test_an_impossible_opening_is_refused(rest, cause):
    with pytest.raises(ScopaError, match=cause):
        view_from_position(f"hand=2d,3d,4d {rest}")


def test_a_bot_is_sent_the_later_rules_only_where_they_are_in_use():
    plain, escoba = view_as_json(Game(seed=1).view()), view_as_json(opened(FIFTEEN).view())
    assert list(plain["rules"])[-3:] == ["re_bello", "misere", "target"]
    assert escoba["rules"].keys() - plain["rules"].keys() == {"opening_sweeps", "most_sevens"}
    assert escoba.keys() - plain.keys() == {"opening_sweep"}
    assert json.loads(json.dumps(escoba))["opening_sweep"] == FIFTEEN.split()
