import copy
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from scopa_agents import PolicyAgent, load
from scopa_env import Game, ScopaError
from scopa_env.engine.state import STATE
from scopa_env.migrations import STATE_VERSION
from scopa_env.pickling import PICKLE_VERSION, blank
from tests.support import pickles
from tests.support.arena import ROOT, needs_posix

STORED = [
    pytest.param(
        path,
        name.removesuffix(".pickle"),
        id=f"{path.stem}-{name}",
        marks=[needs_posix] * name.startswith("agent-process"),  # a shell script
    )
    for path in sorted(Path(__file__).parents[1].glob("data/pickles-*.zip"))
    for name in zipfile.ZipFile(path).namelist()
    if name.endswith(".pickle")
]


@pytest.fixture(autouse=True)
def paths_from_linux(monkeypatch):
    """Some of the stored pickles hold a PosixPath, which Windows cannot make."""
    if os.name == "nt":
        monkeypatch.setattr("pathlib.PosixPath", Path)


@pytest.mark.parametrize(("path", "name"), STORED)
def test_a_stored_pickle_goes_on_as_it_did_and_can_be_pickled_again(path, name):
    with zipfile.ZipFile(path) as archive:
        thing = pickle.loads(archive.read(f"{name}.pickle"))
        expected = json.loads(archive.read(f"{name}.json"))
    for each in (pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing), thing):
        assert pickles.as_far_as(expected, pickles.go_on(name, each)) == expected


def test_a_trained_agent_is_pickled_for_any_system():
    agent = load(ROOT / "tests/data/run-v1")
    data = pickle.dumps(agent)
    assert b"pathlib" not in data
    assert pickle.loads(data).network.run == agent.network.run


def test_games_of_a_later_version_are_refused_by_name():
    saved = Game(seed=1).__getstate__()
    saved["_state"] = STATE_VERSION + 1, saved["_state"][1]
    with pytest.raises(ScopaError, match=f"version {STATE_VERSION + 1}.*upgrade"):
        Game.__new__(Game).__setstate__(saved)


def test_the_record_has_no_padding():
    assert np.dtype([(name, STATE[name]) for name in STATE.names]).itemsize == STATE.itemsize


def names_in(data):
    found = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(data)).load()
    return {name for name in found if name.startswith("scopa_")}


@pytest.mark.parametrize(("path", "name"), [each for each in STORED if "agent-" in each.id])
def test_an_agent_is_pickled_without_the_name_of_any_private_class(path, name):
    with zipfile.ZipFile(path) as archive:
        agent = pickle.loads(archive.read(f"{name}.pickle"))
    assert names_in(pickle.dumps(agent)) == {"scopa_env.pickling.blank"}


class Counting(PolicyAgent):
    def __init__(self):
        self.games, self._calls = [], 0
        super().__init__(self.policy, "compact")

    def reset(self, seed):
        super().reset(seed)
        self.games.append(seed)

    def policy(self, _observation, mask):
        self._calls += 1
        return pickles.lowest(mask)


def test_a_subclass_keeps_its_own_attributes_and_its_references_to_itself():
    agent = Counting()
    agent.reset(7)
    pickles.play_agent(agent, 2)
    for twin in (pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)):
        assert (type(twin), twin.games, twin._calls) == (Counting, [7], agent._calls)
        assert twin.fn.__self__ is twin


def test_agents_of_a_later_version_are_refused_by_name():
    with pytest.raises(ScopaError, match=f"version {PICKLE_VERSION + 1}.*upgrade"):
        blank("greedy").__setstate__((PICKLE_VERSION + 1, "anything"))
    with pytest.raises(ScopaError, match=r"holds a genie.*upgrade"):
        blank("genie")
