"""Bots, and ways to run and watch the `scopa` command, for the arena's tests."""

import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from scopa_agents.external.sandbox import landlock_level

ROOT = Path(__file__).parents[2]
UNRULY_BOT = Path(__file__).with_name("unruly_bot.py")
SCOPA = [sys.executable, "-m", "scopa_cli"]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(str(ROOT / each) for each in (".", "agents", "train"))
}
PYTHON = shlex.quote(sys.executable)

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX")
needs_landlock = pytest.mark.skipif(not landlock_level(), reason="it needs Linux with Landlock")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def program(before="", each_move=""):
    """The source of a quick-starting bot that plays its first move. `view` and `move` are its."""
    return f"""import json, os, sys
{textwrap.dedent(before)}
for message in map(json.loads, sys.stdin):
    answer = {{"protocol": 1, "ready": True}}
    if view := message.get("view"):
        move = view["legal_moves"][0]
{textwrap.indent(textwrap.dedent(each_move), " " * 8)}
        answer = {{"move": move}}
    print(json.dumps(answer), flush=True)
"""


def unruly(habit, every=1, pids=None, name=None, script=UNRULY_BOT):
    """The spec of a quick-starting program; with the habit `behave` it plays its first move.

    Only a trusted one can write to `pids`.
    """
    words = [sys.executable, "-S", "-I", script, habit, every, *([pids] if pids else [])]
    return f"{name or habit}=exec:{shlex.join(map(str, words))}"


class FirstMove:
    """Plays as the unruly bot does when it behaves."""

    def act(self, view):
        return view.legal_moves[0]


def _hear_ctrl_c():  # a shell has background jobs ignore it
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_scopa(*arguments, **options):
    options.setdefault("preexec_fn", _hear_ctrl_c if os.name == "posix" else None)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*SCOPA, *map(str, arguments)], env=ENVIRONMENT, **pipes, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pids_in(file):
    return [int(line) for line in file.read_text().split()] if file.exists() else []


def query(folder, sql):
    with closing(sqlite3.connect(folder / "results.sqlite", timeout=60)) as db, db:
        return db.execute(sql).fetchall()


def deals_stored(folder):
    try:
        return query(folder, "SELECT total(stop - start) FROM blocks")[0][0]
    except sqlite3.OperationalError:
        return 0


def restore(name, folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as db:
        db.executescript((ROOT / "tests/data" / name).read_text("utf-8"))
