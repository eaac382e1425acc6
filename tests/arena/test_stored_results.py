"""The database: its versions, and damage to it."""

import os
import random
import shutil
import sqlite3
import sys
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pytest

from scopa_agents import arena
from scopa_agents.arena.store import uri_of
from scopa_env import ScopaError
from tests.support.arena import ROOT, needs_posix, query, restore

TWO = ["a=greedy", "b=random"]
MODULE = "exec:python3 -S -m stored_bot"
BOT = ROOT / "tests/data/stored_bot.py"
WITH_BROKEN_BOTS = ["a=greedy", f"b={MODULE} 1", f"c={MODULE} 2"]


def play(agents, deals, **settings):
    return arena.tournament(agents, deals=deals, seed=1, workers=1, withdraw_after=0, **settings)


def without_points(result):
    """Version 1 did not keep the points of a deal with a forfeit. Notes tell of confinement."""
    standings = (replace(each, points={}, points_by_side=()) for each in result.standings)
    return replace(result, standings=tuple(standings), notes=())


def test_a_file_of_version_1_is_read_as_it_is_and_upgraded_to_go_on(tmp_path):
    restore("tournament-v1.sql", tmp_path)
    stored = (tmp_path / "results.sqlite").read_bytes()
    assert arena.read_results(tmp_path) == play(TWO, 4)
    with pytest.raises(ScopaError, match="other rules"):
        play(TWO, 9, out=tmp_path, rules="napola")
    assert (tmp_path / "results.sqlite").read_bytes() == stored
    assert play(TWO, 9, out=tmp_path) == play(TWO, 9) == arena.read_results(tmp_path)
    assert query(tmp_path, "PRAGMA user_version") == [(3,)]


@pytest.mark.parametrize(
    "name", ["tournament-v1-forfeits.sql", "tournament-v2.sql", "tournament-v3.sql"]
)
@needs_posix
def test_stored_forfeits_and_a_bot_started_as_a_module_go_on(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    shutil.copy(BOT, tmp_path)
    restore(name, tmp_path)
    stored, decks = arena.read_results(tmp_path), {"fresh_decks": "v3" in name}
    assert stored.forfeits
    assert without_points(stored) == without_points(play(WITH_BROKEN_BOTS, 6, **decks))
    resumed = play(WITH_BROKEN_BOTS, 8, out=tmp_path)
    assert without_points(resumed) == without_points(play(WITH_BROKEN_BOTS, 8, **decks))
    assert any("0.3.0 or earlier" in each for each in resumed.confinement) != ("v3" in name)
    (tmp_path / BOT.name).write_text(BOT.read_text() + "# edited")
    with pytest.raises(ScopaError, match="'b' has changed"):
        play(WITH_BROKEN_BOTS, 9, out=tmp_path)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("PRAGMA user_version = 4", "format version 4.*upgrade"),
        ("PRAGMA user_version = 0", "is damaged"),
        ("PRAGMA application_id = 7", "does not hold a tournament"),
        ("UPDATE blocks SET games = x'00'", "is damaged"),
        ("UPDATE blocks SET sums = replace(sums, '[[[1', '[[[3')", "is damaged"),
        ("UPDATE plan SET json = replace(json, '\"seed\": 1', '\"seed\": 3')", "is damaged"),
        ("UPDATE forfeits SET bot = 'a'", "is damaged"),
        ("UPDATE bots SET start_failure = NULL", "is damaged"),
        ("UPDATE records SET deal = 2", "is damaged"),
        ("DROP TABLE blocks", "no such table"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(sql, cause, tmp_path):
    restore("tournament-v2.sql", tmp_path)
    query(tmp_path, sql)
    for opening in (lambda: arena.read_results(tmp_path), lambda: play(TWO, 6, out=tmp_path)):
        with pytest.raises(ScopaError, match=cause):
            opening()


def test_damage_to_the_games_of_version_1_is_found_too(tmp_path):
    restore("tournament-v1.sql", tmp_path)
    ((games,),) = query(tmp_path, "SELECT games FROM blocks WHERE start = 1")
    for at in range(len(games)):
        damaged = games[:at] + bytes([games[at] ^ 1]) + games[at + 1 :]
        query(tmp_path, f"UPDATE blocks SET games = x'{damaged.hex()}' WHERE start = 1")
        with pytest.raises(ScopaError, match="is damaged"):
            arena.read_results(tmp_path)


def test_a_network_path_gives_an_address_that_sqlite_takes(tmp_path):
    assert (
        uri_of(PureWindowsPath(r"\\school\a b\r#1.sqlite")) == "file:////school/a%20b/r%231.sqlite"
    )
    assert uri_of(PureWindowsPath(r"C:\r.sqlite")) == "file:///C:/r.sqlite"
    if os.name == "posix":  # where //tmp is /tmp
        file = PureWindowsPath(f"/{tmp_path}/r.sqlite")
        sqlite3.connect(uri_of(file), uri=True).close()
        assert (tmp_path / "r.sqlite").exists()
    out = tmp_path / "100% #1 é"
    assert play(TWO, 1, out=out) == arena.read_results(out)


def test_no_flipped_bit_changes_a_result(tmp_path):
    restore("tournament-v2.sql", tmp_path)
    file, chance, refused = tmp_path / "results.sqlite", random.Random(1), 0
    result, stored = arena.read_results(tmp_path), file.read_bytes()
    for at in chance.sample([at for at, byte in enumerate(stored) if byte], 300):
        damaged = bytearray(stored)
        damaged[at] ^= 1 << chance.randrange(8)
        file.write_bytes(damaged)
        try:
            assert arena.read_results(tmp_path) == result
        except ScopaError:
            refused += 1
    assert refused > 200
