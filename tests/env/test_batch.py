"""Many games at once."""

import copy
import multiprocessing
import pickle
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

import scopa_env
from scopa_env import BatchEnv, Game, IllegalMove, threads
from tests.support.setups import is_over, random_actions, random_rules

THREADED = 2 * threads.ROWS_PER_THREAD + 37


def last_step(batch, steps=45):
    out = batch.reset(seed=1)
    for _ in range(steps):
        out = batch.step(batch.sample_actions())
    return [array.tobytes() for array in (*out, batch.state())]


@pytest.fixture(scope="module")
def on_one_thread():
    return last_step(BatchEnv(THREADED, threads=1, observation="compact"))


@pytest.mark.parametrize("seed", range(12))
def test_the_batch_the_aec_env_and_game_agree_step_for_step(seed):
    rng = random.Random(seed)
    rules = random_rules(rng, longest_target=5)
    options = {
        "reward": rng.choice(["margin", "win"]),
        "observation": ["compact", "history", "moves"][seed // 4],
    }
    batch, row, finished = BatchEnv(3, rules, seed=seed, **options), seed % 3, 0
    out = batch.reset()
    env, game = scopa_env.env(rules, **options), Game(rules, batch.seeds[row])
    env.reset(seed=batch.seeds[row])
    while finished < 2:
        seen = env.observe(env.agent_selection)
        assert (env.agent_selection, game.seat) == (f"player_{out.seat[row]}", out.seat[row])
        assert np.array_equal(out.observation[row], seen["observation"])
        assert np.array_equal(out.action_mask[row], seen["action_mask"])
        assert np.array_equal(batch.state()[row], env.state())
        assert batch.view(row) == env.view(env.agent_selection)
        assert (batch.view(row) != game.view()) == out.choosing[row]
        assert env.game.view() == game.view()
        actions = batch.sample_actions()
        out = batch.step(actions)
        env.step(actions[row])
        assert out.action_mask.any(axis=1).all()
        assert out.rewards[row] == pytest.approx(list(env.rewards.values()))
        assert (out.done[row], out.forfeit[row]) == (is_over(env), False)
        if not out.choosing[row]:
            history = env.view("player_0").history or env.game.rounds[-1].history
            game.play(history[-1][1])
        assert game.over == out.done[row]
        if game.over:
            env.reset()
            game, finished = Game(rules, batch.seeds[row]), finished + 1


def test_a_row_plays_the_same_games_in_a_batch_of_any_size():
    small, large = (
        BatchEnv(2, seed=1, observation="compact"),
        BatchEnv(700, seed=1, observation="compact"),
    )
    few, many = small.reset(), large.reset()
    for _ in range(80):
        few, many = small.step(few.action_mask.argmax(1)), large.step(many.action_mask.argmax(1))
    assert np.array_equal(few.observation, many.observation[:2])


def test_a_forfeit_restarts_its_row_alone():
    batch = BatchEnv(3, seed=1, players=3, on_illegal="forfeit", observation="compact")
    masks = batch.reset().action_mask
    actions = masks.argmax(axis=1)
    actions[1] = masks[1].argmin()
    with pytest.warns(UserWarning, match="mask is being ignored: row 1") as caught:
        out = batch.step(actions)
    assert caught[0].filename == __file__
    assert out.done.tolist() == out.forfeit.tolist() == [False, True, False]
    assert out.rewards.tolist() == [[0, 0, 0], [-24, 12, 12], [0, 0, 0]]
    assert batch.view(1) == Game(batch.rules, batch.seeds[1]).view()


def test_sampled_actions_are_uniform_over_the_mask():
    batch = BatchEnv(3, "scopone", seed=1, observation="compact")
    masks = batch.reset().action_mask
    samples = np.array([batch.sample_actions() for _ in range(2000)])
    for row, mask in enumerate(masks):
        actions, counts = np.unique(samples[:, row], return_counts=True)
        assert np.array_equal(actions, np.flatnonzero(mask))
        assert stats.chisquare(counts).pvalue > 1e-4


def through_read_only_buffers(batch):
    buffers = []
    saved = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(saved, buffers=[bytes(buffer.raw()) for buffer in buffers])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, through_read_only_buffers])
