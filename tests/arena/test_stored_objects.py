"""A tournament of 0.3.0 whose entrants were objects."""

import functools
import importlib
import pickle
import shutil

import pytest

from scopa_agents import PolicyAgent, arena, load
from scopa_agents.arena.fingerprints import object_digest, pickle_of
from scopa_env import Game, Rules, ScopaError
from tests.support.arena import FirstMove, restore
from tests.support.pickles import RUN, first_action, play_agent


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


def test_an_object_is_known_by_its_values_and_not_by_our_source_or_its_past(tmp_path):
    import torch

    def policy(weight):
        return PolicyAgent(functools.partial(first_action, weights=torch.tensor([weight])))

    digest = functools.partial(object_digest, rules=Rules())
    fresh, used = load(RUN), load(shutil.copytree(RUN, tmp_path / "moved"))
    play_agent(used, 4)
    assert digest(fresh) == digest(used) == digest(pickle.loads(pickle.dumps(used)))
    assert digest(fresh) != digest(load(f"{RUN}:temperature=1"))
    assert digest(policy(1.0)) == digest(policy(1.0)) != digest(policy(2.0))
    # Stored tournaments hold these, so no edit of ours may change them.
    assert [digest(load(spec)) for spec in ("greedy", "ppo", "champion:effort=9", RUN)] == [
        "adcae21b570be197",
        "0fd065f51a567729",
        "f161b3db1a48da80",
        "a198f0bc288ee95c",
    ]


CELLS = """
import abc, dataclasses, enum, functools, numpy as np
LAST, Mood = 0, enum.Enum("Mood", "CALM BOLD")
@functools.cache
def pick(moves, depth=1):
    return pick(moves, depth - 1) if depth else [each for each in moves if np.any(1)][LAST]
class Base(abc.ABC):
    @property
    def size(self):
        return 7
@dataclasses.dataclass
class Bot(Base):
    mood: Mood = Mood.CALM
    def act(self, view):
        return super().size and pick(tuple(view.legal_moves))
legal_moves = "unrelated"
"""


def from_notebook(old="", new=""):
    exec(CELLS.replace(old, new), notebook := {"__name__": "__main__"})
    return notebook["Bot"]()


def test_an_object_from_a_notebook_takes_its_cached_functions_along():
    view = Game(seed=1).view()
    assert pickle.loads(pickle_of(from_notebook())).act(view) == view.legal_moves[0]


def test_an_object_from_a_notebook_is_known_by_all_the_code_that_it_uses():
    def digest(*edit):
        return object_digest(from_notebook(*edit), Rules())

    assert digest() == digest("unrelated", "edited") == digest("import abc", "\n\nimport abc")
    edits = [("and pick", "or pick"), ("np.any", "np.all"), ("= 0,", "= -1,"), ("7", "8")]
    assert len({digest(), *(digest(*edit) for edit in edits)}) == len(edits) + 1


def test_a_policy_is_known_by_the_file_of_its_function(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_policy.py").write_text("def act(observation, mask): return mask.argmax()")
    agent = PolicyAgent(importlib.import_module("own_policy").act)
    before = object_digest(agent, Rules())
    (tmp_path / "own_policy.py").write_text("def act(observation, mask): return 0")
    assert object_digest(agent, Rules()) != before
