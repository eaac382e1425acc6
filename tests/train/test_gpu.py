"""What only a GPU can show. `make gpu` runs it."""

import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from scopa_agents import arena
from scopa_env import BatchEnv, IllegalMove
from scopa_train import train
from scopa_train.rollout import SelfPlay
from tests.support.devices import WAYS_TO_TRAIN, assert_same_games, loss_of_a_batch, network_for
from tests.support.setups import random_rules

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
]


@pytest.mark.parametrize("seed", range(9))
def test_the_same_seeds_give_the_same_games(seed):
    observation = ["compact", "history", "moves"][seed % 3]
    assert_same_games("cuda", random_rules(random.Random(seed)), 1000, 150, observation=observation)


def test_a_bad_action_is_named_and_no_game_moves():
    batch = BatchEnv(1000, seed=1, device="cuda", observation="compact")
    batch.reset()
    before, actions = batch.state(), batch.sample_actions()
    actions[777] = 40
    with pytest.raises(IllegalMove, match="row 777: action 40"):
        batch.step(actions)
    assert torch.equal(batch.state(), before)


def test_a_new_thread_and_another_stream_play_the_same_games():
    def play():
        with torch.cuda.stream(torch.cuda.Stream()):
            assert_same_games("cuda", "scopa", 1000, 40)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(play).result()


def waits_of(task):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            task()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(each.message) for each in heard)


def test_only_a_checked_step_waits():
    batches = [BatchEnv(1000, device="cuda", check_actions=each) for each in (False, True)]
    for waits, batch in enumerate(batches):
        batch.reset()
        assert waits_of(lambda batch=batch: batch.step(batch.sample_actions())) == waits


def test_a_rollout_waits_once():
    config, network = network_for({"lookahead": True}, "cuda")
    sizes = SelfPlay(config, network, 4096, 1).run().sizes
    second = SelfPlay(config, network, 4096, 2)
    assert waits_of(lambda: second.run(sizes)) == 1


@pytest.mark.parametrize("settings", WAYS_TO_TRAIN, ids=str)
def test_a_batch_stays_on_the_device_and_has_the_cpus_loss(settings):
    (batch, loss), (_, on_cpu) = (
        loss_of_a_batch(*network_for(settings, device)) for device in ("cuda", "cpu")
    )
    assert {each.device.type for each in (*batch.decisions, batch.returns)} == {"cuda"}
    assert loss.item() == pytest.approx(on_cpu.item(), abs=1e-2)


def test_a_short_run_beats_greedy_and_goes_on_on_the_cpu(tmp_path):
    generator = torch.cuda.get_rng_state()
    run = train(out=tmp_path, device="cuda", steps=30_000_000, seed=1, evaluations=1)
    assert torch.equal(torch.cuda.get_rng_state(), generator)
    assert arena.match(tmp_path, "greedy", deals=2000, seed=7).interval[0] > 0.8
    assert train(out=tmp_path, resume=True, device="cpu", steps=run.steps + 1).steps > run.steps
