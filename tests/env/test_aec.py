"""The PettingZoo environment."""

import copy
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

import scopa_env
from scopa_env import PRESETS, Game, IllegalMove, Move, Rules, ScopaError
from tests.support import reference
from tests.support.setups import deck_from, is_over, legal_actions, random_rules

CHOICE = deck_from("1c 2c 3c 4c 5d 2d 10b")  # 5d takes 1c+4c or 2c+3c


def started(seed=1, **options):
    env = scopa_env.env(**{"observation": "compact"} | options)
    env.reset(seed=seed)
    return env


def transcript(env, seed):
    """Play on to the end at random, and return all that the agents were told."""
    rng, told = random.Random(seed), []
    for agent in env.agent_iter():
        seen, reward, ended, cut_short, info = env.last()
        told.append((agent, reward, seen["observation"].tobytes(), ended, cut_short, dict(info)))
        env.step(None if ended else rng.choice(legal_actions(env)))
    return told


def payoffs(told, players):
    return [sum(row[1] for row in told if row[0] == f"player_{seat}") for seat in range(players)]


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # advice against masked observations
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoos_own_tests(preset):
    api_test(scopa_env.env(variant=preset), num_cycles=50)
    seed_test(lambda: scopa_env.env(variant=preset, observation="history"), num_cycles=50)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_it_is_registered_with_pettingzoo():
    env = pettingzoo.make("aec", "scopa/scopa-v0", variant="scopone")
    env.reset(seed=1)
    assert env.agents == ["player_0", "player_1", "player_2", "player_3"]
    assert env.unwrapped.options.version == 0


def moves_through_masks(env, chosen=()):
    """Every move that some path of unmasked actions makes, with that path."""
    history = env.view("player_0").history
    for action in legal_actions(env):
        branch = copy.copy(env)
        branch._game, branch._cumulative_rewards = env._game.copy(), dict(env._cumulative_rewards)
        branch.step(action)
        if branch.view("player_0").history == history:
            assert branch.agent_selection == env.agent_selection
            yield from moves_through_masks(branch, (*chosen, action))
        else:
            yield branch.view("player_0").history[-1][1], [*chosen, action]


@pytest.mark.parametrize("seed", range(20))
def test_the_masks_reach_exactly_the_legal_moves(seed):
    rng = random.Random(seed)
    env = started(seed, variant=random_rules(rng), target=None)
    while not is_over(env):
        legal, paths = env.view(env.agent_selection).legal_moves, list(moves_through_masks(env))
        assert {move for move, _ in paths} == set(legal)
        for move in legal:
            assert env.actions_for(move) == min(path for made, path in paths if made == move)
        for action in env.actions_for(rng.choice(legal)):
            env.step(action)


def test_while_choosing_the_mask_holds_the_cards_in_dispute():
    env = scopa_env.env(observation="compact")
    env.reset(options={"decks": [deck_from("1c 1s 2c 4c 7d 2d 10b")]})
    before = env.view("player_0")
    env.step(6)
    assert (env.agent_selection, legal_actions(env)) == ("player_0", [10, 20])
    assert env.view("player_0").legal_moves == before.legal_moves[1:3]
    assert env.game.view() == before
    assert env.layout.split(env.observe("player_0")["observation"])["pending"].argmax() == 6
    assert env.actions_for(Move.parse("7dx2c+4c+1s")) == [20]
    with pytest.raises(IllegalMove, match="begun as 7d"):
        env.actions_for(Move.parse("2dx2c"))
    env.step(20)
    assert env.view("player_1").history == ((0, Move.parse("7dx2c+4c+1s")),)


@pytest.mark.parametrize("reward", ["margin", "win"])
@pytest.mark.parametrize("seed", range(25))
def test_rewards_seen_through_last_add_up_to_the_payoff(seed, reward):
    rules = random_rules(random.Random(seed))
    env = started(seed, variant=rules, reward=reward)
    told = transcript(env, seed)
    totals = env.game.totals
    by_side = [reference.margin(totals, side, rules) for side in range(rules.sides)]
    if reward == "win":
        by_side = reference.win_rewards(totals, rules)
        assert not any(row[1] for row in told if not row[3])
    expected = [by_side[seat % rules.sides] for seat in range(rules.players)]
    assert payoffs(told, rules.players) == pytest.approx(expected)


