"""The hints and reviews of `scopa serve`."""

import json
import os

import pytest

from scopa_agents.external.agent import Limits
from scopa_env.records import Record
from tests.support.arena import is_running, unruly
from tests.support.games import record_of_blunder
from tests.support.serving import Served, patiently, saved_files
from tests.support.terminal import run_scopa

VALUING_BOT = """
import os, pathlib, time

class Bot:
    def act(self, view):
        return view.legal_moves[0]

    def move_values(self, view):
        while not pathlib.Path(__file__).with_name("go").exists():
            time.sleep(0.01)
        return dict.fromkeys(view.legal_moves, os.getpid())
"""


@pytest.mark.parametrize("adviser", ["ismcts", "greedy"])
def test_a_hint_values_every_move(served, adviser):
    game = served.deal()
    hint = served.hint(game, "hint", adviser)
    offered = {move["name"] for move in served.ask(game)["moves"]}
    assert {move["name"] for move in hint["moves"]} == offered
    assert hint["preferred"]["name"] == hint["moves"][0]["name"] == "8dx7s+1b"
    assert (hint["valuedBy"] is None) == (adviser == "ismcts")


def test_a_review_marks_the_blunder_of_a_game_that_was_given_up(served):
    game = served.resume(record_of_blunder(["You", "greedy"]))
    served.settled(game)
    served.ask(f"{game}/give-up", {})
    (mark,) = served.hint(game, "review", "ismcts")["marks"]
    assert (mark["played"]["name"], mark["better"]["name"]) == ("6c", "10cx7d+1c+1s+1b")
    assert served.download(f"{game}/record")[0].winner == 1


@pytest.mark.parametrize("adviser", ["ismcts", "ismcts:seconds=0.001", "random", "behave"])
def test_who_follows_every_hint_is_never_marked(tmp_path, adviser):
    named = unruly(adviser) if adviser == "behave" else adviser
    with Served(tmp_path, [named]) as served:
        game = served.deal(game="scopa_mini", target=11)
        while not (state := served.settled(game))["isOver"]:
            move = served.hint(game, "hint", adviser)["preferred"]["name"]
            served.ask(f"{game}/move", {"at": state["at"], "move": move})
        review = served.hint(game, "review", adviser)
    assert (review["agreed"], review["marks"]) == (review["choices"], [])
    assert review["choices"] > 3


def test_scopa_replay_gives_the_costs_that_the_hint_showed(served, monkeypatch, capsys):
    game = served.resume(Record("scopa", record_of_blunder().decks, []))
    values = {move["name"]: move["value"] for move in served.hint(game, "hint", "ismcts")["moves"]}
    served.ask(f"{game}/move", {"at": 0, "move": "6c"})
    served.settled(game)
    command = ["replay", *saved_files(served), "--agent", "ismcts", "--seat", "0", "--json"]
    (worst,) = json.loads(run_scopa(monkeypatch, capsys, command))["costliest"]
    assert worst["cost"] == values[worst["preferred"]] - values["6c"]


def test_an_adviser_of_ones_own_has_its_own_process_and_a_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("scopa_cli.session.ADVISER_LIMITS", Limits(move_time=2))
    (tmp_path / "mine.py").write_text(VALUING_BOT)
    with Served(tmp_path, [f"mine={tmp_path / 'mine.py'}"]) as served:
        game = served.deal()
        path, body = f"/api/{game}/hints/hint", {"adviser": "mine", "at": 0}
        refusal = patiently(lambda: json.loads(served.send("POST", path, body)[1]).get("error"))
        assert refusal == "mine: took over 2 s for a move"
        (tmp_path / "go").touch()
        hint = served.hint(game, "hint", "mine")
    (pid,) = {move["value"] for move in hint["moves"]}
    assert (hint["valuedBy"], pid != os.getpid()) == (None, True)
    patiently(lambda: not is_running(int(pid)))
