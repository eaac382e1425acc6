"""An environment is pickled as its class's public name, its arguments and a versioned state."""

import copy
import io
import pickle

import gymnasium
import pytest

import scopa_env
from scopa_env import BatchEnv, ScopaEnv, ScopaError
from tests.support import pickles
from tests.support.arena import FirstMove
from tests.support.one_seat import ID


def modules_named_by(thing):
    found = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(module)
            return super().find_class(module, name)

    Noting(io.BytesIO(pickle.dumps(thing))).load()
    return {module for module in found if module.startswith("scopa")}


def test_no_class_is_named_by_its_module():
    decks = {"decks": [range(40)]}
    for env, options in [
        (scopa_env.env(target=21), decks),
        (scopa_env.parallel_env(target=21), decks),
        (gymnasium.make(ID, opponent=["ppo", FirstMove()], target=21), decks),
        (gymnasium.make_vec(ID, 2, opponent=["ppo", FirstMove()]), None),
    ]:
        assert modules_named_by(env) == {"scopa_env.pickling"}
        env.reset(seed=1, options=options)
        assert modules_named_by(env) == {"scopa_env.pickling"}
    batch = BatchEnv(2)
    batch.reset()
    assert modules_named_by(batch) == {"scopa_env.pickling"}


def test_every_kind_goes_on_as_its_original_does():
    for name, env in pickles.environments():
        copies = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
        expected = pickles.go_on(name, env)
        assert [pickles.go_on(name, each) for each in copies] == [expected] * 2, name


def test_finished_rounds_and_given_decks_are_kept():
    env = scopa_env.env(target=50)
    env.reset(seed=1, options={"decks": [range(40), range(40), range(39, -1, -1)]})
    pickles.play_table(env, 50)
    twin = pickle.loads(pickle.dumps(env))
    assert pickles.play_table(twin, 70) == pickles.play_table(env, 70)
    assert twin.game.rounds == env.game.rounds
    assert twin.game.rounds[2].deck == tuple(range(39, -1, -1))


class Tagged(ScopaEnv):
    def __init__(self, tag):
        super().__init__("scopone")
        self._tag = tag


def test_a_subclass_keeps_its_attributes_and_a_space_its_seed():
    env = Tagged("mine")
    env.action_space("player_0").seed(1)
    twin = pickle.loads(pickle.dumps(env))
    assert (type(twin), twin._tag, twin.rules) == (Tagged, "mine", env.rules)
    draws = [[each.action_space("player_0").sample() for _ in range(9)] for each in (env, twin)]
    assert draws[0] == draws[1]


def test_a_later_version_is_refused_by_name():
    version, *rest = scopa_env.env().__getstate__()
    with pytest.raises(ScopaError, match=rf"version {version + 1}.*upgrade"):
        ScopaEnv.__new__(ScopaEnv).__setstate__((version + 1, *rest))
