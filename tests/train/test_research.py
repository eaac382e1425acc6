"""Playing to win, leagues, histories, kept checkpoints and callbacks."""

import json
import random
from collections import Counter

import numpy as np
import pytest
import torch

import scopa_agents
from scopa_agents import arena
from scopa_agents.networks.runs import Run
from scopa_env import Rules, ScopaError, view_from_position
from scopa_env.devices import to_host
from scopa_train import TrainConfig, learner, train
from scopa_train.networks import MoveNetwork
from scopa_train.opponents import Opponents
from scopa_train.rollout import SelfPlay, win_reward
from tests.support.games import played
from tests.support.one_seat import Tracing
from tests.support.setups import random_rules
from tests.support.terminal import run_scopa
from tests.support.training import BATCH, TINY, assert_same_tensors, network_in, tensors_of

FROZEN = TINY | {"steps": 1, "learning_rate": 1e-9, "muon_rate": 0, "hidden": None}


def test_a_rare_opponent_that_fails_at_once_leaves_no_run(tmp_path):
    class Broken:
        def act(self, view):
            raise ValueError("no move")

    with pytest.raises(Exception, match="no move"):
        train(out=tmp_path, steps=1, opponent=[Broken()], opponent_share=0.2, **TINY)
    assert not (tmp_path / "run.json").exists()


def test_a_won_game_pays_its_stake_and_an_open_one_is_judged_at_its_next_round():
    config = TrainConfig(reward="win", rules={"target": 7, "players": 3})
    network = MoveNetwork(config.sizes, (8,))
    network.value = lambda state: state[:, -7:-4]  # each side's total, from the mover's on
    batch = SelfPlay(config, network, 60, 1)
    margins = batch.run().rewards_so_far.numpy()
    states = to_host(batch._states)
    totals, over = states["totals"][:, :3], states["over"] == 1
    assert 10 < over.sum() < 50
    assert margins[0].sum(axis=1) == pytest.approx(0, abs=1e-4)
    is_winner = totals == totals.max(axis=1, keepdims=True)
    assert margins[-1, over] == pytest.approx(win_reward(7) * np.where(is_winner, 1, -0.5)[over])
    guessed = batch._rewards_so_far(batch._states).numpy()
    assert np.array_equal(guessed.argmax(axis=1), totals.argmax(axis=1))
    assert (margins[-1] - guessed)[~over] == pytest.approx(totals[~over] / 10, abs=1e-5)


def test_a_network_that_plays_to_win_wins_and_sees_the_score(tmp_path):
    settings = TINY | {"games": 64, "hidden": (32, 16), "rules": {"target": 5}, "reward": "win"}
    train(out=tmp_path, steps=150_000, **settings)
    assert arena.match(tmp_path, "random", Rules(target=5), 500, seed=7).win_rate > 0.7
    network, agent, probs = network_in(tmp_path), scopa_agents.load(tmp_path), []
    for totals in ("4/0", "0/4"):
        view = view_from_position(f"target=5 hand=7d,3c,1s table=4s,3b,9c,10d totals={totals}")
        seen = scopa_agents.move_features(view, score=True)
        logits = network.policy(*map(torch.tensor, (seen.position, seen.moves, seen.owner)))
        probs.append(list(agent.move_probabilities(view).values()))
        assert probs[-1] == pytest.approx(logits.softmax(0).tolist(), abs=1e-4)
    assert probs[0] != probs[1]
    with pytest.raises(ScopaError, match="a search needs margins"):
        scopa_agents.load(f"champion:run={tmp_path}")


@pytest.mark.parametrize("features", [1, 2])
def test_playing_to_win_can_start_from_a_network_that_is_blind_to_the_score(tmp_path, features):
    for name, reward in (("blind", "margin"), ("seeing", "win")):
        train(out=tmp_path / name, init="ppo", features=features, reward=reward, **FROZEN)
    view = played("hoyles", moves=38).view()
    blind, seeing = (scopa_agents.load(tmp_path / name) for name in ("blind", "seeing"))
    assert seeing.move_probabilities(view) == pytest.approx(
        blind.move_probabilities(view), abs=1e-3
    )


