"""Running the `scopa` command in this process."""

import re
import sys

import pytest

from scopa_cli.main import main


def call_scopa(monkeypatch, capsys, *arguments):
    """The status, standard output in 80 columns, and standard error less any word of compiling."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "argv", ["scopa", *map(str, arguments)])
    with pytest.raises(SystemExit) as stopped:
        main()
    printed, errors = capsys.readouterr()
    return stopped.value.code or 0, printed, re.sub("Compiling.*\n", "", errors)


def run_scopa(monkeypatch, capsys, arguments, status=None):
    """Standard output; or standard error, if it is meant to fail with `status`."""
    ended_with, printed, errors = call_scopa(monkeypatch, capsys, *arguments)
    assert ended_with == (status or 0), errors
    return errors if status else printed
