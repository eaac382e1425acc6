"""A tournament's settings as a TOML file gives them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scopa_agents.config import check_arguments, check_type, read_toml
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_path
from scopa_env.rules import resolve_rules


@dataclass
class _Keys:
    """The keys that a file may have, and their types."""

    agents: list[Any] | dict[str, Any] = field(default_factory=list)
    variant: str | None = None
    players: int | None = None
    target: int | None = None
    rules: dict[str, Any] | None = None
    deals: int | None = None
    seed: int | None = None
    out: Path | None = None
    gauntlet: bool | list[str] | None = None
    groups: dict[str, Any] | None = None
    workers: int | None = None
    scheduler: str | None = None
    move_time: float | None = None
    game_time: float | None = None
    start_time: float | None = None
    withdraw_after: int | None = None
    record: bool | None = None
    fresh_decks: bool | None = None


def read_config(path: str | Path, variant: str | None = None, **rule_fields: Any) -> dict[str, Any]:
    """The arguments for `tournament` in a file, whose paths start at the file's own folder.

    `variant` and `rule_fields` override the file's rules.
    """
    file = check_path("the settings file", path)
    values = read_toml(file)
    try:
        settings = check_arguments(_Keys, values)
        fields = {name: settings.pop(name) for name in ("players", "target") if name in settings}
        for name, value in settings.pop("rules", {}).items():
            if name in fields:
                raise ScopaError(f"{name} is given twice")
            if name in _Keys.__dataclass_fields__ and name not in Rules.__dataclass_fields__:
                raise ScopaError(f"{name} belongs at the top of the file, above [rules]")
            fields[name] = value
        own_variant = settings.pop("variant", None)
        settings["rules"] = resolve_rules(variant or own_variant, **fields | rule_fields)
        agents = settings.setdefault("agents", [])
        for agent in agents.values() if isinstance(agents, dict) else agents:
            check_type("each of agents", agent, str | list[str])
    except ScopaError as error:
        raise type(error)(f"{file}: {error}") from None
    if "out" in settings:
        settings["out"] = file.parent / check_path("out", settings["out"])
    return settings | {"relative_to": file.parent.absolute()}
