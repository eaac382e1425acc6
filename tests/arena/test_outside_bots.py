import copy
import inspect
import json
import os
import pickle
import re
import shutil
import subprocess
import sys

import pytest

from scopa_agents import arena, load
from scopa_agents.external.confinement import support
from scopa_agents.external.protocol import view_as_json
from scopa_env import Game, Rules, ScopaError, View
from tests.support.arena import (
    ENVIRONMENT,
    ROOT,
    UNRULY_BOT,
    FirstMove,
    pids_in,
    unruly,
    write_files,
)
from tests.support.games import played

PYTHON_STARTER = f"{ROOT}/bots/starter.py:StarterBot"
JS_STARTER = f"exec:node '{ROOT}/bots/starter.js'"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")

STUDENT = """
import random
import utils

class Bot:
    def __init__(self, skip=0):
        self.moves = skip

    def act(self, view):
        import utils as later
        assert open("name.txt").read() == utils.NAME == later.NAME == {name!r}
        self.moves += 1
        assert self.moves <= 18
        return random.choice(view.legal_moves)
"""


@pytest.fixture
def students(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "bot.py").write_text(STUDENT.format(name=name))
        (tmp_path / name / "utils.py").write_text(f"NAME = {name!r}")
        (tmp_path / name / "name.txt").write_text(name)
    yield ["ann/bot.py:Bot", "bob/bot.py:Bot"]
    sys.modules.pop("utils", None)


def test_each_student_finds_their_own_files_and_starts_each_game_afresh(students):
    result = arena.tournament(students, deals=5, seed=1, workers=1)
    assert (result.games, result.forfeits, result.withdrawn) == (10, (), ())


@pytest.mark.slow
def test_bots_that_use_the_global_generator_repeat_with_any_workers(students):
    one, two = (arena.tournament(students, deals=30, seed=1, workers=n) for n in (1, 2))
    assert one == two
    assert not one.forfeits


def test_load_keeps_neighbours_apart_too_and_passes_options(students):
    ann, bob = (load(f"{spec}:skip=3") for spec in students)
    assert [sys.modules[type(bot).__module__].utils.NAME for bot in (ann, bob)] == ["ann", "bob"]
    assert ann.moves == 3


SCRIPT = """
import argparse, importlib.util, multiprocessing, pathlib, pickle
import numba, numpy as np

OPTIONS = argparse.ArgumentParser().parse_args([] if __name__ == "__mp_main__" else None)
assert importlib.util.find_spec("bot").origin == __file__

@numba.njit(cache=True)
def last(count):
    return np.arange(count).max()

def double(number):
    return 2 * number

class Agent:
    pass

class Bot:
    def __init__(self):
        assert type(pickle.loads(pathlib.Path("trained.pickle").read_bytes())) is Agent
        assert type(pickle.loads(pickle.dumps(Agent()))) is Agent
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.map(double, [2]) == [4]

    def reset(self, seed):
        pass

    def act(self, view):
        return view.legal_moves[last(len(view.legal_moves))]

if __name__ == "__main__":
    pathlib.Path("trained.pickle").write_bytes(pickle.dumps(Agent()))
    Bot()
"""


