"""The engine beside the plain implementation in tests/support/reference.py."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scopa_env import PRESETS, Game, IllegalMove, Move, Rules, captures, score_round
from scopa_env.engine.captures import NOT_PLAIN, plain_capture
from scopa_env.engine.jit import kernel
from scopa_env.rules import blank_states
from tests.support import reference
from tests.support.setups import any_rules, any_seed, play_out

seeded = settings(derandomize=True, deadline=None, database=None)


def plain(value):
    """Moves as the reference's (card, taken) pairs, however deep they lie."""
    if isinstance(value, Move):
        return value.card, value.taken
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value


def some_cards(rules, rng, count):
    return rng.sample(rules.cards, min(count, rules.deck_size))


def assert_same_position(game, expected, seat):
    assert (game.over, game.winner) == (expected.over, expected.winner)
    assert game.over or game.seat == expected.seat
    assert game.totals == tuple(expected.totals)
    assert plain(game.legal_moves()) == tuple(expected.legal_moves())
    view, known = game.view(seat), expected.view(seat)
    assert {name: plain(getattr(view, name)) for name in known} == known


def assert_same_score(score, expected):
    assert {name: getattr(score, name) for name in expected} == expected


def assert_same_game(rules, seed):
    rounds = play_out(Game(rules, seed), seed).rounds
    game, expected = Game(rules, seed), reference.ReferenceGame(rules, [r.deck for r in rounds])
    rng = random.Random(seed)
    for finished in rounds:
        assert sorted(finished.deck) == reference.deck_of(rules)
        assert not reference.must_redeal(finished.deck[: rules.table_size], rules)
        for move in finished.moves:
            assert_same_position(game, expected, rng.randrange(rules.players))
            game.play(move)
            expected.play(plain(move))
        assert_same_score(finished.score, expected.scores[-1])
    for seat in range(rules.players):
        assert_same_position(game, expected, seat)
    margins = [reference.margin(expected.totals, side, rules) for side in range(rules.sides)]
    assert game.over
    assert game.margins == pytest.approx(margins)


@settings(seeded, max_examples=150)
@given(any_rules, any_seed)
def test_whole_games_agree_under_any_mix_of_rules(rules, seed):
    assert_same_game(rules, seed)


@pytest.mark.slow
@settings(seeded, max_examples=3000)
@given(any_rules, any_seed)
def test_many_more_whole_games_agree(rules, seed):
    assert_same_game(rules, seed)


@pytest.mark.parametrize("preset", PRESETS)
def test_whole_games_agree_in_every_preset(preset):
    assert_same_game(Rules.preset(preset), seed=1)


@settings(seeded, max_examples=300)
@given(any_rules, st.randoms(use_true_random=True), st.integers(0, 16))
def test_captures_agree_on_any_table(rules, rng, table_size):
    card, *table = some_cards(rules, rng, table_size + 1)
    assert captures(card, table, rules) == reference.captures(card, table, rules)


@kernel
def capture_without_search(state, table, card):
    return plain_capture(state, table, card)


@settings(seeded, max_examples=300)
@given(any_rules, st.randoms(use_true_random=True), st.integers(0, 12))
def test_a_capture_found_without_a_search_is_the_only_one(rules, rng, table_size):
    table, state = some_cards(rules, rng, table_size), blank_states(rules)[0]
    for card in set(rules.cards) - set(table):
        taken = capture_without_search(state, sum(1 << each for each in table), card)
        legal = [sum(1 << each for each in one) for one in reference.captures(card, table, rules)]
        if taken != NOT_PLAIN:
            assert [taken] == (legal or [0])
        elif table_size <= 5 and not rules.ace_takes_all:
            assert legal


@settings(seeded, max_examples=300)
@given(any_rules, st.randoms(use_true_random=True), st.integers(0, 40))
def test_scores_agree_on_partial_piles(rules, rng, count):
    piles = [[] for _ in range(rules.sides)]
    for card in some_cards(rules, rng, count):
        rng.choices(piles, weights=[4, 2, 1, 1][: rules.sides])[0].append(card)
    scope = [rng.randrange(4) for _ in piles]
    assert_same_score(score_round(piles, scope, rules), reference.score(piles, scope, rules))


@settings(seeded, max_examples=30)
@given(any_rules, any_seed)
def test_a_move_one_card_away_from_a_legal_one_is_played_only_if_legal(rules, seed):
    game, rng = Game(rules, seed), random.Random(seed)
    while not game.rounds:
        legal, before = game.legal_moves(), game.view()
        move = rng.choice(legal)
        for other in before.table:
            near = Move(move.card, set(move.taken) ^ {other})
            if near not in legal:
                with pytest.raises(IllegalMove):
                    game.play(near)
        assert game.view() == before
        game.play(move)