def test_a_copy_goes_on_identically_and_independently(duplicate):
    def onward(batch):
        steps = [batch.step(batch.sample_actions()) for _ in range(60)] + [batch.reset()]
        return [array.tobytes() for step in steps for array in step]

    batch = BatchEnv(8, "scopa_a_15", seed=1, reward="win", observation="history")
    out = batch.reset()
    while not out.choosing.any():
        out = batch.step(batch.sample_actions())
    twin = duplicate(batch)
    assert onward(twin) == onward(batch)


@pytest.mark.parametrize("num_envs", [2, 4000])
@pytest.mark.parametrize("part", [lambda a: a, lambda a: a[1:][::2].T, memoryview])
def test_returned_arrays_never_change_while_any_part_is_held(num_envs, part):
    batch, rng = BatchEnv(num_envs, seed=1, observation="compact"), np.random.default_rng(0)
    out = batch.reset()
    held = [part(array) for array in (*out, batch.state())]
    originals = [np.array(each) for each in held]
    for _ in range(6):
        out = batch.step(random_actions(out.action_mask, rng))
        batch.state()
    assert all(map(np.array_equal, held, originals))


def test_memory_does_not_grow_over_ten_million_steps():
    def in_use_after(steps):
        for _ in range(steps // batch.num_envs):
            batch.step(batch.sample_actions())
        return tracemalloc.get_traced_memory()[0]

    batch = BatchEnv(5000, seed=1, observation="compact")
    last_step(batch, steps=1)
    tracemalloc.start()
    try:
        # A long start, so that tables which Python rebuilds now and then are already traced.
        early, late = in_use_after(5_000_000), in_use_after(10_000_000)
    finally:
        tracemalloc.stop()
    assert late - early < 20_000


def test_threads_change_no_result(on_one_thread):
    assert last_step(BatchEnv(THREADED, threads=2, observation="compact")) == on_one_thread
    assert any(thread.name.startswith("scopa") for thread in threading.enumerate())


def test_small_batches_wake_no_thread(monkeypatch):
    monkeypatch.setattr(threads, "_pool", lambda: pytest.fail("a thread was asked for"))
    last_step(BatchEnv(4096, threads=8, observation="compact"), steps=1)


def test_batches_in_several_python_threads_share_the_helpers(on_one_thread):
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(
            last_step, [BatchEnv(THREADED, threads=2, observation="compact") for _ in range(3)]
        )
    assert all(result == on_one_thread for result in results)


def test_a_step_does_not_wait_for_a_busy_helper(on_one_thread):
    release = threading.Event()
    blocked = [threads._pool().submit(release.wait, 60) for _ in range(threads._cores())]
    try:
        assert last_step(BatchEnv(THREADED, threads=2, observation="compact")) == on_one_thread
        assert not any(each.done() for each in blocked)
    finally:
        release.set()


def test_two_threads_stepping_one_batch_cannot_corrupt_it():
    def hammer(_):
        for _ in range(300):
            with suppress(IllegalMove):
                batch.step(batch.sample_actions())

    batch = BatchEnv(600, seed=1, observation="compact")
    batch.reset()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(hammer, range(2)))
    parts = batch.state_layout.split(batch.state())
    places = [parts["hand"], parts["table"], parts["stock_order"] > 0]
    assert (sum(places) + parts["other_hands"].sum(1) + parts["piles"].sum(1) == 1).all()


def in_a_worker(batch):
    return threads.default_threads(), last_step(batch)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_uses_one_thread_unless_asked_and_never_hangs(on_one_thread):
    batch = BatchEnv(THREADED, threads=2, observation="compact")
    last_step(batch, steps=1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(in_a_worker, [batch]).get(timeout=120) == (1, on_one_thread)


@pytest.mark.parametrize(("limit", "expected"), [("", 8), ("3", 3), ("64", 8), ("0", 1), ("x", 8)])
def test_the_usual_limit_on_threads_is_obeyed(monkeypatch, limit, expected):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    monkeypatch.setattr(threads, "_forked", False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert threads.default_threads() == expected


@pytest.mark.slow
def test_beside_torch_results_and_its_thread_count_stay_the_same(on_one_thread):
    import torch

    before, batch = torch.get_num_threads(), BatchEnv(THREADED, threads=2, observation="compact")
    first = torch.from_numpy(batch.reset().observation)
    original = first.clone()
    for _ in range(20):
        observation = torch.from_numpy(batch.step(batch.sample_actions()).observation)
        observation.float() @ torch.ones(batch.layout.size, 16)
    assert torch.equal(first, original)
    assert (torch.get_num_threads(), last_step(batch)) == (before, on_one_thread)