@pytest.mark.slow
def test_what_works_as_a_script_works_as_a_bot_and_in_a_copy_of_its_folder(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "bot.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "bot.py"], cwd=home, env=ENVIRONMENT, check=True)
    at_home = arena.match(f"a={home}/bot.py", "greedy", deals=2, seed=1, trust=True)
    assert list(home.glob("__pycache__/*.nbi"))
    copied = shutil.copytree(home, tmp_path / "handed_in")
    trust = support().level > 0 and not support().has_namespace  # a pool needs /dev/shm
    assert arena.match(f"a={copied}/bot.py", "greedy", deals=2, seed=1, trust=trust) == at_home
    subprocess.run([sys.executable, "-c", "import bot; bot.last(3)"], cwd=home, check=True)


def test_a_neighbour_named_like_a_standard_module_is_the_one_imported(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    bot = (
        "import secrets\nclass Bot:\n def act(self, view): return secrets.choice(view.legal_moves)"
    )
    write_files(tmp_path, {"bot.py": bot, "secrets.py": "def choice(moves): return moves[0]"})
    expected = arena.match(FirstMove(), "greedy", deals=5, seed=1).margins.tolist()
    spec = f"{tmp_path}/bot.py"
    for agent, trust in ((spec, False), (spec, True), (load(spec), False)):
        played = arena.match(agent, "greedy", deals=5, seed=1, trust=trust)
        assert played.margins.tolist() == expected
    assert hasattr(sys.modules["secrets"], "randbits")


def test_bots_of_one_file_name_can_all_be_pickled(students):
    bots = [load(spec) for spec in students]
    assert type(bots[1]).__module__ == "bot"
    assert [type(pickle.loads(pickle.dumps(bot))) for bot in bots] == list(map(type, bots))


ACT = "\n def act(self, view): ...\n"


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (f"class Notes: ...\nclass Mine:{ACT}Alias = Mine", "Mine"),
        (f"from scopa_agents import Agent, PolicyAgent\nclass Mine(Agent):{ACT}", "Mine"),
        (f"import typing\nclass Plays(typing.Protocol):{ACT}class Mine:{ACT}", "Mine"),
        ("from tests.support.arena import FirstMove\nclass Mine(FirstMove): ...", "Mine"),
        ("from tests.support.arena import FirstMove", "FirstMove"),
        (f"class Old:{ACT}class New:{ACT}", "several bots (Old, New): name one, as in bot.py:New"),
        ("from scopa_agents import Agent, PolicyAgent", "bot.py has no class with an act"),
    ],
)
def test_a_file_with_one_bot_needs_no_class_name(source, found, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "bot.py").write_text(source)
    if found.isalpha():
        assert type(load(f"{tmp_path}/bot.py")).__name__ == found
    else:
        with pytest.raises(ScopaError, match=re.escape(found)):
            load(f"{tmp_path}/bot.py")


@pytest.mark.slow
def test_an_edit_does_not_reach_a_bot_that_is_playing(tmp_path):
    file, source = (
        tmp_path / "bot.py",
        "class Bot:\n def act(self, view): return view.legal_moves[0]",
    )
    file.write_text(source)
    result = arena.match(
        str(file), "greedy", None, 5, 1, progress=lambda *_: file.write_text(source + " and None")
    )
    assert (
        result.margins.tolist() == arena.match(FirstMove(), "greedy", None, 5, 1).margins.tolist()
    )


def test_a_module_is_found_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "club").mkdir()
    (tmp_path / "club" / "first.py").write_text("from club.base import FirstMove")
    (tmp_path / "club" / "base.py").write_text(inspect.getsource(FirstMove))
    hosted = arena.match("club.first:FirstMove", "greedy", deals=3, seed=1)
    here = arena.match(load("club.first:FirstMove"), "greedy", deals=3, seed=1)
    assert hosted.margins.tolist() == here.margins.tolist()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class Bot(:", r"SyntaxError: .* \(bot.py, line 1\)"),
        ("\nimport no_such_library", r"ModuleNotFoundError: .* \(bot.py, line 2\)"),
        ("class Bots:\n def act(self, view): ...", "did you mean 'Bots'"),
        ("class Bot: ...", "no act"),
        ("class Bot:\n def __init__(self, depth): ...", "cannot build Bot: TypeError"),
    ],
)
def test_a_file_that_gives_no_bot_is_explained(source, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "bot.py").write_text(source)
    with pytest.raises(ScopaError, match=cause):
        load(f"{tmp_path}/bot.py:Bot")


