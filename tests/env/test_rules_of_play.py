"""Positions that Scopa programs get wrong, and the largest ones that there are."""

import random

import pytest

import scopa_env
from scopa_env import Game, Move, Rules, captures, score_round
from tests.support import reference
from tests.support.setups import cards, deck_from, legal_actions, play_out

FIFTEEN = Rules(capture="fifteen")


def taken(card, table, **fields):
    return ["+".join(map(str, each)) for each in captures(card, table, Rules(**fields))]


def played(deck, moves, **fields):
    game = Game(Rules(**fields), seed=0, decks=[deck_from(deck)])
    for move in moves.split():
        game.play(Move.parse(move))
    return game


def ending(wanted, plays_left=1, **fields):
    """The first seeded game with so many cards left whose next move and table are as wanted."""
    rules = Rules(**fields)
    for seed in range(2000):
        game, rng = Game(rules, seed), random.Random(seed)
        for _ in range(rules.plays_per_round - plays_left):
            game.play(rng.choice(game.legal_moves()))
        view = game.view()
        if wanted(view.legal_moves[0], view):
            return game, view.legal_moves[0], view
    raise AssertionError("no such ending")


def sweeps(move, view):
    return move.taken and move.taken == view.table


def test_two_cards_of_the_rank_are_two_captures():
    assert taken("7s", "7d 7c") == ["7d", "7c"]


def test_a_single_card_comes_before_a_sum():
    assert taken("6s", "6d 4c 2s") == ["6d"]
    assert taken("6s", "6d 4c 2s", single_first=False) == ["6d", "4c+2s"]


def test_sums_may_have_more_than_two_cards():
    assert taken("6d", "1c 2c 3c 4c 5s") == ["1c+2c+3c", "1c+5s", "2c+4c"]


def test_the_order_of_the_taken_cards_does_not_matter():
    one, other = Move.parse("6dx1c+2c+3c"), Move.parse("6dx3c+1c+2c")
    assert (one, hash(one)) == (other, hash(other))
    assert played("1c 2c 3c 9c 6d", "6dx3c+1c+2c").view().table == tuple(cards("9c"))


@pytest.mark.parametrize("last_sweep_scores", [False, True])
def test_the_last_card_makes_no_scopa_unless_the_rules_say_so(last_sweep_scores):
    game, move, view = ending(sweeps, last_sweep_scores=last_sweep_scores)
    game.play(move)
    assert game.rounds[0].score.scope[view.side] == view.scope[view.side] + last_sweep_scores


def test_the_last_card_but_one_makes_a_scopa():
    game, move, view = ending(sweeps, plays_left=2)
    game.play(move)
    assert game.view().scope[view.side] == view.scope[view.side] + 1


def test_a_sweep_leaves_the_table_empty_and_a_card_laid_there_is_no_scopa():
    game = played("1c 2c 3c 4c 10d 9d 8d 5s 6s 7s", "10dx1c+2c+3c+4c")
    assert (game.view().table, game.view().scope) == ((), (1, 0))
    game.play(Move("5s"))
    assert (game.view().table, game.view().scope) == (tuple(cards("5s")), (1, 0))


def test_hands_are_dealt_only_when_all_are_empty_and_the_table_never():
    game = played("7d 7c 9s 9b 1d 2d 4d 10c 5c 6s", "4d 10c 2d 5c 1d")
    assert (game.view().hand_counts, game.view().stock) == ((0, 1), 30)
    game.play(Move.parse("6sx2d+4d"))
    assert (game.view().hand_counts, game.view().stock) == ((3, 3), 24)
    assert game.view(0).hand == tuple(cards("3d 5d 6d"))
    assert game.view(0).table == tuple(cards("1d 7d 5c 7c 10c 9s 9b"))


def test_a_last_card_that_takes_nothing_goes_with_the_table_to_the_last_capturer():
    game, move, view = ending(
        lambda move, view: view.table and not move.taken and view.last_capturer != view.side
    )
    game.play(move)
    pile = {*view.piles[view.last_capturer], *view.table, move.card}
    assert set(game.view().piles[view.last_capturer]) == pile
    assert game.rounds[0].score.scope == view.scope


def test_equal_primes_and_equal_cards_score_nothing():
    score = score_round(["7d 6c 1s 5b", "5d 7c 6s 1b"], [0, 0])
    assert (score.primes, score.primiera_winner) == ((70, 70), None)
    assert score_round([range(20), range(20, 40)], [0, 0]).cards_winner is None


def test_the_rule_sheets_example_of_the_primiera():
    score = score_round(["7d 6c 1s 5b", "3d 7c 7s 4b"], [0, 0])
    assert (score.primes, score.primiera_winner) == ((70, 69), 0)


