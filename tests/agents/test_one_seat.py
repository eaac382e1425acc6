"""The Gymnasium environment. CI runs this file on the oldest supported Gymnasium too."""

import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import scopa_agents
from scopa_env import Game, IllegalMove, Rules, ScopaError, observe
from scopa_env.cards import spell
from tests.support.one_seat import ID, Failing, Tracing, finish

GREEDY = scopa_agents.load("greedy")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"variant": "scopone", "opponent": ["random", "greedy"], "observation": "history"},
        {"players": 3, "target": 11, "reward": "win", "seat": 2},
        {"observation": "compact"},
    ],
)
def test_check_env(options):
    check_env(gymnasium.make(ID, **options))


def test_make_needs_no_import():
    code = f"import gymnasium; env = gymnasium.make({ID!r}); print(env.action_space)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Discrete(6)\n"


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules(target=11), Rules(players=3, misere=True), Rules(players=4, target=5)],
    ids=repr,
)
def test_it_is_the_seeded_game_and_pays_its_margin(rules):
    env = gymnasium.make(ID, variant=rules)
    for seed in range(6):
        observation, info = env.reset(seed=seed)
        game, total, done = Game(rules, seed), 0.0, False
        while not game.over:
            move = GREEDY.act(game.view())
            if game.seat == info["seat"]:
                assert not done
                assert np.array_equal(observation, observe(game.view())["observation"])
                for action in env.actions_for(move):
                    assert np.array_equal(env.action_masks(), info["action_mask"])
                    observation, reward, done, truncated, info = env.step(action)
                    total += reward
            game.play(move)
        assert (done, truncated) == (True, False)
        assert total == pytest.approx(game.margins[rules.side_of(info["seat"])])
        assert env.game.rounds == game.rounds
        assert info["action_mask"].all()
        assert env.action_masks().all()


def test_the_seat_is_drawn_or_fixed():
    drawn, fixed = gymnasium.make(ID, players=3), gymnasium.make(ID, players=3, seat=1)
    drawn.reset(seed=0)
    assert np.bincount([drawn.reset()[1]["seat"] for _ in range(150)]) == pytest.approx(50, abs=20)
    assert {fixed.reset()[1]["seat"] for _ in range(10)} == {1}


def seats_played(env, seed=0):
    Tracing.moves.clear()
    env.reset(seed=seed)
    finish(env)
    return {seat: name for name, seat in Tracing.moves}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"opponent": Tracing("a")}, {0: "a", 2: "a", 3: "a"}),
        ({"opponent": Tracing("a"), "partner": Tracing("p")}, {0: "a", 2: "a", 3: "p"}),
        (
            {"opponent": (Tracing("a"), Tracing("b")), "partner": [Tracing("p")]},
            {0: "a", 2: "b", 3: "p"},
        ),
    ],
)
def test_who_sits_where(options, expected):
    assert seats_played(gymnasium.make(ID, variant="scopone", seat=1, **options)) == expected


def test_one_member_of_the_pool_plays_a_whole_game_and_the_info_names_it():
    env, drawn = gymnasium.make(ID, variant="scopone", opponent=[Tracing(0), Tracing(1)]), set()
    for seed in range(8):
        index = env.reset(seed=seed)[1]["opponent"]
        assert set(seats_played(env, seed).values()) == {index}
        drawn.add(index)
    assert drawn == {0, 1}


def test_a_swap_takes_effect_with_the_next_game():
    env = gymnasium.make(ID, variant="scopone", opponent=Tracing("old"), seat=0)
    env.reset(seed=1)
    env.set_opponent(Tracing("new"))
    env.set_partner(Tracing("friend"))
    Tracing.moves.clear()
    finish(env)
    assert {name for name, _ in Tracing.moves} == {"old"}
    assert seats_played(env) == {1: "new", 2: "friend", 3: "new"}
    env.set_partner(None)
    with pytest.raises(ScopaError, match="unknown agent"):
        env.set_opponent(["random", "gready"])
    assert seats_played(env) == {1: "new", 2: "new", 3: "new"}


def test_given_decks_are_dealt():
    env = gymnasium.make(ID, seat=0)
    env.reset(options={"decks": [range(40)]})
    assert env.view().hand == (4, 5, 6)


@pytest.mark.parametrize("seat", range(4))
def test_the_state_is_counted_from_the_caller_s_seat(seat):
    env = gymnasium.make(ID, players=4, seat=seat, observation="history")
    observation, _ = env.reset(seed=1)
    state = env.state()
    assert state in env.state_space
    assert np.array_equal(state[: len(observation)], observation)
    hands = env.state_layout.split(state)["other_hands"]
    for offset, hand in enumerate(hands, start=1):
        assert tuple(np.flatnonzero(hand)) == env.game.view((seat + offset) % 4).hand


