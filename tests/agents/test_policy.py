import copy
import pickle

import numpy as np
import pytest

import scopa_env
from scopa_agents import PolicyAgent, arena
from scopa_agents.seats import Seats
from scopa_env import Game, IllegalMove, Rules, ScopaError, view_from_position
from scopa_env.network_inputs import list_moves, owners
from scopa_env.view import state_of


def by_hash(observation, mask):
    """An arbitrary legal action that depends on every value of the observation."""
    key = observation.astype(np.int64) @ np.arange(1, observation.shape[-1] + 1)
    return (mask * (1 + (key[..., None] + 7 * np.arange(40)) % 41)).argmax(axis=-1)


def uniform(observation, mask):
    return np.ones(mask.shape)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("rules", "observation"), [(Rules(capture="fifteen"), "compact"), (Rules(players=4), "history")]
)
def test_it_moves_as_the_policy_does_in_the_environment(rules, observation, batched):
    agent = PolicyAgent(by_hash, observation=observation, batched=batched)
    env, picks = scopa_env.env(rules, observation=observation), 0
    for seed in range(10):
        env.reset(seed=seed)
        while not env.game.over:
            name, expected = env.agent_selection, env.game
            expected.play(agent.act(env.view(name)))
            while env.game.view() != expected.view():
                assert env.agent_selection == name
                env.step(by_hash(*env.observe(name).values()))
                picks += 1
            picks -= 1
    assert picks > 0


def test_batching_changes_the_number_of_calls_and_not_the_games():
    sizes = []

    def counting(observation, mask):
        sizes.append(len(mask))
        return by_hash(observation, mask)

    together, apart = (
        arena.match(agent, "greedy", rules="scopa_a_15", deals=30, seed=1)
        for agent in (
            PolicyAgent(counting, "compact", batched=True),
            PolicyAgent(by_hash, "compact"),
        )
    )
    assert np.array_equal(together.margins, apart.margins)
    assert max(sizes) > 1


class Remembering:
    def __init__(self):
        self.seed = self.held = None

    def reset(self, seed):
        self.seed, self.held = seed, None

    def __call__(self, observation, mask):
        hand = set(np.flatnonzero(observation[:40]))
        assert self.seed is not None
        assert self.held is None or hand <= self.held, "this is another seat's hand"
        self.held = hand
        return int(mask.argmax())


def test_each_seat_has_a_memory_of_its_own():
    policy = Remembering()
    assert arena.match(PolicyAgent(policy), "random", rules="scopone", deals=3, seed=1).games == 6
    assert policy.seed is None


def test_a_subclass_has_its_own_methods_called():
    class Counting(PolicyAgent):
        def act(self, view):
            return super().act(view)

    assert Seats(PolicyAgent(by_hash, batched=True), Rules(), 1).is_batched
    assert not Seats(Counting(by_hash, batched=True), Rules(), 1).is_batched


def test_sampling_follows_the_probabilities_of_legal_actions():
    view = Game(seed=1).view()
    weights = np.full(40, 100.0)
    weights[list(view.hand)] = 0, 1, 3
    agent = PolicyAgent(lambda observation, mask: weights, "compact", sample=True)
    counts = np.bincount([agent.act(view).card for _ in range(1000)], minlength=40)
    assert counts[view.hand[0]] == 0
    assert counts[view.hand[1]] == pytest.approx(250, abs=50)


def test_sampling_depends_on_the_seat_s_seed_alone():
    together, apart = (
        arena.match(
            PolicyAgent(uniform, batched=batched, sample=True), "greedy", "scopa_a_15", 20, seed=1
        )
        for batched in (True, False)
    )
    assert np.array_equal(together.margins, apart.margins)


def uneven(observation, mask):
    """Weights that differ by action, and from one action of a move to the next."""
    key = np.abs(observation).sum(axis=-1, keepdims=True)
    return 1.2 + np.sin(key + np.arange(mask.shape[-1]))


