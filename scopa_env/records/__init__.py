"""Game records: JSON Lines files of whole games. docs/formats.md describes the format."""

from scopa_env.game_record import Forfeit, Record
from scopa_env.records.arrays import Transitions, to_arrays
from scopa_env.records.jsonl import (
    VERSION,
    RecordError,
    RecordWarning,
    Writer,
    dumps,
    loads,
    read,
    write,
)

__all__ = [
    "VERSION",
    "Forfeit",
    "Record",
    "RecordError",
    "RecordWarning",
    "Transitions",
    "Writer",
    "dumps",
    "loads",
    "read",
    "to_arrays",
    "write",
]
