"""Each mistake raises an error that names its cause, and changes nothing."""

import pickle

import numpy as np
import pytest

import scopa_env
from scopa_env import (
    BatchEnv,
    Card,
    Game,
    IllegalMove,
    Layout,
    Move,
    Rules,
    ScopaError,
    captures,
    score_round,
)
from tests.support.setups import deck_from, play_out

DECK = deck_from("7c 7s 3c 4s 7d 2d 10b")
MISTAKES = [
    (lambda: Card(40), "from 0 to 39, not 40"),
    (lambda: Card(-1), "from 0 to 39"),
    (lambda: Card(True), "integer, not bool"),
    (lambda: Card(6.0), "integer, not float"),
    (lambda: Card.parse(6), "text"),
    (lambda: Card.parse(""), "not a card"),
    (lambda: Card.parse("11d"), "not a card"),
    (lambda: Card.parse("Qc"), "Q♣"),
    (lambda: Card.parse("7h"), "7♥"),
    (lambda: Card.parse("10♣"), "French deck"),
    (lambda: Move.parse("7dx"), "not a card"),
    (lambda: Move.parse("7dx3c+3c"), "3c is repeated"),
    (lambda: Move.parse("7dx7d"), "cannot take itself"),
    (lambda: Move(6, 16), "must be a list"),
    (lambda: Rules(players=5), "players must be from 2 to 4"),
    (lambda: Rules(players=2.0), "players must be an integer"),
    (lambda: Rules(players=3, teams=True), "teams need four players"),
    (lambda: Rules(hand_size=0), "hand_size"),
    (lambda: Rules(hand_size=4), "deal evenly"),
    (lambda: Rules(table_size=12, hand_size=2), "table_size must be from 0 to 10"),
    (lambda: Rules(target=0), "target must be from 1 to 100"),
    (lambda: Rules(target=101), "target must be from 1 to 100"),
    (lambda: Rules(napola="no"), "napola must be true or false"),
    (lambda: Rules(capture="fiften"), "did you mean 'fifteen'"),
    (lambda: Rules(redeal=None), "unknown redeal"),
    (lambda: Rules(napolla=True), "did you mean 'napola'"),
    (lambda: Rules.preset("scopne"), "did you mean 'scopone'"),
    (lambda: Game({"players": 2}), "a Rules or a preset"),
    (lambda: Game(seed=-1), "seed must be at least 0"),
    (lambda: Game(seed=1.5), "seed must be an integer"),
    (lambda: Game(decks=DECK), r"decks=\[deck\]"),
    (lambda: Game(decks=[DECK[:39]]), "39 cards, not 40: it lacks 9b"),
    (lambda: Game(decks=[DECK, [*DECK[:39], 6]]), "7d is repeated in deck 1"),
    (lambda: Game(decks=[[*DECK[:39], 40]]), "in deck 0: .* not 40"),
    (lambda: Game().view(2), "seat must be from 0 to 1"),
    (lambda: Game().view(-1), "seat must be from 0 to 1"),
    (lambda: captures("7d", "3c 3c"), "3c is repeated in the table"),
    (lambda: captures("7d", "7d"), "both played and on the table"),
    (lambda: captures("7d", [64]), "in the table"),
    (lambda: captures(40, []), "from 0 to 39"),
    (lambda: score_round([[1], [1]], [0, 0]), "2d is repeated"),
    (lambda: score_round([[1]] * 5, [0] * 5), "2 sides"),
    (lambda: score_round([[], []], [0, -1]), "scopa count"),
    (lambda: scopa_env.observe(Game()), "must be a View"),
    (lambda: scopa_env.env(render_mode="asni"), "did you mean 'ansi'"),
    (lambda: scopa_env.env().observation_space("player_2"), "unknown agent"),
    (lambda: Layout().split(np.zeros(7)), "values a row"),
    (lambda: BatchEnv(0), "num_envs must be from 1"),
    (lambda: BatchEnv(10**12), "num_envs must be from 1"),
    (lambda: BatchEnv(4.0), "num_envs must be an integer"),
]


@pytest.mark.parametrize(("mistake", "cause"), MISTAKES)
def test_the_error_names_the_cause(mistake, cause):
    with pytest.raises(ScopaError, match=cause):
        mistake()


