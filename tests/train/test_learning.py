"""Training learns, under any rules, with any network and against any opponent."""

import csv
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import scopa_agents
from scopa_agents import arena
from scopa_agents.networks.pretrained import WEIGHTS
from scopa_env import Rules, ScopaError
from scopa_env.rules import changed_fields
from scopa_train import TrainConfig, exploit, train
from scopa_train.networks import MoveNetwork
from scopa_train.optimizers import Optimizer
from scopa_train.ppo import DIAGNOSTICS, minibatches
from scopa_train.rollout import SelfPlay
from tests.support.arena import unruly
from tests.support.games import played
from tests.support.setups import random_rules
from tests.support.training import BATCH, NETWORKS, TINY, network_in, tensors_of


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "short"
    return train(out=out, steps=300_000, games=64, seed=1, threads=1, evaluations=3, eval_deals=200)


def test_a_short_run_beats_random_and_greedy(run):
    assert arena.match(run.folder, "random", deals=500, seed=7).interval[0] > 1.5
    assert arena.match(run.folder, "greedy", deals=1000, seed=7).interval[0] > 0.4


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "least"), [("scopone", 5.3), ("scopa", 0.85)])
def test_the_defaults_are_a_fair_baseline_on_a_short_budget(tmp_path, variant, least):
    train(out=tmp_path, variant=variant, steps=614_400, seed=1, threads=1, evaluations=1)
    assert arena.match(tmp_path, "greedy", variant, deals=2000, seed=7).margin >= least


def test_the_folder_holds_logs_and_a_picture(run):
    with (run.folder / "progress.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["steps"]) for row in rows] == list(range(2304, run.steps + 1, 2304))
    margins = [float(row["margin"]) for row in rows if row["margin"]]
    assert len(margins) == 3
    assert margins[-1] == pytest.approx(run.margin)
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert {f"ppo/{name}" for name in DIAGNOSTICS} <= set(events.Tags()["scalars"])
    assert [each.value for each in events.Scalars("eval/margin")] == pytest.approx(margins)
    assert Image.open(run.folder / "curve.png").width > 600
    assert scopa_agents.networks.runs.Run.open(run.folder).read("best").progress["margin"] == max(
        margins
    )


@pytest.mark.parametrize("version", [1, 2])
def test_compiled_inference_gives_torchs_probabilities(run, version):
    folder = run.folder if version == 1 else WEIGHTS / "scopa_large"
    network, agent = network_in(folder), scopa_agents.load(folder)
    for moves in range(30):
        view = played(seed=moves, moves=moves).view()
        seen = scopa_agents.move_features(view, version)
        logits = network.policy(*map(torch.tensor, (seen.position, seen.moves, seen.owner)))
        probs = list(agent.move_probabilities(view).values())
        assert probs == pytest.approx(logits.softmax(0).tolist(), abs=1e-4)


def test_three_individuals_learn_to_win_cards_and_not_just_scope(tmp_path):
    settings = {"games": 64, "seed": 1, "threads": 1, "evaluations": 1, "eval_deals": 2}
    train(out=tmp_path, rules={"players": 3}, steps=300_000, **settings)
    assert arena.match(tmp_path, "greedy", Rules(players=3), deals=1000, seed=7).interval[0] > 0.1


def test_the_plain_mlp_learns_from_the_compact_observation(tmp_path):
    settings = {"games": 128, "seed": 1, "threads": 1, "evaluations": 1, "eval_deals": 2}
    train(out=tmp_path, network="mlp", steps=600_000, **settings)
    assert arena.match(tmp_path, "random", deals=2000, seed=7).interval[0] > 0.15


@pytest.mark.parametrize("network", ["moves", "mlp"])
@pytest.mark.parametrize("seed", range(6))
def test_any_rules_can_be_trained(tmp_path, network, seed):
    rules = random_rules(random.Random(seed))
    opponent = ["self", "pool", "greedy"][seed % 3]
    lookahead = opponent == "self" and network == "moves" and rules.sides == 2
    settings = {"rules": changed_fields(rules), "opponent": opponent, "lookahead": lookahead}
    result = train(out=tmp_path, network=network, steps=1000, **settings, **TINY)
    assert result.steps >= 1000
    assert arena.match(tmp_path, "random", rules, deals=3, seed=1).games == 3 * rules.sides


@pytest.mark.parametrize("name", ["LinearMoves:gain=3", "SharedTrunk", "Recurrent"])
def test_a_users_network_trains_and_loads(tmp_path, name):
    seen = []
    network = f"{NETWORKS}:{name}"
    train(out=tmp_path, network=network, steps=3 * BATCH, progress=seen.append, **TINY)
    assert all(row["approx_kl"] > 0 for row in seen)
    assert arena.match(f"{tmp_path}:temperature=1", "random", deals=5, seed=1).games == 10


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("WrongShape", r"policy\(\) returned the shape \(\d+, 1\)"),
        ("WrongInput", r"policy\(\) failed: RuntimeError.*networks\.py, line \d+"),
        ("LinearMoves:gian=3", "cannot build .*TypeError.*gian"),
    ],
)
def test_a_fault_of_a_users_network_is_named_before_anything_is_written(tmp_path, name, message):
    with pytest.raises(ScopaError, match=message):
        train(out=tmp_path / "run", network=f"{NETWORKS}:{name}", steps=1, **TINY)
    assert not (tmp_path / "run").exists()


