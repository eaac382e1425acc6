"""What the machine does to a run is never a bot's fault."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

from scopa_agents import arena, load
from scopa_agents.arena import worker
from scopa_agents.external import agent, errors
from scopa_agents.external.errors import BotError, HostError
from scopa_env import Game, ScopaError
from tests.support.arena import ENVIRONMENT, ROOT, SCOPA, pids_in, start_scopa, unruly, wait_until

fcntl = pytest.importorskip("fcntl", reason="limits, signals and locks here are POSIX's")
resource = pytest.importorskip("resource")

MANY = ["greedy", *(unruly("behave", name=f"b{number}") for number in range(8))]

# It counts its turns, so a process that has missed some plays otherwise.
COUNTING = """
import json, sys
for message in map(json.loads, sys.stdin):
    turns = turns + 1 if message["type"] == "move" else 0
    moves = message.get("view", {}).get("legal_moves", [0])
    print(json.dumps({"protocol": 1, "ready": 1, "move": moves[turns % len(moves)]}), flush=True)
"""

NO_LOCKS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
int flock(int fd, int operation) { errno = ENOSYS; return -1; }
""" + "".join(
    f"int {name}(int fd, int command, void *argument) {{"
    "if (command >= 5 && command <= 7) { errno = ENOSYS; return -1; }"
    f'return ((int (*)(int, int, void *))dlsym(RTLD_NEXT, "{name}"))(fd, command, argument); }}'
    for name in ("fcntl", "fcntl64")
)


def play(agents, **settings):
    return arena.tournament(agents, **{"deals": 1, "seed": 1, "workers": 1} | settings)


@contextmanager
def limited(kind, soft):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (soft, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@pytest.mark.parametrize("looks_ahead", [True, False])
def test_with_few_descriptors_fewer_bots_are_kept_waiting(looks_ahead, monkeypatch):
    expected = play(MANY, gauntlet=True)
    if not looks_ahead:
        monkeypatch.setattr(worker, "_SPARE_DESCRIPTORS", 0)
    with limited(resource.RLIMIT_NOFILE, psutil.Process().num_fds() + 20):
        assert play(MANY, gauntlet=True) == expected


@pytest.mark.parametrize(
    ("code", "cause", "workers"),
    [(errno.EAGAIN, "processes", 1), (errno.ENOMEM, "memory", 1), (errno.ENFILE, "open files", 2)],
)
def test_when_no_process_can_start_the_run_stops_and_resumes(code, cause, workers, tmp_path):
    def refuse(*_arguments, **_options):
        raise OSError(code, os.strerror(code))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", refuse)
        with pytest.raises(ScopaError, match=f"ran out of {cause}.*same command will resume"):
            play(MANY[:2], out=tmp_path, workers=workers)
    assert not arena.read_results(tmp_path).withdrawn
    assert play(MANY[:2], out=tmp_path) == play(MANY[:2])


def test_python_that_cannot_start_is_not_the_bots_fault(monkeypatch):
    command = [sys.executable, "-S", "-c", "raise MemoryError"]
    monkeypatch.setattr(agent, "python_command", lambda module: (command, {"PYTHONPATH": ""}))
    with pytest.raises(HostError, match=r"Python could not start .*MemoryError"):
        play([f"{ROOT}/bots/starter.py", "greedy"])


def test_the_machine_is_measured_and_a_bots_words_do_not_count(monkeypatch):
    def lack(words):
        return errors.shortage_behind_failure(BotError("crash", words))

    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    claims = ["MemoryError", "Too many open files", "Resource temporarily unavailable"]
    with limited(resource.RLIMIT_DATA, 1 << 40):
        assert [lack(words) for words in claims] == [None] * 3
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert "processes" in lack("ZeroDivisionError")
    monkeypatch.setattr(errors, "available_memory", lambda: 0)
    with pytest.raises(HostError, match="ran out of memory for kill"):
        play([unruly("kill"), "greedy"], deals=2)


def test_a_bot_that_the_system_kills_goes_on_from_the_same_position(tmp_path):
    (tmp_path / "bot.py").write_text(COUNTING)

    def moves(killed_at):
        bot, game = load(f"exec:{sys.executable} -S {tmp_path}/bot.py"), Game(seed=1)
        bot.reset(1)
        for turn in range(36):
            if turn in killed_at:
                bot._channel._process.kill()
            game.play(bot.act(game.view()))
        bot.close()
        return game.rounds[0].moves

    assert moves(killed_at=[7]) == moves(killed_at=[])
    with pytest.raises(BotError, match="signal 9"):
        moves(killed_at=[7, 20])


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_pause_of_the_whole_run_costs_no_bot_its_time(workers, tmp_path):
    command = ["tournament", unruly("slow", 1, tmp_path / "pids"), "greedy", "--deals", 3]
    command += ["--move-time", 2, "--game-time", 4, "--workers", workers, "--out", tmp_path / "out"]
    command += ["--trust"]
    with start_scopa(*command) as run:
        wait_until(lambda: pids_in(tmp_path / "pids"))
        time.sleep(0.5)
        family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
        for order, seconds in ((signal.SIGSTOP, 5), (signal.SIGCONT, 0)):
            for process in family:
                process.send_signal(order)
            time.sleep(seconds)
        run.communicate(timeout=120)
    result = arena.read_results(tmp_path / "out")
    assert (result.games, result.forfeits, result.withdrawn) == (6, (), ())


def test_a_file_system_that_refuses_locks_is_named(tmp_path, monkeypatch):
    def refuse(*_arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(ScopaError, match=r"cannot lock .* has no locks"):
        play(["greedy", "random"], out=tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="the file system is imitated in C")
def test_on_a_file_system_without_locks_a_tournament_is_played_and_resumed(tmp_path):
    (tmp_path / "no_locks.c").write_text(NO_LOCKS)
    build = ["cc", "-shared", "-fPIC", "-o", "no_locks.so", "no_locks.c", "-ldl"]
    subprocess.run(build, cwd=tmp_path, check=True)
    environment = ENVIRONMENT | {"LD_PRELOAD": str(tmp_path / "no_locks.so")}
    for flags in ("greedy random --seed 1 --deals 2", "greedy random --deals 5", ""):
        command = [*SCOPA, "tournament", "--out", "out", *flags.split()]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert arena.read_results(tmp_path / "out") == play(["greedy", "random"], deals=5)
