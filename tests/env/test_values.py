"""Cards, moves, rules and views as Python values."""

import copy
import dataclasses
import gc
import pickle

import numpy as np
import pytest

from scopa_env import PRESETS, Card, Game, Move, Rules, cards
from tests.support.setups import play_out


def test_cards_are_numbered_by_suit_then_rank():
    for suit, letter in enumerate("dcsb"):
        for rank in range(1, 11):
            card = Card.parse(f"{rank}{letter}")
            assert (card, card.rank, card.suit) == (10 * suit + rank - 1, rank, suit)
            assert str(Card(np.int8(card))) == f"{rank}{letter}"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" 7 D ", "7d"),
        ("Ac", "1c"),
        ("fs", "8s"),
        ("CC", "9c"),
        ("Rb", "10b"),
        ("Q♣", "9b"),
        ("7♥\ufe0f", "7c"),
        ("k♦", "10d"),
        ("J♠", "8s"),
    ],
)
def test_cards_are_read_as_people_type_them(typed, name):
    assert str(Card.parse(typed)) == name


def test_a_padded_card_keeps_its_name():
    card = Card.parse("7d")
    assert f"{card}|{card:>3}|{card:4}|{card:02d}" == "7d| 7d|7d  |06"


def test_moves_are_read_and_written():
    move = Move.parse(" 7D x 4s + 3c ")
    assert (move.card, move.taken, str(move)) == (6, (12, 23), "7dx3c+4s")
    assert move == Move(6, [23, 12]) == pickle.loads(pickle.dumps(move))
    assert Move.parse("7d").taken == ()


def test_moves_from_the_engine_are_ordinary_moves():
    for move in play_out(Game("scopa_a_15", seed=1)).rounds[0].moves:
        typed = Move.parse(str(move))
        assert (move, hash(move), cards.encode_move(move)) == (
            typed,
            hash(typed),
            cards.encode_move(typed),
        )
        assert {type(card) for card in (move.card, *move.taken)} == {Card}


def test_the_store_of_moves_is_bounded_though_an_ace_may_take_any_table(monkeypatch):
    monkeypatch.setattr(cards, "MOVES_KEPT", 50)
    cards.decode_move.__self__.clear()
    play_out(Game(Rules(ace_takes_all=True, target=21), seed=1))
    assert 0 < len(cards.decode_move.__self__) <= 50


def test_presets_differ_from_the_defaults_as_documented():
    scopone, scopetta = Rules(players=4, hand_size=10, table_size=0), Rules(players=4, hand_size=9)
    assert {name: Rules.preset(name) for name in PRESETS} == {
        "scopa": Rules(),
        "hoyles": Rules(
            last_sweep_scores=True, single_first=False, primiera_needs_all_suits=False, target=11
        ),
        "scopa_a_coppie": Rules(players=4, teams=True),
        "scopone": scopone,
        "scopone_scientifico": scopone,
        "scopetta": scopetta,
        "scopone_classico": scopetta,
        "scopa_d_assi": Rules(ace_takes_all=True),
        "asso_pigliatutto": Rules(
            ace_takes_all=True, ace_blocked_by_ace=True, ace_sweep_scores=False
        ),
        "napola": Rules(napola=True),
        "re_bello": Rules(re_bello=True),
        "scopa_a_15": Rules(capture="fifteen"),
        "scopa_a_perdere": Rules(misere=True),
        "escoba": Rules(
            capture="fifteen", redeal="never", target=21, opening_sweeps=True, most_sevens=True
        ),
        "scopa_tiny": Rules(suits=2, ranks=4, hand_size=2, table_size=0),
        "scopa_mini": Rules(suits=2, ranks=5, hand_size=2, table_size=2),
    }


def test_teams_follow_the_number_of_players_unless_set():
    assert Rules.preset("scopa", players=4).sides == 2
    assert Rules.preset("scopa_a_coppie", players=3).sides == 3
    assert Rules.preset("scopone", teams=False).sides == 4


def test_values_cannot_be_changed():
    game = play_out(Game(seed=1))
    for value, name in [
        (game.rules, "players"),
        (game.view(0), "hand"),
        (game.rounds[0], "score"),
        (game.rounds[0].moves[0], "card"),
    ]:
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(value, name, None)


def test_a_view_stays_as_it_was_and_leads_back_to_no_game():
    game = Game(seed=1)
    view = game.view(0)
    play_out(game)
    assert view == Game(seed=1).view(0) == pickle.loads(pickle.dumps(view))
    assert (len(view.hand), view.history, view.stock) == (3, (), 30)
    reached = [view]
    for value in reached:
        assert not isinstance(value, Game)
        assert value is not game.raw_state
        if not isinstance(value, type):
            reached += [r for r in gc.get_referents(value) if not any(r is s for s in reached)]


def test_changing_the_list_of_legal_moves_changes_no_game():
    game = Game(seed=1)
    game.legal_moves().clear()
    assert len(game.legal_moves()) >= 3


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_of_a_game_goes_on_identically_and_independently(duplicate):
    game = Game("hoyles", seed=1, decks=[range(40), range(39, -1, -1)])
    game.play(game.legal_moves()[0])
    twin, before = duplicate(game), (game.view(), game.legal_moves())
    play_out(twin)
    assert (game.view(), game.legal_moves()) == before
    assert play_out(game).rounds == twin.rounds
