"""A class's folder of hand-ins, and each entrant's part of the report."""

import html
import io
import json
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from scopa_agents import arena
from scopa_agents.arena import submissions
from scopa_agents.arena.roster import read_entrants
from scopa_env import Rules, ScopaError, records
from tests.support.arena import PYTHON, ROOT, UNRULY_BOT, needs_posix, program, unruly, write_files

PATTERN = f"exec:{PYTHON} -S students/*/bot.py behave"


@pytest.fixture
def hand_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(submissions, "user_cache_dir", lambda name: tmp_path / "cache")
    return lambda path, text="": write_files(tmp_path, {path: text})


def play(agents, **settings):
    return arena.tournament(agents, **{"deals": 2, "seed": 1, "workers": 1} | settings)


def names_of(agents):
    return [entrant.name for entrant in read_entrants(agents, Rules())]


def test_a_broken_hand_in_is_listed_and_can_be_mended_later(hand_in, tmp_path):
    sound = UNRULY_BOT.read_text()
    for name in ("ann", "D'Angelo, Niccolò + co=1 [late]" + ":x" * (os.name == "posix")):
        hand_in(f"students/{name}/bot.py", sound)
    hand_in("students/blank/bot.py")
    hand_in("students/misnamed/work/main.py", sound)
    hand_in("students/__MACOSX/bot.py")
    hand_in("students/.git/config")
    hand_in("students/marks.csv")
    (tmp_path / "students/empty").mkdir()
    result = play([PATTERN, "greedy"], out="out")
    assert {each.name[:3] for each in result.standings} == {"ann", "D'A", "gre"}
    assert {each.bot: each.reason for each in result.withdrawn} == {
        "blank": "could not start: exited with status 0",
        "empty": f"could not start: {Path('students/empty')} has no bot.py; it is empty",
        "misnamed": f"could not start: {Path('students/misnamed')} has no bot.py; it holds main.py",
    }
    assert result.complete
    for name in ("blank", "empty", "misnamed"):
        hand_in(f"students/{name}/bot.py", sound)
    assert len(play([PATTERN, "greedy"], out="out").standings) == 6


@pytest.mark.slow
def test_python_hand_ins_need_no_class_name(hand_in):
    hand_in("students/ann/bot.py", (ROOT / "bots/starter.py").read_text())
    hand_in("students/bob/bot.py", "print('hello')\nclass Bot(:")
    hand_in("students/cat/BOT.PY")
    result = play(["students/*/bot.py", "greedy"])
    assert sorted(each.name for each in result.standings) == ["ann", "greedy"]
    assert [each.reason.removeprefix("could not start: ") for each in result.withdrawn] == [
        "cannot load bot.py: SyntaxError: invalid syntax (bot.py, line 2)",
        f"{'BOT.PY' if os.name == 'posix' else 'bot.py'} has no class with an act(view) method",
    ]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_hand_ins_play_as_course_systems_deliver_them_or_say_why_not(hand_in, tmp_path, caplog):
    bot = program("assert open('data/weights').read() == '1'")
    work = {"hw/bot.py": bot, "hw/data/weights": "1"}
    write_files(tmp_path / "students/nested/a/b", work)
    write_files(tmp_path / "students/shouted", {"BOT.PY": bot, "data/weights": "1"})
    with tarfile.open("students/tarred.tar.gz", "w:gz") as archive:
        archive.add("students/nested/a", "a")
    hand_in("students/maria.rossi.zip", zipped(work | {"__MACOSX/hw/bot.py": "", "../../out": ""}))
    hand_in(
        "students/maria.verdi/hw.ZIP", zipped({k.replace("/", "\\"): v for k, v in work.items()})
    )
    hand_in("students/twice.zip", zipped({"inner.zip": zipped(work)}))
    hand_in("students/lone.py", "\ufeff" + program().replace("\n", "\r\n"))
    hand_in("students/cut.zip", zipped(work)[:-30])
    hand_in("students/two.zip", zipped({"old/bot.py": bot, "new/bot.py": bot}))
    hand_in("students/essay.pdf")
    hand_in("students/marks.csv")
    before = sorted((tmp_path / "students").rglob("*"))
    result = play(["greedy", f"exec:{PYTHON} -S students/*/bot.py"], deals=1, gauntlet=True)
    assert {each.name for each in result.standings} == {
        *("greedy", "nested", "shouted", "tarred", "maria.rossi", "maria.verdi", "twice", "lone")
    }
    assert not result.forfeits
    reasons = {each.bot: each.reason for each in result.withdrawn}
    assert list(reasons) == ["cut", "essay.pdf", "two"]
    assert "not a whole zip or tar file" in reasons["cut"]
    assert "neither a folder nor an archive" in reasons["essay.pdf"]
    assert "has more than one bot.py" in reasons["two"]
    assert "finds no bot in them: 'marks.csv'." in caplog.text
    assert sorted((tmp_path / "students").rglob("*")) == before
    assert not (tmp_path / "cache/out").exists()


