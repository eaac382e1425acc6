import contextlib
import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import scopa_agents
from scopa_env import (
    PRESETS,
    Game,
    Move,
    Rules,
    ScopaError,
    game_from_position,
    information_state,
    sample_game,
    to_position,
    view_from_position,
)
from scopa_env.records import Record
from tests.support.games import played

RULES = [
    *dict.fromkeys(map(Rules.preset, PRESETS)),
    Rules(players=3, target=4),
    Rules(players=4, teams=False, hand_size=1),
    Rules(table_size=10, capture="fifteen"),
    Rules.preset("asso_pigliatutto", capture="fifteen"),
    # Many of these rounds open with a sweep.
    Rules.preset("escoba", players=3, suits=3, ranks=6, hand_size=2, table_size=6, target=4),
    Rules.preset("escoba", players=4, ranks=6, hand_size=1, target=8, fewest_cards=True),
]
OPENING = "hand=7d,3c,1s table=4s,3b,9c,10d"


def every_moment(rules, seed):
    game, chance = Game(rules, seed), random.Random(seed)
    yield game
    while not game.over:
        game.play(chance.choice(game.legal_moves()))
        yield game


def finish(game):
    while not game.over:
        game.play(game.legal_moves()[-1])
    return game


def keep_moves(position, count):
    rest, _, moves = position.partition(" moves=")
    return f"{rest} moves={','.join(moves.split(',')[-count:]) if count else '-'}"


@pytest.mark.parametrize("rules", RULES, ids=repr)
def test_real_positions_round_trip(rules):
    for step, game in enumerate(every_moment(rules, seed=5)):
        view, line = game.view(step % rules.players), to_position(game)
        assert view_from_position(to_position(view)) == view
        twin = game_from_position(line)
        assert (to_position(twin), twin.view(view.seat)) == (line, view)
        if step % 12 == 0:
            assert finish(twin).totals == finish(game.copy()).totals


@pytest.mark.parametrize("rules", RULES, ids=repr)
def test_no_real_position_is_refused_for_lack_of_history(rules):
    for step, game in enumerate(every_moment(rules, seed=6)):
        for known in () if game.over else (0, step % 5 + 1):
            view = view_from_position(keep_moves(to_position(game.view()), known))
            assert view.history == (game.view().history[-known:] if known else ())
            assert view_from_position(to_position(view)) == view
            for name in ("hand", "piles", "scope", "stock", "last_capturer", "legal_moves"):
                assert getattr(view, name) == getattr(game.view(), name)


def test_a_typed_position_can_be_put_to_an_agent():
    view = view_from_position("hand=7d,1s table=4s,3b,9c,10d piles=5c,5s/-")
    assert (view.seat, view.stock, view.hand_counts, view.history) == (0, 30, (2, 2), ())
    assert scopa_agents.load("greedy").act(view) == Move.parse("7dx4s+3b")


def test_a_position_reads_as_people_type_it():
    typed = "\ufeff Table = 4♠, 3 b  Q♥ Rd,\r\n HAND=7D 3c As  variant=scopa napola=off"
    assert view_from_position(typed) == view_from_position(OPENING)


@pytest.mark.parametrize("variant", ["scopa", "scopa_a_15", "scopa_a_coppie"])
def test_piles_can_be_left_to_chance(variant):
    for moves in (3, 14, 25, 34):
        real = played(variant, moves=moves).view()
        line = re.sub(r"piles=\S+", "", keep_moves(to_position(real), 0)) + " piles=?"
        view = view_from_position(line, seed=1)
        assert (view.hand, view.table, view.stock) == (real.hand, real.table, real.stock)
        assert view == view_from_position(line, seed=1)


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ("7d 3c", "key=value parts"),
        ("hand=7d", "has table="),
        (f"{OPENING} tabel=1d", "did you mean 'table'"),
        (f"{OPENING} table=1d", "given twice"),
        (f"{OPENING} seat=2", "from 0 to 1"),
        (f"{OPENING} seat=first", "whole numbers"),
        (f"{OPENING} scope=1", "2 parts"),
        (f"{OPENING} stock=24", "the stock holds 30, not 24"),
        (f"{OPENING} scope=1/0", "scope of side 0"),
        (f"{OPENING} totals=1/0", "add target="),
        (f"{OPENING} totals=11/0 target=11", "already ended"),
        (f"{OPENING} leader=1 target=11", "someone has points"),
        (f"{OPENING} last_capturer=0", "cards in its pile"),
        (f"{OPENING} moves=4s", "cannot be 1 moves"),
        ("hand=7d,3c,1s table=4s,3b,9c,7d", "7d is repeated"),
        ("hand=7d,3c table=4s,3b,9c,10d", "seat 0 holds 3, not 2"),
        ("hand=7d,3c,1s table=4s,3b", "fewer than the 4.*piles=\\?"),
        ("hand=7d,1s table=4s,3b,9c,10d piles=5c,6s/-", "sum to 11"),
        ("hand=7d,1s table=4s,3b,9c,10d piles=2c/2s", "cannot have captured"),
        ("hand=7d,1s table=2d,2c,2s,5d,5c,5s", "cannot lie on the table together"),
        ("hand=7d,1s table=2d,2c piles=5c,5s/6c,6s scope=1/0", "after a scopa"),
        ("hand=7d,1s table=- piles=5c,5s/6c,1b,5b,2d", "must have emptied the table"),
        ("hand=7d,1s table=- piles=5c,5s/6c,1b,5b,2d last_capturer=0", "must have been laid"),
        ("hand=7d,3c,1s table=4s,3b,9c,10d,7c moves=7c", "7c can capture, so it must"),
        ("hand=7d,3c,1s table=4s,3b,9c,10d,8c moves=8s", "8s must be on the table"),
        ("hand=7d,3c,1s table=2d,2c,2s,5d,5c,5s piles=?", "cannot lie on the table together"),
        ("hand=7d,3c,1s table=1d stock=5 piles=?", "no point of a round"),
        ("hands=?/7d,3c,1s table=4s,3b,9c,10d", "needs its hand"),
    ],
)
def test_impossible_positions_are_refused(position, cause):
    with pytest.raises(ScopaError, match=cause):
        view_from_position(position)


