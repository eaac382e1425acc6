import copy
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from scopa_env import Game, ScopaError
from scopa_env.engine.state import STATE
from scopa_env.migrations import STATE_VERSION
from tests.support import pickles

STORED = [
    pytest.param(path, name.removesuffix(".pickle"), id=f"{path.stem}-{name}")
    for path in sorted(Path(__file__).parents[1].glob("data/pickles-*.zip"))
    for name in zipfile.ZipFile(path).namelist()
    if name.endswith(".pickle")
]


@pytest.mark.parametrize(("path", "name"), STORED)
def test_a_stored_pickle_goes_on_as_it_did_and_can_be_pickled_again(path, name):
    with zipfile.ZipFile(path) as archive:
        thing = pickle.loads(archive.read(f"{name}.pickle"))
        expected = json.loads(archive.read(f"{name}.json"))
    for each in (pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing), thing):
        assert pickles.as_far_as(expected, pickles.go_on(name, each)) == expected


def test_games_of_a_later_version_are_refused_by_name():
    saved = Game(seed=1).__getstate__()
    saved["_state"] = STATE_VERSION + 1, saved["_state"][1]
    with pytest.raises(ScopaError, match=f"version {STATE_VERSION + 1}.*upgrade"):
        Game.__new__(Game).__setstate__(saved)


def test_the_record_has_no_padding():
    assert np.dtype([(name, STATE[name]) for name in STATE.names]).itemsize == STATE.itemsize