@pytest.mark.slow
def test_an_object_enters_a_tournament_in_a_process_of_its_own():
    here = os.getpid()

    class Elsewhere(FirstMove):
        def act(self, view):
            assert os.getpid() != here
            return super().act(view)

    agents = {"a": Elsewhere(), "b": "greedy"}
    result = arena.tournament(agents, deals=4, seed=1, workers=1, fresh_decks=False)
    match = arena.match(FirstMove(), "greedy", deals=4, seed=1)
    assert {each.name: each.margin for each in result.standings}["a"] == match.margin


def test_a_program_plays_as_the_same_bot_in_python_and_partners_share_no_process(tmp_path):
    bot = unruly("behave", 1, tmp_path / "pids")
    program = arena.match(bot, "random", "scopone", 3, 1, trust=True)
    python = arena.match(FirstMove(), "random", "scopone", 3, 1)
    assert program.margins.tolist() == python.margins.tolist()
    assert len(set(pids_in(tmp_path / "pids"))) == 4  # two seats, in each of a deal's two games


def test_a_loaded_program_is_an_agent_and_its_copy_has_its_own_process(tmp_path):
    view, agent = Game(seed=1).view(), load(unruly("behave", 1, tmp_path / "pids"))
    assert agent.act(view) == copy.deepcopy(agent).act(view) == view.legal_moves[0]
    agent.close()
    assert len(set(pids_in(tmp_path / "pids"))) == 2


def test_a_command_is_run_without_a_shell_in_its_scripts_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "Ann Lee"
    folder.mkdir()
    shutil.copy(UNRULY_BOT, folder / "bot.py")
    spec = (
        unruly("behave", 1, "pids", script="Ann Lee/bot.py")
        + " ; touch hacked $(touch too) '1 + 1'"
    )
    arena.match(spec, "greedy", deals=1, trust=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["Ann Lee", "bot.py", "pids"]
    assert pids_in(folder / "pids")


def test_a_program_is_sent_its_whole_view_and_nothing_else():
    view = played("scopone", moves=17).view()
    sent = json.loads(json.dumps(view_as_json(view)))
    public = {name for name in dir(View) if not name.startswith("_")} - {"to_move"}
    assert set(sent) == public - {"opening_sweep"} | {"rules"}
    assert set(view_as_json(played("escoba", moves=3).view())) == public | {"rules"}
    assert Rules(**sent["rules"]) == view.rules
    assert sent["history"] == [[seat, str(move)] for seat, move in view.history]
    assert sent["piles"] == [list(map(str, pile)) for pile in view.piles]
    for name in ("hand", "table", "unseen", "legal_moves"):
        assert sent[name] == list(map(str, getattr(view, name)))
    for cards in (sent["hand"], sent["table"], sent["unseen"], *sent["piles"]):
        assert cards == sorted(cards, key=lambda card: ("dcsb".index(card[-1]), int(card[:-1])))


@pytest.mark.parametrize(
    "spec", [PYTHON_STARTER, pytest.param(JS_STARTER, marks=needs_node)], ids=["python", "js"]
)
def test_the_starter_bots_pass_the_check_and_beat_random(spec, monkeypatch):
    result = arena.check(spec, move_time=60)
    assert (result.passed, result.warnings) == (True, ())
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert arena.match(load(spec), "random", deals=50, seed=1).interval[0] > 0


def test_the_check_shows_the_position_that_a_bot_got_wrong():
    result = arena.check(unruly("illegal"))
    failed = [trial for trial in result.trials if trial.problem]
    assert not result.passed
    assert [trial.title[:15] for trial in failed] == ["a crowded table", "whole games fro"]
    assert "table_size=10" in failed[0].position
    assert len(failed[0].legal_moves) == 75
    assert "is not in the hand" in failed[0].problem


@pytest.mark.slow
def test_the_check_warns_of_a_bot_whose_games_do_not_repeat():
    class Unseeded:
        def act(self, view):
            return view.legal_moves[os.urandom(1)[0] % len(view.legal_moves)]

    result = arena.check(Unseeded(), "scopone", move_time=60)
    assert result.passed
    assert "played differently" in result.warnings[0]
