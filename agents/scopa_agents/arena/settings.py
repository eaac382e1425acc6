"""The settings of a tournament: as arguments, as flags and as the keys of a TOML file.

A new one is a field here, and a flag of the same name in `scopa tournament`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from scopa_agents.external.agent import Seconds
from scopa_env.settings import validate_fields

DEFAULT_DEALS = 1000
MAX_DEALS = 10**12

Deals = Annotated[int, Field(ge=1, le=MAX_DEALS)]
Workers = Annotated[int, Field(ge=1, le=1024)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    deals: Deals | None = None
    """The deals of each pairing: by default those of `out`, or else 1,000."""
    seed: int | None = None
    """Fixes the decks and the agents' random numbers. By default it is that of `out`, or else it is
    drawn."""
    out: Path | None = None
    """The folder for results and reports. If it has results already, only what is missing is
    played. Without it, Python writes nothing and the command picks a folder under
    `tournaments/`."""
    gauntlet: bool | tuple[str, ...] = False
    """Only the first agent, or each agent in a list of names, plays the others."""
    groups: dict[str, Any] | None = None
    """Groups of agents to compare, as a list of names for each group."""
    workers: Workers | None = None
    """The number of processes, by default one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then play the games."""
    move_time: Seconds = 5.0
    """The seconds that a bot has for a move."""
    game_time: Seconds | None = None
    """The seconds that a bot has for all of one seat's moves in a game."""
    start_time: Seconds = 60.0
    """The seconds that a bot has to start."""
    memory: Annotated[int, Field(ge=256, le=1 << 24)] = 2048
    """The megabytes that a confined bot may use."""
    trust: bool = False
    """Run the bots unconfined, in their own folders and with your rights."""
    withdraw_after: Annotated[int, Field(ge=0)] = 10
    """A bot is withdrawn if it forfeits this many of its trial games, of which it has up to four
    times as many. With 0, only a bot that cannot start is withdrawn."""
    record: bool = False
    """Keep every game, in `games.jsonl`. A folder that has begun to goes on doing so."""
    fresh_decks: bool | None = None
    """Give every game decks of its own, so that no bot can remember them. By default it is as in
    `out`, or else true if outside bots play."""

    def __post_init__(self) -> None:
        validate_fields(self)