def test_the_most_cards_need_not_be_half():
    piles = [range(15), range(15, 28), range(28, 40)]
    assert score_round(piles, [0, 0, 0], Rules(players=3)).cards_winner == 0


def test_any_four_suits_beat_three_sevens():
    piles = ["7d 7c 7s", "8d 8c 8s 8b"]
    score = score_round(piles, [0, 0])
    assert (score.primes, score.primiera_winner) == ((None, 40), 1)
    assert score_round(piles, [0, 0], Rules(primiera_needs_all_suits=False)).primes == (63, 40)


@pytest.mark.parametrize(("coins", "points"), [(2, 0), (3, 3), (4, 4), (9, 9), (10, 10)])
def test_the_napola_counts_the_unbroken_coins(coins, points):
    assert score_round([range(coins), []], [0, 0], "napola").napola == (points, 0)


def test_a_tie_at_the_target_is_played_on_and_the_next_seat_leads():
    for seed in range(2000):
        game, rng = Game(Rules(target=11), seed), random.Random(seed)
        while not game.over and game.totals != (11, 11):
            game.play(rng.choice(game.legal_moves()))
        if game.totals == (11, 11):
            break
    assert (game.totals, game.over, game.winner) == ((11, 11), False, None)
    assert game.seat == game.view().leader == 1 - game.rounds[-1].leader
    assert play_out(game).winner is not None


def test_an_ace_is_an_ordinary_card_by_default():
    assert taken("1d", "4c") == []
    assert taken("1d", "4c", ace_takes_all=True) == ["4c"]
    assert taken("1d", "4c 1s", ace_takes_all=True) == ["4c+1s"]
    assert taken("1d", "4c 1s", ace_takes_all=True, ace_blocked_by_ace=True) == ["1s"]


@pytest.mark.parametrize(
    ("table", "capture", "scope"),
    [("2c 3c", "match", 0), ("6c 8c", "match", 0), ("6c 8c", "fifteen", 1)],
)
def test_an_aces_sweep_scores_if_an_ordinary_ace_would_have_made_it(table, capture, scope):
    fields = {"ace_takes_all": True, "ace_sweep_scores": False, "capture": capture}
    move = f"1dx{table.replace(' ', '+')}"
    game = played(f"{table} 1d", move, table_size=2, hand_size=1, **fields)
    assert game.view().scope == (scope, 0)


def test_a_given_deck_is_never_dealt_again():
    assert played("10d 10c 10s 10b", "").view().table == tuple(cards("10d 10c 10s 10b"))


def test_the_most_captures_of_one_card():
    table = "1d 2d 3d 3c 3s 3b 4d 5d 7d 8d"
    assert len(captures("10c", table)) == 25
    assert len(captures("10c", f"{table} 10d", Rules(single_first=False))) == 26
    assert len(captures("9d", "1d 1c 1s 1b 2d 2c 2s 2b 3d 3c")) == 128
    assert len(captures("1d", range(1, 40, 2), FIFTEEN)) == 324
    assert captures("1d", range(1, 40), FIFTEEN) == reference.captures(0, range(1, 40), FIFTEEN)
    assert len(captures("1d", range(1, 40), FIFTEEN)) == 6405


def test_three_kings_on_the_richest_table_have_75_moves():
    game = played("1d 2d 3d 3c 3s 3b 4d 5d 7d 8d 10d 10c 10s", "", table_size=10)
    assert len(set(game.legal_moves())) == len(game.view().legal_moves) == 75


def test_three_nines_on_the_richest_opening_table_have_384_moves():
    game = played("1d 1c 1s 1b 2d 2c 2s 2b 3d 3c 9d 9c 9s", "", table_size=10)
    assert len(set(game.legal_moves())) == 384
    game.play(game.legal_moves()[-1])


def test_a_table_of_twenty_cards_with_the_most_moves_under_fifteen():
    even = list(range(1, 40, 2))
    aces = cards("1d 1c 1s")
    odd = [card for card in range(0, 40, 2) if card not in aces]
    deck = [*even[:10], *even[10:15], *aces, *odd[:7], *even[15:], *odd[7:]]
    env = scopa_env.env(capture="fifteen", table_size=10, hand_size=15, observation="compact")
    env.reset(options={"decks": [deck]})
    for first, second in zip(even[10:15], even[15:], strict=True):
        env.step(first)
        env.step(second)
    view = env.view("player_0")
    assert view.table == tuple(even)
    assert sum(move.card in aces for move in view.legal_moves) == 972
    expected = [(c, t) for c in view.hand for t in reference.captures(c, even, FIFTEEN)]
    assert [(move.card, move.taken) for move in view.legal_moves] == expected
    for action in env.actions_for(view.legal_moves[300]):
        assert action in legal_actions(env)
        env.step(action)
    assert env.view("player_0").history[-1] == (0, view.legal_moves[300])
