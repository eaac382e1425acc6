"""The setting `opponent`: one entry, a list of them, or a mapping from entry to weight.

An entry is `self`, `pool`, or whatever the Gymnasium environment takes.
"""

import os
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from scopa_agents.partnerships import PAIR_SIGN

SELF, POOL = "self", "pool"
OBJECT_MARK = "<object"


def with_absolute_paths(opponent: Any) -> Any:
    """A run's folder given as a `Path` stays a folder, even if it is named ppo."""
    return _mapped(
        opponent, lambda agent: str(agent.absolute()) if isinstance(agent, Path) else agent
    )


def as_stored(opponent: Any) -> Any:
    """As JSON holds it. Of an object only its place and its class are kept."""
    numbers = count(1)

    def name(agent: Any) -> str:
        is_spec = isinstance(agent, str | os.PathLike)
        return str(agent) if is_spec else f"{OBJECT_MARK} {next(numbers)}: {type(agent).__name__}>"

    return _mapped(opponent, name, PAIR_SIGN.join)


def _mapped(opponent: Any, change: Callable[[Any], Any], pair: Callable[[Any], Any] = tuple) -> Any:
    def entry(given: Any) -> Any:
        return pair(map(change, given)) if isinstance(given, tuple) else change(given)

    if isinstance(opponent, Mapping):
        return {
            entry(given): weight.item() if hasattr(weight, "item") else weight
            for given, weight in opponent.items()
        }
    return list(map(entry, opponent)) if isinstance(opponent, list) else entry(opponent)
