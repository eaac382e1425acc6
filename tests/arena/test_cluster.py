"""A real Dask scheduler and workers. Each is told its host, or it would ask the network for one."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from scopa_agents import arena
from scopa_agents.arena import executors
from scopa_env import ScopaError
from tests.support.arena import ENVIRONMENT, is_running, pids_in, unruly, wait_until

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, its process, and those of two workers."""
    with ExitStack() as stack:

        def start(role, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
            environment = ENVIRONMENT | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield address, scheduler, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_results(dask, tmp_path):
    address, scheduler, workers = dask
    agents = [unruly("exit", 40, tmp_path / "pids"), "greedy", "random"]
    killed_at, hosts = [], set()

    def kill_a_worker(progress):
        if not killed_at and all(psutil.Process(each.pid).children() for each in workers):
            for process in (scheduler, *workers):
                for connection in psutil.Process(process.pid).net_connections():
                    hosts.update(end.ip for end in (connection.laddr, connection.raddr) if end)
            workers[0].kill()
            killed_at.append(progress.played / progress.planned)

    result = arena.tournament(agents, deals=400, seed=1, scheduler=address, progress=kill_a_worker)
    assert killed_at[0] < 1
    assert hosts == {"127.0.0.1"}
    wait_until(lambda: not any(map(is_running, pids_in(tmp_path / "pids"))), seconds=10)
    assert result.forfeits
    assert result == arena.tournament(agents, deals=400, seed=1, workers=1)

    def kill_the_scheduler(progress):
        if progress.played:
            scheduler.kill()

    with pytest.raises(ScopaError, match="the same command will resume"):
        arena.tournament(agents[1:], deals=10**8, scheduler=address, progress=kill_the_scheduler)


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ScopaError, match="no Dask scheduler answers"):
            arena.tournament(["greedy", "random"], scheduler=address)
