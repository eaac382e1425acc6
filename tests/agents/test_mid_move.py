"""All that takes a `View`, while the seat is in the middle of its move."""

import gymnasium
import numpy as np
import pytest

import scopa_agents
import scopa_env
from scopa_agents import PolicyAgent, arena
from scopa_env import Card, IllegalMove, Move, ScopaError
from tests.support.arena import needs_posix
from tests.support.one_seat import ID, random_actions
from tests.support.setups import deck_from

AGENTS = ("random", "greedy", "heuristic", "ismcts:iterations=40", "ppo", "champion:effort=50")
# The 5 of cups may take 1+4 or 2+3, but every agent would rather take with the settebello.
DECK = deck_from("1c 2c 3c 4c 5c 7d 10s")
CAPTURES = (Move.parse("5cx1c+4c"), Move.parse("5cx2c+3c"))


def choosing_a_capture():
    env = scopa_env.env(observation="compact")
    env.reset(seed=1, options={"decks": [DECK]})
    env.step(Card.parse("5c"))
    return env


def on_the_second_page():
    env = scopa_env.env(observation="moves", slots=4)
    env.reset(seed=1, options={"decks": [DECK]})
    env.step(3)
    return env


@pytest.mark.parametrize("begin", [choosing_a_capture, on_the_second_page])
@pytest.mark.parametrize("spec", AGENTS)
def test_every_agent_finishes_the_move_that_was_begun(spec, begin):
    env, agent = begin(), scopa_agents.load(spec)
    view = env.view("player_0")
    assert 2 <= len(view.legal_moves) < len(env.game.legal_moves())
    assert all(agent.act(view) in view.legal_moves for _ in range(8))
    for name in ("move_values", "move_probabilities"):
        if hasattr(agent, name):
            assert tuple(getattr(agent, name)(view)) == view.legal_moves
    for action in env.actions_for(agent.act(view)):
        env.step(action)
    assert env.agent_selection == "player_1"


@needs_posix
def test_a_program_cannot_make_a_move_that_is_closed():
    answer = '{"protocol": 1, "ready": true, "move": "10sx1c+2c+3c+4c"}'
    env = choosing_a_capture()
    bot = scopa_agents.load(f"exec:yes '{answer}'")
    assert bot.act(env.game.view()) == Move.parse("10sx1c+2c+3c+4c")
    with pytest.raises(arena.BotError) as failure:
        bot.act(env.view("player_0"))
    assert failure.value.kind == "illegal"


def test_the_view_holds_the_capture_that_was_begun():
    env = choosing_a_capture()
    view, seen = env.view("player_0"), env.observe("player_0")
    assert view.legal_moves == CAPTURES
    assert env.view("player_1") == env.game.view(1)
    assert seen["action_mask"][scopa_agents.move_features(view).actions].all()
    assert all(np.array_equal(seen[key], scopa_env.observe(view, "compact")[key]) for key in seen)
    key = scopa_env.information_state(view)
    assert key == scopa_env.information_state(env.game.view()) + " begun=5c"
    assert scopa_env.view_from_position(key) == view
    game = scopa_env.sample_game(view, seed=1)
    assert game.view() == view
    with pytest.raises(IllegalMove, match="has been begun as 5c"):
        game.play(Move.parse("7dx3c+4c"))
    game.play(CAPTURES[1])
    assert {move.card for move in game.legal_moves()} == set(game.view().hand)
    for observation in ("compact", "moves"):
        assert PolicyAgent(lambda _, mask: mask.argmax(), observation).act(view) == CAPTURES[0]


@pytest.mark.parametrize("ending", ["begun=10s", "begun=5cx1c", "begun=9d", "skipped=9"])
def test_a_position_cannot_begin_a_move_that_leaves_no_choice(ending):
    with pytest.raises(ScopaError, match="does not leave the mover a choice"):
        scopa_env.view_from_position(f"hand=5c,7d,10s table=1c,2c,3c,4c {ending}")


class Last:
    def act(self, view):
        return view.legal_moves[-1]


@pytest.mark.parametrize("slots", [2, None])
def test_a_policy_on_slots_plays_in_the_arena(slots):
    policy = PolicyAgent(lambda _, mask: mask.sum(axis=1) - 1, "moves", batched=True, slots=slots)
    results = [arena.match(each, "greedy", "scopa_a_15", 20, seed=1) for each in (policy, Last())]
    assert np.array_equal(results[0].margins, results[1].margins)


@pytest.mark.parametrize("options", [{}, {"variant": "scopone", "slots": 3, "target": 4}])
def test_both_gymnasium_envs_play_the_same_games_on_slots(options):
    envs = gymnasium.make_vec(ID, 2, observation="moves", **options)
    env, rng = gymnasium.make(ID, observation="moves", **options), np.random.default_rng(0)
    (batch, _), (seen, _), done = envs.reset(seed=[4, 5]), env.reset(seed=5), False
    while True:
        assert np.array_equal(batch[1], seen)
        assert envs.observation_space.contains(batch)
        assert np.array_equal(envs.action_masks()[1], env.action_masks())
        if done:
            break
        actions = random_actions(envs.action_masks(), rng)
        batch, rewards, *_ = envs.step(actions)
        seen, reward, done, *_ = env.step(actions[1])
        assert rewards[1] == reward
    assert env.action_masks().all()