@pytest.mark.parametrize("make", [scopa_env.env, lambda **options: BatchEnv(2, **options)])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"variant": "skopa"}, "did you mean 'scopa'"),
        ({"reward": "wins"}, "did you mean 'win'"),
        ({"observation": "state"}, "unknown observation"),
        ({"on_illegal": "forfit"}, "did you mean 'forfeit'"),
        ({"version": 2}, "unknown environment version"),
        ({"rewards": "win"}, "did you mean 'reward'"),
        ({"player": 3}, "did you mean 'players'"),
        ({"rules": Rules()}, "variant="),
    ],
)
def test_environments_refuse_unknown_options(make, options, cause):
    with pytest.raises(ScopaError, match=cause):
        make(**options)


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (Move.parse("1d"), "not in the hand of seat 0"),
        (Move.parse("7d"), "can capture, so it must"),
        (Move.parse("7dx7b"), "7b is not on the table"),
        (Move.parse("7dx3c+4s"), "it has 7dx7c, 7dx7s"),
        (Move.parse("2dx3c"), "captures nothing"),
        ("7dx7c", "must be a Move"),
        (6, "must be a Move"),
        (None, "must be a Move"),
    ],
)
def test_a_refused_move_changes_nothing(move, cause):
    game = Game(decks=[DECK])
    before = pickle.dumps(game), game.legal_moves()
    with pytest.raises(IllegalMove if isinstance(move, Move) else TypeError, match=cause):
        game.play(move)
    assert (pickle.dumps(game), game.legal_moves()) == before


def test_no_move_follows_the_end():
    game = play_out(Game(seed=1))
    assert game.legal_moves() == []
    with pytest.raises(IllegalMove, match="the game is over"):
        game.play(Move("7d"))


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize(
    "action", [40, -1, 2**70, np.int64(64 + 6), 6.0, True, "7d", None, [6], np.array([6]), Move(6)]
)
def test_an_action_that_is_no_card_is_refused_and_never_forfeits(action, on_illegal):
    env = scopa_env.env(on_illegal=on_illegal, observation="compact")
    env.reset(options={"decks": [DECK]})
    before = pickle.dumps(env)
    with pytest.raises(ScopaError, match=r"names no card|must be an integer"):
        env.step(action)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    ("begun", "action", "cause"), [([], 0, "not in the hand"), ([6], 12, "not a choice")]
)
def test_a_masked_action_changes_nothing(begun, action, cause):
    env = scopa_env.env(observation="compact")
    env.reset(options={"decks": [DECK]})
    for earlier in begun:
        env.step(earlier)
    before = pickle.dumps(env)
    with pytest.raises(IllegalMove, match=cause):
        env.step(action)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    "given", [{"seed": -1}, {"options": {"deck": DECK}}, {"options": {"decks": [DECK[1:]]}}]
)
def test_a_refused_reset_leaves_the_game_running(given):
    env = scopa_env.env(observation="compact")
    env.reset(seed=1)
    before = pickle.dumps(env)
    with pytest.raises(ScopaError):
        env.reset(**given)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    "use",
    [
        lambda: scopa_env.env().step(0),
        lambda: scopa_env.env().last(),
        lambda: scopa_env.env().observe("player_0"),
        lambda: scopa_env.env().agent_iter(),
        lambda: scopa_env.env().state(),
        lambda: scopa_env.env().view("player_0"),
        lambda: scopa_env.env(render_mode="ansi").render(),
        lambda: BatchEnv(2).step([0, 0]),
        lambda: BatchEnv(2).state(),
        lambda: BatchEnv(2).sample_actions(),
    ],
)
def test_nothing_works_before_reset(use):
    with pytest.raises(ScopaError, match=r"call reset\(\) first"):
        use()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good, masked: [*good[:2], masked, good[3]], "row 2: .* not in the hand"),
        (lambda good, masked: [*good[:3], 40], "row 3: action 40 names no card"),
        (lambda good, masked: np.array([*good[:3], good[3] - 64]), "row 3: .* names no card"),
        (lambda good, masked: np.array([*good[:3], 2**63], np.uint64), f"row 3: action {2**63}"),
        (lambda good, masked: [*good[:3], 2**70], "row 3: .* names no card"),
        (lambda good, masked: [good[0], True, *good[2:]], "row 1: .* not bool"),
        (lambda good, masked: [good[0], None, *good[2:]], "row 1: .* not NoneType"),
        (lambda good, masked: np.array(good, float), "not float64"),
        (lambda good, masked: good[:3], r"shape \(4,\)"),
        (lambda good, masked: np.array(good)[:, None], r"shape \(4,\)"),
        (lambda good, masked: [[1], 2, 3, 4], "4 integers"),
    ],
)
def test_one_bad_action_in_a_batch_names_its_row_and_moves_no_game(spoil, cause):
    batch = BatchEnv(4, seed=1, observation="compact")
    masks = batch.reset().action_mask
    before = pickle.dumps(batch)
    with pytest.raises(ScopaError, match=cause):
        batch.step(spoil(masks.argmax(axis=1).tolist(), int(masks[2].argmin())))
    assert pickle.dumps(batch) == before


def test_writing_to_a_returned_mask_allows_no_other_action():
    batch = BatchEnv(1, seed=1, observation="compact")
    mask = batch.reset().action_mask
    masked = mask.argmin(axis=1)
    mask[:] = 1
    with pytest.raises(IllegalMove):
        batch.step(masked)