def test_bfloat16_leaves_a_torch_opponent_alone(tmp_path):
    settings = {"network": f"{NETWORKS}:LinearMoves", "opponent": "pool", "pool_every": 1}
    assert (
        train(out=tmp_path, steps=2 * BATCH, bfloat16=True, **settings, **TINY).steps == 2 * BATCH
    )


def test_a_users_network_file_may_be_edited_while_it_trains(tmp_path):
    file = tmp_path / "net.py"
    file.write_text(f"from {NETWORKS} import LinearMoves")
    settings = TINY | {"network": f"{file}:LinearMoves", "steps": 2 * BATCH}
    result = train(out=tmp_path / "run", progress=lambda _: file.write_text("half ("), **settings)
    assert result.steps == 2 * BATCH


class Counting:
    moves = 0

    def __init__(self, broken=False):
        self.broken = broken

    def act(self, view):
        Counting.moves += 1
        return view.legal_moves[40 * self.broken]


def test_the_opponent_plays_the_other_side_of_its_share_of_the_games(tmp_path):
    counts = []
    settings = TINY | {"opponent": f"{__name__}:Counting", "opponent_share": 0.25}
    train(
        out=tmp_path, steps=2 * BATCH, progress=lambda _: counts.append(Counting.moves), **settings
    )
    assert counts[1] - counts[0] == 4 * 18


def test_a_fault_of_the_opponent_is_named_as_its_own(tmp_path):
    with pytest.raises(ScopaError, match="the opponent failed: IndexError"):
        train(out=tmp_path, steps=1, opponent=f"{__name__}:Counting:broken=true", **TINY)


def test_an_exec_opponents_processes_are_few_and_end_with_the_run(tmp_path):
    with pytest.raises(ScopaError, match="add --set games=32"):
        train(out=tmp_path, opponent=unruly("behave"))
    before, during = psutil.Process().children(), []
    settings = TINY | {"opponent": unruly("behave"), "games": 2, "minibatches": 1}
    train(
        out=tmp_path,
        steps=1,
        progress=lambda _: during.extend(psutil.Process().children()),
        **settings,
    )
    bots = [each for each in during if each not in before]
    assert len(bots) >= 4
    assert sum(each.is_running() for each in bots) <= len(bots) - 4


def test_a_run_refuses_another_number_of_players(run):
    with pytest.raises(ScopaError, match="trained for 2 players, and cannot play with 4"):
        arena.match(run.folder, "random", "scopone", deals=1)


