"""Running the `scopa` command in this process."""

import re
import sys

import pytest

from scopa_cli.main import main


def run_scopa(monkeypatch, capsys, arguments, status=None):
    """Standard output in 80 columns; or standard error, if it is meant to fail with `status`."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "argv", ["scopa", *arguments])
    with pytest.raises(SystemExit) as stopped:
        main()
    captured = capsys.readouterr()
    assert (stopped.value.code or None) == status, captured.err
    return re.sub("Compiling.*\n", "", captured.err) if status else captured.out
