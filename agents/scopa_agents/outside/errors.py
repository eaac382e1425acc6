"""How a bot's failure is reported."""

import traceback
from pathlib import Path

from scopa_env import ScopaError

MAX_REASON = 500
MAX_OUTPUT = 4000


class BotError(ScopaError):
    """A bot has failed. `output` is the end of what it printed, and its traceback.

    `kind` is one of `crash`, `exit`, `time`, `output`, `answer` and `illegal`.
    """

    def __init__(self, kind: str, reason: str, output: str = "") -> None:
        super().__init__(kind, reason, output)
        self.kind = kind
        # Half a surrogate pair is valid JSON, but no file or terminal would take it.
        self.reason = reason.encode(errors="replace").decode()[:MAX_REASON]
        self.output = output.encode(errors="replace").decode()[-MAX_OUTPUT:]

    def __str__(self) -> str:
        return self.reason


class HostError(ScopaError):
    """The machine could not run a bot, which is no fault of the bot's."""


def describe_exception(error: BaseException, folder: Path) -> str:
    """An exception in one line, with the last place in the bot's own folder that it passed."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({Path(error.filename).name}, line {error.lineno})"
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if (path := Path(frame.filename)).is_relative_to(folder)
        and not {"site-packages", "scopa_env", "scopa_agents"} & {*path.relative_to(folder).parts}
    ]
    return f"{type(error).__name__}: {str(error)[:300]}".removesuffix(": ") + "".join(places[-1:])