def test_init_starts_from_a_runs_weights(run, tmp_path):
    frozen = {"steps": 1, "learning_rate": 1e-9, "muon_rate": 0, "init": run.folder}
    train(out=tmp_path / "on", **TINY | frozen | {"hidden": None})
    name = "network.move.weight"
    assert tensors_of(tmp_path / "on")[name] == pytest.approx(
        tensors_of(run.folder)[name], abs=1e-6
    )
    with pytest.raises(ScopaError, match=r"latest\.safetensors.*has the shape"):
        train(out=tmp_path / "narrow", **TINY | frozen)


@pytest.mark.parametrize(
    ("shape", "name"),
    [({}, "scopa"), ({"hidden": (128, 128)}, "scopa"), ({"features": 2}, "scopa_large")],
)
def test_init_ppo_takes_the_shipped_network_of_the_given_features(tmp_path, shape, name):
    frozen = {"steps": 1, "learning_rate": 1e-9, "muon_rate": 0, "init": "ppo", "hidden": None}
    train(out=tmp_path, **TINY | frozen | shape)
    found, shipped = (
        tensors_of(each)["network.move.weight"] for each in (tmp_path, WEIGHTS / name)
    )
    assert found == pytest.approx(shipped, abs=1e-6)


def test_a_best_response_starts_from_ppo(tmp_path):
    result = exploit("heuristic", deals=500, out=tmp_path, steps=1, games=64, seed=1, evaluations=1)
    assert 0 < result.interval[0] < result.margin < result.interval[1]
    trained = scopa_agents.networks.runs.Run.open(tmp_path).info.config
    assert not result.notes
    assert (trained["opponent"], trained["init"], trained["features"]) == ("heuristic", "ppo", 2)


def test_a_best_response_from_scratch_learns_to_beat_its_opponent(tmp_path):
    settings = {"hidden": (32,), "games": 64, "threads": 1, "seed": 1, "evaluations": 1}
    assert exploit("greedy", deals=1000, out=tmp_path, steps=200_000, **settings).interval[0] > 0.2


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3), Rules(players=4, misere=True)])
def test_with_lambda_one_credit_is_the_final_margin_less_the_estimate(rules):
    config = TrainConfig(rules=changed_fields(rules), gae_lambda=1, value_lambda=1, minibatches=1)
    network = MoveNetwork(scopa_agents.feature_sizes(rules), (8,))
    rounds = SelfPlay(config, network, 5, 1).run()
    (batch,) = minibatches(rounds, config)
    margins, estimates = rounds.rewards_so_far.numpy(), rounds.values.numpy()
    final = margins[-1]
    assert final.sum(axis=1) == pytest.approx(0, abs=1e-5)
    assert final.any()
    for step in rounds.steps:
        seat = step.play % rules.players
        rows = step.rows.numpy()
        returns = (final - margins[step.play])[rows, seat]
        expected = returns - estimates[step.play, rows, 0]
        assert step.decisions.advantages[step.chosen].numpy() == pytest.approx(expected, abs=1e-5)
        assert batch.returns[5 * step.play + step.rows, 0].numpy() == pytest.approx(
            returns, abs=1e-5
        )


@pytest.mark.parametrize("decay", [0.0, 2.0])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_muon_steps_as_torchs_own_does(decay, bfloat16):
    torch.manual_seed(0)
    ours, theirs = torch.nn.Linear(12, 30, bias=False), torch.nn.Linear(12, 30, bias=False)
    theirs.load_state_dict(ours.state_dict())
    start = ours.weight.detach().clone()
    optimizer = Optimizer(ours, use_muon=True, weight_decay=decay, bfloat16=bfloat16)
    reference = torch.optim.Muon(theirs.parameters(), lr=0.02, weight_decay=decay, momentum=0.9)
    for _ in range(5):
        ours.weight.grad = torch.randn(30, 12)
        theirs.weight.grad = ours.weight.grad.clone()
        with ThreadPoolExecutor(2) as pool:
            optimizer.step(0.0, 0.02, pool)
        reference.step()
    gap, moved = (ours.weight - theirs.weight).detach(), (ours.weight - start).detach()
    assert np.linalg.norm(gap) < 0.05 * np.linalg.norm(moved)
