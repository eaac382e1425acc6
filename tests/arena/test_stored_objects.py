"""A tournament of 0.3.0 whose entrants were objects."""

import pytest

from scopa_agents import PolicyAgent, arena, load
from scopa_env import ScopaError
from tests.support.arena import FirstMove, restore
from tests.support.pickles import RUN, first_action


class Delegate:
    """A user's class that holds one of ours."""

    def __init__(self, spec):
        self.agent = load(spec)

    def act(self, view):
        return self.agent.act(view)


def entrants():
    return {
        "base": "greedy",
        "search": load("ismcts:iterations=20"),
        "net": load("ppo"),
        "run": load(RUN),
        "policy": PolicyAgent(first_action, "compact", version=0),
        "own": FirstMove(),
        "delegate": Delegate("heuristic"),
    }


def play(agents, deals, **settings):
    return arena.tournament(agents, deals=deals, seed=1, workers=1, gauntlet=True, **settings)


def test_it_goes_on_with_the_same_objects(tmp_path):
    restore("tournament-0.3.0-objects.sql", tmp_path)
    assert arena.read_results(tmp_path).games == 24
    resumed = play(entrants(), 3, out=tmp_path)
    assert resumed.games == 36 and not resumed.forfeits


@pytest.mark.parametrize(
    ("name", "other"),
    [("search", lambda: load("ismcts:iterations=3")), ("delegate", lambda: Delegate("random"))],
)
def test_it_refuses_other_objects_of_the_same_class(name, other, tmp_path):
    restore("tournament-0.3.0-objects.sql", tmp_path)
    with pytest.raises(ScopaError, match=f"'{name}' has changed"):
        play(entrants() | {name: other()}, 3, out=tmp_path)
