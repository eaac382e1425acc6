import io
import json
import re
import sys

import pytest
from PIL import Image

from scopa_env import Move, records, view_from_position
from scopa_env.records import Forfeit, Record
from tests.support.games import played, record_of_blunder
from tests.support.terminal import run_scopa

BETTER = "take 1c + 1s + 1b + 7d with 10c"


@pytest.fixture
def replay(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    forfeit = Forfeit(1, "it printed \x1b[2J")
    records.write(
        "games.jsonl",
        [
            Record.from_game(played(), ["exec:touch ran", "[red]\x1b]0;x"]),
            record_of_blunder(),
            Record.from_game(played("scopone", moves=5), ["a", "b", "a", "b"], forfeit),
        ],
    )

    def run(*arguments, typed=None, status=None):
        if typed is not None:
            monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
            for stream in (sys.stdin, sys.stdout):
                monkeypatch.setattr(stream, "isatty", lambda: True, raising=False)
        return run_scopa(monkeypatch, capsys, ["replay", "games.jsonl", *arguments], status)

    return run


def test_a_pipe_gets_every_move_of_every_game_and_names_stay_text(replay, tmp_path):
    shown = replay()
    assert len(re.findall(r"^ +\d+\. table", shown, re.MULTILINE)) == 36 + 1 + 5
    for words in ("[red]\\x1b]0;x", "Primiera", "Left unfinished", "Forfeited by b (1) & b (3)"):
        assert words in shown
    assert "\x1b" not in shown
    assert not (tmp_path / "ran").exists()


def test_one_seats_replay_hides_the_other_hands(replay):
    record = list(records.read("games.jsonl"))[2]
    for typed in (None, "\n" * 6):
        named = set(re.findall(r"\b\d+[dcsb]\b", replay("--game", "3", "--seat", "0", typed=typed)))
        assert not named & set(map(str, record.game().view(0).unseen))


def test_a_terminal_steps_forwards_back_and_to_any_move(replay):
    shown = replay(typed="\n\nb\n30\nnonsense\n99\np\ne\n\nq\n")
    assert re.findall(r"Move (\d+) of (\d+)", shown) == [
        *((number, "36") for number in ("1", "2", "3", "2", "30")),
        ("1", "1"),
    ]
    assert shown.count("is no command") == 2
    assert view_from_position(re.search("seat=.*", shown)[0]) == played(moves=29).view()


@pytest.mark.parametrize("agent", ["ismcts", "greedy"])
def test_an_agent_marks_the_costly_move_in_a_game(replay, agent):
    shown = replay("--game", "2", "--agent", agent)
    assert re.search(
        rf"careless laid 6c\n.*cost \d\.\d\d points. Better: {re.escape(BETTER)}", shown
    )


def test_a_whole_file_is_summed_up_by_player(replay):
    shown = replay("--agent", "ismcts:iterations=200", "--top", "2")
    assert "3 games reviewed" in shown
    assert shown.count("; better: ") == 2
    assert max(map(len, shown.splitlines())) <= 80
    found = json.loads(replay("--agent", "ismcts", "--player", "careless", "--json"))
    assert (found["games"], list(found["players"])) == (1, ["careless"])
    (worst,) = found["costliest"]
    assert (worst["game"], worst["move"], worst["played"]) == (2, 1, "6c")
    assert Move.parse(worst["preferred"]) in view_from_position(worst["position"]).legal_moves
    assert found["players"]["careless"]["cost"]["missed capture"] > 0


def test_a_game_is_written_as_a_page_and_as_a_gif(replay, tmp_path):
    replay("--game", "2", "--agent", "ismcts", "--html", "game.html", "--gif", "game.gif")
    assert BETTER in (tmp_path / "game.html").read_text(encoding="utf-8")
    with Image.open("game.gif") as gif:
        assert gif.n_frames == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--game", "4"), "holds 3 games, so no game 4"),
        (("--player", "carefull"), "did you mean 'careful'"),
        (("--seat", "7"), "seat 7"),
        (("--json",), "needs --agent"),
        (("--gif", "./games.jsonl"), "exists and is not a GIF"),
        (("--html", "games.jsonl"), "exists and is not a page"),
        (("--game", "2", "--gif", "missing/game.gif"), "cannot write"),
    ],
)
def test_a_mistake_is_one_line(replay, arguments, cause):
    (line,) = replay(*arguments, status=2).splitlines()
    assert cause in line


def test_a_damaged_line_is_named_or_skipped(replay, tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text(path.read_text().replace('"moves":["6c"]', '"moves":["7d"]'))
    assert "games.jsonl, line 2: move 1: cannot play 7d" in replay(status=2)
    with pytest.warns(records.RecordWarning):
        assert "Forfeited" in replay("--skip-damaged")
