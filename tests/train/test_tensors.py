"""The tensor path on the CPU, against the numpy path."""

import copy
import pickle
import random
from unittest.mock import patch

import pytest
import torch

from scopa_env import BatchEnv, IllegalMove, ScopaError, threads
from scopa_env.devices import torch_device
from scopa_train import train
from scopa_train.distributed import join_process_group
from scopa_train.ppo import minibatches
from scopa_train.rollout import SelfPlay
from scopa_train.run_folder import requested_config
from tests.support.devices import WAYS_TO_TRAIN, assert_same_games, loss_of_a_batch, network_for
from tests.support.setups import random_rules
from tests.support.training import TINY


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
    assert out.rewards.tolist() == [[0, 0]] + [[-24, 24]] * 3


@pytest.mark.parametrize("check_actions", [False, True])
@pytest.mark.parametrize("observation", ["compact", "moves"])
def test_wrapping_leaves_the_callers_actions_as_they_were(observation, check_actions):
    options = {"seed": 1, "observation": observation, "on_illegal": "wrap"}
    batch = BatchEnv(64, device="cpu", check_actions=check_actions, **options)
    twin = BatchEnv(64, **options)
    batch.reset(), twin.reset()
    actions = torch.arange(64) % batch.layout.actions
    for _ in range(40):
        out, expected = batch.step(actions), twin.step(actions.numpy())
        assert all(map(torch.equal, out, map(torch.from_numpy, expected)))
    assert actions.tolist() == [row % batch.layout.actions for row in range(64)]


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


@pytest.mark.parametrize(
    ("expected", "is_replayed"), [((90, 400), False), ((0, 400), True), ((90, 0), True)]
)
@pytest.mark.parametrize("settings", [{}, WAYS_TO_TRAIN[0]], ids=str)
def test_a_rollout_is_the_same_whatever_sizes_were_expected(settings, expected, is_replayed):
    config, network = network_for(settings, "cpu")
    exact = SelfPlay(config, network, 50, 1).run()
    assert (0, 0) in exact.sizes[:-3]  # such a play draws no seeds
    with patch.object(SelfPlay, "run", autospec=True, side_effect=SelfPlay.run) as run:
        roomy = SelfPlay(config, network, 50, 1).run([expected] * 36)
    assert run.call_count == 1 + is_replayed
    for ours, theirs in zip(minibatches(roomy, config), minibatches(exact, config), strict=True):
        torch.testing.assert_close(vars(ours), vars(theirs))


@pytest.fixture
def gpus(monkeypatch):
    """Have torch say that it finds so many, in a process with these variables."""

    def find(count, works=True, **variables):
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: works)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return find


@pytest.mark.parametrize(("count", "index"), [(1, 0), (2, 1)])
def test_each_process_takes_its_own_gpu_even_if_it_sees_no_other(gpus, count, index):
    gpus(count, LOCAL_RANK=1)
    assert torch_device("cuda").index == index


def test_a_driver_that_torch_cannot_use_is_named(gpus):
    gpus(1, works=False)
    with pytest.raises(ScopaError, match="needs a working driver"):
        BatchEnv(1, device="cuda:0")


@pytest.mark.parametrize(
    ("count", "device", "message"),
    [(2, "cuda:0", "give --device cuda,"), (1, "cuda", "2 processes need a GPU each")],
)
def test_two_training_processes_cannot_share_a_gpu(gpus, count, device, message):
    gpus(count, LOCAL_RANK=1, LOCAL_WORLD_SIZE=2)
    with pytest.raises(ScopaError, match=message), join_process_group(device):
        pass


def test_a_run_on_the_cpu_leaves_every_generator_alone(tmp_path):
    before = torch.get_rng_state()
    with patch.object(torch.cuda, "manual_seed_all") as seed_gpus:
        train(out=tmp_path, steps=1, **TINY)
    assert torch.equal(torch.get_rng_state(), before)
    assert not seed_gpus.called


@pytest.mark.parametrize(
    ("games", "again", "on_cuda"), [(None, {}, 16_384), (None, {"games": 1024}, 1024), (48, {}, 48)]
)
def test_a_default_batch_follows_a_run_to_another_device(tmp_path, games, again, on_cuda):
    train(out=tmp_path, minutes=5, callback=lambda _: True, **TINY | {"games": games})
    settings = {"out": tmp_path} | again
    assert requested_config(settings, resume=True).games == (games or 1024)
    assert requested_config(settings | {"device": "cuda"}, resume=True).games == on_cuda
