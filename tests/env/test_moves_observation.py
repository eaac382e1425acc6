"""`observation="moves"`: an action is a whole move."""

import copy
import pickle
import random
import tracemalloc

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import scopa_env
from scopa_env import BatchEnv, Game, IllegalMove, Layout, Rules, ScopaError, observe, records
from scopa_env.network_inputs import move_features
from tests.support.games import played
from tests.support.setups import deck_from, is_over, legal_actions, random_rules

# Ten low cards on the table, and a hand of fifteen that can take them in hundreds of ways.
CROWDED = Rules(hand_size=15, table_size=10, capture="fifteen", redeal="never")
CROWDED_DECK = deck_from("1d 1c 1s 1b 2d 2c 2s 2b 3d 3c 5d 5c 5s 5b 6d 6c 6s 6b 7d 7c 7s 7b")


def table_of(rules, seed=1, decks=None, **options):
    env = scopa_env.env(rules, observation="moves", **options)
    env.reset(seed=seed, options=decks and {"decks": decks})
    return env


def moves_reached(env):
    """Every move that the masks lead to, in the order of the actions, with those actions."""
    agent, path = env.agent_selection, []
    while True:
        before, later_page = env.view(agent), None
        for action in legal_actions(env):
            twin = copy.deepcopy(env)
            twin.step(action)
            game = twin.game
            if game.view(before.seat) == env.game.view(before.seat):
                assert (twin.agent_selection, action) == (agent, env.layout.slots - 1)
                later_page = twin
                continue
            is_closed = len(game.rounds) > len(env.game.rounds)
            move = (game.rounds[-1] if is_closed else game.view()).history[-1][1]
            assert move == before.legal_moves[action]
            yield move, [*path, action]
        if later_page is None:
            return
        env, path = later_page, [*path, env.layout.slots - 1]


@pytest.mark.parametrize("seed", range(9))
def test_the_masks_reach_exactly_the_legal_moves(seed):
    rng = random.Random(seed)
    env = table_of(random_rules(rng, longest_target=2), seed, slots=[2, 3, None][seed % 3])
    while not is_over(env):
        legal = env.game.legal_moves()
        if rng.random() < 0.2:
            assert list(moves_reached(env)) == [(move, env.actions_for(move)) for move in legal]
        for action in env.actions_for(rng.choice(legal)):
            env.step(action)


@pytest.mark.parametrize("slots", [5, 40, 2740])
def test_the_masks_reach_every_move_of_a_crowded_table(slots):
    env = table_of(CROWDED, decks=[CROWDED_DECK], slots=slots)
    legal = env.game.legal_moves()
    assert len(legal) > 1000
    view, features, blocks = env.view("player_0"), move_features(env.view("player_0")), []
    for move in legal[:: len(legal) // 20] + legal[-slots:][-6:]:
        twin = copy.deepcopy(env)
        for action in twin.actions_for(move):
            twin.step(action)
        assert twin.game.view().history == ((0, move),)
    while True:
        seen = env.observe("player_0")
        assert env.observation_space("player_0").contains(seen)
        page = env.layout.split(seen["observation"])["moves"][seen["action_mask"] == 1]
        if not page[-1, -1]:
            break
        assert not page[-1, :-1].any()
        blocks += list(page[:-1])
        env.step(slots - 1)
    assert np.array_equal(np.array([*blocks, *page])[:, :-1], features.moves)
    assert view.legal_moves[len(blocks) :] == env.view("player_0").legal_moves


@pytest.mark.parametrize("seed", range(12))
def test_it_is_the_features_of_the_view_and_shows_no_hidden_card(seed):
    rng = random.Random(seed)
    env = table_of(random_rules(rng, longest_target=8), seed)
    slots, rules = env.layout.slots, env.rules
    while True:
        for agent in env.possible_agents:
            seen, view = env.observe(agent), env.view(agent)
            assert env.observation_space(agent).contains(seen)
            from_view = observe(view, "moves")
            assert all(np.array_equal(seen[key], from_view[key]) for key in seen)
            parts, count = env.layout.split(seen["observation"]), len(view.legal_moves)
            assert seen["action_mask"].tolist() == [slot < count for slot in range(slots)]
            assert parts["moves"].any(axis=1).tolist() == seen["action_mask"].tolist()
            totals = np.roll(view.totals, -view.side).tolist() + [0] * (rules.players - rules.sides)
            assert 10 * parts["totals"] == pytest.approx(totals)
            assert 2 * parts["scope"][: rules.sides] == pytest.approx(
                np.roll(view.scope, -view.side)
            )
            assert 10 * parts["target"] == pytest.approx([rules.target or 0])
            assert 2 * parts["position"][:10].sum() == len(view.hand)
            if 0 < count <= slots:
                features = move_features(view)
                assert np.array_equal(parts["position"], features.position[0])
                assert np.array_equal(parts["moves"][:count, :-1], features.moves)
        if is_over(env):
            break
        env.step(rng.choice(legal_actions(env)))


@pytest.mark.parametrize(
    "rules",
    [*map(Rules.preset, scopa_env.PRESETS), *(random_rules(random.Random(n)) for n in range(40))],
    ids=repr,
)
def test_the_default_slots_hold_the_moves_of_99_decisions_in_100(rules):
    batch = BatchEnv(150, rules, seed=1, observation="moves")
    batch.reset()
    steps = [batch.step(batch.sample_actions()).observation[:, -1].mean() for _ in range(80)]
    assert np.mean(steps) < 0.01


def test_the_frozen_sizes():
    slots = {name: table_of(name).layout.slots for name in ("scopa", "scopetta", "scopone")}
    assert slots == {"scopa": 6, "scopetta": 14, "scopone": 12}
    assert Layout(2, "moves").size == table_of("scopa").layout.size == 105 + 5 + 6 * 109


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{}, {"variant": "scopone", "target": 5}, {"slots": 2}])
def test_pettingzoos_own_checks(options):
    api_test(scopa_env.env(observation="moves", **options), num_cycles=100)
    seed_test(lambda: scopa_env.env(observation="moves", **options), num_cycles=50)


