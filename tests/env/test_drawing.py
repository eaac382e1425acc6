import base64
import io
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from PIL import Image

import scopa_env
from scopa_env import Move, Rules, ScopaError, sample_game
from scopa_env.drawing import card_image, card_uri, draw_table, save_gif
from scopa_env.records import Forfeit, Record
from tests.support.games import played
from tests.support.setups import deck_from


def differ(one, other):
    return not np.array_equal(one, other)


@pytest.mark.parametrize("deck", ["italian", "french"])
def test_every_card_has_a_picture_of_its_own_with_a_corner_that_names_it(deck):
    pictures = [card_image(card, deck, width=60) for card in [*range(40), None]]
    assert {picture.size for picture in pictures} == {(60, 96)}
    assert len({picture.crop((0, 0, 13, 28)).tobytes() for picture in pictures}) == 41


def test_drawing_on_a_cards_picture_does_not_spoil_the_next():
    card_image("7d").paste("black", (0, 0, 200, 320))
    data = base64.b64decode(card_uri("7♦", width=200).removeprefix("data:image/webp;base64,"))
    assert np.array(Image.open(io.BytesIO(data))).mean() > 150


@pytest.mark.parametrize(
    "rules",
    ["scopa", "scopone", Rules(players=3, target=11), Rules(players=4, teams=False)],
    ids=str,
)
def test_a_seats_picture_shows_nothing_hidden_and_the_open_one_does(rules):
    game = played(rules, moves=13)
    twin = sample_game(game.view(1), seed=2)
    assert not differ(draw_table(game.view(1)), draw_table(twin.view(1)))
    assert differ(draw_table(game), draw_table(twin))


def test_each_move_and_the_score_change_the_picture():
    record = Record.from_game(played(Rules(hand_size=18)))
    frames = {draw_table(record.game(moves)).tobytes() for moves in (0, 1, 2, 35, 36)}
    assert len(frames) == 5
    assert draw_table(record.game().rounds[0]).tobytes() in frames


def test_any_name_stays_on_its_plate():
    game = played(moves=0)
    changed = np.array(draw_table(game)) != np.array(
        draw_table(game, names=["x\n" * 999, "Seat 1"])
    )
    rows, columns = np.nonzero(changed.any(axis=2))
    assert np.ptp(rows) < 30
    assert np.ptp(columns) < 240


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": "frnch"}, "did you mean 'french'"),
        ({"names": ["a"]}, "2 seats"),
        ({"move": "7d"}, "a Move"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ScopaError, match=cause):
        draw_table(played(), **options)


def test_the_environment_shows_a_capture_being_chosen_only_to_who_may_see_it():
    deck = deck_from("3c 4s 3s 4b 7d 1d 2d")
    for mode in ("rgb_array", "ansi"):
        for seat, sees in ((None, True), (0, True), ("own", True), (1, False)):
            env = scopa_env.env(render_mode=mode, render_seat=seat, observation="compact")
            env.reset(options={"decks": [deck]})
            before = env.render()
            env.step(Move.parse("7d").card)
            assert differ(before, env.render()) == sees
            assert mode == "rgb_array" or ("7d" in before) == sees


def test_the_one_seat_environment_shows_its_own_seat():
    env = gymnasium.make(
        "scopa_agents:Scopa-v1",
        seat=1,
        render_mode="rgb_array",
        render_seat="own",
        render_deck="french",
    )
    env.reset(seed=1)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((640, 960, 3), np.uint8)
    assert not differ(frame, draw_table(env.unwrapped.view(), "french"))


def test_games_views_and_rounds_show_themselves_in_a_notebook():
    game = played()
    for each in (game, game.view(1), game.rounds[0]):
        assert not differ(Image.open(io.BytesIO(each._repr_png_())), draw_table(each))


def test_a_gif_has_a_frame_for_each_move_and_for_the_end(tmp_path):
    record = Record.from_game(played(moves=4), forfeit=Forfeit(0, "too slow"))
    save_gif(record, tmp_path / "game.gif", notes={1: "A mistake"})
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 5
        wanted = np.array(draw_table(record.game(0), names=record.players, move=record.moves[0]))
        assert np.abs(np.array(gif.convert("RGB"), int) - wanted).mean() < 3


def test_the_package_loads_no_drawing_library():
    code = "import sys, scopa_env; assert not {'PIL', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_gymnasium_records_a_video(tmp_path):
    from moviepy import VideoFileClip

    env = gymnasium.make("scopa_agents:Scopa-v1", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    (_, info), over, frames = env.reset(seed=1), False, 1
    while not over:
        _, _, over, _, info = env.step(int(info["action_mask"].argmax()))
        frames += 1
    env.close()
    with VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        assert (list(clip.size), clip.n_frames) == ([960, 640], frames)
