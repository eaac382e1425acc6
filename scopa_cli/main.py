"""The entry point: its subcommands, and how a user's mistake is reported."""

import io
import sys
import warnings
from functools import partial
from typing import Annotated

import typer

from scopa_cli.commands.bench import bench
from scopa_cli.commands.check import check
from scopa_cli.commands.evaluate import evaluate
from scopa_cli.commands.exploit import exploit, solve
from scopa_cli.commands.match import compare, match
from scopa_cli.commands.play import play, replay, serve
from scopa_cli.commands.tournament import tournament
from scopa_cli.commands.train import export, train
from scopa_cli.output import printable

USER_MISTAKE = 2
INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from scopa_env import __version__

        print(f"scopa-env {__version__}")
        raise typer.Exit


@app.callback()
def scopa(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train, compare and play against agents for the Italian card game Scopa."""


app.command()(train)
app.command()(evaluate)
app.command()(exploit)
app.command()(export)
app.command()(solve)
app.command()(match)
app.command()(compare)
app.command()(tournament)
app.command()(check)
app.command()(bench)
app.command()(play)
app.command()(replay)
app.command()(serve)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = partial(_warning_line, set())
    try:
        # A pattern of hand-ins must arrive as it was typed, and on Windows typer would expand it.
        status = app(prog_name="scopa", standalone_mode=False, windows_expand_args=False)
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except Exception as error:
        message = _mistake(error)
        if message is None:
            raise
        print(message, file=sys.stderr)
        status = USER_MISTAKE
    sys.exit(status)


def _warning_line(said: set[str], message: Warning | str, *_where: object, **_more: object) -> str:
    """Each once: Python forgets what it has shown whenever a library touches its filters."""
    line = f"scopa: warning: {printable(str(message))}\n"
    is_new = line not in said
    said.add(line)
    return line if is_new else ""


def _mistake(error: Exception) -> str | None:
    """What to tell the user, if the error is theirs to mend and not a fault of ours."""
    if type(error).__name__ == "NoArgsIsHelpError":
        return str(error)
    if hasattr(error, "format_message"):  # the command line itself was wrong
        message = printable(error.format_message())
        is_split = "extra argument" in message and any("exec:" in word for word in sys.argv)
        hint = '; put a command in quotes, as in "exec:node bot.js"' if is_split else ""
        return f"scopa: {message}{hint}"
    from scopa_env import ScopaError

    return f"scopa: {printable(str(error))}" if isinstance(error, ScopaError | OSError) else None
