"""Nothing that `scopa serve` has played is lost."""

import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scopa_cli.web import games as live_games
from scopa_cli.web import storage
from scopa_env import Game, Move, records
from tests.support.arena import start_scopa, unruly
from tests.support.games import record_of_blunder
from tests.support.serving import (
    Client,
    Served,
    patiently,
    saved_files,
    unable_to_save,
    waiting_bot,
)

DATA = Path(__file__).parents[1] / "data"
COUNTING_BOT = """
class Bot:
    turns = 0

    def act(self, view):
        assert self.turns == len(view.history) // 2
        self.turns += 1
        return view.legal_moves[0]
"""


def test_a_restart_continues_the_game(tmp_path):
    with Served(tmp_path) as served:
        game = served.deal(target=11)
        before = served.play(game, turns=20)[-1]
    with Served(tmp_path) as served:
        assert served.ask(game) == before
        assert served.play(game, turns=1)[-1]["at"] == before["at"] + 2


def test_two_servers_on_one_folder_follow_each_other(served):
    game = served.deal()
    served.play(game, turns=1)
    with Served(served.folder) as other:
        ahead = other.play(game, turns=2)[-1]
        assert served.ask(game) == ahead
        other.send("DELETE", f"/api/{game}")
    assert "may have been deleted" in served.ask(game, status=404)


def test_a_saved_game_of_version_1_goes_on(served):
    shutil.copy(DATA / "served-v1.jsonl", served.folder / f"{'a' * 16}.jsonl")
    states = served.play(f"games/{'a' * 16}", turns=1)
    assert [state["at"] for state in states] == [4, 6]


def test_a_saved_spec_is_run_only_if_the_command_line_names_it(tmp_path):
    pids = tmp_path / "pids"
    bot = unruly("behave", pids=pids)
    with Served(tmp_path, [bot]) as served:
        game = served.deal(opponent="behave")
    with Served(tmp_path) as served:
        state = served.ask(game)
        assert (state["moves"], bot in state["trouble"]) == ([], True)
        assert bot in served.ask(f"{game}/move", {"at": 0, "move": "2d"}, status=409)
        assert not pids.exists()
    with Served(tmp_path, [bot]) as served:
        assert served.play(game, turns=1)[-1]["at"] == 2


def test_a_damaged_or_newer_file_is_named_and_left_alone(served):
    good, newer = served.deal(), served.deal()
    path = served.folder / f"{newer[6:]}.jsonl"
    path.write_text(path.read_text().replace('"serve":{"version":1', '"serve":{"version":2'))
    (served.folder / f"{'b' * 16}.jsonl").write_text("nonsense\n")
    assert "upgrade" in served.ask(newer, status=400)
    listing = served.ask("games")
    assert [row["id"] for row in listing["games"]] == [good[6:]]
    assert sorted("is damaged" in text for text in listing["damaged"]) == [False, True]


def test_a_file_that_cannot_be_opened_is_not_called_damaged(served):
    (served.folder / f"{'b' * 16}.jsonl").mkdir()
    (problem,) = served.ask("games")["damaged"]
    assert problem.startswith("cannot read ")


def test_a_game_can_be_read_while_it_is_saved(tmp_path):
    store = storage.GameStore(tmp_path)
    saved = storage.SavedGame(records.Record.from_game(Game(seed=1)), (None, "greedy"), 5)
    game = store.add(saved)
    with ThreadPoolExecutor(1) as pool:
        saves = [
            pool.submit(lambda: store.write(game, saved, store.stamp(game))) for _ in range(50)
        ]
        while not saves[-1].done():
            assert store.read(game).seed == 5
            time.sleep(0.001)
    assert all(each.result() for each in saves)


def test_a_game_that_cannot_be_saved_says_so_and_goes_on(served):
    game = served.deal()
    with unable_to_save(served, game):
        assert "cannot save the game" in served.play(game, turns=1)[-1]["trouble"]
    assert served.play(game, turns=1)[-1]["trouble"] == ""
    assert len(served.saved(game).moves) == 4


