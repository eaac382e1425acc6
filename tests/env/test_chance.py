"""What a seed deals, and that it is fair."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from scopa_env import BatchEnv, Game, Rules
from tests.support.setups import play_out

HERE = Path(__file__).parent
# Seeds are fixed, so a test that passes once always passes.
UNLIKELY = 1e-4


def decks_of(batch):
    batch.reset()
    return batch._states["deck"].astype(np.int64)


def assert_unrelated(first, second):
    """The first cards of two lots of decks are independent, and so is the rest on average."""
    pairs = np.bincount(first[:, 0] * 40 + second[:, 0], minlength=1600)
    assert stats.chisquare(pairs).pvalue > UNLIKELY
    assert (first == second).sum(axis=1).mean() == pytest.approx(1, abs=4 / len(first) ** 0.5)


def test_a_fresh_process_plays_the_stored_trajectories():
    command = [sys.executable, str(HERE.parent / "support" / "trajectories.py")]
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    printed = subprocess.run(command, capture_output=True, check=True, env=environment).stdout
    assert json.loads(printed) == json.loads((HERE / "trajectories_v0.json").read_text())


def test_a_seed_fixes_the_decks_whatever_is_played():
    one, other = (play_out(Game(Rules(target=21), seed=5), moves).rounds for moves in (1, 2))
    assert one[0].moves != other[0].moves
    assert all(a.deck == b.deck for a, b in zip(one, other, strict=False))
    assert len({each.deck for each in one}) == len(one)
    assert play_out(Game(Rules(target=21), 5, [range(40)])).rounds[1].deck == one[1].deck


def test_seeds_of_any_size_differ():
    seeds = [0, 1, 2**32, 2**63, 2**64 - 1, 2**64, 2**64 + 1, 2**200]
    assert len({Game("scopone", seed).view(0) for seed in seeds}) == len(seeds)


def test_every_card_is_as_likely_in_every_place_and_after_every_other():
    decks = decks_of(BatchEnv(50_000, seed=1, redeal="never", observation="compact"))
    places = np.bincount((decks * 40 + np.arange(40)).ravel())
    assert stats.chi2.sf(stats.chisquare(places).statistic * 39 / 40, 39**2) > UNLIKELY
    for place in (0, 19, 38):
        pairs = np.bincount(decks[:, place] * 40 + decks[:, place + 1])
        assert np.count_nonzero(pairs) == 40 * 39
        assert stats.chisquare(pairs[pairs > 0]).pvalue > UNLIKELY


def test_neighbouring_rows_batches_and_games_are_unrelated():
    batch = BatchEnv(20_000, seed=1, redeal="never", observation="compact")
    decks = decks_of(batch)
    next_games, next_seed = (
        decks_of(batch),
        decks_of(BatchEnv(20_000, seed=2, redeal="never", observation="compact")),
    )
    assert_unrelated(decks[1:], decks[:-1])
    assert_unrelated(decks, next_games)
    assert_unrelated(decks, next_seed)
    assert len(np.unique(np.vstack([decks, next_games, next_seed]), axis=0)) == 60_000


def test_neighbouring_seeds_are_unrelated():
    rules = Rules(redeal="never")
    decks = np.array([Game(rules, seed).raw_state["deck"][0] for seed in range(16_000)], np.int64)
    assert_unrelated(decks[1:], decks[:-1])


@pytest.mark.parametrize(
    ("redeal", "four_alike", "three_kings"),
    [("never", True, True), ("four_of_a_kind", False, True), ("three_kings", True, False)],
)
def test_each_redeal_rule_removes_its_own_tables_only(redeal, four_alike, three_kings):
    ranks = (
        decks_of(BatchEnv(2000, seed=1, redeal=redeal, table_size=10, observation="compact"))[
            :, :10
        ]
        % 10
    )
    counts = (ranks[:, :, None] == np.arange(10)).sum(axis=1)
    assert ((counts == 4).any(), (counts[:, 9] >= 3).any()) == (four_alike, three_kings)
