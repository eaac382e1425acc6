"""Results as JSON."""

import dataclasses
import math
from typing import Any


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