def test_a_rounds_reward_stands_for_one_step():
    env, paid = started(target=21), []
    while not is_over(env):
        env.step(legal_actions(env)[0])
        paid.append(env.rewards["player_0"])
    margins = [each.score.points[0] - each.score.points[1] for each in env.game.rounds]
    assert list(filter(None, paid)) == list(filter(None, margins))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [-24, 24]),
        ({"players": 3}, [-24, 12, 12]),
        ({"players": 4, "misere": True}, [-24, 24, -24, 24]),
        ({"players": 3, "reward": "win"}, [-1, 0.5, 0.5]),
    ],
)
def test_a_forfeit_ends_the_game_and_warns_once(options, expected):
    env = started(on_illegal="forfeit", **options)
    masked = env.view("player_0").table[0]
    with pytest.warns(UserWarning, match="mask is being ignored") as caught:
        env.step(masked)
    assert caught[0].filename == __file__
    assert env.game.over
    assert env.game.legal_moves() == []
    told = transcript(env, 0)
    assert payoffs(told, len(expected)) == expected
    assert all(ended and info["forfeit"] for *_, ended, _, info in told)
    env.reset(seed=1)
    assert not env.infos["player_0"]["forfeit"]
    with warnings.catch_warnings(action="error"):
        env.step(masked)


def test_after_the_end_only_none_is_an_action_and_then_nothing_is():
    env = started()
    while not is_over(env):
        env.step(legal_actions(env)[0])
    with pytest.raises(IllegalMove, match="is None"):
        env.step(0)
    transcript(env, 0)
    with pytest.raises(ScopaError, match="reset"):
        env.step(None)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_taken_at_any_step_goes_on_identically_and_independently(duplicate):
    options = {"reward": "win", "observation": "history", "on_illegal": "forfeit"}
    env = scopa_env.env(variant="napola", render_mode="ansi", target=5, **options)
    env.reset(seed=3, options={"decks": [CHOICE]})
    env.step(4)
    assert "Choosing" in env.render()
    rng, twins, actions, expected = random.Random(0), [], [], []
    for agent in env.agent_iter():
        twins.append(duplicate(env))
        actions.append(None if is_over(env) else rng.choice(legal_actions(env)))
        expected.append((agent, env.state().tobytes(), env.last(observe=False)))
        env.step(actions[-1])
    env.reset()
    for start, twin in enumerate(twins):
        for action, told in zip(actions[start:], expected[start:], strict=True):
            assert (twin.agent_selection, twin.state().tobytes(), twin.last(False)) == told
            twin.step(action)
        twin.reset()
        assert (twin.options, twin.render()) == (env.options, env.render())
    assert env.rules == Rules(napola=True, target=5)
    assert {name: getattr(env.options, name) for name in options} == options


def test_returned_arrays_never_change_and_lie_in_their_spaces():
    env, kept = started(variant="scopone", observation="history", target=11), []
    while not is_over(env):
        seen, state = env.last()[0], env.state()
        assert env.observation_space(env.agent_selection).contains(seen)
        assert env.state_space.contains(state)
        kept += [(array, array.copy()) for array in (*seen.values(), state)]
        env.step(legal_actions(env)[0])
    env.reset()
    assert all(np.array_equal(array, original) for array, original in kept)


def test_a_seed_starts_a_sequence_of_different_games():
    def hands(env):
        for _ in range(5):
            env.reset()
            yield env.view("player_0")

    assert started(7).view("player_0") == Game(seed=7).view(0)
    assert list(hands(started(7))) == list(hands(started(7)))
    assert len({*hands(started(7)), *hands(started(8)), *hands(scopa_env.env())}) == 15


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.int32, np.array, scopa_env.Card])
def test_any_kind_of_integer_is_an_action(kind):
    env = scopa_env.env(observation="compact")
    env.reset(options={"decks": [CHOICE]})
    env.step(kind(1))
    assert env.view("player_0").history == ((0, Move.parse("2dx2c")),)


@pytest.mark.parametrize(("version", "told"), [(0, "played 2dx2c"), (1, "took 2c with 2d")])
def test_the_last_move_is_rendered_in_words_from_version_1(version, told):
    env = scopa_env.env(render_mode="ansi", observation="compact", version=version)
    env.reset(options={"decks": [CHOICE]})
    env.step(1)
    assert env.render().endswith(f"Last move: seat 0 {told}")


def test_rendering_returns_or_prints_the_table(capsys):
    shown = started(render_mode="ansi").render()
    assert " ".join(map(str, Game(seed=1).view().table)) in shown
    assert capsys.readouterr().out == ""
    started(render_mode="human")
    assert capsys.readouterr().out.strip() == shown
