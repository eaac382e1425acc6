"""A run meets signals, a full disk and files that others hold open."""

import errno
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from scopa_agents.networks.runs import Run
from scopa_env import ScopaError, files
from scopa_train import train
from tests.support.arena import ENVIRONMENT, SCOPA, unruly
from tests.support.training import BATCH, TINY, assert_same_tensors

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs POSIX")

SETTINGS = TINY | {"steps": 12 * BATCH}


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1"])
def test_a_signal_that_comes_twice_still_saves(tmp_path, name):
    def signal_twice(_row):
        signal.raise_signal(getattr(signal, name))
        signal.raise_signal(getattr(signal, name))

    with pytest.raises(KeyboardInterrupt, match="saved at step"):
        train(out=tmp_path, progress=signal_twice, **SETTINGS)
    assert Run.open(tmp_path).read().progress["steps"] == 2 * BATCH


@pytest.mark.slow
def test_a_signal_for_the_whole_job_saves_though_the_opponent_dies_first(tmp_path):
    settings = ["games=2", "minibatches=1", "eval_deals=2", "checkpoint_seconds=9999"]
    command = [
        *SCOPA,
        "train",
        "--minutes=600",
        f"--out={tmp_path}",
        f"--opponent={unruly('behave')}",
    ]
    log = tmp_path / "progress.csv"
    with subprocess.Popen(
        [*command, *(f"--set={each}" for each in settings)], env=ENVIRONMENT
    ) as job:
        while not log.exists() or log.read_text().count("\n") < 4:
            assert job.poll() is None
            time.sleep(0.05)
        for process in psutil.Process(job.pid).children(recursive=True):
            process.terminate()
        job.terminate()
    assert job.returncode == 130
    assert Run.open(tmp_path).read().progress["steps"] == 72 * (log.read_text().count("\n") - 1)


def test_a_full_disk_names_the_folder_and_the_last_good_checkpoint(tmp_path):
    import resource

    usual, out = resource.getrlimit(resource.RLIMIT_FSIZE), tmp_path / "run"

    def fill(row):
        if row["steps"] == 7 * BATCH:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, usual[1]))

    try:
        with pytest.raises(
            ScopaError, match=f"cannot write in {out}.* from step {6 * BATCH:,}"
        ) as met:
            train(out=out, progress=fill, **SETTINGS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert isinstance(met.value, OSError)
    assert met.value.errno == errno.EFBIG
    train(out=out, resume=True)
    assert_same_tensors(out, train(out=tmp_path / "whole", **SETTINGS).folder)


def test_files_that_a_reader_holds_open_end_no_run(tmp_path, monkeypatch):
    """As on Windows, where such a file cannot be replaced."""
    replace, out = Path.replace, tmp_path / "run"

    def unless_it_is_there(source, target):
        if target.exists() and target.stem in ("latest", "best", "curve"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "_WAITS_FOR_READERS", (0,))
        patch.setattr(Path, "replace", unless_it_is_there)
        with pytest.warns(UserWarning, match="another program holds .* so step"):
            train(out=out, callback=lambda row: row["steps"] == 6 * BATCH, **SETTINGS)
    rows = []
    train(out=out, resume=True, progress=rows.append)
    assert rows[0]["steps"] == 7 * BATCH
    assert_same_tensors(out, train(out=tmp_path / "whole", **SETTINGS).folder)


def test_a_folder_that_takes_no_checkpoint_at_all_ends_the_run(tmp_path, monkeypatch):
    def deny(*_arguments):
        raise PermissionError(errno.EACCES, "Permission denied")

    with pytest.raises(PermissionError):
        train(out=tmp_path, progress=lambda _: monkeypatch.setattr(Run, "write", deny), **SETTINGS)
