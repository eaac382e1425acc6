"""Game records: JSON Lines files of whole games. docs/formats.md describes the format."""

from scopa_env.records.arrays import Transitions, to_arrays
from scopa_env.records.files import RecordError, RecordWarning, Writer, read, write
from scopa_env.records.lines import VERSION, dumps, loads
from scopa_env.records.record import Forfeit, Record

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