def test_open_games_are_bounded_and_none_of_the_persons_is_dropped(served):
    games = [served.deal() for _ in range(storage.MOST_UNFINISHED)]
    assert "finish or delete one" in served.ask("games", {"opponent": "greedy"}, status=429)
    for number in range(storage.MOST_WATCHED + 2):
        served.ask("games", {"record": records.dumps(record_of_blunder([str(number), "b"]))})
    assert len(saved_files(served)) == storage.MOST_UNFINISHED + storage.MOST_WATCHED
    for game in games:
        served.play(game, turns=1)
    assert len(served.registry._live_games) == live_games.MOST_IN_MEMORY
    assert served.ask(games[0])["at"] == 2
    served.send("DELETE", f"/api/{games[0]}")
    served.deal()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_server_that_is_stopped_while_a_bot_thinks_blames_no_one(tmp_path, ending):
    bot = waiting_bot(tmp_path)
    with start_scopa("serve", bot, "--no-browser", "--port", 0, "--games", tmp_path) as server:
        try:
            client = Client.at(server.stdout.readline())
            game = client.deal(opponent="slow")
            client.ask(f"{game}/move", {"at": 0, "move": client.ask(game)["moves"][0]["name"]})
        finally:
            server.send_signal(signal.Signals[ending])
        assert "Traceback" not in server.communicate(timeout=60)[1]
    (tmp_path / "go").touch()
    with Served(tmp_path, [bot]) as served:
        assert served.settled(game)["at"] == 2


def test_a_watched_game_is_saved_move_by_move(tmp_path):
    bot = waiting_bot(tmp_path)
    with Served(tmp_path, [bot]) as served:
        game = served.deal(player="random", opponent="slow")
        patiently(lambda: served.ask(game)["at"])
        assert len(served.saved(game).moves) == 1
        (tmp_path / "go").touch()


def test_a_page_whose_frames_are_not_the_servers_is_sent_them_all(served):
    one = served.play(served.deal(), turns=1)[-1]
    other = served.play(game := served.deal(), turns=1)[-1]
    answers = [served.ask(f"{game}?since=2&checksum={each['checksum']}") for each in (one, other)]
    assert [(state["since"], len(state["frames"])) for state in answers] == [(0, 2), (2, 0)]


def test_a_bot_that_is_built_again_is_shown_its_game(tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING_BOT)
    bot = f"counting={tmp_path / 'counting.py'}"
    with Served(tmp_path, [bot]) as served:
        game = served.deal(opponent="counting")
        served.play(game, turns=2)
        for _ in range(live_games.MOST_IN_MEMORY):
            served.ask(served.deal())
        assert served.play(game, turns=2)[-1]["at"] == 8
    with Served(tmp_path, [bot]) as served:
        assert served.hint(game, "hint", "counting")["preferred"]
        assert served.play(game, turns=2)[-1]["at"] == 12


def test_a_restart_changes_no_move_of_an_agent(tmp_path):
    with Served(tmp_path / "unbroken") as served:
        unbroken = served.play(served.deal(opponent="random"))[-1]
    with Served(tmp_path) as served:
        served.play(game := served.deal(opponent="random"), turns=4)
    with Served(tmp_path) as served:
        assert served.play(game)[-1]["frames"] == unbroken["frames"]


@pytest.mark.parametrize("saved_by", ["a reload", "waiting", "stopping"])
def test_a_game_that_ends_on_a_full_disk_is_saved_once_there_is_room(
    tmp_path, monkeypatch, saved_by
):
    monkeypatch.setattr(live_games, "_WAIT_FOR_THE_MACHINE", 0.01 if saved_by == "waiting" else 600)
    with Served(tmp_path) as served:
        game = served.deal(game="scopa_mini")
        with unable_to_save(served, game):
            assert "cannot save the game" in served.play(game)[-1]["trouble"]
        if saved_by == "a reload":
            assert served.ask(game)["trouble"] == ""
        if saved_by != "stopping":
            patiently(lambda: served.saved(game).finished, seconds=60)
    assert served.saved(game).finished


def test_a_game_that_can_never_be_saved_is_printed(tmp_path, caplog):
    with Served(tmp_path) as served, unable_to_save(served, game := served.deal()):
        served.play(game, turns=1)
        served.close()
    assert len(records.loads(caplog.messages[0].splitlines()[-1]).moves) == 2


def test_of_two_servers_that_are_sent_a_move_at_once_one_refuses(served):
    game = served.deal()
    with Served(served.folder) as other:
        both = [each.registry.live_game(game[6:]) for each in (served, other)]
        both[0].play(0, Move.parse("2d"))
        with pytest.raises(storage.NotNowError, match="another server"):
            both[1].play(0, Move.parse("5bx5d"))
        assert other.settled(game)["frames"] == served.settled(game)["frames"]
    assert served.saved(game).moves[0] == Move.parse("2d")


def test_every_game_can_be_listed_and_each_file_is_read_once(served, monkeypatch):
    served.play(served.deal(game="scopa_mini"))
    (first,) = saved_files(served)
    for number in range(60):
        shutil.copy(first, served.folder / f"{number:016x}.jsonl")
    listing = served.ask("games")
    assert (len(listing["games"]), listing["total"], listing["ended"]) == (50, 61, 61)
    monkeypatch.delattr(records, "read")
    assert len(served.ask("games?count=100")["games"]) == 61
