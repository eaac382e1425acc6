"""The tensor path on the CPU, against the numpy path."""

import copy
import pickle
import random

import pytest
import torch

from scopa_env import BatchEnv, IllegalMove, ScopaError, threads
from tests.support.devices import WAYS_TO_TRAIN, assert_same_games, loss_of_a_batch, network_for
from tests.support.setups import random_rules


@pytest.mark.parametrize("seed", range(12))
def test_the_same_seeds_give_the_same_games(seed):
    options = {"observation": ["compact", "history", "moves"][seed % 3]}
    options |= {"reward": ["margin", "win"][seed % 2]} | ({"slots": 3} if seed == 5 else {})
    assert_same_games("cpu", random_rules(random.Random(seed), 4), 9, 120, **options)


def test_threads_change_no_result():
    assert_same_games("cpu", "scopa", 2 * threads.ROWS_PER_THREAD + 5, 2, threads=2)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda good: good.index_fill(0, torch.tensor(2), 40), IllegalMove, "row 2: action 40"),
        (lambda good: good.index_fill(0, torch.tensor(1), -1), IllegalMove, "row 1: action -1"),
        (lambda good: good[[0, 1, 2, 0]], IllegalMove, "row 3: .* not in the hand"),
        (lambda good: good.float(), ScopaError, "must be integers from 0 to 39, not torch.float32"),
        (lambda good: good > 0, ScopaError, "not torch.bool"),
        (lambda good: good[:, None], ScopaError, r"shape \(4,\), not \(4, 1\)"),
    ],
)
def test_a_bad_action_is_named_and_no_game_moves(spoil, error, message):
    batch = BatchEnv(4, seed=1, device="cpu", observation="compact")
    batch.reset()
    before, good = batch.state(), batch.sample_actions()
    with pytest.raises(error, match=message):
        batch.step(spoil(good))
    assert torch.equal(batch.state(), before)
    strided = torch.stack([good, good], dim=1).to(torch.uint8)[:, 0]
    for given in (good.tolist(), good.numpy(), strided):
        assert copy.deepcopy(batch).step(given).seat.shape == (4,)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("observation", ["compact", "moves"])
def test_without_the_check_any_bad_action_forfeits(device, observation):
    batch = BatchEnv(4, seed=1, observation=observation, device=device, check_actions=False)
    masks, actions = batch.reset().action_mask, batch.sample_actions()
    actions[1], actions[2], actions[3] = masks[1].argmin(), -(2**63), 2**40
    out = batch.step(actions)
    assert out.forfeit.tolist() == out.done.tolist() == [False, True, True, True]
    assert out.rewards.tolist() == [[0, 0]] + [[-40, 40]] * 3


def test_tensors_that_were_returned_never_change_and_a_pickle_goes_on():
    batch = BatchEnv(512, seed=1, device="cpu", observation="compact")
    first = batch.reset()
    kept, twin = [each.clone() for each in first], pickle.loads(pickle.dumps(batch))
    for _ in range(5):
        last, twins = batch.step(batch.sample_actions()), twin.step(twin.sample_actions())
    assert all(map(torch.equal, [*first, *last], [*kept, *twins]))


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "unknown device 'gpu'"), (0, "unknown device 0"), ("cuda:99", "is not available")],
)
def test_a_missing_device_is_named(device, message):
    with pytest.raises(ScopaError, match=message):
        BatchEnv(1, device=device)


@pytest.mark.parametrize("settings", WAYS_TO_TRAIN, ids=str)
def test_the_trainer_makes_every_tensor_on_the_networks_device(settings):
    config, network = network_for(settings, "cpu")
    with torch.device("meta"):  # where a tensor that names no device now lands, and is of no use
        batch, loss = loss_of_a_batch(config, network)
    assert {each.device.type for each in (*batch.decisions, batch.returns, loss)} == {"cpu"}
    assert loss.isfinite()