@pytest.mark.parametrize(("reward", "penalty"), [("margin", -24), ("win", -1)])
def test_an_illegal_action_forfeits(reward, penalty):
    env = gymnasium.make(ID, reward=reward, on_illegal="forfeit")
    _, info = env.reset(seed=1)
    with pytest.warns(UserWarning, match="mask is being ignored"):
        _, paid, done, _, last = env.step(info["action_mask"].argmin())
    assert (paid, done, info["forfeit"], last["forfeit"]) == (penalty, True, False, True)
    assert last["action_mask"].all()
    with pytest.raises(ScopaError, match="the game is over: call reset"):
        env.step(0)


def test_an_illegal_action_can_raise_instead():
    env = gymnasium.make(ID, on_illegal="raise")
    _, info = env.reset(seed=1)
    before = env.view()
    with pytest.raises(IllegalMove, match="names an empty slot"):
        env.step(info["action_mask"].argmin())
    assert env.view() == before
    finish(env)


def test_the_caller_never_moves_for_an_opponent_that_failed():
    env = gymnasium.make(ID, opponent=Failing(), seat=0)
    env.reset(seed=1)
    with pytest.raises(ZeroDivisionError):
        finish(env)
    with pytest.raises(ScopaError, match="an agent has failed: call reset"):
        env.step(0)


def test_text_shows_every_hand_or_the_caller_s_own(capsys):
    for options, hands_shown in (({"render_seat": None}, 2), ({"version": 0}, 2), ({}, 1)):
        env = gymnasium.make(ID, seat=1, render_mode="ansi", **options)
        env.reset(seed=1)
        hands = (spell(env.game.view(seat).hand) for seat in (1, 0))
        assert [hand in env.render() for hand in hands] == [True, hands_shown == 2]
    gymnasium.make(ID, seat=1, render_mode="human", render_seat="own").reset(seed=1)
    assert capsys.readouterr().out == env.render() + "\n\n"


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_rendering_without_a_mode_only_warns(make):
    env = make(ID)
    env.reset(seed=1)
    with pytest.warns(UserWarning, match="needs a render_mode"):
        assert env.render() is None


def test_a_vector_of_games_renders_as_text_too(capsys):
    env, envs = gymnasium.make(ID, render_mode="ansi"), gymnasium.make_vec(ID, render_mode="ansi")
    env.reset(seed=1), envs.reset(seed=[1])
    assert envs.render() == (env.render(),)
    gymnasium.make_vec(ID, render_mode="human").reset(seed=[1])
    assert capsys.readouterr().out == env.render() + "\n\n"


def test_copies_go_on_alike():
    env = gymnasium.make(ID, opponent="random", target=11)
    env.reset(seed=1)
    envs = env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    for each in envs:
        finish(each)
    assert len({each.game.rounds for each in envs}) == 1


@pytest.mark.filterwarnings("error", "ignore:.*not in the possible render_modes")
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "gredy"}, "did you mean 'greedy'"),
        ({"oponent": "greedy"}, "did you mean 'opponent'"),
        ({"opponent": None}, "an agent must be"),
        ({"opponent": []}, "pool of opponents is empty"),
        ({"opponent": ("random", "greedy")}, "write a pool as a list"),
        ({"opponent": [["random", "greedy"]], "players": 4}, "as a tuple"),
        ({"opponent": {"random": 0}}, "every weight"),
        ({"opponent": {"random": -1}}, "at least 0"),
        ({"opponent": {"random": float("nan")}}, "finite"),
        ({"opponent": {"random": "1"}}, "must be a number"),
        ({"partner": "greedy"}, "needs rules with teams"),
        ({"partner": ("random", "greedy"), "players": 4}, "one agent"),
        ({"render_mode": "rgb"}, "unknown render_mode"),
        ({"render_seat": "mine"}, "render_seat must be"),
        ({"seat": 2}, "from 0 to 1"),
        ({"version": 2}, "unknown environment version"),
    ],
)
def test_bad_options_are_explained(make, options, message):
    with pytest.raises(ScopaError, match=message):
        make(ID, **options)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_use_before_reset_is_explained(make):
    env = make(ID)
    for call in (env.action_masks, env.state, lambda: env.step([0])):
        with pytest.raises(ScopaError, match="call reset"):
            call()
