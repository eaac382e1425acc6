"""A real Dask scheduler and workers. Each is told its host, or it would ask the network for one."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

from scopa_agents import arena
from scopa_agents.arena import executors
from scopa_env import ScopaError
from tests.support.arena import (
    ENVIRONMENT,
    PYTHON,
    is_running,
    needs_landlock,
    pids_in,
    program,
    unruly,
    wait_until,
    write_files,
)

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, its process, and what starts a worker."""
    with ExitStack() as stack:

        def start(role, *arguments, **variables):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
            environment = ENVIRONMENT | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)} | variables
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, scheduler, partial(start, "worker", address, "--nthreads", "1", "--no-nanny")


def test_a_cluster_that_loses_a_worker_gives_the_same_results(dask, tmp_path):
    address, scheduler, start_worker = dask
    workers, settings = [start_worker(), start_worker()], {"deals": 400, "seed": 1, "trust": True}
    agents = [unruly("exit", 40, tmp_path / "pids"), "greedy", "random"]
    killed_at, hosts = [], set()

    def kill_a_worker(progress):
        if not killed_at and all(psutil.Process(each.pid).children() for each in workers):
            for process in (scheduler, *workers):
                for connection in psutil.Process(process.pid).net_connections():
                    hosts.update(end.ip for end in (connection.laddr, connection.raddr) if end)
            workers[0].kill()
            killed_at.append(progress.played / progress.planned)

    result = arena.tournament(agents, scheduler=address, progress=kill_a_worker, **settings)
    assert killed_at[0] < 1
    assert hosts == {"127.0.0.1"}
    wait_until(lambda: not any(map(is_running, pids_in(tmp_path / "pids"))), seconds=10)
    assert result.forfeits
    assert result == arena.tournament(agents, workers=1, **settings)

    def kill_the_scheduler(progress):
        if progress.played:
            scheduler.kill()

    with pytest.raises(ScopaError, match="the same command will resume"):
        arena.tournament(agents[1:], deals=10**8, scheduler=address, progress=kill_the_scheduler)


@needs_landlock
def test_a_worker_confines_bots_and_gives_them_their_own_files(dask, tmp_path):
    address, _, start_worker = dask
    start_worker()
    anna = "assert open('weights').read() == '1'; open('notes', 'w').close()\nclass Bot:\n"
    anna += "    def act(self, view): return view.legal_moves[0]"
    eve = program(f"open({str(tmp_path / 'anna/weights')!r})")
    write_files(tmp_path, {"anna/bot.py": anna, "anna/weights": "1", "eve/bot.py": eve})
    agents = [f"anna={tmp_path}/anna/bot.py", f"eve=exec:{PYTHON} -S {tmp_path}/eve/bot.py"]
    result = arena.tournament([*agents, "greedy"], deals=2, scheduler=address)
    assert (result.games, result.forfeits) == (4, ())
    assert [(each.bot, "confinement" in each.reason) for each in result.withdrawn] == [
        ("eve", True)
    ]
    assert "Landlock" in result.confinement[0]
    assert not (tmp_path / "anna/notes").exists()


def test_a_worker_with_another_version_is_refused(dask, tmp_path):
    address, _, start_worker = dask
    old = "__version__ = '0.0.1'\nclass ScopaError(Exception): ..."
    write_files(tmp_path, {"old/scopa_env/__init__.py": old})
    start_worker(PYTHONPATH=str(tmp_path / "old"))
    with pytest.raises(ScopaError, match=r"^a Dask worker has scopa-env 0\.0\.1, and this command"):
        arena.tournament(["greedy", "random"], scheduler=address, out=tmp_path / "out")
    assert arena.read_results(tmp_path / "out").games == 0


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ScopaError, match="no Dask scheduler answers"):
            arena.tournament(["greedy", "random"], scheduler=address)
