"""A class's folder of hand-ins, and each entrant's part of the report."""

import html
import json
import re
import shutil
import sys

import pytest

from scopa_agents import arena
from scopa_agents.arena.entrants import read_entrants
from scopa_env import Rules, ScopaError, records
from tests.support.arena import ROOT, UNRULY_BOT, unruly

PATTERN = f"exec:{sys.executable} -S students/*/bot.py behave"


@pytest.fixture
def hand_in(tmp_path, monkeypatch):
    def write(path, text=""):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    monkeypatch.chdir(tmp_path)
    return write


def play(agents, **settings):
    return arena.tournament(agents, **{"deals": 2, "seed": 1, "workers": 1} | settings)


def names_of(agents):
    return [entrant.name for entrant in read_entrants(agents, Rules())]


def test_a_broken_hand_in_is_listed_and_can_be_mended_later(hand_in, tmp_path):
    sound = UNRULY_BOT.read_text()
    for name in ("ann", "D'Angelo, Niccolò + co=1:x [late]"):
        hand_in(f"students/{name}/bot.py", sound)
    hand_in("students/blank/bot.py")
    hand_in("students/nested/work/bot.py", sound)
    hand_in("students/__MACOSX/bot.py")
    hand_in("students/.git/config")
    hand_in("students/marks.csv")
    (tmp_path / "students/empty").mkdir()
    result = play([PATTERN, "greedy"], out="out")
    assert {each.name[:3] for each in result.standings} == {"ann", "D'A", "gre"}
    assert {each.bot: each.reason for each in result.withdrawn} == {
        "blank": "could not start: exited with status 0",
        "empty": "could not start: students/empty has no bot.py; it is empty",
        "nested": "could not start: students/nested has no bot.py; it holds work",
    }
    assert result.complete
    for name in ("blank", "empty", "nested"):
        hand_in(f"students/{name}/bot.py", sound)
    assert len(play([PATTERN, "greedy"], out="out").standings) == 6


@pytest.mark.slow
def test_python_hand_ins_need_no_class_name(hand_in):
    hand_in("students/ann/bot.py", (ROOT / "bots/starter.py").read_text())
    hand_in("students/bob/bot.py", "print('hello')\nclass Bot(:")
    hand_in("students/cat/bot.py")
    result = play(["students/*/bot.py", "greedy"])
    assert sorted(each.name for each in result.standings) == ["ann", "greedy"]
    assert [each.reason.removeprefix("could not start: ") for each in result.withdrawn] == [
        "cannot load bot.py: SyntaxError: invalid syntax (bot.py, line 2)",
        "bot.py has no class with an act(view) method",
    ]


def test_names_are_what_the_stars_match(hand_in, tmp_path):
    for path in (
        "a/ann.py",
        "a/bob.py",
        "b/x/1/bot.py",
        "b/y/1/bot.py",
        "c/*/bot.py",
        "c/d/bot.py",
    ):
        hand_in(path)
    for name in ("one", "two"):
        shutil.copytree(ROOT / "tests/data/run-v1", tmp_path / "runs" / name)
    assert names_of(["a/*.py"]) == ["ann", "bob"]
    assert names_of(["b/*/*/bot.py"]) == ["x/1", "y/1"]
    assert names_of(["runs/*:temperature=1"]) == ["one", "two"]
    assert names_of(["late=a/*.py"]) == names_of({"late": "a/*.py"}) == ["late/ann", "late/bob"]
    (member,) = read_entrants([f"{tmp_path}/a/*.py:Bot:depth=2"], Rules())[1].members
    assert (member.agent.attribute, member.agent.options) == ("Bot", {"depth": "2"})
    for literal in ("c/*/bot.py", "a/ann.py:Bot:files=b/*", "exec:sh a/ann.py b/*/1/bot.py"):
        assert names_of([literal, "greedy"]) == [literal, "greedy"]
    for pattern in ("nobody/*/bot.py", "b/*/bott.py"):
        with pytest.raises(ScopaError, match="nothing matches the pattern"):
            names_of([pattern, "greedy"])


def test_each_entrant_has_its_results_forfeits_and_heaviest_defeats(tmp_path):
    agents = [unruly("raise", 7, name="a"), "greedy", "random", unruly("future", name="gone")]
    result = play(agents, deals=10, out=tmp_path, record=True, withdraw_after=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    parts = dict(re.findall(r'class="entrant" id="bot-(\w+)">(.*?)</section>', page, re.DOTALL))
    shown = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["games"]
    games = [each for each in records.read(tmp_path / "games.jsonl") if not each.forfeit]
    assert "speaks protocol 2" in parts["gone"]
    assert "RuntimeError: boom" in parts["a"]
    assert "boom" not in parts["greedy"]
    for bot in result.standings:
        assert f"It won {bot.wins}, tied {bot.ties} and lost {bot.losses}." in parts[bot.name]
        own = (each for each in games if bot.name in each.players)
        margins = sorted(each.game().margins[each.players.index(bot.name)] for each in own)
        links = re.findall(r'data-game="(\d+)">by (\d+) against <bdi>(.*?)<', parts[bot.name])
        assert [-int(margin) for _, margin, _ in links] == margins[:3]
        for game, _, opponent in links:
            assert set(shown[int(game)]["seating"]["names"]) == {bot.name, html.unescape(opponent)}