def test_the_fullest_table_is_accepted_and_one_card_more_is_not():
    evens = [f"{rank}{suit}" for rank in (2, 4, 6, 8, 10) for suit in "dcsb"]
    line = "variant=scopa_a_15 hand={} table={}"
    assert len(view_from_position(line.format("1d", ",".join(evens))).legal_moves) == 324
    with pytest.raises(ScopaError, match="cannot lie on the table together"):
        view_from_position(line.format("1d", ",".join([*evens, "3d"])))


def test_whatever_is_accepted_after_a_random_edit_plays_to_the_end():
    chance, accepted = random.Random(1), 0
    for seed in range(150):
        game = played(chance.choice(RULES), seed, chance.randrange(30))
        pieces = re.split(r"([ ,/=x+])", keep_moves(to_position(game), chance.randrange(40)))
        first, second = (chance.randrange(0, len(pieces), 2) for _ in range(2))
        pieces[first], pieces[second] = pieces[second], pieces[first]
        twin = None
        with contextlib.suppress(ScopaError):
            twin = game_from_position("".join(pieces), seed)
        if twin is not None:
            accepted += 1
            assert tuple(sorted(finish(twin).rounds[0].deck)) == twin.rules.cards
    assert 0 < accepted < 150


@pytest.mark.parametrize("rules", RULES, ids=repr)
def test_a_sample_gives_its_view_and_a_deck_that_replays(rules):
    for step, game in enumerate(every_moment(rules, seed=7)):
        view = game.view(step % rules.players)
        sample = sample_game(view, seed=step)
        assert (sample.view(view.seat), sample.over, sample.seat) == (view, game.over, game.seat)
        if step < rules.plays_per_round:
            assert Record.from_game(sample).game().view(view.seat) == view


def test_samples_are_uniform_over_hands_and_stock_places():
    view, places = played("scopa_a_coppie", moves=25).view(), Counter()
    for seed in range(1500):
        hands, stock = re.search(
            r"hands=(\S+).*stock=(\S+)", to_position(sample_game(view, seed))
        ).groups()
        assert stock == "-"
        for seat, hand in enumerate(hands.split("/")):
            places.update((card, seat) for card in hand.split(",") if seat != view.seat)
    others = [seat for seat in range(4) if seat != view.seat]
    counts = np.array([[places[str(card), seat] for seat in others] for card in view.unseen])
    expected = 1500 * np.array([view.hand_counts[seat] for seat in others]) / len(view.unseen)
    assert stats.chisquare(counts.ravel(), np.tile(expected, len(counts))).pvalue > 0.001
    view = played(moves=26).view()
    tops = Counter(
        re.search(r"stock=(\w+)", to_position(sample_game(view, seed)))[1] for seed in range(800)
    )
    assert stats.chisquare([tops[str(card)] for card in view.unseen]).pvalue > 0.001


def test_a_sample_and_its_later_rounds_owe_nothing_to_the_true_game():
    game = played(Rules(target=11), moves=9)
    other = sample_game(game.view(), seed=99)
    assert to_position(other) != to_position(game)
    first, second = (finish(sample_game(each.view(), seed=3)) for each in (game, other))
    assert first.rounds == second.rounds
    assert first.rounds[1].deck != finish(game).rounds[1].deck


def test_the_information_state_recalls_the_order_of_play_and_nothing_hidden():
    line = "hand=1s table=10d,7c piles=5c,5s,2d,2c/6c,6s moves={}"
    one = view_from_position(line.format("5cx5s,6cx6s,2dx2c,10d"))
    other = view_from_position(line.format("2dx2c,6cx6s,5cx5s,10d"))
    assert information_state(one) != information_state(other)
    assert {information_state(sample_game(one, seed).view()) for seed in range(5)} == {
        "seat=0 hand=1s table=10d,7c stock=30 piles=2d,2c,5c,5s/6c,6s last_capturer=0 "
        "moves=5cx5s,6cx6s,2dx2c,10d"
    }


def test_a_game_without_its_beginning_has_no_record():
    with pytest.raises(ScopaError, match="set up in mid-play"):
        Record.from_game(game_from_position("hand=7d,1s table=4s,3b,9c,10d piles=5c,5s/-"))