@pytest.mark.parametrize("rewards", [("margin", "margin"), ("margin", "win"), ("win", "win")])
def test_a_network_given_later_features_plays_as_it_did(tmp_path, rewards):
    first, later = tmp_path / "first", tmp_path / "later"
    train(out=first, steps=4 * BATCH, reward=rewards[0], **TINY)
    train(out=later, init=first, features=2, reward=rewards[1], **FROZEN)
    view = played("hoyles", moves=38).view()
    assert scopa_agents.load(later).move_probabilities(view) == pytest.approx(
        scopa_agents.load(first).move_probabilities(view), abs=1e-5
    )


def test_a_league_shares_the_games_by_weight(tmp_path):
    league = {"self": 2, Tracing("often"): 3, Tracing("seldom"): 1, Tracing("never"): 0}
    Tracing.moves.clear()
    train(out=tmp_path, steps=1, opponent=league, **TINY | {"games": 300})
    before = 18 * (1 + 2 * 2 * 16)  # a game of the warm-up, and two matches for each fingerprint
    names = [name for name, _ in Tracing.moves[before:]]
    assert len(names) == 18 * 200
    assert names.count("often") / len(names) == pytest.approx(0.75, abs=0.1)
    assert "never" not in names
    with pytest.raises(ScopaError, match="give the same opponent again"):
        train(out=tmp_path, resume=True, steps=20_000)
    assert train(out=tmp_path, resume=True, steps=20_000, opponent=league).steps > 20_000


def test_a_league_may_hold_a_mixed_partnership(tmp_path):
    Tracing.moves.clear()
    pair = Tracing("first"), Tracing("second")
    train(out=tmp_path, variant="scopone", steps=1, opponent=[pair], **TINY)
    assert set(Tracing.moves) == {("first", 0), ("first", 1), ("second", 2), ("second", 3)}


@pytest.mark.parametrize(
    ("opponent", "seats"),
    [("self", {"partner": 2}), (Tracing("opponent"), {"partner": 1, "opponent": 2})],
)
def test_a_partner_takes_one_seat_of_each_side_that_the_learner_plays(opponent, seats):
    config = TrainConfig(variant="scopetta", opponent=opponent, partner=Tracing("partner"))
    others = Opponents(config, None).for_shard(0, 40, 1)
    Tracing.moves.clear()
    rollout = SelfPlay(config, MoveNetwork(config.sizes, (8,)), 40, 1, others).run()
    assert Counter(name for name, _ in Tracing.moves) == {k: 40 * 9 * n for k, n in seats.items()}
    assert {seat for name, seat in Tracing.moves if name == "partner"} == {0, 1, 2, 3}
    learner = rollout.by_learner[:4].numpy()
    assert (learner.sum(axis=0) == 4 - sum(seats.values())).all()
    assert not (learner[:2] & learner[2:]).any()


def test_partners_share_the_games_by_weight():
    config = TrainConfig(variant="scopetta", partner={"self": 3, "greedy": 1})
    ((_, seats),) = Opponents(config, None).for_shard(0, 40, 1)
    assert Counter(seats.sum(axis=1).tolist()) == {0: 30, 2: 10}


def test_a_run_with_partners_resumes_exactly(tmp_path):
    settings = TINY | {"variant": "scopetta", "steps": 4 * BATCH, "pool_every": 1}
    settings |= {"partner": ["pool", "greedy", "self"]}
    train(out=tmp_path / "a", callback=lambda row: row["steps"] == 2 * BATCH, **settings)
    assert Run.open(tmp_path / "a").info.config["partner"] == ["pool", "greedy", "self"]
    train(out=tmp_path / "a", resume=True)
    assert_same_tensors(tmp_path / "a", train(out=tmp_path / "whole", **settings).folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variant": "scopa", "partner": "greedy"}, "a partner needs rules with teams"),
        ({"partner": "greedy + random"}, "the partner is one agent"),
        ({"partner": "pool", "lookahead": True}, "lookahead needs partner = 'self'"),
        ({"partner": "gredy"}, "did you mean 'greedy'"),
    ],
)
def test_a_partner_that_cannot_play_is_refused(tmp_path, settings, message):
    with pytest.raises(ScopaError, match=message):
        train(out=tmp_path / "run", steps=1, **TINY | {"variant": "scopetta"} | settings)
    assert not (tmp_path / "run").exists()