@pytest.mark.parametrize("on_illegal", ["raise", "wrap"])
@pytest.mark.parametrize("options", [{"observation": "compact"}, {"slots": 2}, {"slots": 4}])
def test_the_probabilities_of_moves_are_those_that_it_draws_by(options, on_illegal):
    agent = PolicyAgent(uneven, batched=True, sample=True, on_illegal=on_illegal, **options)
    lines = "hand=1d,7c,10s table=1c,1s,2c,2s,3c,4s", "hand=2d,3d,4d table=1c"
    shown = [view_from_position(f"{line} capture=fifteen stock=12 piles=?", 1) for line in lines]
    rules, views, draws = shown[0].rules, np.concatenate(list(map(state_of, shown))), 4000
    starts, codes = list_moves(views)
    probs = agent.move_probs(rules, views, starts, codes)
    made = agent.choose_moves(rules, views.repeat(draws), np.arange(2 * draws)).reshape(2, draws)
    assert starts[1] > 8 and np.add.reduceat(probs, starts[:-1]) == pytest.approx(1)
    assert probs == pytest.approx((made[owners(starts)] == codes[:, None]).mean(axis=1), abs=0.025)


def test_copies_go_on_alike():
    agent, view = PolicyAgent(uniform, sample=True), Game("scopone", seed=1).view()
    agents = agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    assert len({tuple(each.act(view) for _ in range(5)) for each in agents}) == 1


def test_results_and_reports_show_its_name(tmp_path):
    agent = pickle.loads(pickle.dumps(PolicyAgent(uniform, sample=True, name="mine")))
    nameless = PolicyAgent(uniform, sample=True)
    assert arena.match(agent, nameless, deals=2, out=tmp_path).names == ("mine", "PolicyAgent")
    assert "mine" in (tmp_path / "report.html").read_text(encoding="utf-8")


def erasing_the_mask(observation, mask):
    action = int(mask.argmin())
    mask[:] = 1
    return action


@pytest.mark.parametrize(
    ("fn", "options", "error", "message"),
    [
        (lambda o, m: m.argmin(), {}, IllegalMove, "ignored the mask.*not in the hand"),
        (erasing_the_mask, {}, IllegalMove, "ignored the mask"),
        (lambda o, m: 40, {}, IllegalMove, "action 40 names no card"),
        (lambda o, m: -1, {}, IllegalMove, "action -1 names no card"),
        (lambda o, m: 3.0, {}, ScopaError, "integer type"),
        (lambda o, m: True, {}, ScopaError, "integer type"),
        (lambda o, m: None, {}, ScopaError, "not NoneType"),
        (lambda o, m: (m.argmax(1), None), {"batched": True}, ScopaError, "not tuple"),
        (lambda o, m: m.argmax(), {"batched": True}, ScopaError, r"shape \(1,\), not \(\)"),
        (lambda o, m: m, {}, ScopaError, r"shape \(\), not \(40,\)"),
        (lambda o, m: 3, {"sample": True}, ScopaError, r"shape \(40,\)"),
        (lambda o, m: -1.0 * m, {"sample": True}, ScopaError, "not negative"),
        (lambda o, m: m * np.nan, {"sample": True}, ScopaError, "finite"),
        (lambda o, m: 1 - m, {"sample": True}, IllegalMove, "probability 0"),
    ],
)
def test_a_bad_answer_is_explained(fn, options, error, message):
    with pytest.raises(error, match=message):
        PolicyAgent(fn, "compact", **options).act(Game(seed=1).view())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fn": "greedy"}, "must be a function"),
        ({"fn": Remembering}, "must be a function"),
        ({"observation": "state"}, "unknown observation"),
        ({"version": 2}, "unknown environment version"),
        ({"name": 3}, "name must be text"),
        ({"batched": "yes"}, "true or false"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ScopaError, match=message):
        PolicyAgent(**{"fn": by_hash} | options)
