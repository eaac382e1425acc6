"""Results as JSON."""

import dataclasses
import json
import math
from typing import Any, TextIO

from scopa_agents.arena.matches import MatchResult, margins_in_parts


def plain(value: Any) -> Any:
    """A result as JSON's own types. A figure that has no finite value becomes null."""
    if dataclasses.is_dataclass(value):
        names = (each.name for each in dataclasses.fields(value))
        return {name: plain(getattr(value, name)) for name in names if not name.startswith("_")}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_match_json(result: MatchResult, file: TextIO) -> None:
    """One object. `margins` comes last and in parts, so that it is never all in memory."""
    file.write(json.dumps(plain(result)).removesuffix("}") + ', "margins": [')
    for index, margins in enumerate(margins_in_parts(result)):
        file.write(", " * bool(index) + json.dumps(margins.tolist())[1:-1])
    file.write("]}\n")