def test_a_league_from_flags_or_a_file(tmp_path, monkeypatch, capsys):
    (tmp_path / "league.toml").write_text(
        "games = 8\neval_deals = 2\n[opponent]\ngreedy = 3\npool = 1"
    )
    flags = ["train", f"--config={tmp_path / 'league.toml'}", "--steps=1", "--json"]
    for name, more, stored in [
        ("file", [], {"greedy": 3, "pool": 1}),
        ("flags", ["--opponent=random", "--opponent=self"], ["random", "self"]),
    ]:
        json.loads(run_scopa(monkeypatch, capsys, [*flags, *more, f"--out={tmp_path / name}"]))
        assert Run.open(tmp_path / name).info.config["opponent"] == stored


@pytest.mark.parametrize("seed", range(4))
def test_the_history_is_the_views_own(seed):
    rules = random_rules(random.Random(seed))
    view = played(rules, seed, moves=rules.plays_per_round // 2).view()
    (plays,) = scopa_agents.history_features(view)
    assert plays.shape == (rules.plays_per_round, scopa_agents.feature_sizes(rules).play)
    assert not plays[len(view.history) :].any()
    for values, (seat, move) in zip(plays, view.history, strict=False):
        flags = [move.card, *(40 + card for card in move.taken)]
        assert np.flatnonzero(values).tolist() == [*flags, 80 + (seat - view.seat) % rules.players]


def test_each_evaluation_keeps_a_checkpoint_that_a_spec_names(tmp_path):
    run = train(out=tmp_path / "a", steps=4 * BATCH, **TINY).folder
    assert Run.open(run).kept_steps() == [2 * BATCH, 4 * BATCH]
    past = f"{run}:checkpoint={2 * BATCH}"
    assert arena.match(run, past, deals=2, seed=1, out=tmp_path / "match").games == 4
    for name in ("best", 2 * BATCH):
        spec, out = f"{run}:checkpoint={name}", tmp_path / str(name)
        train(out=out, init=spec, opponent=spec, keep_checkpoints=False, **FROZEN)
        found, wanted = tensors_of(out), tensors_of(run, name)
        assert all(found[key] == pytest.approx(wanted[key], abs=1e-6) for key in wanted)
        assert not Run.open(out).kept_steps()
    with pytest.raises(
        ScopaError, match=f"the steps that the run kept are: {2 * BATCH}, {4 * BATCH}"
    ):
        scopa_agents.load(f"{run}:checkpoint=5")
    with pytest.raises(ScopaError, match="did you mean 'checkpoint'"):
        train(out=tmp_path / "b", init=f"{run}:checkpiont=best", **FROZEN)


def test_a_callback_stops_a_run_by_its_answer_or_by_raising_and_nothing_is_lost(tmp_path):
    def prune(row):
        if row["steps"] == 5 * BATCH:
            raise LookupError("pruned")
        return 7  # whatever a logger returns

    settings, out = (
        TINY | {"steps": 12 * BATCH, "opponent": "pool", "pool_every": 1},
        tmp_path / "a",
    )
    stopped = train(out=out, callback=lambda row: np.float32(row["steps"]) >= 3 * BATCH, **settings)
    assert (stopped.steps, stopped.stopped) == (3 * BATCH, True)
    with pytest.raises(LookupError, match="pruned"):
        train(out=out, resume=True, callback=prune)
    assert Run.open(out).read().progress["steps"] == 5 * BATCH
    rows = []
    assert not train(out=out, resume=True, callback=rows.append).stopped
    assert {"margin", "entropy", "done"} <= rows[-1].keys()
    assert_same_tensors(out, train(out=tmp_path / "whole", **settings).folder)


def test_a_batch_that_cannot_fit_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "free_bytes", lambda _device: 2 * 10**9)
    settings = TINY | {"variant": "scopetta", "playouts": True, "games": 60_000}
    with pytest.raises(ScopaError, match=r"needs about \d+.* 2.0 GB are free: add --set games=\d+"):
        train(out=tmp_path / "run", steps=1, **settings)
    assert not (tmp_path / "run").exists()
