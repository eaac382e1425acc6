"""The pieces of a new algorithm, the two examples made of them, and runs in the benchmark."""

import ast
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from scopa_agents import arena, evaluate
from scopa_env import BatchEnv, Rules, ScopaError
from scopa_train import ActionScorer, collect_rollout, network_agent, train
from tests.support.training import BATCH, TINY

FOLDER = Path(__file__).parents[2] / "examples"
EXAMPLES = [FOLDER / "magnetic_mirror_descent.py", FOLDER / "deep_monte_carlo.py"]
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)


def set_up(rules="scopa", observation="moves", games=6, **options):
    torch.manual_seed(0)
    env = BatchEnv(games, rules, 1, observation=observation, **options)
    return env, ActionScorer(env.layout, (8,))


@pytest.mark.parametrize("observation", ["moves", "compact"])
@pytest.mark.parametrize("rules", [Rules.preset("scopetta"), Rules(players=3), Rules(target=5)])
def test_a_rollout_credits_each_seat_with_its_own_later_rewards(monkeypatch, rules, observation):
    (env, network), shown, advance = set_up(rules, observation), [], BatchEnv._advance

    def noting(*arguments):
        shown.append(advance(*arguments))
        return shown[-1]

    monkeypatch.setattr(BatchEnv, "_advance", noting)
    rollout = collect_rollout(env, network)
    ends = np.array([each.done for each in shown]).argmax(axis=0)
    rewards = np.array([each.rewards for each in shown])
    decisions = [
        (step, game, each.seat[game])
        for step, each in enumerate(shown)
        for game in range(6)
        if step < ends[game] and each.action_mask[game].sum() > 1
    ]
    paid = [rewards[step + 1 : ends[game] + 1, game, seat].sum() for step, game, seat in decisions]
    assert rollout.returns.tolist() == pytest.approx(paid, abs=1e-5)
    assert np.array_equal(rollout.observation, [shown[t].observation[g] for t, g, _ in decisions])
    assert rollout.mask.gather(1, rollout.action[:, None]).all()
    rounds, more = divmod(rollout.cards, rules.plays_per_round)
    assert not more
    assert rounds > 6 if rules.target else rounds == 6

    targets, later = rollout.lambda_returns(0.7).tolist(), {}
    for row, (_, *seat) in reversed(list(enumerate(decisions))):
        following = later.get(tuple(seat))
        assert rollout.next[row] == (-1 if following is None else following)
        expected = paid[row]
        if following is not None:
            mixed = 0.3 * float(rollout.values[following]) + 0.7 * targets[following]
            expected += mixed - paid[following]
        assert targets[row] == pytest.approx(expected, abs=1e-4)
        later[tuple(seat)] = row


def test_the_environments_seed_fixes_a_rollout_and_the_next_has_new_deals():
    (env, network), (twin, _) = set_up(), set_up(device="cpu")
    first = collect_rollout(env, network)
    torch.manual_seed(5)
    assert torch.equal(first.action, collect_rollout(twin, network).action)
    assert not torch.equal(first.observation[:6], collect_rollout(env, network).observation[:6])


def test_epsilon_is_the_share_of_uniform_actions():
    env, network = set_up(games=100)
    for epsilon in (0.0, 0.4):
        rollout = collect_rollout(env, network, epsilon)
        others = (rollout.action != rollout.scores.argmax(dim=1)).float().mean()
        expected = epsilon * (1 - 1 / rollout.mask.sum(dim=1)).mean()
        assert float(others) == pytest.approx(float(expected), rel=0.15)


def test_a_move_has_the_same_score_in_any_slot():
    env, network = set_up()
    observation, mask = (torch.tensor(each) for each in env.reset()[:2])
    swapped = observation.clone()
    moves = env.layout.split(swapped)["moves"]
    moves[:, [0, 1]] = moves[:, [1, 0]]
    with torch.no_grad():
        (scores, values), (others, same) = network(observation, mask), network(swapped, mask)
    assert torch.allclose(scores[:, [1, 0]], others[:, :2], atol=1e-6)
    assert torch.allclose(values, same, atol=1e-6)
    assert not scores.softmax(dim=1)[mask == 0].any()


@pytest.mark.parametrize("options", [{"slots": 2}, {"observation": "history"}])
def test_an_agent_keeps_its_name_and_the_weights_that_it_was_made_with(options):
    env, network = set_up(**options)
    agent = network_agent(network, env, "mine")
    before = arena.match(agent, "random", deals=20, seed=1)
    torch.nn.init.normal_(network.layers[-1].weight)
    assert before.names[0] == "mine"
    assert arena.match(pickle.loads(pickle.dumps(agent)), "random", deals=20, seed=1) == before
    for changed in (network_agent(network, env, "mine"), network_agent(network, env, "mine", True)):
        assert arena.match(changed, "random", deals=20, seed=1) != before


def test_a_network_that_answers_wrongly_is_told_how():
    env, network = set_up()
    with pytest.raises(ScopaError, match="must return scores and values"):
        collect_rollout(env, type("Half", (torch.nn.Module,), {"forward": lambda _, o, m: m})())
    torch.nn.init.constant_(network.move.bias, torch.nan)
    with pytest.raises(ScopaError, match="not finite"):
        collect_rollout(env, network)


@each_example
def test_an_example_is_at_most_40_lines_from_import_to_score(example):
    text = example.read_text("utf-8")
    lines = text.splitlines()[ast.parse(text).body[1].lineno - 1 :]
    assert lines[0].startswith("import")
    assert "print(evaluate(" in lines[-1]
    assert sum(not line.lstrip().startswith("#") for line in lines) <= 40


@each_example
def test_an_example_learns(example):
    series = runpy.run_path(str(example))["train"](1, budget=60_000)
    result = evaluate(series, deals=300, points=2)
    assert (result.division, len(result.curve)) == ("moves", 2)
    assert result.interval[0] > -1.5  # greedy has -1.2, and random -2.5


def test_runs_tell_their_curve_their_budget_and_their_division(tmp_path):
    runs = [
        train(out=tmp_path / f"seed={seed}", steps=4 * BATCH, **TINY | {"seed": seed}).folder
        for seed in (1, 2)
    ]
    result = evaluate(runs, deals=100)
    assert (result.division, result.cards, result.budget) == ("moves", 4 * BATCH, "500k")
    assert list(result.curve) == [2 * BATCH, 4 * BATCH]
    earlier = evaluate([f"{run}:checkpoint={2 * BATCH}" for run in runs], deals=20)
    assert (earlier.score, earlier.cards) == (result.curve[2 * BATCH].score, 2 * BATCH)
    with pytest.raises(ScopaError, match="trained for 2 players"):
        evaluate(runs, "partners")


@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_a_run_outside_the_protocol_has_no_budget_and_is_told_why(tmp_path):
    settings = {"opponent": {"greedy": 1, "heuristic": 1, "ppo": 0}, "partner": "ppo:temperature=1"}
    train(out=tmp_path, variant="scopone", network="mlp", steps=1, **settings, **TINY)
    result = evaluate(tmp_path, "partners", deals=2)
    assert (result.division, result.budget) == ("cards", None)
    assert "stand-in network" in result.notes[0]
    assert result.notes[-1].endswith("it trained with heuristic and trained with ppo.")
    with pytest.raises(ScopaError, match="the tracks for four are partners and stranger"):
        evaluate(tmp_path)
