"""An exception in a user's own bot is theirs to mend, so it gets one line and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from scopa_agents.outside.errors import describe_exception
from scopa_agents.specs import parse_spec
from scopa_env import ScopaError
from scopa_env.checks import check_path


@contextmanager
def blaming(agent: str) -> Iterator[None]:
    try:
        yield
    except ScopaError:
        raise
    except (Exception, SystemExit) as error:
        spec = parse_spec(agent)
        if spec.kind not in ("file", "module"):
            raise
        folder = check_path("the bot", spec.target).resolve().parent
        raise ScopaError(f"{spec.name}: {describe_exception(error, folder)}") from None
