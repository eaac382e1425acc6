"""A file of records that the person has chosen."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from scopa_agents.arena.viewer import label_of
from scopa_cli.browser.shelf import with_metadata
from scopa_env import ScopaError, records

_changing_warnings = Lock()


def games_in(content: bytes) -> dict[str, Any]:
    """Each game's label and line, up to the first line that is no game. A note tells of that."""
    games, trouble = [], ""
    with TemporaryDirectory() as folder, _changing_warnings, warnings.catch_warnings():
        warnings.simplefilter("error", records.RecordWarning)
        path = Path(folder, "games.jsonl")
        path.write_bytes(content)
        try:
            for record in records.read(path):
                line = records.dumps(with_metadata(record, None))
                games.append({"label": label_of(record), "record": line})
        except records.RecordWarning as warning:
            trouble = str(warning).removeprefix(f"{path}, ")
        except records.RecordError as error:
            trouble = f"line {error.line}: {error.cause}"
            trouble += "; the rest of the file is left out" if games else ""
    if not games:
        raise ScopaError(trouble or "the file holds no games")
    return {"games": games, "note": trouble}