def test_a_page_survives_pickling_and_the_position_notation():
    env = table_of("scopetta", slots=3)
    keys = [scopa_env.information_state(env.view("player_0"))]
    others = env.view("player_1")
    env.step(2)
    view = env.view("player_0")
    assert scopa_env.information_state(view) not in keys
    assert env.view("player_1") == others
    assert pickle.loads(pickle.dumps(env)).view("player_0") == view
    assert scopa_env.view_from_position(scopa_env.to_position(view)) == view
    game = scopa_env.sample_game(view, seed=1)
    with pytest.raises(IllegalMove, match="skipped"):
        game.play(env.game.legal_moves()[0])
    with pytest.raises(ScopaError, match="only observation='moves'"):
        observe(view, "compact")
    game.play(view.legal_moves[0])
    assert len(game.legal_moves()) >= 9


def test_records_give_a_row_for_each_action():
    games = [played("scopa_a_15", seed) for seed in range(3)]
    data = records.to_arrays(map(records.Record.from_game, games), observation="moves", slots=2)
    assert data.observation.dtype == np.float32
    assert data.action_mask[np.arange(len(data)), data.action].all()
    asks_for_others = (data.observation[:, -1] == 1) & (data.action == 1)
    assert 0 < asks_for_others.sum() == len(data) - 3 * 36
    assert data.reward[data.seat == 0].sum() == sum(game.margins[0] for game in games)
    mixed = [records.Record.from_game(played(name)) for name in ("scopa", "scopa_a_15")]
    with pytest.raises(ScopaError, match="give one number as slots="):
        records.to_arrays(mixed, observation="moves")


def test_bad_actions_and_options_are_named():
    env, batch = table_of("scopone", slots=20), BatchEnv(3, "scopone", observation="moves")
    batch.reset()
    with pytest.raises(IllegalMove, match="action 10 names an empty slot"):
        env.step(10)
    with pytest.raises(IllegalMove, match="action 20 names no slot: actions are from 0 to 19"):
        env.step(20)
    with pytest.raises(IllegalMove, match="row 1: action 10 names an empty slot"):
        batch.step([0, 10, 0])
    assert not batch.view(0).history
    for options, cause in [
        ({"observation": "compact", "slots": 6}, "slots needs observation='moves'"),
        ({"observation": "moves", "slots": 1}, "slots must be from 2 to 2740"),
        ({"observation": "moves", "slots": 6.0}, "slots must be an integer"),
    ]:
        for build in (scopa_env.env, lambda **given: observe(Game(seed=1).view(), **given)):
            with pytest.raises(ScopaError, match=cause):
                build(**options)


def test_an_empty_slot_forfeits_where_that_is_asked_for():
    batch = BatchEnv(2, "scopone", seed=1, observation="moves", on_illegal="forfeit")
    batch.reset()
    with pytest.warns(UserWarning, match="row 1: action 10"):
        out = batch.step([0, 10])
    assert out.forfeit.tolist() == out.done.tolist() == [False, True]
    assert out.rewards.tolist() == [[0, 0, 0, 0], [-24, 24, -24, 24]]


def test_a_game_that_ends_among_skipped_moves_leaves_none_to_the_next():
    batch = BatchEnv(1, seed=1, observation="moves", slots=2, check_actions=False)
    batch.reset()
    assert batch.step([1]).choosing[0]
    out = batch.step([7])
    assert out.forfeit[0] and not out.choosing[0]
    assert "skipped" not in scopa_env.to_position(batch.view(0))

    envs = gymnasium.make_vec("scopa_agents:Scopa-v1", 8, observation="moves", slots=2)
    first = envs.reset(seed=1)[0].copy()
    envs.step(np.ones(8, np.int64))
    assert np.array_equal(envs.reset(seed=1)[0], first)


def test_memory_is_flat_in_the_number_of_steps():
    batch = BatchEnv(64, seed=1, observation="moves")
    batch.reset()
    sizes = []
    tracemalloc.start()
    for steps in (100, 2000):
        for _ in range(steps):
            batch.step(batch.sample_actions())
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (sizes[1] - sizes[0]) / 2000 < 48  # bytes: less than the smallest tuple a step
