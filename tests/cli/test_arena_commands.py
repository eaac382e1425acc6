"""`scopa match`, `scopa tournament` and `scopa check`."""

import json
import os
import subprocess
import warnings
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
import typer.core

from scopa_agents import arena
from scopa_agents.arena.results import plain
from scopa_env import Rules, records
from tests.support.arena import (
    ENVIRONMENT,
    SCOPA,
    start_scopa,
    unruly,
    write_files,
)
from tests.support.games import record_of_blunder
from tests.support.terminal import call_scopa, run_scopa


@pytest.fixture
def scopa(monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return partial(call_scopa, monkeypatch, capsys)


def test_match_prints_the_python_result(scopa):
    command = ["match", "greedy", "random", "--deals", 50, "--seed", 1]
    command += ["--players", 3, "--rule", "napola=on"]
    result = arena.match("greedy", "random", Rules(players=3, napola=True), 50, 1)
    printed = json.loads(scopa(*command, "--json", "--record", "games.jsonl")[1])
    assert printed["margins"] == result.margins.tolist()
    for name in ("margin", "interval", "wins", "ties", "losses", "games", "points"):
        assert printed[name] == plain(getattr(result, name))
    assert len(list(records.read("games.jsonl"))) == 150
    text = scopa(*command)[1]
    assert "napola, 3 players, 3 cards each and 4 on the table" in text
    assert f"{result.margin:+.3f}" in text
    assert result.verdict in text


def test_a_sequential_match_does_not_give_the_time_to_its_ceiling(scopa, monkeypatch):
    monkeypatch.setattr("scopa_cli.progress.LOG_EVERY_SECONDS", -1)
    command = ["match", "greedy", "random", "--seed", 1, "--workers", 1]
    errors = scopa(*command, "--sprt")[2]
    assert "of at most 100,000 deals" in errors
    assert "left" not in errors
    assert "of 1,000 deals" in scopa(*command)[2]


def test_match_stores_and_resumes_in_a_folder(scopa, tmp_path):
    command = ["match", "greedy", "random", "--out", "m", "--fresh-decks", "--workers", 1, "--json"]
    seed = json.loads(scopa(*command, "--deals", 5)[1])["seed"]
    _, printed, errors = scopa(*command, "--deals", 9)
    expected = arena.match("greedy", "random", deals=9, seed=seed, fresh_decks=True)
    assert json.loads(printed)["margins"] == expected.margins.tolist()
    assert printed == (tmp_path / "m/results.json").read_text()
    assert "report.html" in errors


def test_an_interval_without_ends_is_valid_json(scopa):
    printed = scopa("match", "greedy", "random", "--deals", 1, "--json")[1]
    assert json.loads(printed)["interval"] == [None, None]


def test_match_stops_early_with_sprt(scopa):
    printed = json.loads(scopa("match", "greedy", "random", "--sprt", "--seed", 1, "--json")[1])
    assert printed["sprt"] == "better"
    assert printed["deals"] < 300


def test_a_tournament_from_a_file_and_flags_can_be_shown_again(scopa, tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "t.toml").write_text(
        "deals = 99\nworkers = 1\nout = 'out'\n[agents]\ng = 'greedy'\nr = 'random'\n"
    )
    status, printed, _ = scopa("tournament", "--config", "class/t.toml", "--deals", 5, "--json")
    result = json.loads(printed)
    assert (status, result["deals"], result["games"]) == (0, 5, 10)
    assert json.loads((tmp_path / "class/out/results.json").read_text()) == result
    assert json.loads(scopa("tournament", "--out", "class/out", "--json")[1]) == result


def test_without_a_folder_a_finished_tournament_is_not_reused(scopa, tmp_path):
    command = ["tournament", "greedy", "random", "--deals", "5", "--workers", "1", "--json"]
    first, second = (json.loads(scopa(*command)[1]) for _ in range(2))
    assert first["seed"] != second["seed"]
    (page, _) = sorted(tmp_path.glob("tournaments/*/report.html"))
    page.unlink()  # as if it had been killed
    assert json.loads(scopa(*command)[1]) == first
    page.unlink()
    assert json.loads(scopa(*command, "--replace", "random")[1])["seed"] == first["seed"]


def test_paired_and_trust_turn_the_defaults_off(scopa):
    command = ["tournament", unruly("behave"), "greedy", "--deals", 1, "--workers", 1, "--json"]
    default, off = (
        json.loads(scopa(*command, *flags)[1]) for flags in ([], ["--paired", "--trust"])
    )
    assert (default["fresh_decks"], off["fresh_decks"]) == (True, False)
    assert ["--trust" in each["confinement"][0] for each in (default, off)] == [False, True]


def test_on_windows_a_pattern_arrives_as_it_was_typed(scopa, tmp_path, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    write_files(tmp_path, {"students/anna/bot.py": "", "students/bruno/essay.txt": ""})
    printed = scopa("tournament", "students/*/bot.py", "--workers", 1, "--json")[1]
    assert [each["bot"] for each in json.loads(printed)["withdrawn"]] == ["anna", "bruno"]


@pytest.mark.parametrize(
    "command",
    [
        "match greedy random --record out/results.sqlite",
        "match greedy random --record out/forfeits.jsonl",
        "match greedy random --out new --record new/results.json",
        "replay out/samples.jsonl --html out/report.html",
        "replay out/samples.jsonl --html out/../out/results.sqlite",
        "replay out/samples.jsonl --game 1 --gif out/standings.csv",
    ],
)
def test_no_option_writes_over_a_file_of_results(command, scopa, tmp_path):
    (tmp_path / "out").mkdir()
    arena.tournament(["greedy", "random"], deals=1, workers=1, out="out")
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    status, _, errors = scopa(*command.split())
    assert (status, "is a file of the results in its folder" in errors) == (2, True)
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before


def test_groups_are_named_on_the_command_line(scopa):
    agents = ["a=greedy", "b=greedy", "c=random", "d=random"]
    flags = ["--group", "new=a,b", "--group", "old=c, d", "--deals", 200, "--seed", 1]
    assert "new is stronger than old." in scopa("tournament", *agents, *flags, "--workers", 1)[1]


def test_names_and_output_cannot_drive_the_terminal(scopa, tmp_path):
    agents = {"\x1b[2J[bold]": unruly("nonsense"), "g": "greedy"}
    arena.tournament(agents, deals=4, seed=1, workers=1, out=tmp_path)
    printed = scopa("tournament", "--out", tmp_path)[1]
    assert r"First forfeit of \x1b[2J[bold]: answered" in printed
    for command in (["check"], ["match", "greedy"]):
        printed += "".join(scopa(*command, unruly("nonsense"))[1:])
    assert "\x1b" not in printed


def test_check_explains_and_sets_the_status(scopa):
    status, printed, _ = scopa("check", unruly("raise"))
    assert status == 1
    assert "position: table_size=10 seat=0 hand=" in printed
    assert "| RuntimeError: boom" in printed
    status, printed, _ = scopa("check", unruly("behave"), "--json")
    assert (status, json.loads(printed)["passed"]) == (0, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("match gredy random", "did you mean 'greedy'"),
        ("match greedy random --deals 0", "deals must be"),
        ("match greedy random --difference -1", "difference must be above 0"),
        ("match greedy random --record .", "cannot write"),
        ("match bot.py:Bot random", "ZeroDivisionError: division by zero (bot.py, line 2)"),
        ("check exec:node bot.js", "put a command in quotes"),
        ("check exec:bot.py", "is not executable: write it as in"),
        ("tournament", "at least two agents"),
        ("tournament --out nowhere", "no tournament results in nowhere"),
        ("tournament greedy random --out bot.py", "cannot write to"),
        ("tournament greedy random --config none.toml", "cannot read none.toml"),
        ("tournament greedy random --group a", "NAME=A,B"),
        ("check missing.py:Bot", "no bot file"),
        ("check ~missing.py:Bot", "no bot file"),
        ("tournament --out ~nowhere", "no tournament results in ~nowhere"),
        ("tournament --config ~none.toml", "cannot read ~none.toml"),
        ("match champion:run=~none greedy", "~none is not a training run"),
        ("replay ~none.jsonl", "cannot read ~none.jsonl"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, cause, scopa, tmp_path):
    (tmp_path / "bot.py").write_text("class Bot:\n    def act(self, view): 1 / 0")
    status, printed, errors = scopa(*command.split())
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "tournaments").exists()


@pytest.mark.slow
def test_a_terminal_shows_the_time_left_and_a_leaderboard(tmp_path):
    screen, terminal = pytest.importorskip("pty", reason="it needs a POSIX terminal").openpty()
    command = [*SCOPA, "tournament", "greedy", "random", "--deals", "100000", "--workers", "1"]
    environment, shown = ENVIRONMENT | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment, cwd=tmp_path
    ):
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that it has closed
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    for text in (b"of 100,000 deals", b"0:00:0", b"left", b"rating", b"greedy"):
        assert text in shown


@pytest.mark.slow
@pytest.mark.parametrize("command", ["match", "tournament --workers 1", "tournament --workers 2"])
def test_a_warning_of_untrained_rules_is_given_once(command, tmp_path):
    flags = ["--deals", 20, "--rule", "hand_size=2"]
    with start_scopa(*command.split(), "ppo", "champion:effort=1", *flags, cwd=tmp_path) as process:
        errors = process.communicate(timeout=600)[1]
    assert process.returncode == 0, errors
    assert errors.count("no shipped network") == errors.count("scopa: warning: no shipped") == 1


def test_a_warning_is_not_repeated(scopa):
    scopa("--help")
    lines = [warnings.formatwarning(text, UserWarning, "a.py", 1) for text in "aba"]
    assert lines == ["scopa: warning: a\n", "scopa: warning: b\n", ""]


@pytest.mark.parametrize("command", ["replay", "compare"])
def test_what_an_agent_prints_stays_out_of_the_json(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chatty.py").write_text(
        "class Chatty:\n"
        "    def __init__(self): print('hello')\n"
        "    def act(self, view): return view.legal_moves[0]\n"
        "    def move_values(self, view): return print('hm') or dict.fromkeys(view.legal_moves, 0)"
    )
    records.write("games.jsonl", record_of_blunder())
    words = {"replay": "games.jsonl --agent", "compare": "greedy random --deals 1 --appraiser"}
    arguments = [command, *words[command].split(), "chatty.py", "--seed=1", "--json"]
    assert json.loads(run_scopa(monkeypatch, capsys, arguments))