def test_a_hand_in_past_the_limits_is_listed(hand_in, monkeypatch):
    for module in ("submissions", "bot_files"):
        monkeypatch.setattr(f"scopa_agents.arena.{module}.MOST_BYTES", 1000)
    hand_in("students/ann/bot.py")
    hand_in("students/big/bot.py", "#" * 2000)
    hand_in("students/packed.zip", zipped({"bot.py": "#" * 2000}))
    _, big, packed = read_entrants(["students/*/bot.py"], Rules())
    assert "holds more than a bot may have" in big.failure.reason
    assert "cannot unpack" in packed.failure.reason


def test_no_pattern_loses_a_hand_in_to_its_name_or_its_depth(hand_in):
    for path in ("a/maria.rossi.py", "a/maria.verdi.py", "b/ann/x.py", "b/bob/hw/y.py", "b/cat/z"):
        hand_in(path)
    hand_in("a/maria.rossi.zip", zipped({"bot.py": ""}))
    for path in (
        "a/ugo/bot.py",
        "a/kit/__init__.py",
        "b/ann/results.sqlite",
        "b/out/results.sqlite",
    ):
        hand_in(path)
    assert names_of(["a/*.py"]) == ["maria.rossi.py", "maria.verdi", "maria.rossi.zip", "ugo"]
    assert names_of(["b/*/*.py"]) == ["ann/x", "bob", "cat"]
    assert names_of(["b/**/y.py"]) == ["ann", "bob", "cat"]


@needs_posix
def test_a_start_script_from_windows_or_an_archive_runs_and_a_link_out_does_not(hand_in, tmp_path):
    for name in ("maria.rossi", "maria.verdi"):
        hand_in(f"bin/{name}", f"\ufeff#!/bin/sh\r\nexec {PYTHON} -S ../bot.py\r\n")
        hand_in(f"class/{name}/run.sh", "#!/bin/no-such-shell\n")
    hand_in("bot.py", program())
    assert {each.name for each in play(["exec:bin/*"]).standings} == {"maria.rossi", "maria.verdi"}
    (tmp_path / "class/maria.verdi/run.sh").unlink()
    (tmp_path / "class/maria.verdi/run.sh").symlink_to("../maria.rossi/run.sh")
    missing, linked = play(["exec:class/*/run.sh"]).withdrawn
    assert "its interpreter is missing" in missing.reason
    assert "is a link to a file outside the hand-in" in linked.reason


def test_a_changed_bot_is_replaced_by_the_name_that_a_keyboard_types(hand_in):
    stored, typed = "Niccolo\u0300 Neri_101", "Niccol\u00f2 Neri_101"
    agents = [f"exec:{PYTHON} -S students/*/bot.py", "greedy"]
    hand_in(f"students/{stored}/bot.py", program())
    play(agents, out="out")
    hand_in(f"students/{stored}/bot.py", program("# mended"))
    with pytest.raises(ScopaError, match=f"--replace '{stored}'"):
        play(agents, out="out")
    assert play(agents, out="out", replace=typed).games == 4


@needs_posix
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
    shown = {each["address"]: each for each in shown}
    games = [each for each in records.read(tmp_path / "games.jsonl") if not each.forfeit]
    assert "speaks protocol 2" in parts["gone"]
    assert "RuntimeError: boom" in parts["a"]
    assert "boom" not in parts["greedy"]
    for bot in result.standings:
        assert f"It won {bot.wins}, tied {bot.ties} and lost {bot.losses}." in parts[bot.name]
        own = (each for each in games if bot.name in each.players)
        margins = sorted(each.game().margins[each.players.index(bot.name)] for each in own)
        links = re.findall(r'"#(game-\d+)/end">by (\d+) against <bdi>(.*?)<', parts[bot.name])
        assert [-int(margin) for _, margin, _ in links] == margins[:3]
        for game, _, opponent in links:
            assert set(shown[game]["seating"]["names"]) == {bot.name, html.unescape(opponent)}


@pytest.mark.parametrize("out", [".", "tournaments/1"])
def test_results_among_the_hand_ins_are_no_hand_in(out, hand_in):
    hand_in("ann/bot.py")
    play(["greedy", "random"], out=out)
    assert names_of(["*/bot.py", "greedy"]) == ["ann", "greedy"]


def test_bots_that_are_lone_files_share_data_but_not_the_marks(hand_in):
    for name in ("ann.py", "bob.PY", "marks.csv", "marks.xlsx", "data/table.csv"):
        hand_in(f"students/{name}", "#")
    ann, bob = read_entrants(["students/*.py"], Rules())
    assert not bob.failure
    assert sorted(ann.fingerprint.files) == ["ann.py", "data/table.csv"]
