"""The network's inputs, and the belief over hidden hands behind them."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from scopa_agents import feature_sizes, load, move_features, state_features
from scopa_env import BatchEnv, Card, Game, Rules, ScopaError, view_from_position
from scopa_env.engine.scoring import round_margin, score_piles
from scopa_env.features import belief, v1, v2
from scopa_env.features.expected_score import expected_score
from scopa_env.view import state_of
from tests.support.games import played
from tests.support.setups import first_rules, random_rules

DATA = Path(__file__).parents[1] / "data"
every_version = pytest.mark.parametrize("version", [1, 2])


def chances_in(view):
    clues, chances = np.empty(belief.CLUE_COUNT, np.int64), np.zeros(belief.ODDS_COUNT, np.float32)
    belief.believe(state_of(view)[0], len(view.history), clues, chances)
    return chances.reshape(4, 40)


def fingerprints(version):
    """A weighted sum of each kind of input, over random play under random rules."""
    sums = []
    for seed in range(12):
        batch = BatchEnv(8, first_rules(random.Random(seed)), seed=seed, observation="compact")
        out, totals = batch.reset(), np.zeros(3)
        for _ in range(45):
            seen, open_hands = move_features(batch, version), state_features(batch, version)
            for index, values in enumerate((seen.position, seen.moves, open_hands)):
                totals[index] += (values @ np.sin(np.arange(values.shape[1]) + 1.0)).sum()
            out = batch.step(out.action_mask.argmax(axis=1))
        sums.append(totals.tolist())
    return sums


@every_version
def test_each_version_is_what_stored_networks_were_trained_on(version):
    stored = json.loads((DATA / f"features-v{version}.json").read_text())
    assert np.array(fingerprints(version)) == pytest.approx(np.array(stored), abs=0.02)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_writers_fill_exactly_the_stated_sizes(players):
    game, sizes = played(Rules(players=players), moves=4), feature_sizes(Rules(players=players))
    view, room = state_of(game.view())[0], np.empty(400, np.float32)
    holds = np.zeros(belief.HOLDS_COUNT, np.float32)
    assert v1.write_position(view, holds, room) == sizes.position
    assert v1.write_move(view, holds, game.legal_moves()[0]._code, room) == sizes.move
    assert v1.write_state(game.raw_state[0], room) == sizes.state


@pytest.mark.parametrize("seed", range(8))
def test_version_2_adds_exactly_its_stated_sizes_to_version_1(seed):
    rules = random_rules(random.Random(seed))
    short, long = feature_sizes(rules), feature_sizes(rules, 2)
    game = Game(rules, seed)
    while not game.rounds:
        worths = np.full(40, np.nan, np.float32)
        view, holds = state_of(game.view())[0], np.zeros(belief.HOLDS_COUNT, np.float32)
        rooms, move = np.full((3, 400), np.nan, np.float32), game.legal_moves()[-1]
        added = [
            v2.extend_position(view, worths, rooms[0], 0),
            v2.extend_move(view, holds, worths, move._code, rooms[1], 0),
            v2.extend_state(game.raw_state[0], rooms[2], 0),
        ]
        assert added == np.isfinite(rooms).sum(axis=1).tolist()
        assert added == np.subtract(long, short)[1:4].tolist()
        old, new = move_features(game.view()), move_features(game.view(), 2)
        assert np.array_equal(new.position[:, : short.position], old.position)
        assert np.array_equal(new.moves[:, : short.move], old.moves)
        game.play(move)


def test_the_expected_score_is_near_the_mean_score_of_sharing_the_rest_by_chance():
    rng, errors = np.random.default_rng(1), []
    state = Game(seed=1).raw_state[0]
    for settled in range(41):
        cards = 1 << rng.permutation(40)
        rest, is_own = cards[settled:], rng.random(settled) < 0.5
        own, rival = cards[:settled][is_own].sum(), cards[:settled][~is_own].sum()
        margins = []
        for share in (rng.random((300, len(rest))) < 0.5) @ rest:
            state["piles"][:2] = own + share, rival + rest.sum() - share
            score_piles(state)
            margins.append(round_margin(state, 0))
        errors.append(expected_score(own, rival, rest.sum()) - np.mean(margins))
    assert errors[-1] == pytest.approx(0, abs=0.01)
    assert np.abs(errors).mean() < 0.15


@every_version
@pytest.mark.parametrize("seed", range(8))
def test_a_batchs_features_are_those_of_its_views(seed, version):
    batch = BatchEnv(6, random_rules(random.Random(seed)), seed=seed, observation="compact")
    out = batch.reset()
    for _ in range(60):
        seen = move_features(batch, version)
        assert np.abs(seen.moves).max() < {1: 10, 2: 40}[version]
        for row in np.flatnonzero(~out.choosing):
            view, own = batch.view(row), slice(seen.starts[row], seen.starts[row + 1])
            alone = move_features(view, version)
            assert tuple(map(seen.move, range(own.start, own.stop))) == view.legal_moves
            assert np.array_equal(alone.position[0], seen.position[row])
            assert np.array_equal(alone.moves, seen.moves[own])
        out = batch.step(batch.sample_actions())


def test_following_a_moves_actions_makes_that_move():
    batch, choices = BatchEnv(1, "scopa_a_15", seed=1, observation="compact"), 0
    batch.reset()
    for _ in range(300):
        wanted, plays = batch.view(0).legal_moves[-1], len(batch.view(0).history)
        while len(batch.view(0).history) == plays:
            seen = move_features(batch)
            open_moves = list(map(seen.move, range(len(seen.actions))))
            choices += batch.step(seen.actions[[open_moves.index(wanted)]]).choosing[0]
        assert plays == 35 or batch.view(0).history[-1][1] == wanted
    assert choices > 5


@pytest.mark.parametrize("variant", ["scopa", "scopetta", "scopa_a_coppie"])
def test_the_belief_fills_every_hand_and_beats_a_uniform_guess(variant):
    ppo, believed, uniform = load("ppo"), 0.0, 0.0
    for seed in range(15):
        game = Game(variant, seed)
        while not game.over:
            view = game.view()
            chances = chances_in(view)
            assert chances.sum(axis=0) == pytest.approx(
                1.0 * np.isin(range(40), view.unseen), abs=1e-3
            )
            for row in range(1, game.rules.players):
                hand = game.view((game.seat + row) % game.rules.players).hand
                assert chances[row].sum() == pytest.approx(len(hand), abs=0.5)
                believed += sum(np.log(chances[row, card]) for card in hand)
                uniform += sum(np.log(len(hand) / len(view.unseen)) for _ in hand)
            game.play(ppo.act(view))
    assert believed > uniform + 10


def test_a_seat_that_let_a_sweep_go_hardly_holds_that_rank():
    chances = chances_in(view_from_position("hand=1s,2s,4s table=1c,2c,1b,5s,10b moves=10b"))
    assert chances[1, Card.parse("9c")] < chances[1, Card.parse("10c")] / 20


def test_bad_input_is_refused():
    with pytest.raises(ScopaError, match="seat 1 has no move to make"):
        move_features(Game(seed=1).view(1))
    with pytest.raises(ScopaError, match="same number of players"):
        move_features([Game(seed=1).view(), Game("scopone", seed=1).view()])
    with pytest.raises(ScopaError, match="call reset"):
        state_features(BatchEnv(2))
    with pytest.raises(ScopaError, match="features version 3"):
        move_features(Game(seed=1).view(), 3)
