"""Gymnasium's heavier tools. CI runs this file on the oldest supported Gymnasium too."""

import sys

import gymnasium
import numpy as np
import pytest

from tests.support.one_seat import ID, finish

pytestmark = pytest.mark.slow


def frames_in(folder):
    from moviepy import VideoFileClip

    (video,) = folder.glob("*.mp4")
    with VideoFileClip(video) as clip:
        return list(clip.iter_frames())


def test_record_video(tmp_path):
    env = gymnasium.make(ID, render_mode="rgb_array", render_seat="own")
    recorder = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "video"), lambda _: True)
    _, info = recorder.reset(seed=1)
    rendered, done = [env.render()], False
    while not done:
        _, _, done, _, info = recorder.step(info["action_mask"].argmax())
        rendered.append(env.render())
    recorder.close()
    frames = frames_in(tmp_path / "video")
    assert len(frames) == len(rendered)
    for index in (0, -1):
        assert np.abs(frames[index].astype(int) - rendered[index]).mean() < 5


def test_vector_record_video(tmp_path):
    envs = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    recorder = gymnasium.wrappers.vector.RecordVideo(envs, str(tmp_path / "video"))
    recorder.reset(seed=1)
    for _ in range(2):
        recorder.step(envs.action_masks().argmax(axis=1))
    recorder.close()
    assert len(frames_in(tmp_path / "video")) == 3


@pytest.mark.parametrize("render_seat", [None, "own"])
def test_both_environments_draw_the_same_frames(render_seat):
    options = {"render_mode": "rgb_array", "render_seat": render_seat, "render_deck": "french"}
    env, envs = gymnasium.make(ID, seat=1, **options), gymnasium.make_vec(ID, 1, seat=1, **options)
    env.reset(seed=1)
    envs.reset(seed=[1])
    assert np.array_equal(envs.render()[0], env.render())
    finish(env)
    while not envs.step(envs.action_masks().argmax(axis=1))[2][0]:
        pass
    assert np.array_equal(envs.render()[0], env.render())


def test_async_vector_env_plays_the_same_games():
    native = gymnasium.make_vec(ID, 2, opponent="random")
    workers = gymnasium.make_vec(ID, 2, "async", opponent="random")
    try:
        np.testing.assert_equal(native.reset(seed=1), workers.reset(seed=native.seeds))
        for _ in range(30):
            actions = native.action_masks().argmax(axis=1)
            np.testing.assert_equal(workers.step(actions), native.step(actions))
    finally:
        workers.close()


BOT = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        print(json.dumps({"protocol": 1}), flush=True)
    elif message["type"] == "new_game":
        print(json.dumps({"ready": True}), flush=True)
    elif message["type"] == "move":
        print(json.dumps({"move": message["view"]["legal_moves"][0]}), flush=True)
"""


def test_an_outside_bot_is_an_opponent_and_ends_with_the_environment(tmp_path):
    import psutil

    (tmp_path / "bot.py").write_text(BOT)
    before = set(psutil.Process().children())
    env = gymnasium.make(ID, opponent=f'exec:"{sys.executable}" "{tmp_path / "bot.py"}"')
    env.reset(seed=1)
    finish(env)
    assert set(psutil.Process().children()) > before
    env.close()
    assert set(psutil.Process().children()) == before
